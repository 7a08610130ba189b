//! The timestamps of a client's connection, and the contract's durations that follow from them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::report::Report;

/// The times of a handshake, as a capture on the client's interface would see them.
#[derive(Clone, Copy, Debug, Default)]
pub struct HandshakeTimes {
    /// When TCP's own handshake began.
    pub syn_sent: Option<Instant>,
    /// When the library was asked to connect.
    pub started: Option<Instant>,
    pub hello_sent: Option<Instant>,
    pub finished_sent: Option<Instant>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TransferTimes {
    /// In a load, when the request was to be made.
    pub due: Option<Instant>,
    pub requested: Option<Instant>,
    pub first_byte: Option<Instant>,
    pub last_byte: Option<Instant>,
}

/// The durations of any number of connections, by their keys in the result.
#[derive(Debug, Default)]
pub struct Durations(BTreeMap<&'static str, Vec<Duration>>);

impl Durations {
    /// Adds those of one connection's durations that both began and ended.
    pub fn add(&mut self, handshake: &HandshakeTimes, transfer: &TransferTimes) {
        for (key, from, to) in [
            ("connect_ms", handshake.syn_sent, handshake.started),
            ("keygen_ms", handshake.started, handshake.hello_sent),
            ("ttfb_ms", handshake.hello_sent, handshake.finished_sent),
            ("first_byte_ms", handshake.hello_sent, transfer.first_byte),
            ("last_byte_ms", handshake.hello_sent, transfer.last_byte),
            ("transfer_ms", transfer.requested, transfer.last_byte),
        ] {
            if let (Some(from), Some(to)) = (from, to) {
                self.0.entry(key).or_default().push(to - from);
            }
        }
    }

    /// Reports the median of each kind of duration.
    pub fn report(self, report: &mut Report) {
        for (key, mut samples) in self.0 {
            samples.sort();
            let low = samples[(samples.len() - 1) / 2];
            let high = samples[samples.len() / 2];
            report.set(key, milliseconds((low + high) / 2));
        }
    }
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}
