"""Usage: .venv/bin/python benchmarks/findings.py DIRECTORY [--lab DIR] [PRESET...]

Runs the papers' presets as docs/papers.md has them, keeps them in DIRECTORY, and counts the verdicts on directions
and on sizes separately. A preset that has a report there is not run again. Together the presets take about two hours,
and need an idle machine.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from product import DEFAULT_LAB, play, show, variables
from quiclab_analysis.report.verdicts import COLUMNS, VERDICTS

# A name with a dot is another run of the preset before it.
PAPERS = {
    "Kempf": {
        "aead": "precision=3% time_limit=8min size=32MiB",
        "header_protection": "precision=1% time_limit=12min size=32MiB",
        "mtu": "precision=5% time_limit=2min impl=lsquic,msquic",
        "kems": "precision=3% time_limit=2min io=plain",
        "signatures": "precision=10% time_limit=3min io=plain",
        "protection_cost": "reps=1",
    },
    "Jaeger": {
        "matrix": "precision=5% time_limit=1min impl=lsquic,nginx build=generic rcvbuf=default io=plain",
        "cpu_categories": "",
        "buffers": "precision=2% time_limit=4min size=32MiB rcvbuf=208KiB,6656KiB",
        "aes_ni": "precision=3% time_limit=4min size=32MiB",
        "offloads": "precision=3% time_limit=6min offload=none,gso+gro,gso+gro+tso",
        "build_flags": "precision=2% time_limit=4min size=32MiB",
    },
    "Sosnowski": {
        "tls_kems": "precision=3% time_limit=2min",
        "tls_signatures": "precision=3% time_limit=2min",
        "tls_independence": "precision=5% time_limit=2min",
        "tls_profile": "",
        "tls_scenarios": "reps=7 link=low_bandwidth,high_delay",
    },
    "Raavi": {
        "quic_vs_tcp": "reps=400",
        "loss": "reps=200 sig=rsa3072,dilithium2,dilithium5,falcon512 loss=5%,10%",
        "loss.high": "reps=40 sig=rsa3072,dilithium2,dilithium5,falcon512 loss=20%,40%",
    },
}


def count_verdicts(run: Path) -> dict[str, Counter[str]]:
    """Return how often each verdict stands in the columns for direction and size."""
    rows = []
    for line in (run / "tables/beside_the_paper.md").read_text().splitlines():
        if line.startswith("|"):
            rows.append([field.strip() for field in line.split("|")])
    header = rows.pop(0)
    places = {column: header.index(column) for column in COLUMNS if column in header}
    if not places:
        sys.exit(f"The report has no verdicts to count. Write it again: .venv/bin/quiclab-analyze report {run}")
    return {column: Counter(row[place] for row in rows) for column, place in places.items()}


def run_preset(name: str, options: str, output: Path, lab: str) -> None:
    asked = variables(experiment=name.partition(".")[0], output=output, lab_dir=lab)
    seconds, _ = play("playbooks/run_experiment.yml", *asked, *(f"-e{option}" for option in options.split()))
    show(f"{name} took {seconds / 60:.1f} min")


def spelled(counts: Counter[str]) -> str:
    return ", ".join(f"{verdict} {counts[verdict]}" for verdict in VERDICTS)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--lab", default=DEFAULT_LAB)
    parser.add_argument("presets", nargs="*")
    arguments = parser.parse_intermixed_args()
    totals: dict[str, Counter[str]] = {}
    for paper, presets in PAPERS.items():
        for preset, options in presets.items():
            if arguments.presets and preset not in arguments.presets:
                continue
            output = (arguments.directory / preset).absolute()
            if not (output / "report.html").exists():
                run_preset(preset, options, output, arguments.lab)
            for column, counts in count_verdicts(output).items():
                show(f"{paper}, {preset}, {column.lower()}s: {spelled(counts)}")
                totals.setdefault(column, Counter()).update(counts)
    for column, total in totals.items():
        show(f"{column}s: {spelled(total)}")


if __name__ == "__main__":
    main()
