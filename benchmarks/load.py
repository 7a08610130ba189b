"""Usage: .venv/bin/python benchmarks/load.py [--lab DIR] [signing|clients|stall|connections ...]

Tests the figures of run_load.yml against independent ones. It runs in the embedded lab, on whose hosts it installs
Debian's nginx, h2load and wrk.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from product import DEFAULT_LAB, ROOT, play, read_json, show, variables

CLIENT, SERVER = "lab-client", "lab-server"
LIBRARIES = {
    **dict.fromkeys(("quiche", "lsquic", "boringssl"), "boringssl"),
    **dict.fromkeys(("openssl", "nginx"), "openssl"),
    "msquic": "quictls",
}
"""Each stack signs with this crypto library."""
STACKS = ",".join(LIBRARIES)
OWN_CLIENTS, OTHER_CLIENTS = ("boringssl", "openssl"), ("wrk", "h2load")
ROUNDS, SECONDS = 5, 4
PORTS = {"handshakes": 23001, "requests": 23002}
NGINX = """
worker_processes 1; worker_cpu_affinity {mask:b}; pid /run/bench/pid; error_log /run/bench/errors;
events {{ worker_connections 4096; }}
http {{
  log_format time $msec; open_file_cache max=10; root /run/bench;
  ssl_protocols TLSv1.3; ssl_session_cache off; ssl_session_tickets off;
  ssl_certificate {certs}/cert.pem; ssl_certificate_key {certs}/key.pem;
  access_log /run/bench/log time buffer=1m flush=100ms;
  server {{ listen 23001 ssl; keepalive_timeout 0; }}
  server {{ listen 23002 ssl; keepalive_requests 1000000000; }}
}}
"""
# This hook starts a background process, which stops the trial's server in the middle of the window.
STALL = (
    "setsid sh -c 'sleep 3.5; p=`ss -Hlntup sport = :$PORT | grep -o pid=[0-9]* | cut -c5-`; "
    "kill -STOP $p; sleep 0.5; kill -CONT $p' >/dev/null 2>&1 &"
)


class LoadLab:
    def __init__(self, directory: str, scratch: Path) -> None:
        self._directory, self._scratch = directory, scratch
        self.manifest: dict[str, Any] = {}

    def run(self, *arguments: str, may_fail: bool = False, **values: object) -> pd.DataFrame:
        output = Path(tempfile.mkdtemp(dir=self._scratch), "run")
        asked = variables(lab_dir=self._directory, output=output, reference="none", **values)
        play("run_load.yml", *arguments, *asked, may_fail=may_fail)
        self.manifest = read_json(output / "manifest.json")
        return pd.read_csv(output / "trials.csv")

    def ssh(self, host: str, command: str, stdin: str = "") -> str:
        argv = [str(ROOT / "scripts/shell"), "--lab", self._directory, host.removeprefix("lab-"), command]
        return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout

    def prefix(self, name: str) -> str:
        return f"/opt/quiclab/builds/{name}-{self.manifest['hosts'][CLIENT]['builds'][name]['key']}"

    def certs(self, sig: str) -> str:
        return f"/opt/quiclab/certs/{self.manifest['hosts'][CLIENT]['builds']['certgen']['key']}/{sig}"

    def cpu(self, host: str) -> int:
        return int(self.manifest["hosts"][host]["cpus"][0])

    @property
    def server_address(self) -> str:
        return str(self.manifest["hosts"][SERVER]["address"]).partition("/")[0]


def signing(lab: LoadLab) -> None:
    """Compare each server's rate of handshakes with the rate at which its library can sign."""
    lab.run(impl=STACKS, sig="rsa3072", reps=1, duration="100ms", connections=2)
    libraries = set(LIBRARIES.values())
    for name in libraries:
        flags = f"-I{lab.prefix(name)}/include -L{lab.prefix(name)}/lib -lcrypto -lstdc++ -pthread -ldl"
        lab.ssh(CLIENT, f"cc -O2 -xc - -o /run/sign-{name} {flags}", (ROOT / "benchmarks/signing.c").read_text())
    key = f"{lab.certs('rsa3072')}/key.pem"

    def signing_rates() -> pd.Series:
        pinned = f"taskset -c {lab.cpu(SERVER)}"
        return pd.Series({name: float(lab.ssh(CLIENT, f"{pinned} /run/sign-{name} <{key}")) for name in libraries})

    # The machine's speed drifts, so the libraries are timed before and after each round.
    rounds, before = [], signing_rates()
    for _ in range(3):
        trials = lab.run(impl=STACKS, sig="rsa3072", reps=1, duration="3s")
        after = signing_rates()
        signatures_per_s = trials.server.map(LIBRARIES).map((before + after) / 2)
        rounds.append(trials.copy().assign(share=trials.handshakes_per_s / signatures_per_s))
        before = after
    for stack, trials in pd.concat(rounds).groupby("server"):
        rate, share, busy = trials[["handshakes_per_s", "share", "server_cpu_percent"]].median()
        show(f"{stack} with RSA-3072: {rate:.0f}/s, {share:.0%} of its library's signing rate, {busy:.0f}% busy")


def _rates_of_own_client(lab: LoadLab, stack: str, workload: str) -> tuple[float, float]:
    """Return the rate that the client reports, and the rate in nginx's log during the client's window."""
    port = PORTS[workload]
    certs = lab.certs("rsa2048")
    said = lab.ssh(
        CLIENT,
        f"""(sleep 0.5; echo go; sleep {SECONDS + 1.5}) |
        taskset -c {lab.cpu(CLIENT)} {lab.prefix(f"{stack}_tcp")}/bin/endpoint client --address {lab.server_address} \
          --port {port} --server-name quiclab.test --ca {certs}/ca.pem --cert {certs}/cert.pem --key {certs}/key.pem \
          --kem x25519 --group-id 29 --sig rsa2048 --signature-id 2052 --cipher aes128 --cipher-id 4865 --size 1 \
          --warmup true --max-payload 1472 --cc cubic --workload {workload} --duration-ms {SECONDS * 1000} |
        while read -r line; do echo "$EPOCHREALTIME $line"; done""",
    )
    times, events = {}, {}
    for line in said.splitlines():
        time, text = line.split(" ", 1)
        event = json.loads(text)
        times[event["event"]], events[event["event"]] = float(time), event
    if "measured" not in events or events["result"]["errors"]:
        raise SystemExit(f"The client of {stack} failed:\n{said}")
    start, end = times["measuring"], times["measured"]
    logged = lab.ssh(SERVER, f"sleep 0.3; awk '$1 >= {start} && $1 < {end}' /run/bench/log | wc -l")
    return events["result"]["responses"] / SECONDS, int(logged) / (end - start)


def _rate_of_other_client(lab: LoadLab, program: str, workload: str) -> float:
    # h2load never ends a timed run against a server that closes each connection.
    length = "-n6400" if workload == "handshakes" else f"--warm-up-time=1 -D{SECONDS}"
    command, pattern = {
        "wrk": (f"wrk -t1 -c64 -d{SECONDS}s", r"Requests/sec:\s+([\d.]+)"),
        "h2load": (f"h2load --h1 -t1 -c64 {length}", r"([\d.]+) req/s"),
    }[program]
    url = f"https://{lab.server_address}:{PORTS[workload]}/1"
    said = lab.ssh(CLIENT, f"timeout 60 taskset -c {lab.cpu(CLIENT)} {command} {url}")
    return float(re.findall(pattern, said)[0])


def _compare_clients(lab: LoadLab, workload: str) -> None:
    names = [*OWN_CLIENTS, *OTHER_CLIENTS]
    rates, differences = defaultdict(list), []
    for seed in range(ROUNDS):
        for name in random.Random(seed).sample(names, len(names)):
            lab.ssh(SERVER, ": >/run/bench/log")
            if name in OTHER_CLIENTS:
                rate = _rate_of_other_client(lab, name, workload)
            else:
                rate, logged = _rates_of_own_client(lab, name, workload)
                differences.append(abs(logged / rate - 1))
            rates[name].append(rate)
    for name in names:
        show(f"{name}: {statistics.median(rates[name]):,.0f} {workload} a second")
    show(f"The {workload} that quiclab's clients report are within {max(differences):.2%} of nginx's log.")


def clients(lab: LoadLab) -> None:
    """Run quiclab's clients, h2load and wrk against the same nginx."""
    lab.run(impl=",".join(OWN_CLIENTS), reps=1, duration="100ms", connections=2)
    lab.ssh(CLIENT, "apt-get -qq install --no-install-recommends nghttp2-client wrk")
    lab.ssh(SERVER, "apt-get -qq install --no-install-recommends nginx-light")
    configuration = NGINX.format(mask=1 << lab.cpu(SERVER), certs=lab.certs("rsa2048"))
    start = "mkdir -p /run/bench; cd /run/bench; printf q >1; cat >conf; nginx -c $PWD/conf >/dev/null 2>&1"
    lab.ssh(SERVER, start, configuration)
    try:
        for workload in PORTS:
            _compare_clients(lab, workload)
    finally:
        lab.ssh(SERVER, "kill $(cat /run/bench/pid)")


def stall(lab: LoadLab) -> None:
    """Show whether the latency reveals that the server was stopped for 500 ms."""
    asked = variables(impl=STACKS, arrival="300/s", connections=16, reps=1)
    hook = ["-e", json.dumps({"measure_before_trial": ["sh", "-c", STALL]})]
    undisturbed = lab.run(*asked).set_index("server").latency_p99_ms
    stopped = lab.run(*asked, *hook).set_index("server").latency_p99_ms
    for stack in LIBRARIES:
        show(f"p99 of {stack}: {undisturbed[stack]:.1f} ms undisturbed, {stopped[stack]:.0f} ms stopped")


def connections(lab: LoadLab) -> None:
    """Show how each server's memory and CPU time grow from 1,000 to 10,000 connections."""
    few, many = 1000, 10_000
    asked = variables(impl=STACKS, workload="requests", connections=f"[{few},{many}]", sig="ecdsap256", reps=3)
    for stack, trials in lab.run(*asked, may_fail=True).groupby("server"):
        if failed := (trials.status != "ok").sum():
            show(f"{stack}: {failed} of {len(trials)} trials failed: {trials.reason.dropna().iloc[0]}")
            continue
        memory = trials.groupby("connections").server_memory_bytes.median()
        cpu_us = trials.groupby("connections").server_cpu_ms_per_request.median() * 1000
        added_kib = (memory[many] - memory[few]) / (many - few) / 1024
        show(
            f"{stack}: {trials.errors.sum():.0f} errors, "
            f"{memory[many] / memory[few]:.1f} times the memory ({added_kib:.0f} KiB for each added connection), "
            f"{cpu_us[many] / cpu_us[few]:.2f} times the CPU time of {cpu_us[few]:.1f} us for a request"
        )


def main() -> None:
    parts = {part.__name__: part for part in (signing, clients, stall, connections)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--lab", default=DEFAULT_LAB)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name](LoadLab(arguments.lab, Path(scratch)))


if __name__ == "__main__":
    main()
