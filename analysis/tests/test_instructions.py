import json

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.report.sections import growth
from synthetic import Synthetic, cell, fail, read_csv
from test_regression import night

EXCHANGES = 6


def with_counts(run, factor=1.0, spread=0.001):
    """The last cell's server spends what `factor` adds in `slow`."""
    for planned in run.manifest["plan"]["cells"]:
        own = factor if planned is run.manifest["plan"]["cells"][-1] else 1
        counts = [{"client": 2e6 * (1 + spread * n), "server": 5e6 * own * (1 + spread * n)} for n in range(EXCHANGES)]
        run.count(planned["id"], counts, {"server": {"main;endpoint`slow": 5e6 * (own - 1)}})


def two_variants(directory, factor):
    run = Synthetic(directory, [cell(variant="default"), cell(variant="mine")])
    with_counts(run, factor, spread=0)
    return run


def test_the_counts_have_their_rows_and_the_function_that_grew_is_named(tmp_path, capsys):
    assert main(["report", str(two_variants(tmp_path, 1.015).write())]) == 0
    assert "takes 1.5% more instructions, in slow." in capsys.readouterr().out
    rows = {(row["variant"], row["metric"]): row for row in read_csv(tmp_path / "summary.csv")}
    server, client = (rows["mine", f"{side}_instructions"] for side in ("server", "client"))
    assert (server["n"], server["ratio"], server["ratio_ci_low"], client["ratio"]) == ("6", "1.015", "1.015", "1")
    assert len(read_csv(tmp_path / "instructions.csv")) == 2 * EXCHANGES
    assert "It does not see the kernel" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures/flame_growth_1_server_instructions.svg").exists()


def test_only_the_boxes_that_grew_are_red(tmp_path):
    (section,) = growth.sections(two_variants(tmp_path, 1.05).results())
    flame = next(part for part in section.parts if getattr(part, "name", "") == "flame_growth_1_server_instructions")
    assert {box.frame: box.category[:4] for box in flame.boxes} == {
        "all": "grew",
        "main": "grew",
        "endpoint`slow": "grew",
        "endpoint`work": "unch",
    }


def test_an_exchange_that_is_not_as_asked_gives_no_count_and_fails_the_run(tmp_path, capsys):
    run = two_variants(tmp_path, 1)
    fail(run.counted[1][0][2]["server"], "no luck")
    assert main(["report", str(run.write())]) == 1
    assert "variant=mine: no instructions were counted: failed" in capsys.readouterr().out
    assert {row["variant"] for row in read_csv(tmp_path / "instructions.csv")} == {"default"}


@pytest.mark.parametrize(
    ("factor", "spread", "again", "code"),
    [(1.015, 0.001, 1, 1), (1.005, 0.0001, 1, 0), (1.015, 0.1, 1, 0), (1.015, 0.001, None, 2)],
)
def test_a_night_gates_on_one_percent_also_in_a_history_that_had_no_counts(tmp_path, factor, spread, again, code):
    main(["accept", str(night(tmp_path, 0))])
    night(tmp_path, 1, again=again, change=lambda run: with_counts(run, factor, spread))
    assert main(["history", str(tmp_path)]) == code
    found = json.loads((tmp_path / "verdict.json").read_text())["regressions"]
    expected = [("instructions", "TTFB of kyber768 on quiche")] if code == 1 else []
    assert [(regression["kind"], regression["cell"]) for regression in found] == expected


def test_the_report_names_the_changed_components_function_and_not_the_hash_that_it_calls(tmp_path):
    sources = {"mine": {"quiche": {"path": "/quiche", "sha256": "other"}}}
    run = Synthetic(tmp_path, [cell(variant="default"), cell(variant="mine")], sources=sources)
    audit = "main;endpoint`quiche::recv;endpoint`quiche::audit;endpoint`sha2::digest;libcrypto`sha256_block_data_order"
    for number, extra in enumerate((0, 1e5)):
        stacks = {"main;endpoint`quiche::recv": 1e6, audit: extra}
        run.count(number, [{"client": 2e6, "server": 5e6 + extra}] * EXCHANGES, {"server": stacks})
    (section,) = growth.sections(run.results())
    assert section.summary == ["The server of variant=mine takes 2.0% more instructions, in quiche::audit."]
    assert section.parts[1].rows == [["endpoint`quiche::audit", "", "100,000", "+2.00"]]


def test_an_exchange_with_a_retransmission_hides_no_rise_of_its_size(tmp_path):
    def counted(run):
        for planned in run.manifest["plan"]["cells"]:
            own = 1.02 if planned is run.manifest["plan"]["cells"][-1] else 1
            counts = [{"client": 2e6, "server": 5e6 * own * (1 if n else 1.021)} for n in range(EXCHANGES)]
            run.count(planned["id"], counts, {})

    main(["accept", str(night(tmp_path, 0))])
    night(tmp_path, 1, again=1, change=counted)
    assert main(["history", str(tmp_path)]) == 1
