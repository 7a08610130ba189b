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
    for preset, table in (("kems", "kempf_table_2"), ("signatures", "kempf_table_3")):
        output = Path(sys.argv[1], preset).absolute()
        seconds, _ = play("playbooks/run_experiment.yml", *variables(experiment=preset, scale="paper", output=output))
        trials = pd.read_csv(output / "trials.csv")
        show(f"{preset}: {seconds / 60:.1f} min, {trials.status.value_counts().to_dict()}")
        ok = trials[trials.status == "ok"]
        difference = (ok.ttfb_ms - ok.ch_to_finished_ms).abs().median()
        show(f"The median difference between the client's TTFB and the capture's: {difference:.3f} ms")
        paper = load_data("report", "published", f"{table}.yml")
        medians = ok[ok.client == "quiche"].groupby(paper["axis"]).ttfb_ms.median()
        published = pd.Series({name: row["quiche"][0] for name, row in paper["rows"].items()})
        correlation = medians.corr(published, method="spearman")
        show(f"The rank correlation with the paper on quiche, over {len(medians)} rows: {correlation:.3f}")


if __name__ == "__main__":
    main()
