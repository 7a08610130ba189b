---
measure: handshake
reps: 5
sweeps:
  - kem: [x25519, kyber768]
  - {sig: dilithium3, retry: [false, true]}
  - {sig: dilithium3, initial_size: 4800}
