---
# go.sum has the checksum of every module.
__quic_go_command:
  [env, --chdir=quic_go, CGO_ENABLED=0, GOTOOLCHAIN=local, GOFLAGS=-trimpath,
   GOPATH=/opt/quiclab/cache/go, GOCACHE=/opt/quiclab/cache/go/build, $WORK/conda/bin/go]
