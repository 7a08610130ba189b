//! The count of a trial's datagrams.

use serde::Serialize;

/// What has crossed a socket. The fields are keys of the result.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Traffic {
    pub datagrams_sent: u64,
    pub bytes_sent: u64,
    pub datagrams_received: u64,
    pub bytes_received: u64,
    first_flight_bytes: Option<u64>,
}

impl Traffic {
    /// Begins to count the first flight, which is what a client sends from now until it receives
    /// anything.
    pub fn start_first_flight(&mut self) {
        self.first_flight_bytes = Some(0);
    }

    #[inline]
    pub fn count_sent(&mut self, datagrams: u64, bytes: u64) {
        self.datagrams_sent += datagrams;
        self.bytes_sent += bytes;
        if self.datagrams_received == 0
            && let Some(first_flight) = &mut self.first_flight_bytes
        {
            *first_flight += bytes;
        }
    }

    #[inline]
    pub fn count_received(&mut self, datagrams: u64, bytes: u64) {
        self.datagrams_received += datagrams;
        self.bytes_received += bytes;
    }
}
