//! Tests of a client and a server with each other, and of each with frames that are written by hand.

mod frames;
mod pair;
mod real_clients;
mod service;

use std::io::{self, ErrorKind, Write};

use quiclab_common::stream::Protocol;
use quiclab_common::{Exchange, Options, Report, Side};
use serde_json::Value;

use crate::Http2;

fn options(words: &str) -> Options {
    let usual = "client --address 127.0.0.1 --port 1 --server-name n --ca c --kem k --group-id 1 \
        --warmup false --max-payload 1472 --cc cubic --cert c --key k --sig s --signature-id 1 \
        --cipher c --cipher-id 1";
    Options::parse(usual.split(' ').chain(words.split_whitespace())).unwrap()
}

/// Returns a client that has been asked for this many exchanges.
fn client(options: &Options, requests: usize) -> Http2 {
    let mut client = Http2::new(Side::Client, options).unwrap();
    (0..requests).for_each(|_| client.request(Exchange::of(options)));
    client
}

fn server(options: &Options) -> Http2 {
    Http2::new(Side::Server, options).unwrap()
}

fn sent_by(side: &mut Http2) -> Vec<u8> {
    let mut bytes = Vec::new();
    side.send(&mut bytes).unwrap();
    bytes
}

fn description(side: &Http2) -> Value {
    let mut report = Report::default();
    side.describe(&mut report);
    serde_json::to_value(report).unwrap()
}

/// A stream that keeps each write apart. It blocks by chance, and then insists on the same bytes at
/// the same address, as TLS libraries do.
#[derive(Default)]
struct Records {
    written: Vec<Vec<u8>>,
    chance: Option<fastrand::Rng>,
    blocked: Option<(*const u8, Vec<u8>)>,
}

impl Write for Records {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if let Some(blocked) = self.blocked.take() {
            assert!(blocked == (data.as_ptr(), data.to_vec()));
        }
        let mut length = data.len();
        if let Some(chance) = &mut self.chance {
            if chance.bool() {
                self.blocked = Some((data.as_ptr(), data.to_vec()));
                return Err(ErrorKind::WouldBlock.into());
            }
            length = length.min(chance.usize(1..40_000));
        }
        self.written.push(data[..length].to_vec());
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
