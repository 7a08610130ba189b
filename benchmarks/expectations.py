"""Usage: .venv/bin/python benchmarks/expectations.py [--keep] LIBOQS_SOURCE

Makes the runs of tests/recorded anew, and holds them to the same assertions about times and shares. LIBOQS_SOURCE is a
directory with liboqs 0.8.0, which is left as it is. --keep replaces the recorded runs with the new ones.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from product import ROOT, play, variables

RECORDED = ROOT / "tests" / "recorded"
ENCAPS = "return kem->encaps("
SPIN = "for (volatile int i = 0; i < 10000000; i++) {}\n"
# Of a run, what the analysis derives the rest from. Of a night, what retention leaves and the verdict needs.
RAW = ("manifest.json", "raw/**/*")
NIGHTS = ("*/night.json", "*/accepted.json", "*/*/manifest.json", "*/*/*.csv")


def pack(directory: Path, patterns: tuple[str, ...]) -> None:
    with tarfile.open(directory.with_suffix(".tar.xz"), "w:xz") as archive:
        for path in sorted(path for pattern in patterns for path in directory.glob(pattern) if path.is_file()):
            archive.add(path, path.relative_to(directory.parent))


def commit(repository: Path) -> None:
    git = ["git", "-c", "user.name=quiclab", "-c", "user.email=quiclab@example.org", "-c", "commit.gpgsign=false"]
    for command in ("init --initial-branch=main", "add --all --force", "commit --allow-empty --message=Change"):
        subprocess.run([*git, *command.split()], cwd=repository, check=True, capture_output=True)


def nights(work: Path, source: Path) -> None:
    repository = Path(shutil.copytree(source, work / "liboqs", ignore=shutil.ignore_patterns(".git")))
    (work / "sources.yml").write_text("liboqs: {git: liboqs, ref: main}")
    (work / "small.yml").write_text("{measure: handshake, kem: [x25519, kyber768], reps: 40}")
    asked = variables(history=work / "nights", experiment=work / "small.yml", sources=work / "sources.yml")
    for slow in (False, False, True):
        kem = repository / "src/kem/kem.c"
        kem.write_text(kem.read_text().replace(ENCAPS, SPIN * slow + ENCAPS))
        commit(repository)
        # The assertions judge the verdicts.
        subprocess.run([ROOT / "scripts" / "play", "playbooks/nightly.yml", *asked], cwd=ROOT, check=False)
    for path in work.glob("nights/**/*.json"):
        path.write_text(path.read_text().replace(str(repository), "liboqs"))
    pack(work / "nights", NIGHTS)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--keep", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for experiment in sorted(RECORDED.glob("*.yml")):
            output = Path(scratch, experiment.stem)
            play("playbooks/run_experiment.yml", *variables(experiment=experiment, output=output))
            pack(output, RAW)
        nights(Path(scratch), arguments.source)
        for archive in Path(scratch).glob("*.tar.xz") if arguments.keep else ():
            shutil.copy(archive, RECORDED)
        environment = {**os.environ, "QUICLAB_RECORDED": scratch}
        return subprocess.run([sys.executable, "-m", "pytest", "--verbose", RECORDED], env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
