"""Usage: .venv/bin/python benchmarks/speed.py LIBOQS_SOURCE [RELEASE]

Times the usual commands in a fresh clone with empty caches, and the same in a clone of RELEASE, by default the first.
LIBOQS_SOURCE is a directory with liboqs 0.8.0. Needs root. The machine's own Debian packages stay as they are.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from product import ROOT, play, show, variables

FIRST_RELEASE = "f0917b8"
MORE_REPS = 525
TARGETS = {
    "The first run": 2 / 3,
    "The same again": 1 / 2,
    "A one-line change": 1 / 3,
    "An emulated link's overhead": 1 / 3,
}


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
        """The first run with a source builds all of it."""
        tree = Path(shutil.copytree(source, self.scratch / "liboqs"))
        (sources := self.scratch / "sources.yml").write_text("liboqs: {path: liboqs}")
        self.run(sources=sources)
        with (tree / "src/kem/kem.c").open("a") as file:
            file.write("int one_more_line;\n")
        return self.run(sources=sources)

    def beyond_its_trials(self, **asked: object) -> float:
        self.run(**asked, reps=1)
        return self.run(**asked) - float(self.trials["elapsed_s"].sum())


def seconds(revision: str, source: Path) -> list[float]:
    """In the order of the targets."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        clone = Clone(revision, Path(scratch))
        try:
            first, again = clone.run(), statistics.median(clone.run() for _ in range(5))
            few = len(clone.trials)
            each = (clone.run(reps=MORE_REPS) - again) / (len(clone.trials) - few)
            show(f"{revision[:7]}: each added trial, with its analysis", f"{each:.3f} s", "0.1 s", each <= 0.1)
            return [first, again, clone.after_a_change(source), clone.beyond_its_trials(link="lte_m,5g")]
        finally:
            clone.play("playbooks/lab_down.yml")


def main() -> None:
    source, release = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else FIRST_RELEASE
    head = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
    now, then = seconds(head, source), seconds(release, source)
    for (what, target), own, theirs in zip(TARGETS.items(), now, then, strict=True):
        share = own / theirs
        show(what, f"{own:.1f} s against {theirs:.1f} s, or {share:.2f}", f"{target:.2f}", share <= target)


if __name__ == "__main__":
    main()
