use std::net::UdpSocket;
use std::os::fd::AsFd;

use quiclab_common::options::Io;
use quiclab_common::udp::{Sink, Socket};
use quiclab_common::{Options, Report, Side};

use crate::{client, for_seeds};

/// Returns a server on a free port of loopback, and options for its client.
fn listen(changes: &[[&str; 2]]) -> (Socket, Options) {
    let mut options = client(changes).unwrap();
    options.port = 0;
    let own = Options {
        side: Side::Server,
        ..options.clone()
    };
    let server = Socket::open(&own, 0, &mut Report::default()).unwrap();
    let socket = UdpSocket::from(server.as_fd().try_clone_to_owned().unwrap());
    options.port = socket.local_addr().unwrap().port();
    (server, options)
}

fn send(socket: &mut Socket, datagrams: &[Vec<u8>]) {
    for datagram in datagrams {
        socket.slot()[..datagram.len()].copy_from_slice(datagram);
        socket
            .commit(datagram.len(), socket.addresses().unwrap())
            .unwrap();
    }
    socket.flush().unwrap();
}

#[test]
fn datagrams_keep_their_bounds_and_are_counted_singly() {
    for_seeds(200, |rng| {
        let io = ["--io", ["plain", "batched"][rng.usize(..2)]];
        let largest = [1232, 1472, 8972][rng.usize(..3)];
        let (mut server, mut options) = listen(&[io, ["--rcvbuf", "4000000"]]);
        options.io = [Io::Plain, Io::Batched][rng.usize(..2)];
        options.max_payload = largest;
        let mut client = Socket::open(&options, 0, &mut Report::default()).unwrap();
        // Most datagrams are full, as in a transfer, and they are few enough for a buffer that the
        // kernel has capped.
        let sent: Vec<_> = (0..rng.usize(1..120_000 / largest))
            .map(|index| vec![index as u8; largest.min(rng.usize(1..5 * largest))])
            .collect();
        send(&mut client, &sent);

        let mut received = Vec::new();
        for _ in &sent {
            server
                .receive(|datagram, _| received.push(datagram.to_vec()))
                .unwrap();
        }
        assert!(received == sent);
        let expected = (sent.len() as u64, sent.concat().len() as u64);
        let (client, server) = (client.traffic, server.traffic);
        assert_eq!((client.datagrams_sent, client.bytes_sent), expected);
        assert_eq!((server.datagrams_received, server.bytes_received), expected);
    });
}

#[test]
fn the_way_of_sending_is_reported_as_it_happened() {
    for (io, calls) in [("plain", 10), ("batched", 1)] {
        let (_server, options) = listen(&[["--io", io]]);
        let mut report = Report::default();
        let mut client = Socket::open(&options, 0, &mut report).unwrap();
        send(&mut client, &vec![vec![0; 1200]; 10]);
        client.report(&mut report);
        let report: serde_json::Value = report.conclude(&Ok(())).0.parse().unwrap();
        assert_eq!(report["io"], io);
        assert_eq!(report["send_calls"], calls);
    }
}

#[test]
fn the_first_flight_is_what_a_client_sends_before_it_receives() {
    let (mut server, options) = listen(&[]);
    let mut client = Socket::open(&options, 0, &mut Report::default()).unwrap();
    client.traffic.start_first_flight();
    send(&mut client, &[vec![0; 1200]]);
    send(&mut client, &[vec![0; 1300]]);
    assert!(server.accept(None).unwrap());
    send(&mut server, &[vec![0; 100]]);
    assert_eq!(client.receive(|_, _| {}).unwrap(), 1);
    send(&mut client, &[vec![0; 50]]);
    let first_flight =
        |socket: &Socket| serde_json::json!(socket.traffic)["first_flight_bytes"].as_u64();
    assert_eq!(
        (first_flight(&client), first_flight(&server)),
        (Some(2500), None)
    );
}

#[test]
fn a_short_stray_datagram_does_not_become_the_client() {
    let (mut server, options) = listen(&[]);
    let [mut stray, mut client] =
        [(); 2].map(|()| Socket::open(&options, 0, &mut Report::default()).unwrap());
    send(&mut stray, &[vec![0; 1199]]);
    send(&mut client, &[vec![0; 1200]]);
    assert!(!server.accept(None).unwrap());
    assert!(server.accept(None).unwrap());
    assert_eq!(
        server.addresses().unwrap().peer,
        client.addresses().unwrap().local
    );
}

#[test]
fn a_port_that_is_taken_is_refused() {
    let (_server, options) = listen(&[]);
    let second = Socket::open(
        &Options {
            side: Side::Server,
            ..options
        },
        0,
        &mut Report::default(),
    );
    assert!(second.err().unwrap().to_string().contains("cannot listen"));
}

#[test]
fn buffers_are_reported_as_the_kernel_has_them() {
    let (_server, options) = listen(&[["--rcvbuf", "65536"], ["--sndbuf", "2"]]);
    let mut report = Report::default();
    Socket::open(&options, 0, &mut report).unwrap();
    let report: serde_json::Value = report.conclude(&Ok(())).0.parse().unwrap();
    assert_eq!(report["rcvbuf"], 65536);
    // The kernel has a floor.
    assert!(report["sndbuf"].as_u64().unwrap() > 2048);
}
