import json

import pytest
import shell
from testbed import CLIENT, RUNS, small_disk, until


def test_a_run_is_resumed_after_a_full_disk_on_a_host_and_then_on_the_controller(lab, unusual):
    def restored():
        return lab.settings() == unusual and not lab.leftovers()

    disk = lab.scratch()
    output = disk / "output"
    with (
        small_disk(lambda command: lab.ssh(CLIENT, command), RUNS, "1m") as clear_host,
        small_disk(lambda command: shell.sh(command).succeeded(), disk, "500m") as clear_controller,
    ):
        lab.play(f"run_pq.yml -e mtu=3000 -e reps=200 -e output={output}").failed("No space left", "Report: ")
        until(restored, 90)
        clear_host()

        shell.sh(f"mount -o remount,size=$(($(du -sk {disk} | cut -f1) + 200))k {disk}").succeeded()
        lab.play(f"run_pq.yml -e resume={output}").failed("No space left")
        until(restored, 90)
        clear_controller()
        lines = lab.ssh(CLIENT, f"cat {RUNS}/*/*/trials.jsonl").splitlines()
        kept = {record["trial"]: record["started"] for record in map(json.loads, lines)}
        assert len(kept) > 50

        run = lab.play(f"run_pq.yml -e resume={output}").succeeded()
        run.output = output
        trials = run.trials.set_index("trial")
    assert sorted(trials.index) == list(range(200))
    assert set(trials.status) == {"ok"}
    assert list(trials.started[list(kept)]) == pytest.approx(list(kept.values()), abs=1e-5, rel=0)
