---
measure: handshake
reps: 1
impl: [openssl, boringssl]
duration: 1s
sig: ecdsap256
