"""What the analysis concludes from real runs on emulated links and with small buffers."""

import pytest
from quiclab_analysis.report.acceptance import warnings


def test_counted_drops_give_a_warning(recorded):
    assert any("receive buffer overflowed" in warning for warning in warnings(recorded("buffers").results))


def test_the_probes_of_sound_links_are_accepted_and_give_the_links_rate(recorded):
    trials = recorded("links").trials
    assert set(trials.status) == {"ok"}
    assert list(trials.query("loss == '10%'").link_rate_mbps) == pytest.approx([2, 2], abs=0.1)


def test_a_ratios_reference_is_on_the_same_link(recorded):
    summary = recorded("links").table("summary").query("rtt.notna() and metric == 'ttfb_ms'")
    by_signature = summary.set_index(["sig", "rtt"]).sort_index()
    assert list(by_signature.reference["sphincssha2128f"]) == list(by_signature.cell["rsa2048"])


@pytest.mark.parametrize("side", ["client", "server"])
def test_waiting_for_the_link_is_not_counted_as_computing(recorded, side):
    summary = recorded("links").table("summary").query(f"rtt.notna() and metric == '{side}_compute_ms'")
    medians = summary.pivot(index="sig", columns="rtt", values="median")
    assert len(medians) == 2
    assert (medians["200ms"] < 2 * medians["10ms"] + 1).all()
