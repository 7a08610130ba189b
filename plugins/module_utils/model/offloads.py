"""The words of the axis `offload`, each with the kernel's features that it stands for."""

OFFLOADS = {
    "gso": ["tx-generic-segmentation"],
    "gro": ["rx-gro"],
    "tso": ["tx-tcp-segmentation", "tx-tcp6-segmentation"],
    "uso": ["tx-udp-segmentation"],
    "lro": ["rx-lro"],
    "hwgro": ["rx-gro-hw"],
}
