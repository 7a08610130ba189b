"""Usage: .venv/bin/python benchmarks/layout.py LSQUIC_SOURCE DIRECTORY [--lab DIR]

Measures how far builds of one source differ when their code lies at other addresses. LSQUIC_SOURCE is a directory with
the crate bun_lsquic_sys. Each build gets other padding between LSQUIC's object files, which never runs, and which also
moves BoringSSL and all else that is linked behind it. One of the builds also runs under several names in the same
rounds, so that its spread shows what noise alone does. DIRECTORY keeps the runs, which are not made twice.
"""

import argparse
import json
import random
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from product import DEFAULT_LAB, play, read_json, show, variables
from quiclab_analysis.stats.estimates import Estimate, median_estimate
from scipy.stats import chi2, trim_mean

BUILDS = [f"layout{number}" for number in range(10)]
ONE_BINARY = [BUILDS[0], *(f"again{number}" for number in range(4))]
METRICS = {"handshake": "ttfb_ms", "goodput": "goodput_mbps"}
# Both experiments have both measures, because the measures decide which patches a build gets.
EXPERIMENTS: dict[str, list[dict[str, object]]] = {
    "counted": [
        {"measure": "handshake", "reps": 1, "instructions": True},
        {"measure": "goodput", "reps": 1, "size": "32MiB"},
    ],
    "timed": [
        {"measure": "handshake", "reps": 1000, "capture": False},
        {"measure": "goodput", "reps": 100, "size": "32MiB"},
    ],
}
CACHE = Path.home() / ".cache/quiclab/builds"
RESAMPLES = 500
# The small files lie between the large ones in the program, and are quick to compile again.
_SMALL_FILE_BYTES = 6000
_PADDING = '\n__asm__(".pushsection .text; .skip {size}, 0xcc; .popsection");\n'
_PAGE, _CACHE_LINE = 4096, 64


def pad(source: Path, tree: Path, seed: int) -> None:
    """Copy the source to `tree`, with up to 1 KiB of padding in each small file."""
    shutil.copytree(source, tree, ignore=shutil.ignore_patterns("boringssl"))
    chance = random.Random(seed)
    for path in sorted(tree.glob("csrc/lsquic/liblsquic/*.c")):
        if path.stat().st_size < _SMALL_FILE_BYTES:
            with path.open("a") as file:
                file.write(_PADDING.format(size=16 * chance.randint(1, 64)))


def measure(source: Path, parts: Sequence[dict[str, object]], output: Path, lab: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for seed, name in enumerate(BUILDS):
            pad(source, Path(scratch, name), seed)
        trees = dict.fromkeys(ONE_BINARY, BUILDS[0]) | {name: name for name in BUILDS}
        sources, experiment = Path(scratch, "sources.yml"), Path(scratch, "layout.yml")
        sources.write_text(json.dumps({name: {"lsquic": {"path": tree}} for name, tree in trees.items()}))
        common = {"impl": "lsquic", "kem": "x25519", "variant": list(trees), "reference": "none"}
        experiment.write_text("\n---\n".join(json.dumps(common | part) for part in parts))
        asked = variables(experiment=experiment, sources=sources, output=output, lab_dir=lab)
        seconds, _ = play("playbooks/run_experiment.yml", *asked)
    show(f"{output.name} took {seconds / 60:.1f} min.")


def functions(key: str) -> pd.DataFrame:
    """Return the address and the size of each function in the endpoint of the build with this key."""
    with tarfile.open(CACHE / f"lsquic-{key}.tar.gz") as archive, tempfile.TemporaryDirectory() as scratch:
        archive.extract("./bin/endpoint", scratch, filter="data")
        listing = subprocess.check_output(["nm", "--format=posix", f"{scratch}/bin/endpoint"], text=True)
    rows = []
    for line in listing.splitlines():
        name, kind, *numbers = line.split()
        if kind in "tT" and len(numbers) == 2:
            address, size = numbers
            rows.append((name, int(address, 16), int(size, 16)))
    return pd.DataFrame(rows, columns=["name", "address", "size"]).drop_duplicates("name", keep=False).set_index("name")


def compare_builds(run: Path) -> None:
    """Show that the control really is one binary, and that the padding moved functions without changing them."""
    host, *_ = read_json(run / "manifest.json")["hosts"].values()
    keys = {name: host["builds"][f"lsquic@{name}"]["key"] for name in (*BUILDS, *ONE_BINARY)}
    show(f"Binaries behind the {len(ONE_BINARY)} names of the control: {len({keys[name] for name in ONE_BINARY})}")
    first, *others = (functions(keys[name]) for name in BUILDS)
    resized = sum(int(first["size"].ne(other["size"]).sum()) for other in others)
    show(f"Of {len(first):,} functions, {resized} have another size in another build.")
    shifts = pd.concat([other["address"] - first["address"] for other in others])
    show(f"Functions at another place in their page: {(shifts % _PAGE != 0).mean():.0%}")
    show(f"Functions at another place in their cache line: {(shifts % _CACHE_LINE != 0).mean():.0%}")


def _levels(logarithms: np.ndarray) -> np.ndarray:
    """Return each variant's median distance from the middle of its rounds, which takes the host's drift out."""
    return np.asarray(np.median(logarithms - trim_mean(logarithms, 0.2, axis=1)[:, None], axis=0))


def spread(values: pd.DataFrame, names: Sequence[str]) -> tuple[Estimate, float]:
    """Return the standard deviation between these variants without the noise, and that of the noise.

    `values` has a row for each round and a column for each variant. The noise is the variance of a variant's level when
    the rounds are resampled. The 95% interval is the chi-squared one, which takes the levels to be normal.
    """
    logarithms, chosen = np.log(values.to_numpy()), values.columns.isin(names)
    draws = np.random.default_rng(0).integers(len(logarithms), size=(RESAMPLES, len(logarithms)))
    noise = np.var([_levels(logarithms[rounds])[chosen] for rounds in draws], axis=0).mean()
    variance, freedom = np.var(_levels(logarithms)[chosen], ddof=1), len(names) - 1
    low, high = variance * freedom / chi2.ppf([0.975, 0.025], freedom)
    without_noise = np.maximum(np.array([variance, low, high]) - noise, 0)
    return Estimate(*np.sqrt(without_noise)), float(np.sqrt(noise))


def by_round(table: Path, metric: str) -> pd.DataFrame:
    return pd.read_csv(table).pivot(index="rep", columns="variant", values=metric).dropna()


def report(table: Path, metric: str) -> None:
    values = by_round(table, metric)
    show(f"{metric}, {len(values)} rounds, median {np.median(values):,.2f}:")
    for what, names in ((f"{len(BUILDS)} layouts", BUILDS), (f"one binary, {len(ONE_BINARY)} times", ONE_BINARY)):
        found, noise = spread(values, names)
        interval = f"{found.low:.2%} to {found.high:.2%}"
        show(f"  {what}: a standard deviation of {found.value:.2%} ({interval}), beside noise of {noise:.2%}")
    levels = _levels(np.log(values.to_numpy()))
    show("  " + ", ".join(f"{name} {level:+.2%}" for name, level in zip(values.columns, levels, strict=True)))


def report_coverage(table: Path, metric: str) -> None:
    """Count how often the interval of a run with a `precision` includes 1, for each pair of builds."""
    values = by_round(table, metric).apply(np.log)
    shifts = [median_estimate(values[own] - values[other], sequential=True) for own, other in combinations(BUILDS, 2)]
    covering = sum(shift.low <= 0 <= shift.high for shift in shifts)
    precision = np.median([(shift.high - shift.low) / 2 for shift in shifts])
    show(f"  {covering} of {len(shifts)} intervals between two builds include 1, at a precision of {precision:.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--lab", default=DEFAULT_LAB)
    arguments = parser.parse_args()
    output = arguments.directory.absolute()
    for name, parts in EXPERIMENTS.items():
        if not all((output / name / kind / "trials.csv").exists() for kind in METRICS):
            measure(arguments.source, parts, output / name, arguments.lab)
    compare_builds(output / "timed/handshake")
    for side in ("client", "server"):
        report(output / "counted/handshake/instructions.csv", f"{side}_instructions")
    for kind, metric in METRICS.items():
        report(output / "timed" / kind / "trials.csv", metric)
        report_coverage(output / "timed" / kind / "trials.csv", metric)


if __name__ == "__main__":
    main()
