"""Links, faults, a precision and nights with the browsers as clients."""

import json

import pandas as pd
import pytest
from testbed import finished_on_its_link

EVERY_BROWSER = "impl: [chromium, firefox], protocol: [h2, h3]"
CELLS = {(browser, protocol) for browser in ("chromium", "firefox") for protocol in ("h2", "h3")}
RTT_MS = 40


def reasons(trials):
    return trials[trials.status != "ok"][["client", "protocol", "reason"]].to_string()


@pytest.fixture(scope="module")
def on_a_link(lab):
    faults = "[none, drop-client-1, drop-server-1, late-server-1, twice-client-1]"
    sweeps = f"[{{kem: x25519mlkem768, fault: {faults}}}, {{kem: p384}}]"
    text = f"{{measure: handshake, {EVERY_BROWSER}, rtt: {RTT_MS}ms, reps: 1, reference: none, sweeps: {sweeps}}}"
    trials = lab.experiment(text).trials
    assert finished_on_its_link(trials), reasons(trials)
    assert set(zip(trials.client, trials.protocol, strict=True)) == CELLS
    return trials


def test_both_clocks_see_the_links_round_trips(on_a_link):
    clean = on_a_link.query("fault == 'none'")
    round_trips = clean.kem.map({"x25519mlkem768": 1, "p384": 2})
    assert list(clean.hello_retry) == list(round_trips == 2)
    assert (clean.ttfb_ms >= round_trips * RTT_MS).all()
    assert (clean.browser_ttfb_ms >= round_trips * RTT_MS).all()
    # The request takes a further round trip, and so does TCP's own handshake.
    assert (clean.first_byte_ms >= (round_trips + 1 + (clean.protocol == "h2")) * RTT_MS).all()


def test_a_named_fault_hits_the_browsers_handshake_which_survives(on_a_link):
    hit = on_a_link.query("fault != 'none'")
    assert len(hit) == 4 * len(CELLS)
    assert hit.fault_hit.notna().all()
    assert hit.answered_ms.notna().all()
    lost_hellos = hit.query("fault == 'drop-client-1'")
    assert lost_hellos.fault_hit.str.startswith("ClientHello").all()
    assert (lost_hellos.retransmissions >= 1).all()


def test_every_packet_of_a_browsers_handshake_meets_every_fault(lab):
    sweeps = "[{impl: chromium, protocol: h3}, {impl: firefox, protocol: h2}]"
    text = f"{{measure: handshake, kem: x25519mlkem768, fault: each, rtt: 20ms, reps: 1, sweeps: {sweeps}}}"
    run = lab.experiment(text)
    for browser in ("chromium", "firefox"):
        trials = run.trials.query(f"client == '{browser}' and cause != 'not_reached'")
        first_packets = [f"{side}-{number}" for side in ("client", "server") for number in (1, 2)]
        wanted = {f"{action}-{packet}" for action in ("drop", "late", "twice") for packet in first_packets}
        assert wanted <= set(trials.fault)
        assert finished_on_its_link(trials), reasons(trials)
    assert "survives" in set(run.table("cases").verdict)


def test_rounds_are_added_until_a_browsers_ratio_has_an_interval(lab):
    cells = "-e impl=chromium -e protocol=h3 -e kem=x25519mlkem768"
    run = lab.run(f"run_pq.yml {cells} -e reps=6 -e precision=50% -e time_limit=2min").succeeded()
    row = run.table("summary").query("kem == 'x25519mlkem768' and metric == 'ttfb_ms'").iloc[0]
    assert row.ratio_ci_low < row.ratio_ci_high
    assert row.pairs == row.ok == len(run.trials) / 2 > 6


def test_two_nights_of_the_same_code_are_no_regression_and_a_refusal_is_no_fault(lab):
    work = lab.scratch()
    sweeps = "[{impl: chromium, protocol: h3, kem: [x25519mlkem768, p521]}, {impl: firefox, kem: x25519mlkem768}]"
    (work / "night.yml").write_text(f"{{measure: handshake, reps: 6, time_limit: 1min, sweeps: {sweeps}}}")
    night = f"playbooks/nightly.yml -e experiment={work}/night.yml -e history={work}/history"
    lab.play(night).succeeded()
    # A busy machine may leave the second night undecided about its times.
    said = lab.play(night).text
    verdict = json.loads((work / "history/verdict.json").read_text())
    assert (verdict["regressions"], verdict["faults"]) == ([], []), said
    trials = pd.read_csv(work / "history" / verdict["run"] / "handshake/trials.csv")
    assert list(trials.status == "unsupported") == list(trials.kem == "p521")
    measured = trials.query("status == 'ok'")
    assert set(zip(measured.client, measured.variant, strict=True)) == {
        (browser, variant) for browser in ("chromium", "firefox") for variant in ("baseline", "candidate")
    }
