//! How a client closes its connection to a service, so that the service keeps the session.
//!
//! OpenSSL drops a session from a server's cache unless the server has shut its connection down,
//! which HAProxy does not do after a reset. So the client sends a close_notify, and waits for the
//! server to close. Only then does it reset. It sends no FIN, since whoever sends the first one
//! keeps a port in TIME-WAIT.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::time::{Duration, Instant};

use crate::exchange::pool::Id;
use crate::exchange::timing::HandshakeTimes;
use crate::stream::library::Session;
use crate::stream::socket::Socket;

/// The time that a server has to close.
const PATIENCE: Duration = Duration::from_secs(1);
/// A server that sends more than this after the close_notify is not waited for.
const LONGEST_REST: u64 = 64 << 10;
/// The most sockets that one process of a load keeps waiting, each of which holds a port.
pub const MOST_LEAVING: usize = 1024;

/// Returns how long to wait for what a server may never send.
pub fn patience(times: &HandshakeTimes) -> Duration {
    let connecting = times.syn_sent.zip(times.started);
    let round_trip = connecting.map_or(Duration::ZERO, |(sent, answered)| answered - sent);
    PATIENCE + round_trip.min(PATIENCE)
}

/// Blocks until the server has closed, and returns the start of what it has still sent. Nothing
/// here is a failure, because the exchange is over.
pub fn close_gracefully<'a>(
    session: &mut impl Session<&'a Socket>,
    times: &HandshakeTimes,
) -> Vec<u8> {
    session.wire().give_up_after(patience(times));
    let mut rest = Vec::new();
    if session.close().is_ok() {
        _ = session.take(LONGEST_REST).read_to_end(&mut rest);
    }
    rest
}

/// The connections of a load that have sent their close_notify, and wait for the server's close.
#[derive(Default)]
pub struct Leaving {
    /// When each connection is reset at the latest, by its id.
    deadlines: HashMap<Id, Instant>,
    order: BTreeSet<(Instant, Id)>,
}

impl Leaving {
    pub fn add(&mut self, id: Id, now: Instant) {
        self.deadlines.insert(id, now + PATIENCE);
        self.order.insert((now + PATIENCE, id));
    }

    pub fn remove(&mut self, id: Id) {
        if let Some(deadline) = self.deadlines.remove(&id) {
            self.order.remove(&(deadline, id));
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.order.first().map(|&(deadline, _)| deadline)
    }

    /// Takes the oldest connection if it has waited too long, or if too many wait.
    pub fn take_overdue(&mut self, now: Instant) -> Option<Id> {
        let &(deadline, id) = self.order.first()?;
        if now < deadline && self.order.len() <= MOST_LEAVING {
            return None;
        }
        self.remove(id);
        Some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_never_closes_holds_a_bounded_number_of_ports_for_a_bounded_time() {
        let (mut leaving, now) = (Leaving::default(), Instant::now());
        (0..MOST_LEAVING + 2).for_each(|id| leaving.add(id, now));
        leaving.remove(0);
        assert_eq!(leaving.take_overdue(now), Some(1));
        assert_eq!(leaving.take_overdue(now), None);
        let overdue = std::iter::from_fn(|| leaving.take_overdue(now + PATIENCE));
        assert_eq!(overdue.count(), MOST_LEAVING);
    }
}
