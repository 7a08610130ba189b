"""What the runner makes of the answer of a browser's page."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers import chromium, page


def timing(**changes):
    usual = {"connectStart": 10, "secureConnectionStart": 12, "connectEnd": 17, "nextHopProtocol": "h2"}
    return {**usual, "requestStart": 18, "responseStart": 21, "responseEnd": 30, "encodedBodySize": 40, **changes}


def response(**changes):
    usual = {"redirects": False, "status": 200, "declared": None, "encoding": None, "crc32": None}
    return {**usual, "bytes": 100, "wrong_byte": None, **changes}


def result(responses, timings, size=100):
    return page.result({"time_origin": 1_000_000, "responses": responses, "timings": timings}, size)


def test_the_times_of_a_page_start_with_the_handshake_whichever_request_made_it():
    reusing = timing(connectStart=9, secureConnectionStart=9, connectEnd=9, responseStart=20, responseEnd=25)
    assert result([response()] * 2, [reusing, timing(requestStart=19)]) == {
        "certificate_verified": True,
        "payload_verified": True,
        "objects": 2,
        "payload_bytes": 200,
        "alpn": "h2",
        "started_at": 1000.012,
        "connect_ms": 2,
        "ttfb_ms": 5,
        "first_byte_ms": 8,
        "last_byte_ms": 18,
        "transfer_ms": 12,
    }


def test_quic_has_no_time_for_a_handshake_of_the_transport():
    assert "connect_ms" not in result([response()], [timing(nextHopProtocol="h3")])


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        ({"status": 404}, "the response has the status 404"),
        ({"bytes": 99}, "the response has 99 of 100 bytes"),
        ({"wrong_byte": 0}, "byte 0 of the response is wrong"),
    ],
)
def test_one_wrong_response_fails_the_page(wrong, error):
    found = result([response(), response(**wrong)], [timing()] * 2)
    assert (found["error"], found["payload_verified"]) == (error, False)


@pytest.mark.parametrize("timings", [[], [timing(connectEnd=10)]])
def test_a_connection_that_was_not_timed_or_not_new_gives_no_times(timings):
    found = result([response()], timings)
    assert "no new connection" in found["error"]
    assert "ttfb_ms" not in found


def test_a_service_that_compresses_has_the_size_on_the_wire():
    found = result([response(declared="40", encoding="br", crc32=7)], [timing()], size=None)
    keys = ("payload_bytes", "declared_bytes", "content_encoding", "payload_crc32", "payload_verified")
    assert [found[key] for key in keys] == [40, 40, "br", 7, True]


def test_a_service_fails_with_a_bad_status():
    refused = result([response(), response(status=503)], [timing()] * 2, size=None)
    assert (refused["status"], refused["payload_verified"]) == (503, False)


def test_a_services_redirect_has_its_status_from_the_timings():
    found = result([response(redirects=True, status=0, crc32=0)], [timing(responseStatus=301)], size=None)
    assert (found["status"], found["payload_verified"], found["first_byte_ms"]) == (301, True, 9)
    assert found.keys().isdisjoint({"error", "payload_crc32"})


def test_a_redirect_fails_if_it_was_not_timed_or_stands_for_the_payload():
    redirect = response(redirects=True, status=0)
    assert "has not timed" in result([redirect], [], size=None)["error"]
    assert result([redirect], [timing(responseStatus=301)])["error"] == "the response is a redirect"


def test_chromiums_network_event_replaces_the_empty_timing_of_a_redirect():
    moments = {"connectStart": 1, "sslStart": 3, "connectEnd": 8, "sendStart": 9}
    moments |= {"requestTime": 50.25, "receiveHeadersStart": 12, "receiveHeadersEnd": 13}
    event = {
        "timestamp": 50.5,
        "wallTime": 1001.5,
        "redirectResponse": {"status": 302, "protocol": "h2", "timing": moments},
    }
    empty = timing(**dict.fromkeys(timing(), 0), responseStatus=0)
    outcome = {"time_origin": 1_000_000, "responses": [response(redirects=True, status=0)], "timings": [empty]}
    found = page.result(page.with_timings(outcome, [chromium.redirect_timing(event, 1_000_000)]), None)
    keys = ("status", "alpn", "started_at", "connect_ms", "ttfb_ms", "first_byte_ms", "transfer_ms")
    assert [found[key] for key in keys] == [302, "h2", 1001.253, 2, 5, 9, 4]
