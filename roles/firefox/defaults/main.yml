---
firefox_conda_packages:
  - {name: firefox, version: "157.0", sha256: a379ab4917c6e50b82f76c6ef15a04a27965a81a67f682fc60d0f9e3863195ee}
  - {name: geckodriver, version: 0.37.1, sha256: 60cf809fd1aedcfe98ca558f032f756a03f0ab176e7960543c2f064645e8025a}
