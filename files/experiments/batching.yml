---
title: Batching
description: What GSO, GRO and mmsg add to a system call a packet. No paper measured this.
measure: goodput
impl: [lsquic, quiche]
io: [plain, batched]
quick:
  reps: 6
  size: 128MiB
paper:
  reps: 25
  size: 8GiB
