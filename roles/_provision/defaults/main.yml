---
provision_hold_seconds: 300
# libc6-dbg names the C library's inner functions, such as its variants of memcpy.
perf_packages: [binutils, libc6-dbg, linux-perf]
perf_keep_data: false
