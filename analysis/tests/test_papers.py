from pathlib import Path

import pytest
import yaml
from quiclab_analysis.evidence.catalogue import algorithms, load_data
from quiclab_analysis.report import figures
from quiclab_analysis.report.document import Table
from quiclab_analysis.report.papers import known
from quiclab_analysis.report.sections import failures, paper_tables, unfinished_handshakes
from synthetic import CATALOGUE, Synthetic, cell, fail

PRESETS = {
    path.stem: next(yaml.safe_load_all(path.read_text()))
    for path in (Path(__file__).parents[2] / "files/experiments").iterdir()
}


def built(module, run):
    with figures.style():
        sections = list(module.sections(run.results()))
    tables = {part.name: part for section in sections for part in section.parts if isinstance(part, Table)}
    return [line for section in sections for line in section.summary], tables


def test_every_paper_has_a_preset_and_every_preset_its_paper():
    assert {preset["beside"] for preset in PRESETS.values() if "beside" in preset} == set(known())


@pytest.mark.parametrize(("name", "count"), [("kems", 22), ("signatures", 19)])
def test_a_preset_measures_exactly_the_rows_of_its_table(name, count):
    paper = load_data("report", "published", f"{PRESETS[name]['beside']}.yml")
    assert PRESETS[name][paper["axis"]] == list(paper["rows"])
    assert len(set(paper["rows"]) & set(CATALOGUE[paper["axis"]])) == count


def test_every_disagreement_with_the_table_is_shown(tmp_path):
    # Half the paper's times, but for BIKE-L1. HQC-128 fails.
    times = {"x25519": 1.78, "kyber1024": 1.9, "bikel1": 9, "bikel3": 5.2, "p521": 5.9, "hqc128": 2}
    run = Synthetic(tmp_path, [cell(kem=kem, ttfb_ms=ms) for kem, ms in times.items()], beside="kempf_table_2", noise=0)
    for record in run.of_cell(5):
        fail(record["client"], "lost")
    (summary,), tables = built(paper_tables, run)
    assert "rank correlation 0.700 over 5 of its 22 rows" in summary
    assert {row[0]: row[1] for row in tables["beside_the_paper_quiche"].rows} == {
        "X25519": "",
        "BIKE-L1": "time (3.08 times what the other rows suggest)",
        "HQC-128": "finished in the paper, failed here",
        "BIKE-L3": "order (faster here than BIKE-L1)",
        "Kyber1024": "",
        "P-521": "order (faster here than BIKE-L1)",
    }
    assert [row[:3] for row in tables["table_2"].rows][:4] == [
        ["I", "X25519 (classical)", "1.78"],
        ["I", "BIKE-L1", "9.00"],
        ["I", "HQC-128", "failed"],
        ["III", "BIKE-L3", "5.20"],
    ]


def signatures(tmp_path, broken):
    sizes = {"rsa2048": 700, "sphincssha2128f": 17_000, "sphincssha2256s": 30_000}
    cells = [cell(impl, sig=sig) for impl in ("lsquic", "quiche") for sig in sizes]
    run = Synthetic(tmp_path, cells, reps=2, beside="kempf_table_3")
    for sig, size in sizes.items():
        run.manifest["certificates"][sig]["certificate_bytes"] = size
    for record in (record for number in broken for record in run.of_cell(number)):
        fail(record["server"], "too many packets")
    return run


def test_a_success_where_the_paper_failed_and_another_size_are_disagreements(tmp_path):
    _, tables = built(paper_tables, signatures(tmp_path, []))
    assert tables["beside_the_paper_lsquic"].rows[-1][:3] == [
        "SPHINCS+-SHA2-256s",
        "failed in the paper, finished here",
        "failed",
    ]
    assert ["RSA-2048", "Certificate", "789", "700"] in tables[None].rows


def test_a_limit_on_the_certificates_size_is_read_from_the_trials(tmp_path):
    summary, _ = built(unfinished_handshakes, signatures(tmp_path, [1, 2]))
    assert summary == [
        "lsquic finished no handshake with a certificate of 17,000 bytes or more (2 cells). "
        "The largest that it delivered has 700 bytes. With quiche, such handshakes finished."
    ]


def test_size_is_not_blamed_where_a_larger_certificate_worked(tmp_path):
    run = signatures(tmp_path, [1])
    summary, _ = built(unfinished_handshakes, run)
    _, tables = built(failures, run)
    assert summary == []
    assert tables["failures"].rows == [
        ["SPHINCS+-SHA2-128f", "lsquic", "failed", "the server failed: too many packets", "2"]
    ]


@pytest.mark.parametrize("axis", CATALOGUE)
def test_each_algorithm_has_a_colour_of_its_own(axis):
    assert len({figures.colour(entry) for entry in algorithms()[axis]}) == len(CATALOGUE[axis])
