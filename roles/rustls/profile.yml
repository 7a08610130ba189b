---
within:
  key_exchange:
    - "*`*rustls::crypto::SupportedKxGroup>::start*"
    - "*`*rustls::crypto::ActiveKeyExchange>::complete*"
    - "*`rustls::crypto::SupportedKxGroup::start*"
  signature:
    - "*`*rustls::crypto::signer::Signer>::sign"
    - "*`*SignatureVerificationAlgorithm>::verify_signature"
    - "*`webpki::signed_data::verify_signature"
    - "*`*aws_lc_rs::signature::VerificationAlgorithm>::verify_sig"
  packet_protection:
    - "*`*rustls::crypto::cipher::Message??crypter>::??crypt"

own:
  tls_other:
    - endpoint`rustls::*
    - endpoint`<rustls::*
    - endpoint`webpki::*

helpers:
  # This pattern matches the labels inside AWS-LC's assembly.
  - endpoint`L[a-z]*_*
  - endpoint`aws_lc_rs::*
  - endpoint`untrusted::*

libraries:
  crypto: ["*`aws_lc_rs::*"]
  TLS: ["*`rustls::*", "*`<rustls::*", "*`webpki::*"]
