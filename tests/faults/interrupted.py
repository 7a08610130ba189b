"""One tuned run that is interrupted again and again, and is resumed each time."""

import contextlib
import json
import os
import subprocess
import time

import pytest
import shell
from testbed import CLIENT, RUNS, SSH_CONFIG, until

TRIALS = 200
EXPERIMENT = f"""
measure: handshake
kem: [x25519, kyber768]
mtu: 3000
reps: {TRIALS // 2}
---
measure: goodput
size: 1MiB
reps: 2
"""
# However fast the machine is, the run lasts for minutes, and each fault finds both endpoints' processes there.
SLOW = '[[ -e /run/hurry ]] || sleep 1.5; exec "$real" "$@"'


class InterruptedRun:
    def __init__(self, lab, settings):
        self.lab, self.settings = lab, settings
        self.output, self.kept = lab.scratch() / "output", {}
        (path := lab.scratch() / "two.yml").write_text(EXPERIMENT)
        self._first = f"playbooks/run_experiment.yml -e experiment={path} -e output={self.output}"
        self.resume = f"run_pq.yml -e resume={self.output}"

    def written(self):
        """Return when each trial of the latest attempt began. Until the lab is up again, there is none."""
        listing = ["ssh", "-F", SSH_CONFIG, CLIENT, f"cat {RUNS}/*/*/trials.jsonl"]
        records = map(json.loads, subprocess.run(listing, capture_output=True).stdout.split(b"\n")[:-1])
        return {record["trial"]: record["started"] for record in records if record["started"] > self._began}

    def measuring(self):
        """Start or resume the run, and return its process once it has made a further trial."""
        self._began, arguments = time.time(), self.resume if self.output.exists() else self._first
        process = shell.start(f"exec {shell.PLAY} {arguments} {self.lab.option}")
        until(lambda: process.poll() is not None or self.written(), 600)
        assert process.poll() is None, shell.finish(process).text
        assert all(settings.startswith("3000\n") for settings in self.lab.settings().values())
        return process

    def await_restored(self):
        until(lambda: self.lab.settings() == self.settings and not self.lab.leftovers(), 90)

    def end(self, process, how):
        os.killpg(process.pid, how)
        ended = shell.finish(process)
        self.await_restored()
        self.kept |= self.written()
        assert 0 < len(self.kept) < TRIALS
        return ended

    def finish(self):
        """Resume the run to its end, and check that it has every trial once and the earlier ones as they were."""
        self.lab.ssh(CLIENT, "touch /run/hurry")
        run = self.lab.play(self.resume).succeeded()
        run.output = self.output
        trials = run.part("handshake").trials.set_index("trial")
        assert sorted(trials.index) == list(range(TRIALS))
        assert set(trials.status) == {"ok"}
        assert list(trials.started[list(self.kept)]) == pytest.approx(list(self.kept.values()), abs=1e-5, rel=0)
        assert list(run.part("goodput").trials.status) == ["ok"] * 2
        until(lambda: not self.lab.leftovers(), 90)
        return run


@contextlib.contextmanager
def slowed(lab):
    lab.play("playbooks/provision.yml -e impl=quiche -e kem=x25519 --skip-tags readiness").succeeded()
    lab.ssh(CLIENT, f"rm -rf {RUNS} /run/hurry")
    with lab.unusual() as settings, lab.wrapped(CLIENT, "quiche", SLOW):
        yield InterruptedRun(lab, settings)
