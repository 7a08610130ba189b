"""Usage: .venv/bin/python benchmarks/http2.py [--lab DIR] [--stack NAME] [--connections N] [--streams N] [--pairs N]

Compares quiclab's HTTP/2 load with h2load's, each on one core against the same nginx. It runs in an embedded lab of
Debian 13, on whose hosts it installs that release's nginx and h2load. It fails if quiclab's client may be 3% slower,
takes more CPU time for a request, or differs from nginx's log by more than 1%.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from load import CLIENT, SERVER, LoadLab
from product import DEFAULT_LAB, show
from scipy import stats

PORT = 23003
# The machine's speed drifts within seconds, so many short pairs say more than a few long ones.
WINDOW_MS = 1000
WARM_UP_MS = WINDOW_MS // 5
"""quiclab's client warms up for this long by itself."""
LEAST_RATE, MOST_CPU_TIME, LOG_TOLERANCE = 0.97, 1.0, 0.01
RECIPES = {"boringssl": "boringssl_tcp", "openssl": "openssl_tcp", "rustls": "rustls"}
NGINX = """
worker_processes 1; worker_cpu_affinity {mask:b}; pid /run/bench/pid; error_log /run/bench/errors;
events {{ worker_connections 4096; }}
http {{
  log_format time $msec; open_file_cache max=10; root /run/bench;
  ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256; ssl_ecdh_curve X25519;
  ssl_session_cache off; ssl_session_tickets off;
  ssl_certificate {certs}/cert.pem; ssl_certificate_key {certs}/key.pem;
  access_log /run/bench/log time buffer=1m flush=20ms;
  server {{ listen {port} ssl; http2 on; http2_max_concurrent_streams 1000; keepalive_requests 1000000000; }}
}}
"""


@dataclass(frozen=True)
class Turn:
    """One run of one client."""

    responses: int
    """The responses that the client has counted in its window."""
    cpu_us_per_request: float
    """The CPU time of the whole process, divided by all the requests in nginx's log."""
    logged: float | None = None
    """The requests that nginx has logged in such a window. h2load does not say when its window is."""


@dataclass(frozen=True)
class Comparison:
    lab: LoadLab
    stack: str
    connections: int
    streams: int

    def _run(self, command: str) -> tuple[str, float]:
        """Return a client's output, with the time of each line ahead of it, and its CPU time for a request."""
        self.lab.ssh(SERVER, ": >/run/bench/log")
        timed = f"TIMEFORMAT='cpu %U %S'; time timeout 30 taskset -c {self.lab.cpu(CLIENT)} {command}"
        said = self.lab.ssh(CLIENT, f'{{ {timed}; }} 2>&1 | while read -r line; do echo "$EPOCHREALTIME $line"; done')
        user, system = re.findall(r" cpu (\S+) (\S+)", said)[0]
        requests = int(self.lab.ssh(SERVER, "sleep 0.05; wc -l </run/bench/log"))
        if not requests:
            sys.exit(f"nginx has logged no request:\n{said}")
        return said, (float(user) + float(system)) / requests * 1e6

    def own_turn(self) -> Turn:
        # The endpoint stops when its standard input ends.
        said, cpu_us = self._run(
            f"{self.lab.prefix(RECIPES[self.stack])}/bin/endpoint client --address {self.lab.server_address} "
            f"--port {PORT} --server-name quiclab.test --ca {self.lab.certs('rsa2048')}/ca.pem --service-path /1 "
            "--kem x25519 --group-id 29 --warmup false --max-payload 1472 --cc cubic --protocol h2 "
            f"--workload requests --connections {self.connections} --streams {self.streams} --duration-ms {WINDOW_MS} "
            "< <(echo go; exec sleep 10 2>/dev/null)"
        )
        times, events = {}, {}
        for time, text in re.findall(r"(?m)^(\S+) (\{.*)", said):
            event = json.loads(text)
            times[event["event"]], events[event["event"]] = float(time), event
        result = events.get("result", {})
        proof = [result.get(key) for key in ("errors", "alpn", "connections", "streams")]
        if "measured" not in events or proof != [0, "h2", self.connections, self.streams]:
            sys.exit(f"The client of {self.stack} failed:\n{said}")
        start, end = times["measuring"], times["measured"]
        logged = int(self.lab.ssh(SERVER, f"awk '$1 >= {start} && $1 < {end}' /run/bench/log | wc -l"))
        # The shell notes each of the two times a little late.
        return Turn(result["responses"], cpu_us, logged / (end - start) * WINDOW_MS / 1000)

    def h2load_turn(self) -> Turn:
        said, cpu_us = self._run(
            f"h2load -t1 -c{self.connections} -m{self.streams} --warm-up-time={WARM_UP_MS}ms -D{WINDOW_MS}ms "
            f"https://{self.lab.server_address}:{PORT}/1"
        )
        counts = re.search(r"(\d+) succeeded, 0 failed, 0 errored", said)
        if not counts or "Application protocol: h2" not in said:
            sys.exit(f"h2load failed:\n{said}")
        return Turn(int(counts[1]), cpu_us)

    def pairs(self, count: int) -> tuple[list[Turn], list[Turn]]:
        """Return quiclab's turns and h2load's. The order within each pair is random."""
        own: list[Turn] = []
        theirs: list[Turn] = []
        clients = [(own, self.own_turn), (theirs, self.h2load_turn)]
        for seed in range(count):
            for turns, take_turn in random.Random(seed).sample(clients, len(clients)):
                turns.append(take_turn())
        return own, theirs


def paired_ratio(own: list[float], theirs: list[float]) -> tuple[float, float, float]:
    """Return the geometric mean of the pairs' ratios, and the ends of its 95% interval."""
    logarithms = np.log(own) - np.log(theirs)
    low, high = stats.ttest_1samp(logarithms, 0).confidence_interval()
    return float(np.exp(logarithms.mean())), float(np.exp(low)), float(np.exp(high))


def judge(stack: str, own: list[Turn], theirs: list[Turn]) -> bool:
    """Show the figures, and return whether they meet all three bounds."""
    for name, turns in ((stack, own), ("h2load", theirs)):
        rate = np.median([turn.responses for turn in turns]) * 1000 / WINDOW_MS
        cpu_us = np.median([turn.cpu_us_per_request for turn in turns])
        show(f"{name}: {rate:,.0f} requests a second, {cpu_us:.2f} us of the client's CPU time for each")
    rate, least_rate, most_rate = paired_ratio([turn.responses for turn in own], [turn.responses for turn in theirs])
    show(f"The rate is {rate:.3f} times h2load's (95% interval {least_rate:.3f} to {most_rate:.3f}).")
    cpu, least_cpu, most_cpu = paired_ratio(
        [turn.cpu_us_per_request for turn in own], [turn.cpu_us_per_request for turn in theirs]
    )
    show(f"The CPU time for a request is {cpu:.3f} times h2load's (95% interval {least_cpu:.3f} to {most_cpu:.3f}).")
    counted, logged = np.array([turn.responses for turn in own]), np.array([turn.logged for turn in own])
    overall, worst = abs(logged.sum() / counted.sum() - 1), abs(logged / counted - 1).max()
    show(f"nginx's log differs from the client's count by {overall:.2%}, and by {worst:.2%} in the worst window.")
    return bool(least_rate > LEAST_RATE and most_cpu <= MOST_CPU_TIME and overall <= LOG_TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--lab", default=f"{DEFAULT_LAB}-trixie")
    parser.add_argument("--stack", default="boringssl", choices=RECIPES)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--streams", type=int, default=10)
    parser.add_argument("--pairs", type=int, default=50)
    arguments = parser.parse_args()
    if arguments.pairs < 2:
        parser.error("an interval needs at least 2 pairs")
    with tempfile.TemporaryDirectory() as scratch:
        lab = LoadLab(arguments.lab, Path(scratch))
        # This short run starts the lab, and installs the endpoint and a certificate.
        lab.run(lab_suite="trixie", impl=arguments.stack, protocol="h2", reps=1, duration="100ms", connections=2)
    for host, package in ((CLIENT, "nghttp2-client"), (SERVER, "nginx")):
        lab.ssh(host, f"DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends {package}")
    configuration = NGINX.format(mask=1 << lab.cpu(SERVER), certs=lab.certs("rsa2048"), port=PORT)
    start = "mkdir -p /run/bench; cd /run/bench; printf q >1; cat >conf; nginx -c $PWD/conf >/dev/null 2>&1"
    lab.ssh(SERVER, start, configuration)
    try:
        comparison = Comparison(lab, arguments.stack, arguments.connections, arguments.streams)
        own, theirs = comparison.pairs(arguments.pairs)
    finally:
        lab.ssh(SERVER, "kill $(cat /run/bench/pid)")
    show(f"{arguments.pairs} pairs, {arguments.connections} connections with {arguments.streams} streams each")
    if not judge(arguments.stack, own, theirs):
        sys.exit("quiclab's client misses a bound.")


if __name__ == "__main__":
    main()
