"""The testbed's faults void trials, which are measured again and stay on record. The stack's do not."""

import json

import pytest
from quiclab_analysis.evidence.pending import pending
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.report import acceptance
from quiclab_analysis.stats.writing import write_tables
from synthetic import Synthetic, cell, fail, read_csv, results_of


def disturbance(first, end, cause="settings", what="offload.rx-gro was on, not off"):
    return {"first": first, "end": end, "cause": cause, "what": what}


@pytest.fixture
def run(tmp_path):
    """Trials 2 and 3 had an offload on, 5 timed out on a dead link, 6 on a live one, and 7 never began."""
    run = Synthetic(tmp_path / "run", reps=5)
    run.settings["alpha"]["disturbed"] = [disturbance(2, 4)]
    run.settings["beta"]["disturbed"] = [disturbance(5, 6, "link", "the link was down: eth0 lost its carrier")]
    for number in (5, 6):
        fail(run.records[number]["client"], stopped="deadline")
    run.records[7] = {"trial": 7, "skipped": "the cell stopped after 3 identical timeouts"}
    return run


def resume(run, numbers, measured):
    """Add a slice for these trials, which gets as far as those that are measured."""
    manifest, fresh = json.loads((run.directory / "manifest.json").read_text()), Synthetic(run.directory, reps=5)
    slices = manifest["plan"]["slices"]
    slices.append(
        {"id": len(slices), "block": 0, "first": numbers[0], "count": len(numbers), "numbers": numbers, "resumes": 0}
    )
    (run.directory / "manifest.json").write_text(json.dumps(manifest))
    for host, settings in fresh.settings.items():
        (folder := run.directory / "raw" / host / f"slice-{len(slices) - 1:04d}").mkdir()
        (folder / "settings.json").write_text(json.dumps(settings))
        if host == "alpha":
            (folder / "trials.jsonl").write_text("".join(json.dumps(fresh.records[n]) + "\n" for n in measured))


def test_a_disturbance_voids_its_trials_alone_and_a_timeout_in_it_is_not_the_stacks(run):
    results = run.results()
    causes = results.trials["cause"].dropna().to_dict()
    assert causes == {2: "settings", 3: "settings", 5: "link", 6: "timeout", 7: "not_started"}
    assert results.trials["reason"][2] == "around the trial, on alpha offload.rx-gro was on, not off"
    assert f"invalidated 3 trials. Measure them again with -e resume={run.directory}" in " ".join(
        acceptance.problems(results)
    )


def test_what_is_invalidated_unproven_or_never_started_is_pending(run):
    run.settings["beta"]["proven"] = 9
    assert pending(Run.load(run.write())) == {"trials": [2, 3, 5, 7, 9], "profiles": [], "counted": []}


def test_a_trial_counts_once_and_its_earlier_attempt_stays_on_record(run):
    write_tables(run.results())
    resume(run, [2, 3, 5, 7], measured=[2])
    assert (pending(Run.load(run.directory))["trials"], results_of(run.directory).missing) == ([3, 5, 7], 0)
    resume(run, [3, 5, 7], measured=[3, 5, 7])
    write_tables(results_of(run.directory))
    trials, attempts = (read_csv(run.directory / f"{name}.csv") for name in ("trials", "attempts"))
    assert sorted((row["trial"], row["status"]) for row in trials) == [
        (str(n), "failed" if n == 6 else "ok") for n in range(10)
    ]
    assert [(row["trial"], row["cause"]) for row in attempts] == [("2", "settings"), ("3", "settings"), ("5", "link")]
    assert pending(Run.load(run.directory))["trials"] == []


def test_trials_that_a_killed_tcpdump_did_not_see_are_pending(stored_run):
    directory = stored_run("handshake")
    (folder,) = directory.glob("raw/*client/slice-0000")
    (folder / "capture.json").unlink()
    # Its header alone.
    (folder / "capture.pcap").write_bytes((folder / "capture.pcap").read_bytes()[:24])
    lines = (folder / "trials.jsonl").read_text().splitlines()
    assert pending(Run.load(directory))["trials"] == [
        entry["trial"] for entry in map(json.loads, lines) if "port" in entry
    ]


@pytest.mark.parametrize(("counter", "warns"), [("nic_rx_dropped", False), ("nic_rx_missed", True)])
def test_foreign_frames_are_no_loss(tmp_path, counter, warns):
    run = Synthetic(tmp_path, [cell()])
    run.records[0]["client"]["counters"][counter] = 3
    assert any("dropped packets" in warning for warning in acceptance.warnings(run.results())) == warns


def test_an_offload_that_the_card_has_fixed_is_a_warning_and_so_is_a_service_that_meddles(tmp_path):
    run = Synthetic(tmp_path, [cell()])
    run.manifest["hosts"]["beta"] |= {"fixed_offloads": {"offload.gso": True}, "managers": ["irqbalance"]}
    for reading in run.settings["beta"].values():
        reading["offload.gso"] = True
    results = run.results()
    assert (set(results.trials["status"]), acceptance.problems(results)) == ({"ok"}, [])
    warnings = " ".join(acceptance.warnings(results))
    assert ("beta cannot turn gso off" in warnings, "irqbalance runs on beta" in warnings) == (True, True)
