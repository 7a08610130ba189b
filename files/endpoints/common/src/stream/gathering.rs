//! Decides when the client of a load pauses, so that several responses gather for one read.
//!
//! A client that keeps up with its server reads each response as it comes, and sends the next request
//! in a segment of its own. Those wake-ups and segments cost the server CPU time, so a quicker client
//! would measure a lower rate.

use std::time::Duration;

use crate::exchange::pool::Event;
use crate::options::{Options, Side};

pub const PAUSE: Duration = Duration::from_micros(50);
/// The pause is at most a fortieth of a request's latency.
const LEAST_LATENCY: Duration = Duration::from_millis(2);
/// A client that finds more sockets ready is behind its server, so responses gather by themselves.
const MOST_READY: usize = 2;

/// Returns whether the load has responses to gather. One with an offered rate is about the latency, so
/// it never pauses.
pub fn suits(options: &Options) -> bool {
    options.side == Side::Client && options.load.streams > 1 && options.load.arrival.is_none()
}

/// Returns whether to pause after a turn that found this many sockets ready, and read them dry.
pub fn is_worthwhile(ready_sockets: usize, events: &[Event]) -> bool {
    let Some(Event::Exchanged(_, latest)) = events.last() else {
        return false;
    };
    let (Some(due), Some(ended)) = (latest.times.due, latest.times.last_byte) else {
        return false;
    };
    ready_sockets <= MOST_READY && ended - due >= LEAST_LATENCY
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::exchange::Exchange;
    use crate::options::Direction;

    fn response(latency_ms: u64) -> [Event; 1] {
        let mut exchange = Exchange::new(Side::Client, Direction::Download, 1);
        let due = Instant::now();
        exchange.times.due = Some(due);
        exchange.times.last_byte = Some(due + Duration::from_millis(latency_ms));
        [Event::Exchanged(0, exchange)]
    }

    #[test]
    fn only_a_client_that_keeps_up_with_a_slow_server_pauses() {
        assert!(is_worthwhile(1, &response(5)));
        assert!(!is_worthwhile(1, &response(1)));
        assert!(!is_worthwhile(3, &response(5)));
        assert!(!is_worthwhile(1, &[]));
    }
}
