"""Usage: .venv/bin/python benchmarks/papers.py DIRECTORY

Runs the presets `kems` and `signatures` at the paper's scale on a provisioned lab, and keeps them in DIRECTORY.
"""

import sys
from pathlib import Path

import pandas as pd
from product import play, show, variables
from quiclab_analysis.evidence.catalogue import load_data


def main() -> None:
    play("playbooks/provision.yml", *variables(impl="lsquic,quiche"))
    total = 0.0
    for preset, table in (("kems", "kempf_table_2"), ("signatures", "kempf_table_3")):
        output = Path(sys.argv[1], preset).absolute()
        seconds, text = play(
            "playbooks/run_experiment.yml", *variables(experiment=preset, scale="paper", output=output)
        )
        total += seconds
        trials = pd.read_csv(output / "trials.csv")
        print(f"{preset}: {seconds:.0f} s, {trials.status.value_counts().to_dict()}")
        print(*(line for line in text.splitlines() if "correlation" in line), sep="\n")
        ok = trials[trials.status == "ok"]
        apart = (ok.ttfb_ms - ok.ch_to_finished_ms).abs().median()
        show("Endpoint and capture apart, at the median", f"{apart:.3f} ms", "0.1 ms", apart <= 0.1)
        paper = load_data("report", "published", f"{table}.yml")
        medians = ok[ok.client == "quiche"].groupby(paper["axis"]).ttfb_ms.median()
        published = pd.Series({name: row["quiche"][0] for name, row in paper["rows"].items()})
        correlation = medians.corr(published, method="spearman")
        show(f"Rank correlation on quiche, {len(medians)} rows", f"{correlation:.3f}", "0.95", correlation >= 0.95)
    show("Both presets", f"{total / 60:.1f} min", "15 min", total <= 15 * 60)


if __name__ == "__main__":
    main()
