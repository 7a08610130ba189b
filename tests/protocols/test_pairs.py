"""HTTP/2 between every pair of the stacks that share its code."""

import itertools

import pytest

STACKS = ("boringssl", "openssl", "rustls")
PAIRS = [f"{client}:{server}" for client, server in itertools.product(STACKS, STACKS)]


def measure(lab, kind, more):
    text = f"{{measure: {kind}, reps: 1, impl: {PAIRS}, protocol: h2, kem: x25519mlkem768, sig: ecdsap256, {more}}}"
    trials = lab.experiment(text).succeeded().trials
    assert trials.query("status != 'ok'").reason.tolist() == []
    assert set(trials.negotiated_protocol) == {"h2"}
    assert set(trials.client + ":" + trials.server) == set(PAIRS)
    return trials


def test_an_object_and_a_page_arrive_after_a_full_and_a_resumed_handshake(lab):
    trials = measure(lab, "handshake", "resumption: [none, psk, 0rtt], objects: [1, 100], size: 20000")
    assert len(trials) == len(PAIRS) * 6


def test_no_response_is_lost_between_connections_back_to_back(lab):
    # The client acknowledges the server's settings while most of this body is still in the server's socket.
    measure(lab, "handshake", "duration: 200ms, size: 200000")


def test_a_transfer_of_many_windows_goes_in_both_directions(lab):
    trials = measure(lab, "goodput", "direction: [download, upload], size: 30000000")
    assert len(trials) == len(PAIRS) * 2


@pytest.mark.parametrize("shape", ["workload: handshakes", "workload: requests, streams: 150, size: 3000"])
def test_a_load_has_no_error(lab, shape):
    trials = measure(lab, "load", f"{shape}, connections: 4, duration: 500ms")
    assert set(trials.errors) == {0}
