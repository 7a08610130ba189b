"""Usage: .venv/bin/python benchmarks/load.py [--lab DIR] [signing|clients|stall|connections ...]

Holds run_load.yml to its targets in the embedded lab, on whose hosts it installs Debian's nginx, h2load and wrk.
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
from product import ROOT, play, show, variables

CLIENT, SERVER = "lab-client", "lab-server"
STACKS = "quiche,lsquic,msquic,boringssl,openssl,nginx"
LIBRARIES = {"msquic": "quictls", "openssl": "openssl", "nginx": "openssl"}
ROUNDS, SECONDS = 5, 4
HANDSHAKES, REQUESTS = 23001, 23002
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
# A hook that leaves behind what stops the trial's server in the middle of the window.
STALL = (
    "setsid sh -c 'sleep 3.5; p=`ss -Hlntup sport = :$PORT | grep -o pid=[0-9]* | cut -c5-`; "
    "kill -STOP $p; sleep 0.5; kill -CONT $p' >/dev/null 2>&1 &"
)


class Lab:
    def __init__(self, directory: str, scratch: Path) -> None:
        self._directory, self._scratch = directory, scratch
        self.manifest: dict[str, Any] = {}

    def run(self, *arguments: str, may_fail: bool = False, **values: object) -> pd.DataFrame:
        output = Path(tempfile.mkdtemp(dir=self._scratch), "run")
        asked = variables(lab_dir=self._directory, output=output, reference="none", **values)
        play("run_load.yml", *arguments, *asked, may_fail=may_fail)
        self.manifest = json.loads((output / "manifest.json").read_text())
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


def signing(lab: Lab) -> None:
    """The machine's speed drifts, so each round times the libraries before and after its trials."""
    lab.run(impl=STACKS, sig="rsa3072", reps=1, duration="100ms", connections=2)
    names = {*LIBRARIES.values(), "boringssl"}
    for name in names:
        flags = f"-I{lab.prefix(name)}/include -L{lab.prefix(name)}/lib -lcrypto -lstdc++ -pthread -ldl"
        lab.ssh(CLIENT, f"cc -O2 -xc - -o /run/sign-{name} {flags}", (ROOT / "benchmarks/signing.c").read_text())
    key = f"{lab.certs('rsa3072')}/key.pem"

    def speed(name: str) -> float:
        return float(lab.ssh(CLIENT, f"taskset -c {lab.cpu(SERVER)} /run/sign-{name} <{key}"))

    rounds, speeds = [], [{name: speed(name) for name in names}]
    for _ in range(3):
        trials = lab.run(impl=STACKS, sig="rsa3072", reps=1, duration="3s")
        speeds.append({name: speed(name) for name in names})
        own = [
            statistics.fmean(each[LIBRARIES.get(name, "boringssl")] for each in speeds[-2:]) for name in trials.server
        ]
        rounds.append(trials.copy().assign(share=trials.handshakes_per_s / own))
    for stack, each in pd.concat(rounds).groupby("server"):
        rate, share, busy = each[["handshakes_per_s", "share", "server_cpu_percent"]].median()
        measured = f"{rate:.0f}/s, {share:.0%} of its library's signing speed, {busy:.0f}% busy"
        show(f"{stack} with RSA-3072", measured, "75% and 90%", share >= 0.75 and busy >= 90)


def _quiclab(lab: Lab, stack: str, workload: str, port: int) -> tuple[float, float]:
    """Return its rate, and the rate in nginx's log between its marks."""
    certs = lab.certs("rsa2048")
    said = lab.ssh(
        CLIENT,
        f"""(sleep 0.5; echo go; sleep {SECONDS + 1.5}) |
        taskset -c {lab.cpu(CLIENT)} {lab.prefix(f"{stack}_tcp")}/bin/endpoint client --address {_address(lab)} \
          --port {port} --server-name quiclab.test --ca {certs}/ca.pem --cert {certs}/cert.pem --key {certs}/key.pem \
          --kem x25519 --group-id 29 --sig rsa2048 --signature-id 2052 --cipher aes128 --cipher-id 4865 --size 1 \
          --warmup true --max-payload 1472 --cc cubic --workload {workload} --duration-ms {SECONDS * 1000} |
        while read -r line; do echo "$EPOCHREALTIME $line"; done""",
    )
    events = {(event := json.loads(text))["event"]: (float(time), event) for time, text in _split(said)}
    assert "measured" in events, said
    (start, _), (end, _), (_, result) = (events[name] for name in ("measuring", "measured", "result"))
    assert result["errors"] == 0, result
    logged = lab.ssh(SERVER, f"sleep 0.3; awk '$1 >= {start} && $1 < {end}' /run/bench/log | wc -l")
    return result["responses"] / SECONDS, int(logged) / (end - start)


def _split(said: str) -> list[list[str]]:
    return [line.split(" ", 1) for line in said.splitlines()]


def _address(lab: Lab) -> str:
    return str(lab.manifest["hosts"][SERVER]["address"]).partition("/")[0]


def _other(lab: Lab, program: str, port: int) -> float:
    # h2load never ends a timed run against a server that closes each connection.
    length = "-n6400" if port == HANDSHAKES else f"--warm-up-time=1 -D{SECONDS}"
    command, pattern = {
        "wrk": (f"wrk -t1 -c64 -d{SECONDS}s", r"Requests/sec:\s+([\d.]+)"),
        "h2load": (f"h2load --h1 -t1 -c64 {length}", r"([\d.]+) req/s"),
    }[program]
    said = lab.ssh(CLIENT, f"timeout 60 taskset -c {lab.cpu(CLIENT)} {command} https://{_address(lab)}:{port}/1")
    return float(re.findall(pattern, said)[0])


def clients(lab: Lab) -> None:
    lab.run(impl="boringssl,openssl", reps=1, duration="100ms", connections=2)
    lab.ssh(CLIENT, "apt-get -qq install --no-install-recommends nghttp2-client wrk")
    lab.ssh(SERVER, "apt-get -qq install --no-install-recommends nginx-light")
    configuration = NGINX.format(mask=1 << lab.cpu(SERVER), certs=lab.certs("rsa2048"))
    start = "mkdir -p /run/bench; cd /run/bench; printf q >1; cat >conf; nginx -c $PWD/conf >/dev/null 2>&1"
    lab.ssh(SERVER, start, configuration)
    try:
        for workload, port in (("handshakes", HANDSHAKES), ("requests", REQUESTS)):
            rates, errors = defaultdict(list), []
            for seed in range(ROUNDS):
                for name in random.Random(seed).sample(["boringssl", "openssl", "wrk", "h2load"], 4):
                    lab.ssh(SERVER, ": >/run/bench/log")
                    if name in ("wrk", "h2load"):
                        rates[name].append(_other(lab, name, port))
                    else:
                        rate, logged = _quiclab(lab, name, workload, port)
                        rates[name].append(rate)
                        errors.append(abs(logged / rate - 1))
            medians = {name: statistics.median(each) for name, each in rates.items()}
            best, listed = max(medians["wrk"], medians["h2load"]), {name: round(each) for name, each in medians.items()}
            for stack in ("boringssl", "openssl"):
                show(f"{workload} of {stack}", f"{medians[stack] / best:.3f} of {listed}", "1", medians[stack] >= best)
            show(f"{workload} in nginx's log", f"at most {max(errors):.2%} apart", "1%", max(errors) <= 0.01)
    finally:
        lab.ssh(SERVER, "kill $(cat /run/bench/pid)")


def stall(lab: Lab) -> None:
    shape: dict[str, Any] = {"impl": STACKS, "arrival": "300/s", "connections": 16, "reps": 1}
    hook = ["-e", json.dumps({"measure_before_trial": ["sh", "-c", STALL]})]
    for (name, calm), (_, stopped) in zip(
        *(lab.run(*each, **shape).groupby("server") for each in ([], hook)), strict=True
    ):
        before, after = calm.latency_p99_ms.item(), stopped.latency_p99_ms.item()
        show(f"p99 of {name}, stopped for 500 ms", f"{after:.0f} ms, from {before:.1f}", "400 ms", after >= 400)


def connections(lab: Lab) -> None:
    trials = lab.run(
        may_fail=True, impl=STACKS, workload="requests", connections="[1000,10000]", sig="ecdsap256", reps=3
    )
    for name, each in trials.groupby("server"):
        what, target = f"{name} from 1,000 to 10,000", "0, 10, 1.5"
        if failed := (each.status != "ok").sum():
            show(what, f"{failed} of {len(each)} trials failed: {each.reason.dropna().iloc[0]}", target, met=False)
            continue
        few, many = (
            each.groupby("connections")[["server_memory_bytes", "server_cpu_ms_per_request"]].median().to_numpy()
        )
        (memory, cpu), errors = many / few, each.errors.sum()
        measured = (
            f"{errors:.0f} errors, {memory:.1f} times the memory ({(many[0] - few[0]) / 9000 / 1024:.0f} KiB each)"
        )
        measured += f", {cpu:.2f} times the CPU time of {few[1] * 1000:.1f} us"
        show(what, measured, target, not errors and memory <= 10 and cpu < 1.5)


def main() -> None:
    parts = {each.__name__: each for each in (signing, clients, stall, connections)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--lab", default="/var/lib/quiclab-lab")
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name](Lab(arguments.lab, Path(scratch)))


if __name__ == "__main__":
    main()
