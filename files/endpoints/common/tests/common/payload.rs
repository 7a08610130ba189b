use quiclab_common::payload::{self, MAX_CHUNK, PERIOD};
use quiclab_common::timing::HandshakeTimes;
use quiclab_common::{Exchange, Report, Side};

use crate::for_seeds;

#[test]
fn a_body_arrives_whole_however_it_is_split() {
    for_seeds(100, |rng| {
        let size = rng.u64(..300_000);
        let mut client = Exchange::new(Side::Client, size);
        let mut server = Exchange::new(Side::Server, 1);
        server.accept(client.request().as_bytes()).unwrap();
        while server.remaining() > 0 {
            assert!(client.finish().is_err());
            let piece = &server.unsent()[..rng.usize(..=server.unsent().len())];
            server.sent(piece.len());
            client.receive(piece).unwrap();
        }
        client.finish().unwrap();
        let mut report = Report::default();
        client.report(&HandshakeTimes::default(), &mut report);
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
    let mut client = Exchange::new(Side::Client, 10);
    assert!(client.receive(payload::chunk(0, 11)).is_err());
    assert!(client.check_status(b"404").is_err());
    assert!(!client.is_complete());
}

#[test]
fn a_server_takes_one_request_and_only_for_a_size() {
    let mut server = Exchange::new(Side::Server, 1);
    for path in [
        &b""[..],
        b"/",
        b"7",
        b"/-7",
        b"/index.html",
        b"/\xff",
        b"/99999999999999999999",
    ] {
        assert!(server.accept(path).is_err(), "{path:?}");
    }
    server.accept(b"/7").unwrap();
    assert!(server.accept(b"/7").is_err());
}
