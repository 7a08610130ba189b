use quiclab_common::exchange::Wrong;
use quiclab_common::options::Direction::{Download, Upload};
use quiclab_common::payload::{self, MAX_CHUNK, PERIOD};
use quiclab_common::{Exchange, Report, Side};

use crate::{client, for_seeds};

#[test]
fn a_body_arrives_whole_however_it_is_split() {
    for_seeds(100, |rng| {
        let size = rng.u64(..300_000);
        let direction = [Download, Upload][rng.usize(..2)];
        let mut client = Exchange::new(Side::Client, direction, size);
        let server = Exchange::accept(client.method().as_bytes(), client.request().as_bytes());
        let (mut sender, mut receiver) = match direction {
            Download => (server.unwrap(), client),
            Upload => (client, server.unwrap()),
        };
        while sender.to_send() > 0 {
            assert!(sender.finish().is_err() && receiver.finish().is_err());
            let piece = &sender.unsent()[..rng.usize(..=sender.unsent().len())];
            sender.sent(piece.len());
            receiver.receive(piece).unwrap();
        }
        receiver.finish().unwrap();
        let mut report = Report::default();
        receiver.describe(&mut report);
        let expected = format!(r#""payload_bytes":{size},"payload_verified":true"#);
        assert!(report.conclude(&Ok(())).0.contains(&expected));
    });
}

#[test]
fn one_wrong_bit_is_found_at_any_offset() {
    for_seeds(300, |rng| {
        let offset = rng.u64(..16 << 30);
        let mut data = payload::chunk(offset, rng.u64(1..=MAX_CHUNK as u64)).to_vec();
        payload::verify(offset, &data).unwrap();
        let index = rng.usize(..data.len());
        data[index] ^= 1 << rng.u8(..8);
        let expected = format!("byte {} of the body is wrong", offset + index as u64);
        assert_eq!(
            payload::verify(offset, &data).unwrap_err().to_string(),
            expected
        );
    });
}

#[test]
fn a_misplaced_block_is_found() {
    let powers_of_two = (14..34).map(|exponent| 1 << exponent);
    for shift in (1..PERIOD as u64).chain(powers_of_two) {
        assert!(
            payload::verify(0, payload::chunk(shift, 64)).is_err(),
            "{shift}"
        );
    }
}

#[test]
fn a_longer_body_or_another_status_is_refused() {
    let mut client = Exchange::new(Side::Client, Download, 10);
    assert!(client.receive(payload::chunk(0, 11)).is_err());
    assert!(client.receive_head(404, None).is_err());
    assert!(!client.is_complete());
}

#[test]
fn a_server_takes_only_a_request_for_a_size() {
    for path in [
        &b""[..],
        b"/",
        b"7",
        b"/-7",
        b"/index.html",
        b"/\xff",
        b"/99999999999999999999",
    ] {
        assert!(Exchange::accept(b"GET", path).is_err(), "{path:?}");
    }
    Exchange::accept(b"GET", b"/7").unwrap();
    assert!(Exchange::accept(b"HEAD", b"/7").is_err());
}

/// Returns a service's exchange after these sections of HTTP/3's fields, each a status and a length.
fn after_fields(sections: &[(Option<&'static str>, Option<&'static str>)]) -> Exchange {
    let mut exchange = Exchange::of(&client(&[["--service-path", "/"]]).unwrap());
    for &(status, length) in sections {
        let field = |name: &str| if name == ":status" { status } else { length };
        exchange
            .receive_fields(|name| field(name).map(str::as_bytes))
            .unwrap();
    }
    exchange
}

#[test]
fn a_body_is_held_to_the_length_that_its_final_head_declares() {
    let sections = [
        (Some("103"), Some("1")),
        (Some("200"), Some("5")),
        (None, Some("2")),
    ];
    for (body, is_right) in [
        ("", false),
        ("hell", false),
        ("hello", true),
        ("hello!", false),
    ] {
        let mut exchange = after_fields(&sections);
        match exchange
            .receive(body.as_bytes())
            .and_then(|()| exchange.finish())
        {
            Ok(()) => assert!(is_right),
            Err(error) => assert!(!is_right && error.is::<Wrong>()),
        }
    }
}

#[test]
fn an_interim_head_is_no_response() {
    assert!(after_fields(&[(Some("103"), None)]).finish().is_err());
}
