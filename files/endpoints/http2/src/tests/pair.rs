//! quiclab's client with quiclab's server.

use quiclab_common::Unsupported;
use quiclab_common::exchange::MOST_EARLY_DATA;
use quiclab_common::stream::FIRST_RECORD;

use super::frames::{DATA, HEADERS, find};
use super::*;

/// Moves what one side sends to the other in pieces of any size. Returns whether it had anything.
fn carry(
    from: &mut Http2,
    records: &mut Records,
    to: &mut Http2,
    cuts: &mut fastrand::Rng,
) -> bool {
    let is_blocked = from.send(records).is_err_and(|error| {
        assert!(error.is::<io::Error>(), "{error}");
        true
    });
    let bytes = std::mem::take(&mut records.written).concat();
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let longest = if cuts.bool() { 12 } else { 20_000 };
        let (piece, after) = rest.split_at(rest.len().min(cuts.usize(1..longest)));
        to.receive(piece).unwrap();
        rest = after;
    }
    is_blocked || !bytes.is_empty()
}

fn converse(client: &mut Http2, server: &mut Http2, seed: u64) {
    let mut cuts = fastrand::Rng::with_seed(seed);
    let [mut up, mut down] = [(); 2].map(|()| Records {
        chance: Some(cuts.fork()),
        ..Records::default()
    });
    loop {
        let has_asked = carry(client, &mut up, server, &mut cuts);
        let has_answered = carry(server, &mut down, client, &mut cuts);
        if !has_asked && !has_answered {
            return;
        }
    }
}

fn assert_complete(side: &mut Http2, count: usize, size: u64) {
    let finished = side.finished().iter();
    let seen: Vec<_> = finished
        .map(|exchange| (exchange.is_complete(), exchange.transferred()))
        .collect();
    assert_eq!(seen, vec![(true, size); count]);
    side.end(true).unwrap();
}

#[test]
fn every_exchange_completes_however_the_bytes_are_cut_and_held_up() {
    for seed in 0..200 {
        let mut chance = fastrand::Rng::with_seed(seed);
        let size = chance.choice([0, 1, 991, 16_384, 65_536, 300_000]).unwrap();
        let direction = chance.choice(["download", "upload"]).unwrap();
        let window = chance.choice([70_000, 4 << 20]).unwrap();
        // A client that has more requests than a server allows keeps some back.
        let count = chance.usize(1..if size < 1000 { 250 } else { 6 });
        let options = options(&format!(
            "--size {size} --direction {direction} --window {window}"
        ));
        let (mut client, mut server) = (client(&options, count), server(&options));
        converse(&mut client, &mut server, seed);
        assert_complete(&mut client, count, size);
        assert_complete(&mut server, count, size);
    }
}

#[test]
fn a_server_sends_one_window_before_it_needs_credit_and_both_sides_report_it() {
    for (words, window) in [("", 4 << 20), ("--window 100000", 100_000)] {
        let options = options(&format!("--size 5000000 {words}"));
        let (mut client, mut server) = (client(&options, 2), server(&options));
        server.receive(&sent_by(&mut client)).unwrap();
        let flight = sent_by(&mut server);
        let bodies = find(DATA, &flight);
        let in_flight: usize = bodies.iter().map(|(_, body)| body.len()).sum();
        assert_eq!(in_flight, window);
        for side in [&client, &server] {
            assert_eq!(description(side)["stream_window_bytes"], window);
            assert_eq!(description(side)["connection_window_bytes"], window);
        }
    }
}

#[test]
fn a_window_that_http2_cannot_have_is_unsupported() {
    let outcome = Http2::new(Side::Client, &options("--size 1 --window 2147483648"));
    assert!(outcome.is_err_and(|error| error.is::<Unsupported>()));
}

#[test]
fn the_first_byte_is_in_a_short_record_and_the_rest_in_few_writes() {
    for objects in [1, 30, 100] {
        let options = options("--size 30000");
        let (mut client, mut server) = (client(&options, objects), server(&options));
        server.receive(&sent_by(&mut client)).unwrap();
        let mut records = Records::default();
        server.send(&mut records).unwrap();
        let mut writes = records.written.iter();
        while client.oldest().unwrap().times.first_byte.is_none() {
            let write = writes.next().unwrap();
            assert!(write.len() < FIRST_RECORD + 20);
            client.receive(write).unwrap();
        }
        assert!(writes.len() <= objects.div_ceil(2));
    }
}

#[test]
fn early_data_has_the_heads_and_is_sent_again_only_if_it_was_rejected() {
    for is_accepted in [true, false] {
        let options = options("--size 20000 --direction upload");
        let (mut client, mut server) = (client(&options, 3), server(&options));
        assert!(sent_by(&mut server).is_empty());
        let early = client.early_data().to_vec();
        assert_eq!(client.early_data(), early);
        assert_eq!(find(HEADERS, &early).len(), 3);
        assert!(find(DATA, &early).is_empty());
        if is_accepted {
            server.receive(&early).unwrap();
            client.early_data_accepted();
        }
        converse(&mut client, &mut server, 1);
        assert_complete(&mut client, 3, 20_000);
    }
}

#[test]
fn requests_that_exceed_early_data_follow_the_handshake() {
    let options = options(&format!("--service-path /{}", "~".repeat(1000)));
    let mut client = client(&options, 100);
    let mut bytes = client.early_data().to_vec();
    assert!(bytes.len() <= MOST_EARLY_DATA);
    client.early_data_accepted();
    bytes.extend(sent_by(&mut client));
    assert_eq!(find(HEADERS, &bytes).len(), 100);
}

#[test]
fn a_server_learns_whether_another_connection_follows() {
    for more in [true, false] {
        let options = options("--size 1");
        let (mut client, mut server) = (client(&options, 1), server(&options));
        if more {
            client.announce_another_connection();
        }
        converse(&mut client, &mut server, 1);
        assert_eq!(server.expects_another_connection(), more);
    }
}

#[test]
fn a_wrong_byte_fails_a_download_and_an_upload() {
    let damaged = |mut bytes: Vec<u8>| {
        *bytes.last_mut().unwrap() ^= 1;
        bytes
    };
    let upload = options("--size 100 --direction upload");
    let request = damaged(sent_by(&mut client(&upload, 1)));
    let error = server(&upload).receive(&request).unwrap_err();
    assert_eq!(error.to_string(), "byte 99 of the body is wrong");

    let download = options("--size 100");
    let (mut client, mut server) = (client(&download, 1), server(&download));
    server.receive(&sent_by(&mut client)).unwrap();
    let error = client.receive(&damaged(sent_by(&mut server))).unwrap_err();
    assert_eq!(error.to_string(), "byte 99 of the body is wrong");
}

#[test]
fn a_reset_after_the_last_response_is_no_error_of_the_server() {
    struct Reset;
    impl Write for Reset {
        fn write(&mut self, _data: &[u8]) -> io::Result<usize> {
            Err(ErrorKind::ConnectionReset.into())
        }

        fn flush(&mut self) -> io::Result<()> {
            Err(ErrorKind::ConnectionReset.into())
        }
    }
    let options = options("--size 1");
    let (mut client, mut server) = (client(&options, 1), server(&options));
    converse(&mut client, &mut server, 1);
    server.send(&mut Reset).unwrap();
    assert_complete(&mut server, 1, 1);
}
