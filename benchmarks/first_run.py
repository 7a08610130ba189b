"""Usage: .venv/bin/python benchmarks/first_run.py

Times `run_pq.yml -e kem=kyber768` in a fresh clone with empty caches, then again, and then each added trial.
Needs root. The machine's own Debian packages stay as they are.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from product import ROOT, play, show, variables

MORE_REPS = 525


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        clone, lab = scratch / "clone", variables(lab_dir=scratch / "lab")
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        environment = {**os.environ, "XDG_CACHE_HOME": str(scratch / "cache")}
        command = ["run_pq.yml", *lab, *variables(kem="kyber768", lab_image_dir=scratch / "image")]
        try:
            first, _ = play(*command, root=clone, environment=environment)
            show("From nothing", f"{first / 60:.1f} min", "15 min", first <= 15 * 60)
            again, _ = play(*command, root=clone, environment=environment)
            show("Again", f"{again:.1f} s", "40 s", again <= 40)
            few = pd.read_csv(clone / "results/latest/trials.csv")
            longer, _ = play(*command, *variables(reps=MORE_REPS), root=clone, environment=environment)
            many = pd.read_csv(clone / "results/latest/trials.csv")
            each = (longer - again) / (len(many) - len(few))
            show("Each added trial, with its handshake and analysis", f"{each:.3f} s", "0.1 s", each <= 0.1)
        finally:
            play("playbooks/lab_down.yml", *lab, root=clone, environment=environment)


if __name__ == "__main__":
    main()
