"""A time is left to benchmarks/bisection.py, because its search can go wrong by chance."""

import json
import os
import shutil
import signal

import pytest
import shell
from repositories import commit, edit
from testbed import until

ENCAPS = "return kem->encaps("
KEM = "src/kem/kem.c"
COMMITS = 6


def history(source, file, old, new, culprit, broken=()):
    """Return the commits, of which the first is good."""
    commits, text = [commit(source)], (source / file).read_text()
    for number in range(1, COMMITS + 1):
        (source / file).write_text(text + f"// {number}\n" + "does not compile\n" * (number in broken))
        if number >= culprit:
            edit(source / file, old, new)
        commits.append(commit(source))
    return commits


def command(lab, component, source, commits, experiment):
    (source.parent / "sources.yml").write_text(json.dumps({component: {"git": str(source)}}))
    (source.parent / "small.yml").write_text(f"{{measure: handshake, reps: 10, {experiment}}}")
    return (
        f"playbooks/bisect.yml -e sources={source.parent}/sources.yml -e experiment={source.parent}/small.yml "
        f"-e good={commits[0]} -e bad={commits[-1]} -e output={source.parent}/output"
    )


def verdict(source):
    return json.loads((source.parent / "output/verdict.json").read_text())


@pytest.fixture
def liboqs(lab):
    return lab.crate("oqs-sys@0.8.0") / "liboqs"


def test_a_count_is_bisected_across_an_interruption(lab, liboqs):
    commits = history(liboqs, KEM, ENCAPS, f"for (volatile int i = 0; i < 200000; i++) {{}}\n{ENCAPS}", culprit=2)
    asked = command(lab, "liboqs", liboqs, commits, "kem: kyber768, instructions: true")
    first = shell.start(f"exec {shell.PLAY} {asked} {lab.option}")
    until(lambda: list(liboqs.parent.glob("output/004-*/handshake/manifest.json")) or first.poll() is not None, 1800)
    # In the middle of a task. Ansible loses a Ctrl-C that comes while it starts a worker.
    until(lambda: any("callgrind" in leftover for leftover in lab.leftovers()), 300)
    os.killpg(first.pid, signal.SIGINT)
    shell.finish(first).failed("The bisection is not finished", f"-e resume={liboqs.parent}/output")

    said = lab.play(f"playbooks/bisect.yml -e resume={liboqs.parent}/output").succeeded().text
    assert verdict(liboqs)["culprit"] == commits[2]
    assert "more instructions on the server, in OQS_KEM_encaps" in verdict(liboqs)["headline"]
    assert f"easuring {commits[-1][:12]}" not in said
    assert commits[2] in (liboqs.parent / "output/summary.md").read_text()
    assert "OQS_KEM_encaps" in next(liboqs.parent.glob("output/001-*/handshake/report.html")).read_text()


def test_a_failure_beside_commits_that_do_not_build_gives_a_range(lab, liboqs):
    commits = history(liboqs, KEM, ENCAPS, f"return OQS_ERROR; {ENCAPS}", culprit=4, broken=(3, 4))
    said = lab.play(command(lab, "liboqs", liboqs, commits, "kem: kyber768")).succeeded().text
    assert (verdict(liboqs)["culprit"], verdict(liboqs)["range"]) == (None, commits[3:6])
    assert "is skipped. Building liboqs-0.8.0@candidate failed" in said


def test_a_round_trip_is_bisected(lab):
    quiche = shutil.move(lab.crate("quiche@0.30.0"), lab.scratch() / "quiche")
    factor = "const MAX_AMPLIFICATION_FACTOR: usize = "
    edit(quiche / "src/lib.rs", f"{factor}3", f"{factor}10")
    commits = history(quiche, "src/lib.rs", f"{factor}10", f"{factor}3", culprit=5)
    lab.play(command(lab, "quiche", quiche, commits, "rtt: 100ms, sig: dilithium2")).succeeded()
    assert verdict(quiche)["culprit"] == commits[5]
    assert [(found["before"], found["after"]) for found in verdict(quiche)["regressions"]] == [(1, 2)]
