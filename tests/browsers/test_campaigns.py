"""Links, faults, a precision and nights with the browsers as clients."""

import json

import pandas as pd
import pytest
from testbed import finished_on_its_link

CELLS = {(browser, protocol) for browser in ("chromium", "firefox") for protocol in ("h2", "h3")}
MEET_EVERY_FAULT = {("chromium", "h3"), ("firefox", "h2")}
NAMED_FAULTS = ["drop-client-1", "drop-server-1", "late-server-1", "twice-client-1"]
RTT_MS = 20


def reasons(trials):
    return trials[trials.status != "ok"][["client", "protocol", "reason"]].to_string()


@pytest.fixture(scope="module")
def run_on_a_link(lab):
    """Each browser and each protocol meets every fault once. The other two pairs of them meet only the named ones."""
    sweeps = [{"impl": ["chromium", "firefox"], "protocol": ["h2", "h3"], "kem": "p384"}]
    for browser, protocol in sorted(CELLS):
        fault = "each" if (browser, protocol) in MEET_EVERY_FAULT else NAMED_FAULTS
        sweeps.append({"impl": browser, "protocol": protocol, "kem": "x25519mlkem768", "fault": fault})
    settings = {"measure": "handshake", "rtt": f"{RTT_MS}ms", "reps": 1, "reference": "none"}
    return lab.experiment(json.dumps({**settings, "sweeps": sweeps}))


@pytest.fixture(scope="module")
def on_a_link(run_on_a_link):
    trials = run_on_a_link.trials.query("cause != 'not_reached'")
    assert finished_on_its_link(trials), reasons(trials)
    return trials


def test_both_clocks_see_the_links_round_trips(on_a_link):
    clean = on_a_link.query("fault == 'none'")
    assert len(clean.groupby(["client", "protocol", "kem"])) == 2 * len(CELLS)
    round_trips = clean.kem.map({"x25519mlkem768": 1, "p384": 2})
    assert list(clean.hello_retry) == list(round_trips == 2)
    assert (clean.ttfb_ms >= round_trips * RTT_MS).all()
    assert (clean.browser_ttfb_ms >= round_trips * RTT_MS).all()
    # The request takes a further round trip, and so does TCP's own handshake.
    assert (clean.first_byte_ms >= (round_trips + 1 + (clean.protocol == "h2")) * RTT_MS).all()


def test_a_named_fault_hits_the_browsers_handshake_which_survives(on_a_link):
    hit = on_a_link[on_a_link.fault.isin(NAMED_FAULTS)]
    assert len(hit.groupby(["client", "protocol", "fault"])) == len(NAMED_FAULTS) * len(CELLS)
    assert hit.fault_hit.notna().all()
    assert hit.answered_ms.notna().all()
    lost_hellos = hit.query("fault == 'drop-client-1'")
    assert lost_hellos.fault_hit.str.startswith("ClientHello").all()
    assert (lost_hellos.retransmissions >= 1).all()


def test_every_packet_of_a_browsers_handshake_meets_every_fault(run_on_a_link, on_a_link):
    first_packets = [f"{side}-{number}" for side in ("client", "server") for number in (1, 2)]
    wanted = {f"{action}-{packet}" for action in ("drop", "late", "twice") for packet in first_packets}
    for browser, protocol in MEET_EVERY_FAULT:
        assert wanted <= set(on_a_link.query(f"client == '{browser}' and protocol == '{protocol}'").fault)
    assert "survives" in set(run_on_a_link.table("cases").verdict)


def test_rounds_are_added_until_a_browsers_ratio_has_an_interval(lab):
    cells = "-e impl=firefox -e kem=x25519mlkem768"
    run = lab.run(f"run_pq.yml {cells} -e reps=6 -e precision=50% -e time_limit=5min").succeeded()
    row = run.table("summary").query("kem == 'x25519mlkem768' and metric == 'ttfb_ms'").iloc[0]
    assert row.ratio_ci_low < row.ratio_ci_high
    assert row.pairs == row.ok == len(run.trials) / 2 > 6


def test_two_nights_of_the_same_code_are_no_regression_and_a_refusal_is_no_fault(lab):
    work = lab.scratch()
    sweeps = "[{impl: chromium, protocol: h3, kem: [x25519mlkem768, p521]}, {impl: firefox, kem: x25519mlkem768}]"
    (work / "night.yml").write_text(f"{{measure: handshake, reps: 6, time_limit: 20s, sweeps: {sweeps}}}")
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
