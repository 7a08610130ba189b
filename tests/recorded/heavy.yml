---
measure: handshake
reps: 1
perf: true
sweeps: [{kem: bikel5}, {sig: sphincsshake128f}]
