"""Pages over each protocol: their proof, their clocks, their faults and their nights."""

import json

import pandas as pd
import pytest
from testbed import CLIENT, SERVER, finished_on_its_link

RTT_MS = 60
# The option that is named in place of OPTION gets the value in place of VALUE.
REPLACING = r"""
args=("$@")
for i in "${!args[@]}"; do [[ ${args[i]} != OPTION ]] || args[i+1]=VALUE; done
exec "$real" "${args[@]}"
"""


def replacing(option, value):
    return REPLACING.replace("OPTION", option).replace("VALUE", value)


@pytest.fixture(scope="module")
def pages(lab):
    return lab.run(f"run_pq.yml -e protocol=h1,h2,h3 -e objects=1,30 -e size=100 -e rtt={RTT_MS}ms -e reps=3")


def test_each_protocol_gets_a_stack_and_both_sides_count_every_object(pages):
    trials = pages.trials
    assert finished_on_its_link(trials), pages.text
    trials = trials.query("status == 'ok'")
    assert set(zip(trials.client, trials.protocol, strict=True)) == {
        ("boringssl", "h1"),
        ("boringssl", "h2"),
        ("quiche", "h3"),
    }
    assert list(trials.negotiated_protocol) == list(trials.protocol)
    assert list(trials.payload_bytes) == list(trials.objects * 100)
    for side in ("client", "server"):
        assert [pages.records[number][side]["report"]["objects"] for number in trials.trial] == list(trials.objects)
    assert "Does HTTP/3 on quiche beat HTTP/1.1 on BoringSSL for a page of 30 objects?" in pages.report


def test_the_clock_of_tcp_includes_its_own_handshake(pages):
    trials = pages.trials.query("status == 'ok'")
    least_round_trips = trials.protocol.map({"h1": 3, "h2": 3, "h3": 2})
    assert (trials.first_byte_ms >= least_round_trips * RTT_MS * 0.95).all()
    assert (trials.last_byte_ms >= trials.first_byte_ms).all()


def test_http2_leaves_the_tls_handshake_as_it_is(pages):
    trials = pages.trials.query("status == 'ok' and protocol != 'h3'")
    assert set(trials.round_trips) == {1}
    flights = trials.groupby("protocol").server_flight_bytes.min()
    assert flights["h1"] - flights["h2"] == len("http/1.1") - len("h2")


def test_goodput_is_that_of_all_objects(lab):
    trials = lab.run("run_goodput.yml -e protocol=h1,h2,h3 -e objects=8 -e size=1MiB -e reps=1").succeeded().trials
    assert list(trials.payload_bytes) == [8 << 20] * 3
    assert list(trials.goodput_mbps) == pytest.approx(list((8 << 20) * 8 / trials.transfer_ms / 1000), rel=1e-3)


@pytest.mark.parametrize(
    ("option", "value", "reason"),
    [("--protocol", "h1", "reports alpn http/1.1, not h2"), ("--objects", "2", "reports objects 2, not 3")],
)
def test_endpoints_that_agree_on_something_else_are_invalid(lab, pages, option, value, reason):
    script = replacing(option, value)
    with lab.wrapped(CLIENT, "boringssl_tcp", script), lab.wrapped(SERVER, "boringssl_tcp", script):
        (trial,) = lab.run("run_pq.yml -e protocol=h2 -e objects=3 -e reps=1").trials.itertuples()
    assert trial.status == "invalid"
    assert f"the client {reason}" in trial.reason
    assert f"the server {reason}" in trial.reason
    assert trial.negotiated_protocol == (value if option == "--protocol" else "h2")


def test_a_page_survives_each_fault_over_http2_and_its_settings_are_not_taken_for_the_response(lab):
    run = lab.run("run_pq.yml -e protocol=h2 -e objects=3 -e size=2KiB -e rtt=20ms -e reps=1 -e fault=each")
    trials = run.trials.query("cause != 'not_reached'")
    assert finished_on_its_link(trials), run.text
    trials = trials.query("status == 'ok'")
    assert (trials.answered_ms >= 3 * 20 * 0.95).all()
    hits = trials.query("fault != 'none'").fault_hit
    assert hits.str.contains("request").any()
    assert hits.str.contains("response").any()
    assert not hits.str.contains("encrypted data").any()


def test_a_night_judges_each_protocol_against_its_own_baseline(lab):
    work = lab.scratch()
    (work / "night.yml").write_text("{measure: handshake, protocol: [h2, h3], objects: 3, reps: 6, time_limit: 20s}")
    night = f"playbooks/nightly.yml -e experiment={work}/night.yml -e history={work}/history"
    lab.play(night).succeeded()
    # A busy machine may leave the second night undecided about its times.
    said = lab.play(night).text
    verdict = json.loads((work / "history/verdict.json").read_text())
    assert (verdict["regressions"], verdict["faults"]) == ([], []), said
    trials = pd.read_csv(work / "history" / verdict["run"] / "handshake/trials.csv")
    assert set(zip(trials.negotiated_protocol, trials.variant, strict=True)) == {
        (protocol, variant) for protocol in ("h2", "h3") for variant in ("baseline", "candidate")
    }
    assert "protocol=h2 on boringssl" in said
