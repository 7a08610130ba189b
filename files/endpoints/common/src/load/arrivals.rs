//! When the requests of one process are due, in a load that offers a rate.

use std::time::{Duration, Instant};

use crate::load::team::Member;

/// The times at which one process's requests are due. The processes take turns.
pub struct Arrivals {
    origin: Instant,
    rate: f64,
    next: usize,
    step: usize,
}

impl Arrivals {
    pub fn new(origin: Instant, rate: f64, member: &Member) -> Self {
        Self {
            origin,
            rate,
            next: member.index,
            step: member.size,
        }
    }

    pub fn due(&self) -> Instant {
        self.origin + Duration::from_secs_f64(self.next as f64 / self.rate)
    }

    pub fn take_before(&mut self, limit: Instant) -> Option<Instant> {
        let due = Some(self.due()).filter(|&due| due < limit)?;
        self.next += self.step;
        Some(due)
    }
}
