---
name: msquic
order: 30
label: MsQuic
libraries: [quictls, libmsquic]
transport: udp
alpn: hq-interop
# OpenSSL clears every word that the mask leaves out, and VAES would stand in for AES-NI.
without_aes_ni: "~0x200000000000000:~0x20000000000"
supports:
  cc: [cubic, bbr]
  initial_size: [default]
  issuer_sig: any
  root_sig: any
  direction: any
  objects: any
  workload: any
note: The pinned MsQuic is a beta. It speaks HTTP/0.9 and runs on one thread. Its packets are at most 16 KiB.
