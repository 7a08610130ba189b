import pytest
from quiclab_analysis.report import verdicts
from quiclab_analysis.report.acceptance import warnings
from quiclab_analysis.report.sections import claims
from quiclab_analysis.report.sections.bottleneck import bottleneck
from quiclab_analysis.stats.estimates import Estimate
from synthetic import Synthetic, cell


def transfer(ms=1000, impl="quiche", **axes):
    return cell(impl, ms, size=10**9, **axes)


def goodput(tmp_path, *cells, **plan):
    return Synthetic(tmp_path, list(cells) or [transfer()], measure="goodput", **{"noise": 0} | plan)


def test_goodput_and_load_follow_from_the_raw_counts(tmp_path):
    run = goodput(tmp_path)
    run.records[0]["server"]["usage"]["wall_s"] = 3.0
    run.records[0]["server"]["report"]["packets_lost"] = 1
    trial = run.results().trials.iloc[0]
    expected = {"goodput_mbps": 8000, "server_cpu_ms": 500, "server_cpu_percent": 50, "server_context_switches": 9}
    expected |= {"server_packets": 5, "server_bytes": 7000, "server_mean_packet_bytes": 1400, "server_loss_percent": 20}
    assert trial[list(expected)].to_dict() == expected


def test_a_payload_that_was_not_verified_has_no_goodput(tmp_path):
    run = goodput(tmp_path)
    run.records[0]["client"]["report"]["payload_verified"] = False
    assert run.results().trials["goodput_mbps"].isna().tolist()[:2] == [True, False]


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [(0.99, 0.6, "client"), (0.88, 0.99, "server"), (0.97, 0.99, "both"), (0.5, 0.7, "neither")],
)
def test_the_bottleneck_is_the_side_that_was_busy(tmp_path, client, server, expected):
    run = goodput(tmp_path)
    for record in run.records:
        record["client"]["usage"] |= {"user_s": client, "system_s": 0}
        record["server"]["usage"] |= {"user_s": 0, "system_s": server}
    results = run.results()
    assert bottleneck(results, results.run.cells[0]) == expected


@pytest.mark.parametrize(
    ("counter", "value", "remark"),
    [("udp_rcvbuf_errors", 3, "receive buffer overflowed"), ("nic_tx_dropped", 1, "dropped"), ("steal_s", 1, "steal")],
)
def test_drops_and_steal_time_make_a_cell_doubtful(tmp_path, counter, value, remark):
    run = goodput(tmp_path)
    assert warnings(run.results()) == []
    run.records[0]["client"]["counters"][counter] = value
    (warning,) = warnings(run.results())
    assert remark in warning


def test_a_wide_spread_makes_a_cell_doubtful(tmp_path):
    (warning,) = warnings(goodput(tmp_path, noise=0.4, reps=25).results())
    assert warning.startswith("Unstable")


def test_a_stack_that_leaves_a_larger_mtu_unused_is_named(tmp_path):
    run = goodput(tmp_path, transfer(mtu=1500), transfer(mtu=3000), transfer(mtu=6000))
    for record in run.of_cell(1) + run.of_cell(2):
        record["server"]["report"]["bytes_sent"] = 5 * 2950
    assert warnings(run.results()) == ["The stack did not fill the larger MTU: mtu=6000."]


@pytest.mark.parametrize(
    ("printed", "low", "high", "agrees"),
    [
        (12, 12.4, 15, True),
        (12, 12.6, 15, False),
        (13.6, 13.7, 15, False),
        ([-16, -9], -9.2, 0, True),
        ([4, 6], 0, 3, False),
    ],
)
def test_a_printed_number_agrees_within_its_rounding(printed, low, high, agrees):
    assert (verdicts.of_number(printed, Estimate((low + high) / 2, low, high)) == "agrees") == agrees


@pytest.mark.parametrize(
    ("printed", "low", "high", "is_change", "verdict"),
    [
        (5, -40, 30, True, "inconclusive"),
        (5, 1, 30, True, "inconclusive"),
        (5, 1, 9, True, "agrees"),
        ([-1, 1], -3, 4, True, "agrees"),
        ([-1, 1], -30, 4, True, "inconclusive"),
        (3000, 2900, 3100, False, "agrees"),
        (3000, 500, 5000, False, "inconclusive"),
    ],
)
def test_an_interval_that_would_hold_anything_agrees_with_nothing(printed, low, high, is_change, verdict):
    assert verdicts.of_number(printed, Estimate((low + high) / 2, low, high), is_change) == verdict


@pytest.mark.parametrize(("low", "high", "verdict"), [(1, 9, "agrees"), (-9, -1, "differs"), (-1, 9, "inconclusive")])
def test_more_needs_an_interval_that_is_clear_of_zero(low, high, verdict):
    assert verdicts.of_direction(True, Estimate((low + high) / 2, low, high)) == verdict


def test_a_papers_change_is_not_taken_across_conditions(tmp_path):
    cells = [transfer(), transfer(cipher="noop", rtt="200ms")]
    (section,) = claims.sections(goodput(tmp_path, *cells, beside="kempf_figure_3").results())
    assert {row[2] for row in section.parts[1].rows} == {"not in this run"}


@pytest.mark.parametrize(("reps", "judged"), [(6, ["differs", "agrees", "differs"]), (5, ["inconclusive"] * 3)])
def test_each_claim_of_the_paper_gets_a_row_and_with_an_interval_a_verdict(tmp_path, reps, judged):
    cells = [
        transfer(),
        transfer(1250, cipher="aes256"),
        transfer(1125, cipher="chacha20"),
        transfer(500, cipher="noop"),
    ]
    (section,) = claims.sections(goodput(tmp_path, *cells, beside="kempf_figure_3", reps=reps).results())
    introduction, table = section.parts
    rows = [row[2:5] for row in table.rows if row[1] == "quiche"]
    assert rows == [
        [judged[0], "no noticeable difference, read as -1% to +1%", "-20.0%"],
        [judged[1], "-16% to -9%", "-11.1%"],
        [judged[2], "+10% to +20%", "+100.0%"],
    ]
    assert {row[2] for row in table.rows if row[1] != "quiche"} == {"not in this run"}
    assert "size=1GB (the paper: 8GiB)" in introduction.text
