"""Usage: .venv/bin/python benchmarks/speed.py LIBOQS_SOURCE [RELEASE]

Times the usual commands in a fresh clone with empty caches. With RELEASE, which is any commit, it then does the same in
a clone of that commit, and gives the ratios. LIBOQS_SOURCE is a directory with liboqs 0.8.0. The script needs root, and
leaves the machine's own Debian packages as they are.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from product import ROOT, play, show, variables

MORE_REPS = 525


class Clone:
    def __init__(self, revision: str, scratch: Path) -> None:
        self.scratch, self.root = scratch, scratch / "clone"
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, self.root], check=True)
        subprocess.run(["git", "-C", self.root, "checkout", "--quiet", "--detach", revision], check=True)

    def play(self, playbook: str, **asked: object) -> float:
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")}
        lab = variables(lab_dir=self.scratch / "lab", lab_image_dir=self.scratch / "image")
        return play(playbook, *lab, *variables(**asked), root=self.root, environment=environment)[0]

    def run(self, **asked: object) -> float:
        return self.play("run_pq.yml", kem="kyber768", **asked)

    @property
    def trials(self) -> pd.DataFrame:
        return pd.read_csv(self.root / "results/latest/trials.csv")

    def after_a_change(self, source: Path) -> float:
        """Time a run after a one-line change. An earlier run, which is not timed, builds the whole source."""
        tree = Path(shutil.copytree(source, self.scratch / "liboqs"))
        sources = self.scratch / "sources.yml"
        sources.write_text("liboqs: {path: liboqs}")
        self.run(sources=sources)
        with (tree / "src/kem/kem.c").open("a") as file:
            file.write("int one_more_line;\n")
        return self.run(sources=sources)

    def beyond_its_trials(self, **asked: object) -> float:
        """Time a run without its trials. An earlier run, which is not timed, installs what the run needs."""
        self.run(**asked, reps=1)
        return self.run(**asked) - float(self.trials["elapsed_s"].sum())


def time_commands(revision: str, source: Path) -> dict[str, float]:
    """Return the seconds that each case takes in a clone of the revision."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        clone = Clone(revision, Path(scratch))
        try:
            first = clone.run()
            again = statistics.median(clone.run() for _ in range(5))
            usual_trials = len(clone.trials)
            added_seconds = clone.run(reps=MORE_REPS) - again
            added_trials = len(clone.trials) - usual_trials
            return {
                "The first run": first,
                "The same command again": again,
                "Each additional trial": added_seconds / added_trials,
                "A run after a one-line change": clone.after_a_change(source),
                "A run with emulated links, without its trials": clone.beyond_its_trials(link="lte_m,5g"),
            }
        finally:
            clone.play("playbooks/lab_down.yml")


def commit_of(revision: str) -> str:
    return subprocess.check_output(["git", "-C", ROOT, "rev-parse", "--verify", revision], text=True).strip()


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("release", nargs="?", type=commit_of)
    arguments = parser.parse_args()
    current = time_commands(commit_of("HEAD"), arguments.source)
    for case, seconds in current.items():
        show(f"{case}: {seconds:.3f} s")
    if arguments.release:
        for case, seconds in time_commands(arguments.release, arguments.source).items():
            show(f"{case}: {current[case] / seconds:.2f} times the {seconds:.3f} s of {arguments.release[:7]}")


if __name__ == "__main__":
    main()
