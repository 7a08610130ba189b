---
# For each stack: the median TTFB in ms, then the packets of the client and of the server.
# `failed` stands for the dash that the paper prints.
source: 'Kempf, Gauder, Jaeger, Zirngibl and Carle, "A Quantum of QUIC" (2024), table III'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
measure: handshake
axis: sig
fixed: {kem: x25519, cipher: aes128}
setup: {io: plain, size: 1, mtu: 1500, cc: cubic, retry: false, initial_size: default}
rows:
  rsa1024:
    lsquic: [2.11, 3, 2]
    quiche: [1.88, 3, 2]
    sizes: {public_key: 128, signature: 128, certificate: 528}
  rsa2048:
    lsquic: [3.91, 3, 3]
    quiche: [3.57, 3, 3]
    sizes: {public_key: 256, signature: 256, certificate: 789}
  rsa4096:
    lsquic: [14.02, 3, 3]
    quiche: [13.46, 3, 3]
    sizes: {public_key: 512, signature: 512, certificate: 1301}
  falcon512:
    lsquic: [2.78, 3, 4]
    quiche: [2.05, 3, 4]
    sizes: {public_key: 897, signature: 666, certificate: 1793}
  sphincssha2128s:
    lsquic: [198.46, 4, 16]
    quiche: [195.00, 5, 17]
    sizes: {public_key: 32, signature: 7856, certificate: 8131}
  sphincssha2128f:
    lsquic: [28.54, 4, 32]
    quiche: [20.89, 5, 33]
    sizes: {public_key: 32, signature: 17088, certificate: 17363}
  sphincsshake128s:
    lsquic: [385.60, 5, 16]
    quiche: [367.45, 5, 17]
    sizes: {public_key: 32, signature: 7856, certificate: 8131}
  sphincsshake128f:
    lsquic: [50.95, 4, 32]
    quiche: [41.89, 5, 33]
    sizes: {public_key: 32, signature: 17088, certificate: 17363}
  dilithium3:
    lsquic: [4.26, 4, 10]
    quiche: [2.14, 4, 10]
    sizes: {public_key: 1952, signature: 3293, certificate: 5508}
  sphincssha2192s:
    lsquic: [325.46, 5, 31]
    quiche: [325.37, 5, 32]
    sizes: {public_key: 48, signature: 16224, certificate: 16516}
  sphincssha2192f:
    lsquic: failed
    quiche: [35.31, 6, 67]
    sizes: {public_key: 48, signature: 35664, certificate: 35956}
  sphincsshake192s:
    lsquic: [590.73, 6, 31]
    quiche: [601.04, 5, 32]
    sizes: {public_key: 48, signature: 16224, certificate: 16516}
  sphincsshake192f:
    lsquic: failed
    quiche: [67.51, 6, 66]
    sizes: {public_key: 48, signature: 35664, certificate: 35955}
  dilithium5:
    lsquic: [5.15, 4, 13]
    quiche: [2.30, 4, 12]
    sizes: {public_key: 2592, signature: 4595, certificate: 7449}
  falcon1024:
    lsquic: [4.25, 4, 7]
    quiche: [3.02, 4, 6]
    sizes: {public_key: 1793, signature: 1280, certificate: 3299}
  sphincssha2256s:
    lsquic: failed
    quiche: [297.50, 6, 56]
    sizes: {public_key: 64, signature: 29792, certificate: 30100}
  sphincssha2256f:
    lsquic: failed
    quiche: [68.21, 7, 91]
    sizes: {public_key: 64, signature: 49856, certificate: 50164}
  sphincsshake256s:
    lsquic: failed
    quiche: [536.84, 6, 56]
    sizes: {public_key: 64, signature: 29792, certificate: 30100}
  sphincsshake256f:
    lsquic: failed
    quiche: [106.11, 7, 92]
    sizes: {public_key: 64, signature: 49856, certificate: 50164}
claims:
  - what: Falcon-512 against RSA-2048
    stacks: [lsquic, quiche]
    cell: {sig: falcon512}
    against: {sig: rsa2048}
    direction: less
  - what: Dilithium5 against RSA-4096
    stacks: [lsquic, quiche]
    cell: {sig: dilithium5}
    against: {sig: rsa4096}
    direction: less
  - what: Falcon-1024 against RSA-4096
    stacks: [lsquic, quiche]
    cell: {sig: falcon1024}
    against: {sig: rsa4096}
    direction: less
  - what: The fastest SPHINCS+ against RSA-4096
    stacks: [lsquic, quiche]
    cell: {sig: sphincssha2128f}
    against: {sig: rsa4096}
    direction: more
