//! The client with what other servers send.

use std::time::Instant;

use quiclab_common::exchange::{Begun, Wrong};

use super::frames::*;
use super::*;

const OK: (&str, &str) = (":status", "200");

/// Returns a client that has sent its requests, and has had the service's settings.
fn asking(requests: usize, entries: &[(u16, u32)]) -> Http2 {
    let mut client = client(&options("--service-path /"), requests);
    sent_by(&mut client);
    client.receive(&settings(entries)).unwrap();
    client
}

fn loading(requests: usize) -> Http2 {
    let options = options("--service-path / --workload requests --duration-ms 1");
    let mut client = client(&options, 0);
    for _ in 0..requests {
        let begun = Begun::default();
        client.request(Exchange::in_load(&options, Instant::now(), &begun));
    }
    sent_by(&mut client);
    client.receive(&settings(&[])).unwrap();
    client
}

fn response(stream: u32, declared: &str, body: &[u8]) -> Vec<u8> {
    let head = head(stream, 0, &[OK, ("content-length", declared)]);
    [head, frame(DATA, END_STREAM, stream, body)].concat()
}

fn failure(client: &mut Http2, bytes: &[u8]) -> String {
    let received = client.receive(bytes);
    let outcome = received.and_then(|()| client.send(&mut Vec::new()));
    outcome.unwrap_err().to_string()
}

#[test]
fn interim_responses_and_trailers_are_skipped() {
    let mut client = asking(1, &[]);
    let frames = [
        head(1, 0, &[(":status", "103"), ("content-length", "9")]),
        head(1, 0, &[OK]),
        frame(DATA, 0, 1, b"page"),
        head(1, END_STREAM, &[("content-length", "1")]),
        reset(1, 0),
    ];
    client.receive(&frames.concat()).unwrap();
    let exchange = &client.finished()[0];
    assert!(exchange.is_complete());
    assert_eq!((exchange.transferred(), exchange.declared()), (4, None));
}

#[test]
fn a_response_that_is_not_whole_and_good_fails_with_its_cause() {
    for (bytes, cause) in [
        (response(1, "5", b"page"), "ended 1 bytes early"),
        (response(1, "3", b"page"), "longer than the 3 bytes"),
        (head(1, END_STREAM, &[(":status", "503")]), "status 503"),
        (head(1, END_STREAM, &[(":status", "103")]), "final status"),
        (head(1, END_STREAM, &[("server", "x")]), "no :status"),
        (reset(1, INTERNAL_ERROR), "reset with HTTP/2 error 0x2"),
        (reset(1, 0), "reset with HTTP/2 error 0x0"),
        (goaway(1, 11), "ENHANCE_YOUR_CALM"),
        (goaway(0, 0), "with 1 of the requests unanswered"),
        (frame(DATA, 0, 0, b"x"), "PROTOCOL_ERROR"),
    ] {
        let mut client = asking(1, &[]);
        let error = failure(&mut client, &bytes);
        assert!(error.contains(cause), "{error}");
        assert!(client.finished().is_empty());
        assert_eq!(client.unfinished().len(), 1);
    }
}

#[test]
fn a_server_of_http1_fails_at_once() {
    let mut client = client(&options("--service-path /"), 1);
    sent_by(&mut client);
    let error = failure(&mut client, b"HTTP/1.1 400 Bad Request\r\n\r\n");
    assert!(error.contains("SETTINGS expected"), "{error}");
}

#[test]
fn a_head_may_have_256_kib() {
    let value = "v".repeat(1024 - 32 - "cookie".len());
    let with_cookies = |count| {
        let fields = [vec![OK], vec![("cookie", value.as_str()); count]].concat();
        head(1, END_STREAM, &fields)
    };
    let mut client = asking(1, &[]);
    client.receive(&with_cookies(255)).unwrap();
    assert!(client.finished()[0].is_complete());
    let error = failure(&mut asking(1, &[]), &with_cookies(256));
    assert!(error.contains("longer than 262144 bytes"), "{error}");
}

#[test]
fn requests_beyond_the_limit_of_streams_are_made_again_when_there_is_room() {
    let mut client = asking(3, &[(MAX_CONCURRENT_STREAMS, 1)]);
    let refusals = [reset(3, REFUSED_STREAM), reset(5, REFUSED_STREAM)];
    client.receive(&refusals.concat()).unwrap();
    assert!(find(HEADERS, &sent_by(&mut client)).is_empty());
    for (answered, next) in [(1, vec![7]), (7, vec![9]), (9, vec![])] {
        client.receive(&response(answered, "1", b"x")).unwrap();
        assert_eq!(streams_with(HEADERS, &sent_by(&mut client)), next);
    }
    assert_eq!(client.finished().len(), 3);
    assert_eq!(description(&client)["stream_limit"], 1);
}

#[test]
fn a_server_without_a_limit_of_streams_has_none_reported() {
    let mut client = asking(1, &[]);
    client.receive(&response(1, "1", b"x")).unwrap();
    assert_eq!(description(&client).get("stream_limit"), None);
}

#[test]
fn a_request_that_is_refused_again_and_again_fails() {
    let mut client = asking(1, &[]);
    for stream in [1, 3, 5] {
        client.receive(&reset(stream, REFUSED_STREAM)).unwrap();
        assert_eq!(streams_with(HEADERS, &sent_by(&mut client)), [stream + 2]);
    }
    assert!(failure(&mut client, &reset(7, REFUSED_STREAM)).contains("REFUSED_STREAM"));
}

#[test]
fn a_retired_connection_of_a_load_lasts_until_the_accepted_requests_are_answered() {
    let mut client = loading(4);
    client.receive(&response(1, "1", b"x")).unwrap();
    client.receive(&goaway(3, 0)).unwrap();
    assert!(find(HEADERS, &sent_by(&mut client)).is_empty());
    assert!(!client.is_over());
    assert!(client.end(false).is_err());
    client.receive(&response(3, "1", b"x")).unwrap();
    assert!(client.is_over());
    assert_eq!(client.finished().len(), 2);
    client.end(false).unwrap();
}

#[test]
fn a_wrong_or_reset_response_fails_only_its_own_request_in_a_load() {
    let mut client = loading(3);
    let frames = [
        response(1, "2", b"x"),
        reset(3, INTERNAL_ERROR),
        response(5, "1", b"x"),
    ];
    client.receive(&frames.concat()).unwrap();
    let faults: Vec<_> = client.finished().iter().map(Exchange::fault).collect();
    assert!(matches!(
        faults[..],
        [Some(Wrong::Payload(_)), Some(Wrong::Reset(_)), None]
    ));
}

#[test]
fn a_client_takes_leave_with_a_goaway() {
    let (mut client, mut bytes) = (asking(1, &[]), Vec::new());
    client.receive(&response(1, "1", b"x")).unwrap();
    client.take_leave(&mut bytes).unwrap();
    assert_eq!(find(GOAWAY, &bytes), [(0, &[0; 8][..])]);
}
