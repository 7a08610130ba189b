"""These tests cover the proof of a protocol and of a page, and the ratios between protocols."""

import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb
from quiclab_analysis.cli import main
from quiclab_analysis.regression.measured import MeasuredRun
from quiclab_analysis.report import figures
from quiclab_analysis.report.sections import findings, plots, protocols
from quiclab_analysis.stats import choices
from synthetic import Synthetic, cell, read_csv

ALPN = {"h1": "http/1.1", "h2": "h2", "h3": "h3"}
STACKS = {
    "quiche": {"label": "quiche", "transport": "udp", "alpn": "h3", "supports": {"objects": {}}},
    "boringssl": {
        "label": "BoringSSL",
        "transport": "tcp",
        "alpn": "http/1.1",
        "supports": {"protocol": ["h1", "h2"], "objects": {}},
    },
}
CONNECT_MS = 10


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setenv("QUICLAB_FIGURES", "off")


def page(protocol, since_hello_ms=20, reference=0, size=1000):
    impl, recorded = "quiche" if protocol == "h3" else "boringssl", "h2" if protocol == "h2" else "default"
    planned = cell(impl, since_hello_ms, reference=reference, protocol=recorded, objects=30, size=size)
    return planned | {"spoken": protocol}


def made(directory, cells, noise=0.001, **plan):
    spoken = [planned.pop("spoken") for planned in cells]
    swept = ["protocol"] if len(set(spoken)) > 1 else []
    if len({planned["axes"]["size"] for planned in cells}) > 1:
        swept.insert(0, "size")
    usual = {"swept": swept, "metric": "last_byte_ms", "departures": {"protocol": sorted(set(spoken))}}
    run = Synthetic(directory, cells, reps=12, noise=noise, **usual | plan)
    run.manifest |= {"stacks": STACKS, "id": directory.name}
    for number, protocol in enumerate(spoken):
        for record in run.of_cell(number):
            client = record["client"]["report"]
            client |= {"last_byte_ms": client["ttfb_ms"], "connect_ms": None if protocol == "h3" else CONNECT_MS}
            for side in ("client", "server"):
                report = record[side]["report"]
                report |= {"alpn": ALPN[protocol], "objects": 30, "payload_bytes": 30 * report["payload_bytes"]}
    return run


def test_tables_and_names_have_the_protocols_name(tmp_path):
    directory = made(tmp_path / "run", [page("h1"), page("h2"), page("h3")]).write()
    assert main(["report", str(directory)]) == 0
    trials = read_csv(directory / "trials.csv")
    assert {(row["protocol"], row["negotiated_protocol"], row["status"]) for row in trials} == {
        (name, name, "ok") for name in ALPN
    }
    assert {row["protocol"] for row in read_csv(directory / "summary.csv")} == set(ALPN)
    assert "protocol=default" not in (directory / "report.html").read_text()


def test_a_run_that_only_sweeps_stacks_names_no_protocol(tmp_path):
    results = made(tmp_path, [page("h1"), page("h3")], swept=["impl"]).results()
    assert "protocol" not in " ".join(findings.headlines(results))
    assert findings.against(results.run, results.run.cells[1]) == "BoringSSL"


@pytest.mark.parametrize(
    ("side", "change", "exit_code", "reason", "negotiated"),
    [
        ("server", {"alpn": "http/1.1"}, 0, "the server reports alpn http/1.1, not h2", "h1"),
        ("client", {"alpn": None}, 0, "the client did not report alpn", "h2"),
        ("client", {"alpn": "http/1.1", "error": "bad frame"}, 1, "the client reports alpn http/1.1, not h2", "h1"),
        ("client", {"alpn": None, "error": "no h2"}, 1, "the server selected no protocol by ALPN, and not h2", "h2"),
        ("server", {"objects": 29}, 0, "the server reports objects 29, not 30", "h2"),
        ("client", {"objects": None}, 0, "the client did not report objects", "h2"),
        ("client", {"payload_bytes": 1000}, 0, "the client reports payload_bytes 1000, not 30000", "h2"),
    ],
)
def test_another_protocol_or_a_missing_object_is_invalid(tmp_path, side, change, exit_code, reason, negotiated):
    run = made(tmp_path, [page("h2")])
    run.records[0][side]["report"] |= change
    run.records[0][side]["exit_code"] = exit_code
    first, *others = run.results().trials.itertuples()
    assert (first.status, first.reason, first.negotiated_protocol) == ("invalid", reason, negotiated)
    assert {trial.status for trial in others} == {"ok"}


def test_the_headline_answers_for_each_condition_and_counts_tcps_handshake(tmp_path):
    # Without TCP's handshake, the first two would be level, and HTTP/3 would lose the second comparison.
    cells = []
    for size, h3_ms in ((1000, 20), (2000, 30), (3000, 60)):
        cells += [page("h2", 20, len(cells), size), page("h3", h3_ms, len(cells), size)]
    question, *ratios = findings.headlines(made(tmp_path, cells).results())
    assert question == (
        "Does HTTP/3 on quiche beat HTTP/2 on BoringSSL for a page of 30 objects? "
        "Yes with size=1000B. No, it is worse with size=3000B. No, they are level with size=2000B."
    )
    assert len(ratios) == 3
    assert "protocol=h3 on quiche: 0.67 times protocol=h2 on BoringSSL, simultaneous 95% interval" in ratios[0]


def test_the_table_names_a_reference_on_another_stack(tmp_path):
    cells = [page("h2"), page("h3"), page("h2", 20, 2, 2000), page("h3", 20, 2, 2000)]
    table = findings.table(made(tmp_path, cells).results())
    assert [row[2] for row in table.rows] == ["", "protocol=h2 on BoringSSL"] * 2


def test_noise_gives_no_answer(tmp_path):
    results = made(tmp_path, [page("h1"), page("h2")], noise=0.2).results()
    question = "Does HTTP/2 beat HTTP/1.1 on BoringSSL for a page of 30 objects? This run cannot tell."
    assert question in findings.headlines(results)


def test_a_clock_that_spares_tcp_its_handshake_gives_a_warning_and_no_answer(tmp_path):
    lines = findings.headlines(made(tmp_path, [page("h2"), page("h3")], metric=None).results())
    assert lines[0].startswith("TTFB starts at the ClientHello, which spares TCP")
    assert "Does" not in " ".join(lines)


@pytest.mark.parametrize("metric", [None, "payload_bytes"])
def test_a_metric_that_times_no_response_gives_no_answer(tmp_path, metric):
    lines = findings.headlines(made(tmp_path, [page("h1"), page("h2")], metric=metric).results())
    assert "protocol=h2" in lines[0]
    assert "Does" not in " ".join(lines)


def test_the_section_tells_tcps_handshake_from_the_rest_of_the_time(tmp_path):
    run = made(tmp_path, [page("h2"), page("h3")])
    for number, last_byte_ms in enumerate((70, 50)):
        for record in run.of_cell(number):
            record["client"]["report"] |= {"first_byte_ms": 25, "last_byte_ms": last_byte_ms}
            record["server"]["report"] |= {"cc": "cubic", "initial_window_bytes": 14000 + number}
            record["server"]["report"]["packets_lost"] = 0
    run.of_cell(0)[0]["server"]["report"]["packets_lost"] = 6
    (section,) = protocols.sections(run.results())
    *_, table, explanation = section.parts
    assert [row[2:] for row in table.rows] == [
        ["cubic", "14,000", "0.5", "10.00", "25.00", "45.00"],
        ["cubic", "14,001", "0.0", "", "25.00", "25.00"],
    ]
    assert explanation.text.startswith("TCP takes a round trip for its own handshake")


def test_a_protocol_has_shades_of_one_colour_under_its_conditions(tmp_path):
    cells = [page(protocol, size=size) for size in (1024, 2048) for protocol in ALPN]
    run = made(tmp_path, cells).results().run
    colours = [plots.cell_colours(run)[cell] for cell in run.cells]
    hues = [rgb_to_hsv(to_rgb(colour))[0] for colour in colours]
    assert hues[:3] == pytest.approx(hues[3:], abs=0.01)
    assert len(set(colours)) == len(cells)


def test_a_verdicts_cell_keeps_its_name_and_its_history_when_another_protocol_is_added(tmp_path):
    def labels(name, *cells):
        run = MeasuredRun(made(tmp_path / name, list(cells)).write())
        return {measured.key: measured.label for measured in run.cells}

    before, after = labels("before", page("h3")), labels("after", page("h3"), page("h1"), page("h2"))
    assert before.items() < after.items()
    assert len(set(after.values())) == 3


def test_stacks_that_follow_the_protocol_share_a_panel(tmp_path):
    results = made(tmp_path, [page("h1"), page("h2"), page("h3")]).results()
    (sheet,) = plots.sheets(results, "last_byte_ms")
    places = [(place["panel"], place["row"]) for place in sheet.places.values()]
    assert places == [("BoringSSL and quiche", f"protocol={name}") for name in ALPN]


def test_the_protocols_under_one_condition_share_a_figure_of_distributions(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "distributions", lambda samples, *_: list(samples))
    cells = [page(protocol, size=size) for size in (1024, 2048, 4096) for protocol in ALPN]
    drawn = [picture.figure for picture in plots.distribution_plots(made(tmp_path, cells).results())]
    assert [[name.partition(" on ")[0] for name in names] for names in drawn] == [
        [f"size={size}KiB, protocol={protocol}" for protocol in ALPN] for size in (1, 2, 4)
    ]


@pytest.mark.parametrize(
    ("wanted", "references"),
    [
        ("protocol:http/3", [2, 2, 2]),
        ("protocol:h1", [0, 0, 0]),
        ("impl:quiche", [2, 2, 2]),
        ("impl:boringssl", [0, 1, 0]),
    ],
)
def test_another_reference_may_change_both_the_protocol_and_the_stack(tmp_path, wanted, references):
    run = made(tmp_path, [page("h1"), page("h2"), page("h3")]).results().run
    chosen = choices.with_choices(run, choices.reference(wanted), None)
    assert [cell.reference for cell in chosen.cells] == references


@pytest.mark.parametrize(("older", "label"), [("h1", "HTTP/1.1"), ("h2", "HTTP/2")])
def test_a_study_compares_the_protocols_of_two_runs(tmp_path, capsys, older, label):
    runs = [str(made(tmp_path / name, [page(name)]).write()) for name in (older, "h3")]
    assert main(["combine", *runs, "--output", str(tmp_path / "study"), "--reference", f"protocol:{older}"]) == 0
    assert f"Does HTTP/3 on quiche beat {label} on BoringSSL for a page of 30 objects? Yes." in capsys.readouterr().out


def test_compare_matches_a_protocol_only_with_itself(tmp_path, capsys):
    def run(name, *cells):
        return str(made(tmp_path / name, list(cells)).write())

    before = run("before", page("h1"), page("h2"), page("h3"))
    assert main(["compare", before, run("after", page("h1"), page("h2", 200), page("h3"))]) == 1
    assert "protocol=h2 on boringssl" in capsys.readouterr().out
    assert main(["compare", run("h1", page("h1")), run("h2", page("h2", 200))]) == 2
    assert "use `combine` with --reference" in capsys.readouterr().out
