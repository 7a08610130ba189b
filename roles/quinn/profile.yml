---
within:
  header_protection:
    - "*`*quinn_proto::crypto::HeaderKey for *>::??crypt"
    - "*`*rustls::quic::HeaderProtectionKey>::??crypt_in_place"
  packet_protection:
    - "*`*quinn_proto::crypto::PacketKey for *>::??crypt"
    - "*`*rustls::quic::PacketKey>::??crypt_in_place"

own:
  connection:
    - endpoint`quinn*::*
    - endpoint`<quinn*::*
    - endpoint`h3*::*
    - endpoint`<h3*::*

helpers:
  - endpoint`http::*
  - endpoint`tokio::*
  - endpoint`async_*::*

libraries:
  QUIC: ["*`quinn*::*", "*`<quinn*::*"]
  HTTP: ["*`h3*::*", "*`<h3*::*"]
