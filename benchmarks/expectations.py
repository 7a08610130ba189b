"""Usage: .venv/bin/python benchmarks/expectations.py [--keep] LIBOQS_SOURCE

Measures the runs and nights of tests/recorded again, and checks their times and shares with that folder's tests.
LIBOQS_SOURCE is a directory with liboqs 0.8.0, which is left as it is. --keep replaces the
recorded archives with the new ones.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from product import DEFAULT_LAB, ROOT, play, variables
from slowed import Liboqs

RECORDED = ROOT / "tests" / "recorded"
# An archive of a run has the files from which the analysis derives the rest.
RAW = ("manifest.json", "raw/**/*")
# An archive of nights has the files that retention leaves, which are all that a verdict needs.
NIGHTS = ("*/night.json", "*/accepted.json", "*/*/manifest.json", "*/*/*.csv")
# These experiments need another lab than the usual one.
LABS: dict[str, dict[str, object]] = {
    "middle": {"lab_middle": True},
    "browsers": {"lab_suite": "trixie", "lab_dir": f"{DEFAULT_LAB}-browsers"},
}


def pack(directory: Path, patterns: tuple[str, ...]) -> None:
    with tarfile.open(directory.with_suffix(".tar.xz"), "w:xz") as archive:
        for path in sorted(path for pattern in patterns for path in directory.glob(pattern) if path.is_file()):
            archive.add(path, path.relative_to(directory.parent))


def nights(work: Path, source: Path) -> None:
    liboqs = Liboqs(source, work)
    (work / "small.yml").write_text("{measure: handshake, kem: [x25519, kyber768], reps: 40}")
    asked = variables(history=work / "nights", experiment=work / "small.yml", sources=liboqs.sources)
    for instructions in (0, 0, 50_000_000):
        liboqs.commit(0, instructions)
        # The slow night fails its playbook. The tests check each verdict.
        play("playbooks/nightly.yml", *asked, may_fail=True)
    for path in work.glob("nights/**/*.json"):
        path.write_text(path.read_text().replace(str(liboqs.tree), "liboqs"))
    for path in work.glob("nights/*/night.json"):
        # The command for bisecting holds this machine's paths.
        path.write_text(json.dumps(json.loads(path.read_text()) | {"bisect": None}))
    pack(work / "nights", NIGHTS)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--keep", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for experiment in sorted(RECORDED.glob("*.yml")):
            output = Path(scratch, experiment.stem)
            asked = variables(experiment=experiment, output=output, **LABS.get(experiment.stem, {}))
            play("playbooks/run_experiment.yml", *asked)
            pack(output, RAW)
        nights(Path(scratch), arguments.source)
        if arguments.keep:
            for archive in Path(scratch).glob("*.tar.xz"):
                shutil.copy(archive, RECORDED)
        environment = {**os.environ, "QUICLAB_RECORDED": scratch}
        files = [*RECORDED.glob("test_*.py"), RECORDED / "expected_times.py"]
        return subprocess.run([sys.executable, "-m", "pytest", "--verbose", *files], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
