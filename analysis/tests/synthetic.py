"""Builds runs that follow docs/run-format.md, for tests to bend."""

import csv
import json
import random

from quiclab_analysis.evidence.catalogue import load_data
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.evidence.trials import classify_trials
from quiclab_analysis.stats.results import Results

CATALOGUE = {axis: {entry["name"]: entry for entry in entries} for axis, entries in load_data("algorithms.yml").items()}
AXES = {"kem": "x25519", "sig": "rsa2048", "cipher": "aes128", "size": 1, "retry": False, "initial_size": "default"}
SETTINGS = {"mtu": 1500, "offload.gso": False}
HOSTS = {"alpha": "client", "beta": "server"}


def provider(axis, name):
    releases = CATALOGUE[axis][name].get("releases")
    return f"liboqs {releases[0]}" if releases else "builtin"


def cell(impl="quiche", ttfb_ms=2.0, block=0, reference=0, plan=None, **axes):
    """A cell of a plan. Its handshakes and its transfers take about `ttfb_ms`; `plan` overrides its other keys."""
    axes = AXES | axes
    return {
        "client": impl,
        "server": impl,
        "axes": axes,
        "kem_provider": provider("kem", axes["kem"]),
        "sig_provider": provider("sig", axes["sig"]),
        "certificate": axes["sig"],
        "block": block,
        "reference": reference,
        "requested": True,
        "unsupported": None,
        "expect_failure": False,
        "min_ok": 0.9,
        "deadline_s": 5,
        "ttfb_ms": ttfb_ms,
    } | (plan or {})


def stack(name):
    return {"label": name, "transport": "tcp" if name == "nginx" else "udp", "alpn": "h3"}


def side(planned, **extra):
    axes = planned["axes"]
    report = {
        "group_id": CATALOGUE["kem"][axes["kem"]]["code_point"],
        "signature_id": CATALOGUE["sig"][axes["sig"]]["code_point"],
        "cipher_id": CATALOGUE["cipher"][axes["cipher"]]["code_point"],
        "key_bits": CATALOGUE["sig"][axes["sig"]].get("key_bits", 8000),
        "kem_provider": planned["kem_provider"],
        "sig_provider": planned["sig_provider"],
        "alpn": "h3",
        "resumed": False,
        "warmed": True,
        "payload_bytes": axes["size"],
        "datagrams_sent": 5,
        "bytes_sent": 7000,
        "hp": {"aes128": "aes", "aes256": "aes", "noop": "off"}.get(axes["cipher"], axes["cipher"]),
        **{axis: axes[axis] for axis in ("rcvbuf", "sndbuf", "cc", "io", "aes_ni") if axes.get(axis) is not None},
    }
    usage = {"wall_s": 1.0, "user_s": 0.2, "system_s": 0.3, "voluntary_switches": 7, "involuntary_switches": 2}
    counters = {"udp_rcvbuf_errors": 0, "nic_rx_dropped": 0, "nic_tx_dropped": 0, "steal_s": 0.0}
    ended = {"ready": True, "exit_code": 0, "stopped": None, "stderr": ""}
    return ended | {"report": report | extra, "usage": usage, "counters": counters}


def record(number, planned, ttfb_ms):
    if planned["unsupported"]:
        return {"trial": number, "skipped": planned["unsupported"]}
    client = side(
        planned,
        certificate_verified=True,
        payload_verified=True,
        first_flight_bytes=1200,
        keygen_ms=0.1,
        ttfb_ms=ttfb_ms,
        first_byte_ms=ttfb_ms + 0.3,
        transfer_ms=ttfb_ms,
        key_share_bytes=800,
        ciphertext_bytes=768,
    )
    server = side(planned, retry=planned["axes"]["retry"])
    return {"trial": number, "port": 20000 + number % 9999, "started": 1.8e9, "client": client, "server": server}


class Synthetic:
    """A run with one slice for each pass and block. Change `manifest`, `records` or `settings`, then `write`."""

    def __init__(self, directory, cells=None, reps=8, passes=1, noise=0.02, **plan):
        self.directory = directory
        cells = cells or [cell(), cell(kem="kyber768", ttfb_ms=3.0)]
        cells = [planned | {"id": number} for number, planned in enumerate(cells)]
        blocks = sorted({planned["block"] for planned in cells})
        trials, slices = [], []
        for visit in range(passes):
            for block in blocks:
                first, rounds = len(trials), range(reps * visit // passes, reps * (visit + 1) // passes)
                trials += [[c["id"], rep + 1, visit + 1] for rep in rounds for c in cells if c["block"] == block]
                slices.append({"id": len(slices), "block": block, "first": first, "count": len(trials) - first})
        chance = random.Random(1)
        self.records = [
            record(number, cells[index], cells[index]["ttfb_ms"] * chance.lognormvariate(0, noise))
            for number, (index, _, _) in enumerate(trials)
        ]
        self.settings = {host: {"before": dict(SETTINGS), "after": dict(SETTINGS)} for host in HOSTS}
        self.probe = None
        self.counted = {}
        sizes = {"public_key_bytes": 256, "signature_bytes": 256, "certificate_bytes": 789}
        self.manifest = {
            "format_version": 1,
            "quiclab_version": "0.1.0",
            "id": "synthetic",
            "created": "2027-01-15T08:00:00Z",
            "error": None,
            "embedded_lab": True,
            "algorithms": {
                axis: {c["axes"][axis]: dict(entries[c["axes"][axis]]) for c in cells}
                for axis, entries in CATALOGUE.items()
            },
            "stacks": {c["client"]: stack(c["client"]) for c in cells},
            "hosts": {name: {"side": role, "pair": "default", "builds": {}} for name, role in HOSTS.items()},
            "certificates": {c["certificate"]: dict(sizes) for c in cells},
            "plan": {
                **dict.fromkeys(["title", "description", "beside"]),
                "name": "pq",
                "measure": "handshake",
                "seed": 1,
                "reps": reps,
                "scale": "quick",
                "switches": {"warmup": True, "capture": False, "qlog": False},
                "swept": [axis for axis in cells[0]["axes"] if len({c["axes"][axis] for c in cells}) > 1],
                "cells": cells,
                "blocks": [{"id": block, "settings": SETTINGS} for block in blocks],
                "trials": trials,
                "slices": slices,
            }
            | plan,
        }

    def of_cell(self, number):
        return [entry for entry in self.records if self.manifest["plan"]["trials"][entry["trial"]][0] == number]

    def count(self, number, counts, stacks):
        """Give a cell exchanges with these counts by side. `stacks` has parts of one exchange, by side."""
        plan = self.manifest["plan"]
        if not self.counted:
            plan["slices"].append({"id": len(plan["slices"]), "block": 0, "first": 0, "count": 0, "counted": []})
            plan["switches"]["instructions"], plan["counted_exchanges"] = True, len(counts)
        plan["slices"][-1]["counted"].append(number)
        records = [record(0, plan["cells"][number], 50.0) | {"trial": None} for _ in counts]
        folded = {}
        for role in HOSTS.values():
            for entry, counted in zip(records, counts, strict=True):
                entry[role]["instructions"] = round(counted[role])
            parts = {stack: round(count * len(counts)) for stack, count in stacks.get(role, {}).items() if count}
            parts["main;endpoint`work"] = sum(entry[role]["instructions"] for entry in records) - sum(parts.values())
            folded[role] = "".join(f"{stack} {count}\n" for stack, count in parts.items())
        self.counted[number] = records, folded

    def _write_counts(self, folder, role):
        for number, (records, folded) in self.counted.items():
            (folder / f"instructions-{number}.folded").write_text(folded[role])
            if role == "client":
                (folder / f"instructions-{number}.jsonl").write_text(lines(records))

    def write(self):
        self.directory.mkdir(exist_ok=True)
        (self.directory / "manifest.json").write_text(json.dumps(self.manifest))
        for part in self.manifest["plan"]["slices"]:
            records = self.records[part["first"] : part["first"] + part["count"]]
            for host in HOSTS if records or "counted" in part else ():
                folder = self.directory / "raw" / host / f"slice-{part['id']:04d}"
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "settings.json").write_text(json.dumps(self.settings[host]))
                if self.probe:
                    (folder / "link.json").write_text(json.dumps(self.probe))
                if "counted" in part:
                    self._write_counts(folder, HOSTS[host])
                elif HOSTS[host] == "client":
                    (folder / "trials.jsonl").write_text(lines(records))
        return self.directory

    def results(self):
        return results_of(self.write())


def lines(records):
    return "".join(json.dumps(entry) + "\n" for entry in records)


def results_of(directory):
    run = Run.load(directory)
    with classify_trials(run) as rows:
        return Results(run, rows)


def fail(endpoint, error=None, exit_code=1, stopped=None, **other):
    endpoint.update(exit_code=exit_code, stopped=stopped, report={"error": error} if error else None, **other)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
