"""A page's times start no later than its ClientHello, whichever request the browser has given the handshake to."""

from types import SimpleNamespace

import pytest
from quiclab_analysis.evidence.peers.browser import from_the_client_hello
from quiclab_analysis.model.trials import Side

HELLO_AT = 1000
WIRE = SimpleNamespace(began_at=HELLO_AT)


def browser(started_at):
    return Side(True, 0, None, {"started_at": started_at, "first_byte_ms": 48, "last_byte_ms": 303}, "", None, None)


def test_what_the_browser_has_cut_off_is_added_and_its_own_ttfb_is_left_out():
    assert from_the_client_hello(browser(HELLO_AT + 0.054), WIRE) == {
        "first_byte_ms": pytest.approx(102),
        "last_byte_ms": pytest.approx(357),
        "browser_ttfb_ms": None,
    }


def test_a_clock_that_started_before_the_client_hello_is_kept():
    assert from_the_client_hello(browser(HELLO_AT - 0.001), WIRE) == {}
