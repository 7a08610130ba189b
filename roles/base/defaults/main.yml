---
base_packages: [ethtool, iproute2, iputils-ping, libstdc++6, tcpdump]
