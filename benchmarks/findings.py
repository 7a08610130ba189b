"""Usage: .venv/bin/python benchmarks/findings.py DIRECTORY [--lab DIR] [PRESET...]

Runs the papers' presets as docs/papers.md has them, keeps them in DIRECTORY, and counts the verdicts. A preset that has
a report there is not run again. All of them take about two hours, and need an idle machine.
"""

import argparse
from collections import Counter
from pathlib import Path

from product import play, show, variables
from quiclab_analysis.report.verdicts import AGREES, DIFFERS, INCONCLUSIVE

# A name with a dot is another run of the preset before it.
PAPERS = {
    "Kempf": {
        "aead": "precision=3% time_limit=8min size=32MiB",
        "header_protection": "precision=1% time_limit=12min size=32MiB",
        "mtu": "precision=5% time_limit=2min impl=lsquic,msquic",
        "kems": "precision=3% time_limit=2min io=plain",
        "signatures": "precision=10% time_limit=3min io=plain",
        "protection_cost": "",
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
# Its verdicts are of the numbers in a table, which would outweigh the findings of the texts.
NOT_COUNTED = ("protection_cost",)


def verdicts(run: Path) -> Counter[str]:
    fields = (field.strip() for field in (run / "tables/beside_the_paper.md").read_text().split("|"))
    return Counter(field for field in fields if field in (AGREES, DIFFERS, INCONCLUSIVE))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--lab", default="/var/lib/quiclab-lab")
    parser.add_argument("presets", nargs="*")
    arguments, total = parser.parse_intermixed_args(), Counter[str]()
    for paper, presets in PAPERS.items():
        for preset in (each for each in presets if each in (arguments.presets or presets)):
            output = (arguments.directory / preset).absolute()
            if not (output / "report.html").exists():
                asked = variables(experiment=preset.partition(".")[0], output=output, lab_dir=arguments.lab)
                seconds, _ = play(
                    "playbooks/run_experiment.yml", *asked, *(f"-e{each}" for each in presets[preset].split())
                )
                print(f"{preset} took {seconds / 60:.1f} min")
            print(f"{paper}, {preset}: {dict(found := verdicts(output))}", flush=True)
            total.update(() if preset in NOT_COUNTED else found)
    show("Findings", str(dict(total)), "at most a fifth inconclusive", total[INCONCLUSIVE] * 5 <= total.total())


if __name__ == "__main__":
    main()
