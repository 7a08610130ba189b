---
# The only list of algorithms. The planner, the analysis and the tables of catalogue.h.j2 read it.
#
#   name        The canonical spelling: lower case, and `_` between the parts of a hybrid.
#   label       The spelling in the papers and in tables.
#   aliases     Other names. Case and punctuation never matter, so `Kyber-768` needs no alias.
#   family      Algorithms of one family share a hue in figures.
#   level       The NIST security level. Classical algorithms have the one that Kempf et al. file them under.
#   code_point  TLS NamedGroup, SignatureScheme or CipherSuite: IANA's or a draft's, else private use.
#   provider    `builtin` (the stack's own TLS library), `liboqs`, or `openssl` (its code, under any TLS library).
#   oqs_name    The name in liboqs, or in OpenSSL.
#   releases    The liboqs releases that have it. The first is the default.
#   classical   A hybrid's other half. It comes first in keys, shares, secrets and signatures, unless `pq_first`.
#   oid         The algorithm of the key in a certificate. Those of the hybrids mean nothing outside quiclab.
#   key_bits    The key size, where the code point leaves it open.
#   cost_ms     A rough time for one handshake's operations. It sizes slices and estimates, never a result.

kem:
  - name: x25519
    label: X25519
    aliases: [curve25519]
    family: ecdh
    level: 1
    code_point: 0x001d
    provider: builtin
    cost_ms: 1
  - name: p256
    label: P-256
    aliases: [secp256r1, prime256v1]
    family: ecdh
    level: 1
    code_point: 0x0017
    provider: builtin
    cost_ms: 1
  - name: p384
    label: P-384
    aliases: [secp384r1]
    family: ecdh
    level: 3
    code_point: 0x0018
    provider: builtin
    cost_ms: 3
  - name: p521
    label: P-521
    aliases: [secp521r1]
    family: ecdh
    level: 5
    code_point: 0x0019
    provider: builtin
    cost_ms: 8
  - name: kyber512
    label: Kyber512
    family: kyber
    level: 1
    code_point: 0xfe80
    provider: liboqs
    oqs_name: Kyber512
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 1
  - name: kyber768
    label: Kyber768
    family: kyber
    level: 3
    code_point: 0xfe81
    provider: liboqs
    oqs_name: Kyber768
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 1
  - name: kyber1024
    label: Kyber1024
    family: kyber
    level: 5
    code_point: 0xfe82
    provider: liboqs
    oqs_name: Kyber1024
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 1
  - name: bikel1
    label: BIKE-L1
    family: bike
    level: 1
    code_point: 0xfe83
    provider: liboqs
    oqs_name: BIKE-L1
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 2
  - name: bikel3
    label: BIKE-L3
    family: bike
    level: 3
    code_point: 0xfe84
    provider: liboqs
    oqs_name: BIKE-L3
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 6
  - name: bikel5
    label: BIKE-L5
    family: bike
    level: 5
    code_point: 0xfe85
    provider: liboqs
    oqs_name: BIKE-L5
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 14
  - name: hqc128
    label: HQC-128
    family: hqc
    level: 1
    code_point: 0xfe86
    provider: liboqs
    oqs_name: HQC-128
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 1
  - name: hqc192
    label: HQC-192
    family: hqc
    level: 3
    code_point: 0xfe87
    provider: liboqs
    oqs_name: HQC-192
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 2
  - name: hqc256
    label: HQC-256
    family: hqc
    level: 5
    code_point: 0xfe88
    provider: liboqs
    oqs_name: HQC-256
    releases: ["0.8.0", "0.13.0"]
    cost_ms: 3
  - name: kyber90s512
    label: Kyber512-90s
    family: kyber
    level: 1
    code_point: 0xfe89
    provider: liboqs
    oqs_name: Kyber512-90s
    releases: ["0.7.2"]
    cost_ms: 1
  - name: kyber90s768
    label: Kyber768-90s
    family: kyber
    level: 3
    code_point: 0xfe8a
    provider: liboqs
    oqs_name: Kyber768-90s
    releases: ["0.7.2"]
    cost_ms: 1
  - name: kyber90s1024
    label: Kyber1024-90s
    family: kyber
    level: 5
    code_point: 0xfe8b
    provider: liboqs
    oqs_name: Kyber1024-90s
    releases: ["0.7.2"]
    cost_ms: 1
  - name: frodo640aes
    label: FrodoKEM-640-AES
    family: frodo
    level: 1
    code_point: 0xfe8c
    provider: liboqs
    oqs_name: FrodoKEM-640-AES
    releases: ["0.8.0"]
    cost_ms: 2
  - name: frodo640shake
    label: FrodoKEM-640-SHAKE
    family: frodo
    level: 1
    code_point: 0xfe8d
    provider: liboqs
    oqs_name: FrodoKEM-640-SHAKE
    releases: ["0.8.0"]
    cost_ms: 8
  - name: frodo976aes
    label: FrodoKEM-976-AES
    family: frodo
    level: 3
    code_point: 0xfe8e
    provider: liboqs
    oqs_name: FrodoKEM-976-AES
    releases: ["0.8.0"]
    cost_ms: 4
  - name: frodo976shake
    label: FrodoKEM-976-SHAKE
    family: frodo
    level: 3
    code_point: 0xfe8f
    provider: liboqs
    oqs_name: FrodoKEM-976-SHAKE
    releases: ["0.8.0"]
    cost_ms: 16
  - name: frodo1344aes
    label: FrodoKEM-1344-AES
    family: frodo
    level: 5
    code_point: 0xfe90
    provider: liboqs
    oqs_name: FrodoKEM-1344-AES
    releases: ["0.8.0"]
    cost_ms: 7
  - name: frodo1344shake
    label: FrodoKEM-1344-SHAKE
    family: frodo
    level: 5
    code_point: 0xfe91
    provider: liboqs
    oqs_name: FrodoKEM-1344-SHAKE
    releases: ["0.8.0"]
    cost_ms: 28
  - name: p256_kyber512
    label: P-256 + Kyber512
    family: kyber
    level: 1
    code_point: 0xfea0
    provider: liboqs
    oqs_name: Kyber512
    releases: ["0.8.0", "0.13.0"]
    classical: p256
    cost_ms: 2
  - name: p384_kyber768
    label: P-384 + Kyber768
    family: kyber
    level: 3
    code_point: 0xfea1
    provider: liboqs
    oqs_name: Kyber768
    releases: ["0.8.0", "0.13.0"]
    classical: p384
    cost_ms: 4
  - name: p521_kyber1024
    label: P-521 + Kyber1024
    family: kyber
    level: 5
    code_point: 0xfea2
    provider: liboqs
    oqs_name: Kyber1024
    releases: ["0.8.0", "0.13.0"]
    classical: p521
    cost_ms: 9
  - name: p256_bikel1
    label: P-256 + BIKE-L1
    family: bike
    level: 1
    code_point: 0xfea3
    provider: liboqs
    oqs_name: BIKE-L1
    releases: ["0.8.0", "0.13.0"]
    classical: p256
    cost_ms: 3
  - name: p384_bikel3
    label: P-384 + BIKE-L3
    family: bike
    level: 3
    code_point: 0xfea4
    provider: liboqs
    oqs_name: BIKE-L3
    releases: ["0.8.0", "0.13.0"]
    classical: p384
    cost_ms: 9
  - name: p521_bikel5
    label: P-521 + BIKE-L5
    family: bike
    level: 5
    code_point: 0xfea5
    provider: liboqs
    oqs_name: BIKE-L5
    releases: ["0.8.0", "0.13.0"]
    classical: p521
    cost_ms: 22
  - name: p256_hqc128
    label: P-256 + HQC-128
    family: hqc
    level: 1
    code_point: 0xfea6
    provider: liboqs
    oqs_name: HQC-128
    releases: ["0.8.0", "0.13.0"]
    classical: p256
    cost_ms: 2
  - name: p384_hqc192
    label: P-384 + HQC-192
    family: hqc
    level: 3
    code_point: 0xfea7
    provider: liboqs
    oqs_name: HQC-192
    releases: ["0.8.0", "0.13.0"]
    classical: p384
    cost_ms: 5
  - name: p521_hqc256
    label: P-521 + HQC-256
    family: hqc
    level: 5
    code_point: 0xfea8
    provider: liboqs
    oqs_name: HQC-256
    releases: ["0.8.0", "0.13.0"]
    classical: p521
    cost_ms: 11
  - name: mlkem512
    label: ML-KEM-512
    family: mlkem
    level: 1
    code_point: 0x0200
    provider: liboqs
    oqs_name: ML-KEM-512
    releases: ["0.13.0"]
    cost_ms: 1
  - name: mlkem768
    label: ML-KEM-768
    family: mlkem
    level: 3
    code_point: 0x0201
    provider: liboqs
    oqs_name: ML-KEM-768
    releases: ["0.13.0"]
    cost_ms: 1
  - name: mlkem1024
    label: ML-KEM-1024
    family: mlkem
    level: 5
    code_point: 0x0202
    provider: liboqs
    oqs_name: ML-KEM-1024
    releases: ["0.13.0"]
    cost_ms: 1
  - name: x25519mlkem768
    label: X25519MLKEM768
    family: mlkem
    level: 3
    code_point: 0x11ec
    provider: liboqs
    oqs_name: ML-KEM-768
    releases: ["0.13.0"]
    classical: x25519
    pq_first: true
    cost_ms: 1
  - name: secp256r1mlkem768
    label: SecP256r1MLKEM768
    aliases: [p256_mlkem768]
    family: mlkem
    level: 3
    code_point: 0x11eb
    provider: liboqs
    oqs_name: ML-KEM-768
    releases: ["0.13.0"]
    classical: p256
    cost_ms: 1
  - name: secp384r1mlkem1024
    label: SecP384r1MLKEM1024
    aliases: [p384_mlkem1024]
    family: mlkem
    level: 5
    code_point: 0x11ed
    provider: liboqs
    oqs_name: ML-KEM-1024
    releases: ["0.13.0"]
    classical: p384
    cost_ms: 4

sig:
  - name: rsa1024
    label: RSA-1024
    family: rsa
    level: 1
    code_point: 0x0804
    provider: builtin
    oid: "1.2.840.113549.1.1.1"
    key_bits: 1024
    cost_ms: 1
  - name: rsa2048
    label: RSA-2048
    family: rsa
    level: 1
    code_point: 0x0804
    provider: builtin
    oid: "1.2.840.113549.1.1.1"
    key_bits: 2048
    cost_ms: 1
  - name: rsa3072
    label: RSA-3072
    family: rsa
    level: 1
    code_point: 0x0804
    provider: builtin
    oid: "1.2.840.113549.1.1.1"
    key_bits: 3072
    cost_ms: 3
  - name: rsa4096
    label: RSA-4096
    family: rsa
    level: 1
    code_point: 0x0804
    provider: builtin
    oid: "1.2.840.113549.1.1.1"
    key_bits: 4096
    cost_ms: 6
  - name: ecdsap256
    label: ECDSA P-256
    aliases: [p256, ecdsa, ecdsa_secp256r1_sha256]
    family: ecc
    level: 1
    code_point: 0x0403
    provider: builtin
    oid: "1.2.840.10045.2.1"
    key_bits: 256
    cost_ms: 1
  - name: ecdsap384
    label: ECDSA P-384
    aliases: [p384, ecdsa_secp384r1_sha384]
    family: ecc
    level: 3
    code_point: 0x0503
    provider: builtin
    oid: "1.2.840.10045.2.1"
    key_bits: 384
    cost_ms: 3
  - name: ecdsap521
    label: ECDSA P-521
    aliases: [p521, ecdsa_secp521r1_sha512]
    family: ecc
    level: 5
    code_point: 0x0603
    provider: builtin
    oid: "1.2.840.10045.2.1"
    key_bits: 521
    cost_ms: 6
  - name: ed25519
    label: Ed25519
    family: ecc
    level: 1
    code_point: 0x0807
    provider: builtin
    oid: "1.3.101.112"
    cost_ms: 1
  - name: dilithium2
    label: Dilithium2
    family: dilithium
    level: 2
    code_point: 0xfe80
    provider: liboqs
    oqs_name: Dilithium2
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.6.1.4.1.2.267.7.4.4"
    cost_ms: 1
  - name: dilithium3
    label: Dilithium3
    family: dilithium
    level: 3
    code_point: 0xfe81
    provider: liboqs
    oqs_name: Dilithium3
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.6.1.4.1.2.267.7.6.5"
    cost_ms: 1
  - name: dilithium5
    label: Dilithium5
    family: dilithium
    level: 5
    code_point: 0xfe82
    provider: liboqs
    oqs_name: Dilithium5
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.6.1.4.1.2.267.7.8.7"
    cost_ms: 1
  - name: falcon512
    label: FALCON-512
    family: falcon
    level: 1
    code_point: 0xfe83
    provider: liboqs
    oqs_name: Falcon-512
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.3.6"
    cost_ms: 1
  - name: falcon1024
    label: FALCON-1024
    family: falcon
    level: 5
    code_point: 0xfe84
    provider: liboqs
    oqs_name: Falcon-1024
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.3.9"
    cost_ms: 1
  - name: sphincssha2128s
    label: SPHINCS+-SHA2-128s
    aliases: [sphincssha2128ssimple]
    family: sphincs
    level: 1
    code_point: 0xfe85
    provider: liboqs
    oqs_name: SPHINCS+-SHA2-128s-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.4.16"
    cost_ms: 195
  - name: sphincssha2128f
    label: SPHINCS+-SHA2-128f
    aliases: [sphincssha2128fsimple]
    family: sphincs
    level: 1
    code_point: 0xfe86
    provider: liboqs
    oqs_name: SPHINCS+-SHA2-128f-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.4.13"
    cost_ms: 20
  - name: sphincssha2192s
    label: SPHINCS+-SHA2-192s
    aliases: [sphincssha2192ssimple]
    family: sphincs
    level: 3
    code_point: 0xfe87
    provider: liboqs
    oqs_name: SPHINCS+-SHA2-192s-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.5.12"
    cost_ms: 325
  - name: sphincssha2192f
    label: SPHINCS+-SHA2-192f
    aliases: [sphincssha2192fsimple]
    family: sphincs
    level: 3
    code_point: 0xfe88
    provider: liboqs
    oqs_name: SPHINCS+-SHA2-192f-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.5.10"
    cost_ms: 35
  - name: sphincssha2256s
    label: SPHINCS+-SHA2-256s
    aliases: [sphincssha2256ssimple]
    family: sphincs
    level: 5
    code_point: 0xfe89
    provider: liboqs
    oqs_name: SPHINCS+-SHA2-256s-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.6.12"
    cost_ms: 300
  - name: sphincssha2256f
    label: SPHINCS+-SHA2-256f
    aliases: [sphincssha2256fsimple]
    family: sphincs
    level: 5
    code_point: 0xfe8a
    provider: liboqs
    oqs_name: SPHINCS+-SHA2-256f-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.6.10"
    cost_ms: 65
  - name: sphincsshake128s
    label: SPHINCS+-SHAKE-128s
    aliases: [sphincsshake128ssimple]
    family: sphincs
    level: 1
    code_point: 0xfe8b
    provider: liboqs
    oqs_name: SPHINCS+-SHAKE-128s-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.7.16"
    cost_ms: 370
  - name: sphincsshake128f
    label: SPHINCS+-SHAKE-128f
    aliases: [sphincsshake128fsimple]
    family: sphincs
    level: 1
    code_point: 0xfe8c
    provider: liboqs
    oqs_name: SPHINCS+-SHAKE-128f-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.7.13"
    cost_ms: 40
  - name: sphincsshake192s
    label: SPHINCS+-SHAKE-192s
    aliases: [sphincsshake192ssimple]
    family: sphincs
    level: 3
    code_point: 0xfe8d
    provider: liboqs
    oqs_name: SPHINCS+-SHAKE-192s-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.8.12"
    cost_ms: 600
  - name: sphincsshake192f
    label: SPHINCS+-SHAKE-192f
    aliases: [sphincsshake192fsimple]
    family: sphincs
    level: 3
    code_point: 0xfe8e
    provider: liboqs
    oqs_name: SPHINCS+-SHAKE-192f-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.8.10"
    cost_ms: 65
  - name: sphincsshake256s
    label: SPHINCS+-SHAKE-256s
    aliases: [sphincsshake256ssimple]
    family: sphincs
    level: 5
    code_point: 0xfe8f
    provider: liboqs
    oqs_name: SPHINCS+-SHAKE-256s-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.9.12"
    cost_ms: 540
  - name: sphincsshake256f
    label: SPHINCS+-SHAKE-256f
    aliases: [sphincsshake256fsimple]
    family: sphincs
    level: 5
    code_point: 0xfe90
    provider: liboqs
    oqs_name: SPHINCS+-SHAKE-256f-simple
    releases: ["0.8.0", "0.13.0"]
    oid: "1.3.9999.6.9.10"
    cost_ms: 105
  - name: dilithium2_aes
    label: Dilithium2-AES
    family: dilithium
    level: 2
    code_point: 0xfe91
    provider: liboqs
    oqs_name: Dilithium2-AES
    releases: ["0.7.2"]
    oid: "1.3.6.1.4.1.2.267.11.4.4"
    cost_ms: 1
  - name: dilithium3_aes
    label: Dilithium3-AES
    family: dilithium
    level: 3
    code_point: 0xfe92
    provider: liboqs
    oqs_name: Dilithium3-AES
    releases: ["0.7.2"]
    oid: "1.3.6.1.4.1.2.267.11.6.5"
    cost_ms: 1
  - name: dilithium5_aes
    label: Dilithium5-AES
    family: dilithium
    level: 5
    code_point: 0xfe93
    provider: liboqs
    oqs_name: Dilithium5-AES
    releases: ["0.7.2"]
    oid: "1.3.6.1.4.1.2.267.11.8.7"
    cost_ms: 1
  - name: sphincs128
    label: SPHINCS+-Haraka-128f
    aliases: [sphincsharaka128fsimple]
    family: sphincs
    level: 1
    code_point: 0xfe94
    provider: liboqs
    oqs_name: SPHINCS+-Haraka-128f-simple
    releases: ["0.7.2"]
    oid: "1.3.9999.6.1.4"
    cost_ms: 10
  - name: sphincs192
    label: SPHINCS+-Haraka-192f
    aliases: [sphincsharaka192fsimple]
    family: sphincs
    level: 3
    code_point: 0xfe95
    provider: liboqs
    oqs_name: SPHINCS+-Haraka-192f-simple
    releases: ["0.7.2"]
    oid: "1.3.9999.6.2.4"
    cost_ms: 15
  - name: sphincs256
    label: SPHINCS+-Haraka-256f
    aliases: [sphincsharaka256fsimple]
    family: sphincs
    level: 5
    code_point: 0xfe96
    provider: liboqs
    oqs_name: SPHINCS+-Haraka-256f-simple
    releases: ["0.7.2"]
    oid: "1.3.9999.6.3.4"
    cost_ms: 30
  - name: p256_dilithium2
    label: P-256 + Dilithium2
    family: dilithium
    level: 2
    code_point: 0xfea0
    provider: liboqs
    oqs_name: Dilithium2
    releases: ["0.8.0", "0.13.0"]
    classical: ecdsap256
    oid: "1.3.9999.99.80.1"
    cost_ms: 1
  - name: rsa3072_dilithium2
    label: RSA-3072 + Dilithium2
    family: dilithium
    level: 2
    code_point: 0xfea1
    provider: liboqs
    oqs_name: Dilithium2
    releases: ["0.8.0", "0.13.0"]
    classical: rsa3072
    oid: "1.3.9999.99.80.2"
    cost_ms: 4
  - name: p384_dilithium3
    label: P-384 + Dilithium3
    family: dilithium
    level: 3
    code_point: 0xfea2
    provider: liboqs
    oqs_name: Dilithium3
    releases: ["0.8.0", "0.13.0"]
    classical: ecdsap384
    oid: "1.3.9999.99.80.3"
    cost_ms: 4
  - name: p521_dilithium5
    label: P-521 + Dilithium5
    family: dilithium
    level: 5
    code_point: 0xfea3
    provider: liboqs
    oqs_name: Dilithium5
    releases: ["0.8.0", "0.13.0"]
    classical: ecdsap521
    oid: "1.3.9999.99.80.4"
    cost_ms: 7
  - name: p256_falcon512
    label: P-256 + FALCON-512
    family: falcon
    level: 1
    code_point: 0xfea4
    provider: liboqs
    oqs_name: Falcon-512
    releases: ["0.8.0", "0.13.0"]
    classical: ecdsap256
    oid: "1.3.9999.99.80.5"
    cost_ms: 1
  - name: p521_falcon1024
    label: P-521 + FALCON-1024
    family: falcon
    level: 5
    code_point: 0xfea5
    provider: liboqs
    oqs_name: Falcon-1024
    releases: ["0.8.0", "0.13.0"]
    classical: ecdsap521
    oid: "1.3.9999.99.80.6"
    cost_ms: 7
  - name: p256_sphincs128
    label: P-256 + SPHINCS+-Haraka-128f
    family: sphincs
    level: 1
    code_point: 0xfea6
    provider: liboqs
    oqs_name: SPHINCS+-Haraka-128f-simple
    releases: ["0.7.2"]
    classical: ecdsap256
    oid: "1.3.9999.99.80.7"
    cost_ms: 11
  - name: p384_sphincs192
    label: P-384 + SPHINCS+-Haraka-192f
    family: sphincs
    level: 3
    code_point: 0xfea7
    provider: liboqs
    oqs_name: SPHINCS+-Haraka-192f-simple
    releases: ["0.7.2"]
    classical: ecdsap384
    oid: "1.3.9999.99.80.8"
    cost_ms: 18
  - name: p521_sphincs256
    label: P-521 + SPHINCS+-Haraka-256f
    family: sphincs
    level: 5
    code_point: 0xfea8
    provider: liboqs
    oqs_name: SPHINCS+-Haraka-256f-simple
    releases: ["0.7.2"]
    classical: ecdsap521
    oid: "1.3.9999.99.80.9"
    cost_ms: 36
  - name: mldsa44
    label: ML-DSA-44
    family: mldsa
    level: 2
    code_point: 0x0904
    provider: liboqs
    oqs_name: ML-DSA-44
    releases: ["0.13.0"]
    oid: "2.16.840.1.101.3.4.3.17"
    cost_ms: 1
  - name: mldsa65
    label: ML-DSA-65
    family: mldsa
    level: 3
    code_point: 0x0905
    provider: liboqs
    oqs_name: ML-DSA-65
    releases: ["0.13.0"]
    oid: "2.16.840.1.101.3.4.3.18"
    cost_ms: 1
  - name: mldsa87
    label: ML-DSA-87
    family: mldsa
    level: 5
    code_point: 0x0906
    provider: liboqs
    oqs_name: ML-DSA-87
    releases: ["0.13.0"]
    oid: "2.16.840.1.101.3.4.3.19"
    cost_ms: 1
  - name: slhdsasha2128s
    label: SLH-DSA-SHA2-128s
    family: slhdsa
    level: 1
    code_point: 0x0911
    provider: openssl
    oqs_name: SLH-DSA-SHA2-128s
    oid: "2.16.840.1.101.3.4.3.20"
    cost_ms: 500
  - name: slhdsasha2128f
    label: SLH-DSA-SHA2-128f
    family: slhdsa
    level: 1
    code_point: 0x0912
    provider: openssl
    oqs_name: SLH-DSA-SHA2-128f
    oid: "2.16.840.1.101.3.4.3.21"
    cost_ms: 30
  - name: slhdsasha2192s
    label: SLH-DSA-SHA2-192s
    family: slhdsa
    level: 3
    code_point: 0x0913
    provider: openssl
    oqs_name: SLH-DSA-SHA2-192s
    oid: "2.16.840.1.101.3.4.3.22"
    cost_ms: 1000
  - name: slhdsasha2192f
    label: SLH-DSA-SHA2-192f
    family: slhdsa
    level: 3
    code_point: 0x0914
    provider: openssl
    oqs_name: SLH-DSA-SHA2-192f
    oid: "2.16.840.1.101.3.4.3.23"
    cost_ms: 50
  - name: slhdsasha2256s
    label: SLH-DSA-SHA2-256s
    family: slhdsa
    level: 5
    code_point: 0x0915
    provider: openssl
    oqs_name: SLH-DSA-SHA2-256s
    oid: "2.16.840.1.101.3.4.3.24"
    cost_ms: 900
  - name: slhdsasha2256f
    label: SLH-DSA-SHA2-256f
    family: slhdsa
    level: 5
    code_point: 0x0916
    provider: openssl
    oqs_name: SLH-DSA-SHA2-256f
    oid: "2.16.840.1.101.3.4.3.25"
    cost_ms: 100
  - name: slhdsashake128s
    label: SLH-DSA-SHAKE-128s
    family: slhdsa
    level: 1
    code_point: 0x0917
    provider: openssl
    oqs_name: SLH-DSA-SHAKE-128s
    oid: "2.16.840.1.101.3.4.3.26"
    cost_ms: 1300
  - name: slhdsashake128f
    label: SLH-DSA-SHAKE-128f
    family: slhdsa
    level: 1
    code_point: 0x0918
    provider: openssl
    oqs_name: SLH-DSA-SHAKE-128f
    oid: "2.16.840.1.101.3.4.3.27"
    cost_ms: 65
  - name: slhdsashake192s
    label: SLH-DSA-SHAKE-192s
    family: slhdsa
    level: 3
    code_point: 0x0919
    provider: openssl
    oqs_name: SLH-DSA-SHAKE-192s
    oid: "2.16.840.1.101.3.4.3.28"
    cost_ms: 2200
  - name: slhdsashake192f
    label: SLH-DSA-SHAKE-192f
    family: slhdsa
    level: 3
    code_point: 0x091a
    provider: openssl
    oqs_name: SLH-DSA-SHAKE-192f
    oid: "2.16.840.1.101.3.4.3.29"
    cost_ms: 100
  - name: slhdsashake256s
    label: SLH-DSA-SHAKE-256s
    family: slhdsa
    level: 5
    code_point: 0x091b
    provider: openssl
    oqs_name: SLH-DSA-SHAKE-256s
    oid: "2.16.840.1.101.3.4.3.30"
    cost_ms: 1900
  - name: slhdsashake256f
    label: SLH-DSA-SHAKE-256f
    family: slhdsa
    level: 5
    code_point: 0x091c
    provider: openssl
    oqs_name: SLH-DSA-SHAKE-256f
    oid: "2.16.840.1.101.3.4.3.31"
    cost_ms: 200

cipher:
  - name: aes128
    label: AES-128-GCM
    aliases: [aes128gcm, tls_aes_128_gcm_sha256]
    code_point: 0x1301
  - name: aes256
    label: AES-256-GCM
    aliases: [aes256gcm, tls_aes_256_gcm_sha384]
    code_point: 0x1302
  - name: chacha20
    label: ChaCha20-Poly1305
    aliases: [chacha, chacha20poly1305, tls_chacha20_poly1305_sha256]
    code_point: 0x1303
  - name: noop
    label: NOOP
    aliases: [tls_noop_sha256]
    code_point: 0xff01
  # MsQuic negotiates AES-128-GCM, and then sends its 1-RTT packets without any protection.
  - name: noenc
    label: NOENC
    code_point: 0x1301
