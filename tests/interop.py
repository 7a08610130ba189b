"""A user's stack in the form of the interop runner's scripts, around the quic-go program that the hosts have."""

# As such wrappers do, they hide their program's exit code. The key exchange picks what goes wrong.
SCRIPTS = {
    "setup-env.sh": 'ln -s "$(ls -dt /opt/quiclab/builds/quic_go-*/bin/quic_go | head -1)" program',
    "run-server.sh": """
        [[ $TESTCASE == http3 && $KEM != p521 ]] || exit 127
        echo "QLOGDIR is ${QLOGDIR-unset}"
        ls "$LOGS" "$WWW" "$CERTS/priv.key" >/dev/null && : "$SSLKEYLOGFILE $SERVERNAME $IP $PORT" && ./program
    """,
    "run-client.sh": """
        ls "$LOGS" && : "$SSLKEYLOGFILE $TESTCASE $REQUESTS"
        [[ ! -v QLOGDIR ]] || echo logged >"$QLOGDIR/own.log"
        case $KEM in
          p256) REQUESTS=$REQUESTS.missing ./program ;;
          p384) ./program; printf X | dd of="$DOWNLOADS/${REQUESTS##*/}" conv=notrunc status=none ;;
          x25519mlkem768) SSLKEYLOGFILE=/dev/null ./program ;;
          *) ./program ;;
        esac
        exit 0
    """,
}


def write(directory, name="wrapped", more=""):
    """Return the stack's file."""
    (directory / "scripts").mkdir(exist_ok=True)
    for script, text in SCRIPTS.items():
        (directory / "scripts" / script).write_text(f"#!/bin/bash\nset -u\n{text}\n")
        (directory / "scripts" / script).chmod(0o755)
    (path := directory / f"{name}.yml").write_text(
        f"name: {name}\nsource: {{path: scripts}}\ninterop: true\n"
        f"supports: {{kem: [x25519, p256, p384, p521, x25519mlkem768]}}\n{more}"
    )
    return path
