//! The server with what browsers and other clients send.

use super::frames::*;
use super::*;

fn get(stream: u32, path: &str) -> Vec<u8> {
    let fields = [
        (":method", "GET"),
        (":scheme", "https"),
        (":authority", "n"),
        (":path", path),
        ("priority", "u=1, i"),
    ];
    head(stream, END_STREAM, &fields)
}

/// Returns a server that has had a preface with a setting which nobody knows, and then these frames.
fn server_after(frames: &[Vec<u8>]) -> Http2 {
    let mut server = server(&options("--size 1"));
    server.receive(PREFACE).unwrap();
    server.receive(&settings(&[(0x1a2a, 7)])).unwrap();
    server.receive(&frames.concat()).unwrap();
    server
}

#[test]
fn unknown_frames_priorities_queries_and_an_icon_do_no_harm() {
    let mut server = server_after(&[
        frame(0x0b, 0, 0, b"grease"),
        frame(PRIORITY, 0, 3, &[0, 0, 0, 0, 200]),
        get(5, "/favicon.ico"),
        get(7, "/10?object=1"),
        frame(PING, 0, 0, b"12345678"),
    ]);
    let answer = sent_by(&mut server);
    assert_eq!(streams_with(HEADERS, &answer), [5, 7]);
    // This byte is the entry for status 404 in HPACK's static table.
    assert_eq!(find(HEADERS, &answer)[0].1, [0x8d]);
    assert_eq!(streams_with(DATA, &answer), [7]);
    assert_eq!(find(PING, &answer), [(0, &b"12345678"[..])]);
    assert_eq!(server.finished().len(), 1);
    server.end(true).unwrap();
}

#[test]
fn a_malformed_request_ends_the_connection_with_a_goaway() {
    let malformed = head(1, END_STREAM, &[(":path", "/7"), ("Upper", "case")]);
    let (mut server, mut answer) = (server_after(&[malformed]), Vec::new());
    let error = server.send(&mut answer).unwrap_err().to_string();
    assert!(error.contains("PROTOCOL_ERROR"), "{error}");
    assert_eq!(find(GOAWAY, &answer).len(), 1);
}

#[test]
fn a_cancelled_request_is_not_counted_and_spares_the_others() {
    let mut server = server_after(&[get(1, "/1000000"), get(3, "/9"), reset(3, 0)]);
    sent_by(&mut server);
    server.receive(&reset(1, CANCEL)).unwrap();
    server.receive(&get(7, "/0")).unwrap();
    assert_eq!(streams_with(HEADERS, &sent_by(&mut server)), [7]);
    assert_eq!(server.finished().len(), 1);
    server.end(false).unwrap();
}

#[test]
fn a_close_in_the_middle_of_a_response_is_an_error() {
    let mut server = server_after(&[get(1, "/1000000")]);
    sent_by(&mut server);
    assert_eq!(server.oldest().unwrap().transferred(), 65_535);
    assert!(server.end(true).unwrap_err().to_string().contains("reset"));
}

#[test]
fn a_client_of_http1_is_told_apart() {
    let outcome = server(&options("--size 1")).receive(b"GET /1 HTTP/1.1\r\n");
    let error = outcome.unwrap_err();
    assert_eq!(error.to_string(), "the peer does not speak HTTP/2");
}
