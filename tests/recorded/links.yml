---
measure: handshake
reps: 2
sweeps:
  - {sig: [rsa2048, sphincssha2128f], rtt: [10ms, 200ms]}
  - {rate: 2Mbit, loss: 10%}
