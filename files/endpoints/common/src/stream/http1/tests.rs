use std::time::Instant;

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::exchange::Begun;
use crate::options::Direction;
use crate::options::tests::{own_client, service_client};
use crate::report::Report;

fn http(side: Side) -> Http1 {
    Http1::new(side, &own_client("")).unwrap()
}

fn deliver(from: &mut Http1, to: &mut Http1, rng: &mut Rng) {
    let mut wire = Vec::new();
    from.send(&mut wire).unwrap();
    let mut rest = &wire[..];
    while !rest.is_empty() {
        let longest = [3, 200, 40_000][rng.usize(..3)].min(rest.len());
        let part = rest.split_off(..rng.usize(1..=longest)).unwrap();
        to.receive(part).unwrap();
    }
}

/// Returns a client that has sent these requests.
fn asking(exchanges: impl IntoIterator<Item = Exchange>) -> Http1 {
    let mut client = http(Side::Client);
    exchanges
        .into_iter()
        .for_each(|exchange| client.request(exchange));
    client.send(&mut Vec::new()).unwrap();
    client
}

fn asking_a_service() -> Http1 {
    asking([Exchange::of(&service_client(""))])
}

/// Returns the bytes of a text in which a bar stands for the end of a line.
fn bytes(text: &str) -> Vec<u8> {
    text.replace('|', "\r\n").into()
}

fn described(exchange: &Exchange) -> Value {
    let mut report = Report::default();
    exchange.describe(&mut report);
    json!(report)
}

#[test]
fn pipelined_exchanges_end_in_order_however_the_bytes_are_cut() {
    for rng in &mut (0..100).map(Rng::with_seed).collect::<Vec<_>>() {
        let (mut client, mut server) = (http(Side::Client), http(Side::Server));
        let sizes: Vec<_> = (0..rng.usize(1..6)).map(|_| rng.u64(1..100_000)).collect();
        for &size in &sizes {
            let direction = [Direction::Download, Direction::Upload][rng.usize(..2)];
            client.request(Exchange::new(Side::Client, direction, size));
        }
        deliver(&mut client, &mut server, rng);
        assert!(client.end(false).is_err());
        deliver(&mut server, &mut client, rng);
        for side in [&mut client, &mut server] {
            side.end(false).unwrap();
            let ended: Vec<_> = side.finished.iter().map(Exchange::transferred).collect();
            assert_eq!(ended, sizes);
        }
    }
}

/// A stream that keeps the length of each write.
#[derive(Default)]
struct Records(Vec<usize>);

impl Write for Records {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.push(data.len());
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn short_responses_share_their_records_of_which_the_first_fits_a_packet() {
    for path in ["/10", "/10?browser"] {
        let (mut server, mut records) = (http(Side::Server), Records::default());
        let requests = bytes(&format!("GET {path} HTTP/1.1||")).repeat(100);
        server.receive(&requests).unwrap();
        server.send(&mut records).unwrap();
        assert_eq!(server.finished.len(), 100);
        assert!(matches!(records.0[..], [..=FIRST_RECORD, ..=RECORD]));
    }
}

#[test]
fn requests_that_do_not_fit_the_early_data_follow_it() {
    let mut options = service_client("");
    options.service_path = Some(format!("/{}", "0".repeat(200)).leak());
    let mut client = http(Side::Client);
    (0..100).for_each(|_| client.request(Exchange::of(&options)));
    let mut wire = client.early_data().to_vec();
    assert_eq!(wire.len(), MOST_EARLY_DATA);
    client.early_data_accepted();
    client.send(&mut wire).unwrap();
    let mut server = http(Side::Server);
    server.receive(&wire).unwrap();
    assert_eq!(server.queued.len(), 100);
}

#[test]
fn a_services_body_is_the_same_in_each_framing() {
    for (response, is_last) in [
        ("HTTP/1.1 200 OK|content-length: 5||hello", false),
        ("HTTP/1.1 200 OK|content-length: 5||hello|", false),
        (
            "HTTP/1.1 302 Found|Location: /|Content-Length : 5|Folded: a| b||hello",
            false,
        ),
        (
            "HTTP/1.1 100 Continue||HTTP/1.1 103 Early|Link: x||HTTP/1.1 200|Content-Length: 5||hello",
            false,
        ),
        (
            "HTTP/1.1 203 OK|Content-Length: 5|Connection: Upgrade, Close||hello",
            true,
        ),
        (
            "HTTP/1.1 200 OK|Transfer-Encoding: chunked||2;x=y|he|03|llo|0|Trailer: x||",
            false,
        ),
        (
            "HTTP/1.1 200 OK|Content-Length: 9|Transfer-Encoding: gzip, Chunked||5|hello|0||",
            false,
        ),
        ("HTTP/1.0 200 ok|Content-Length: 5||hello", true),
        (
            "HTTP/1.0 200 ok|Content-Length: 5|Connection: keep-alive||hello",
            false,
        ),
        ("HTTP/1.1 200 OK||hello", true),
    ] {
        let response = bytes(response);
        for size in 1..=response.len() {
            let mut client = asking_a_service();
            response
                .chunks(size)
                .try_for_each(|part| client.receive(part))
                .unwrap();
            client.end(false).unwrap();
            assert_eq!(client.is_over(), is_last);
            let said = described(&client.finished[0]);
            assert_eq!(said["payload_crc32"], 0x3610_a686);
            assert_eq!(said["payload_verified"], true);
        }
    }
}

#[test]
fn the_status_and_the_declared_length_of_a_body_are_reported() {
    for (response, status, declared) in [
        ("HTTP/1.1 301 Moved|Content-Length: 2||hi", 301, json!(2)),
        ("HTTP/1.1 200 OK|Content-Length: 0||", 200, json!(0)),
        ("HTTP/1.1 204 No Content||", 204, Value::Null),
        (
            "HTTP/1.1 304 Not Modified|Content-Length: 9||",
            304,
            Value::Null,
        ),
    ] {
        let mut client = asking_a_service();
        client.receive(&bytes(response)).unwrap();
        let said = described(&client.finished[0]);
        assert_eq!(
            (&said["status"], &said["declared_bytes"]),
            (&json!(status), &declared)
        );
    }
}

#[test]
fn an_error_status_is_named() {
    for status in ["101", "404", "503"] {
        let outcome = asking_a_service().receive(&bytes(&format!("HTTP/1.1 {status} No||")));
        assert!(outcome.unwrap_err().to_string().contains(status));
    }
}

#[test]
fn a_head_may_have_any_number_of_fields_up_to_its_limit_in_bytes() {
    let field = format!("Set-Cookie: {}|", "x".repeat(250));
    for (count, fits) in [(70, true), (900, true), (1000, false)] {
        let response = bytes(&format!("HTTP/1.1 204 OK|{}|", field.repeat(count)));
        let mut client = asking_a_service();
        match response
            .chunks(RECORD)
            .try_for_each(|part| client.receive(part))
        {
            Ok(()) => assert!(fits && client.finished.len() == 1),
            Err(error) => assert!(!fits && error.to_string().contains("longer than 262144")),
        }
    }
}

#[test]
fn a_body_that_is_cut_off_is_no_wrong_payload() {
    for (response, is_reset) in [
        ("HTTP/1.1 200 OK|Content-Length: 9||hello", false),
        (
            "HTTP/1.1 200 OK|Transfer-Encoding: chunked||5|hello|",
            false,
        ),
        ("HTTP/1.1 200 OK||hello", true),
    ] {
        let mut client = asking_a_service();
        client.receive(&bytes(response)).unwrap();
        assert!(!client.end(is_reset).unwrap_err().is::<Wrong>());
    }
    let mut client = asking([Exchange::of(&own_client(""))]);
    client
        .receive(&bytes("HTTP/1.1 200 OK|Content-Length: 1||"))
        .unwrap();
    assert!(!client.end(false).unwrap_err().is::<Wrong>());
}

#[test]
fn a_body_that_is_longer_than_it_declared_is_a_wrong_payload() {
    let mut client = asking_a_service();
    let outcome = client.receive(&bytes("HTTP/1.1 200 OK|Content-Length: 2||hello"));
    assert!(outcome.unwrap_err().is::<Wrong>());
    assert!(!client.finished[0].is_complete());
}

#[test]
fn in_a_load_a_wrong_response_fails_its_own_request_alone() {
    let (options, begun) = (own_client(""), Begun::default());
    let mut client = asking([(); 5].map(|()| Exchange::in_load(&options, Instant::now(), &begun)));
    for (status, body) in [
        (503, "busy"),
        (200, "?"),
        (200, ""),
        (200, "qu"),
        (200, "q"),
    ] {
        let response = format!("HTTP/1.1 {status} X|Content-Length: {}||{body}", body.len());
        client.receive(&bytes(&response)).unwrap();
    }
    let faults: Vec<_> = client.finished.iter().map(Exchange::fault).collect();
    use Wrong::{Payload, Status};
    assert!(matches!(
        faults[..],
        [
            Some(Status(503)),
            Some(Payload(_)),
            Some(Payload(_)),
            Some(Payload(_)),
            None
        ]
    ));
    assert_eq!(begun.count(), 5);
}

#[test]
fn a_warm_up_gets_one_byte_and_takes_any_status() {
    let (mut client, mut wire) = (http(Side::Client), Vec::new());
    client.request(Exchange::first_visit(
        &service_client(""),
        Glimpse::FirstByte,
    ));
    client.send(&mut wire).unwrap();
    assert!(wire.starts_with(b"GET / ") && wire.ends_with(&bytes("|Range: bytes=0-0||")));
    client
        .receive(&bytes("HTTP/1.1 416 No|Content-Length: 0||"))
        .unwrap();
    assert!(client.finished[0].is_complete());
}

#[test]
fn a_server_answers_no_upload_that_is_wrong_or_short() {
    for (length, body, fault) in [(2, "qx", "byte 1 of"), (1, "q", "1 bytes early")] {
        let request = format!("PUT /2 HTTP/1.1\r\nContent-Length: {length}\r\n\r\n{body}");
        let mut server = http(Side::Server);
        let error = server.receive(request.as_bytes()).unwrap_err();
        assert!(error.to_string().contains(fault), "{error}");
        assert!(server.queued.is_empty());
    }
}
