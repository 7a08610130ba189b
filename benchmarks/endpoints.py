"""Usage: .venv/bin/python benchmarks/endpoints.py [ROUNDS]

Compares the endpoints with the stacks' own example programs, with nginx and curl, and with iperf3. It needs root.

Everything runs in one Debian 13 root with a network namespace of its own, on loopback with an MTU of 1504,
because quiche's examples know no other address. Client and server have a CPU each, the rounds are shuffled,
the cipher is AES-128-GCM, files are in memory, and every client throws the body away. quiclab's clients check it first.
"""

import contextlib
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from product import play, show, variables

SYSTEM = Path("/var/cache/quiclab-lab/benchmark-trixie")
PACKAGES = "curl,iperf3,iproute2,nginx,ngtcp2-client,ngtcp2-server"
SIZE = 1 << 30
PATIENCE_SECONDS = 120
NGINX = """daemon off; master_process off; pid nginx.pid; events {} http { access_log off; server {
  listen 127.0.0.1:4433 ssl; root /tmp/examples/root; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
  ssl_certificate /opt/rsa2048/cert.pem; ssl_certificate_key /opt/rsa2048/key.pem; } }"""


class Contender(NamedTuple):
    kind: str
    server: str
    client: str


def quiclab_endpoint(stack: str, io: str = "batched") -> Contender:
    options = (
        "--address 127.0.0.1 --port 4433 --server-name quiclab.test --ca /opt/rsa2048/ca.pem "
        "--cert /opt/rsa2048/cert.pem --key /opt/rsa2048/key.pem --kem x25519 --group-id 29 --sig rsa2048 "
        "--signature-id 2052 --cipher aes128 --cipher-id 4865 --warmup false --max-payload 1472 --cc cubic "
        f"--size {SIZE}"
    )
    if stack == "nginx":
        kind = "tcp"
    else:
        kind = io
        options += f" --io {io} --rcvbuf 6815744"
    return Contender(kind, f"/opt/{stack}/endpoint server {options}", f"/opt/{stack}/endpoint client {options}")


NGTCP2 = (
    "--quiet --no-pmtud --max-udp-payload-size=1472 --ciphers=NORMAL:-VERS-ALL:+VERS-TLS1.3:-CIPHER-ALL:+AES-128-GCM"
)
CONTENDERS = {
    **{f"quiclab's {stack}": quiclab_endpoint(stack) for stack in ("quiche", "lsquic", "msquic", "nginx")},
    **{f"quiclab's {stack}, io=plain": quiclab_endpoint(stack, "plain") for stack in ("quiche", "lsquic", "msquic")},
    "quiche's examples": Contender(
        "example", "/opt/quiche-examples/http3-server", "/opt/quiche-examples/http3-client https://127.0.0.1:4433/body"
    ),
    "ngtcp2's examples": Contender(
        "example",
        f"gtlsserver {NGTCP2} --htdocs=examples/root 127.0.0.1 4433 /opt/rsa2048/key.pem /opt/rsa2048/cert.pem",
        f"gtlsclient {NGTCP2} --exit-on-all-streams-close 127.0.0.1 4433 https://quiclab.test/body",
    ),
    "Debian's nginx and curl": Contender(
        "tcp", "nginx -p /tmp -c debian.conf", "curl --fail --silent --insecure https://127.0.0.1:4433/body"
    ),
    "iperf3, UDP without GSO": Contender(
        "ceiling",
        "iperf3 --server --one-off --bind 127.0.0.1 --port 4433",
        "iperf3 --client 127.0.0.1 --port 4433 --udp --bitrate 0 --length 1472 --time 2 --json",
    ),
}


@contextlib.contextmanager
def started(command: str, cpu: int, stdout: int) -> Iterator[subprocess.Popen[bytes]]:
    pinned = ["taskset", "--cpu-list", str(cpu), *shlex.split(command)]
    with subprocess.Popen(pinned, stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def loopback_bytes() -> int:
    (loopback,) = json.loads(subprocess.check_output(["ip", "-json", "-s", "link", "show", "lo"]))
    return int(loopback["stats64"]["rx"]["bytes"])


def mbit_per_second(contender: Contender) -> float:
    """Return the goodput from the client's start to its exit. Only iperf3 reports its own rate."""
    *_, client_cpu, server_cpu = sorted(os.sched_getaffinity(0))
    with started(contender.server, server_cpu, subprocess.DEVNULL) as server:
        while not subprocess.check_output(["ss", "-Hltun", "sport", "4433"]):
            if server.poll() is not None:
                sys.exit(f"failed: {contender.server}")
        output = subprocess.PIPE if contender.kind == "ceiling" else subprocess.DEVNULL
        before, begun = loopback_bytes(), time.monotonic()
        with started(contender.client, client_cpu, output) as client:
            assert client.stdin
            os.write(client.stdin.fileno(), b"go\n")
            code, seconds = client.wait(PATIENCE_SECONDS), time.monotonic() - begun
            if client.stdout:
                return float(json.load(client.stdout)["end"]["sum_received"]["bits_per_second"]) / 1e6
    # Some of these programs exit with 0 whatever happened.
    if code != 0 or loopback_bytes() - before < SIZE:
        sys.exit(f"failed: {contender.client}")
    return SIZE * 8 / seconds / 1e6


def enter_system() -> None:
    """Change into the Debian 13 root, and write the files that the other programs need."""
    subprocess.run(["mount", "-t", "proc", "proc", SYSTEM / "proc"], check=True)
    subprocess.run(["mount", "--rbind", "/dev", SYSTEM / "dev"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmp", SYSTEM / "tmp"], check=True)
    os.chroot(SYSTEM)
    os.chdir("/tmp")
    # With a smaller MTU, MsQuic's probe for GSO fails.
    subprocess.run(["ip", "link", "set", "lo", "up", "mtu", "1504"], check=True)
    Path("examples/root").mkdir(parents=True)
    Path("examples/root/body").write_bytes(b"quiclab " * (SIZE // 8))
    Path("examples/cert.crt").symlink_to("/opt/rsa2048/cert.pem")
    Path("examples/cert.key").symlink_to("/opt/rsa2048/key.pem")
    Path("debian.conf").write_text(NGINX)


def measure(rounds: int) -> None:
    rates: dict[str, list[float]] = {name: [] for name in CONTENDERS}
    for _ in range(rounds):
        for name in random.sample(list(CONTENDERS), len(CONTENDERS)):
            rates[name].append(mbit_per_second(CONTENDERS[name]))
    best: dict[str, float] = {}
    for name, values in rates.items():
        median, kind = statistics.median(values), CONTENDERS[name].kind
        best[kind] = max(median, best.get(kind, 0))
        show(f"{name:32} {median:8,.0f} Mbit/s, from {min(values):,.0f} to {max(values):,.0f}")
    show(f"The fastest QUIC endpoint against the fastest example: {best['batched'] / best['example']:.2f} times")
    show(f"The fastest QUIC endpoint against the fastest over TCP: {best['batched'] / best['tcp']:.2f} times")


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 7
    if not SYSTEM.exists():
        partial = SYSTEM.with_suffix(f".{os.getpid()}")
        partial.parent.mkdir(exist_ok=True, mode=0o700)
        bootstrap = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={PACKAGES}", "trixie", str(partial)]
        subprocess.run(["unshare", "--mount", *bootstrap], check=True)
        partial.rename(SYSTEM)
    # The script starts itself again in new namespaces, and this variable tells the second start from the first.
    if "ENDPOINTS_DIR" in os.environ:
        enter_system()
        measure(rounds)
        return
    environment = {**os.environ, "ENDPOINTS_DIR": str(SYSTEM / "opt")}
    play("benchmarks/endpoints.yml", *variables(kem="x25519"), environment=environment)
    isolated = ["unshare", "--net", "--mount", sys.executable, *sys.argv]
    sys.exit(subprocess.run(isolated, env=environment).returncode)


if __name__ == "__main__":
    main()
