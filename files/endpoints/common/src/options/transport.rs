//! The windows, limits and timeouts that the options give a connection.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::options::command_line::{MIN_PAYLOAD, MOST_OBJECTS, Options};
use crate::report::Unsupported;

/// The initial congestion window of RFC 9002, in datagrams.
const INITIAL_WINDOW: usize = 10;
/// The default window lasts 3 ms at 10 Gbit/s, and fits into the usual receive buffer. A larger one
/// only adds drops and cache misses on a direct link.
const WINDOW: u32 = 4 << 20;
/// This timeout is many times longer than the slowest signature. The runner's deadline is what
/// bounds a trial.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// A load's connections wait for the last one to open, and then for their turn. LSQUIC accepts no
/// longer timeout.
const IDLE_TIMEOUT_IN_A_LOAD: Duration = Duration::from_secs(600);

/// The datagrams of a padded first flight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Padding {
    pub datagrams: usize,
    pub size: usize,
}

impl Options {
    /// Returns the flow-control window of a connection and of each stream, in QUIC and in HTTP/2.
    pub fn quic_window(&self) -> u32 {
        self.window.unwrap_or(WINDOW)
    }

    pub fn idle_timeout(&self) -> Duration {
        match self.is_load() {
            true => IDLE_TIMEOUT_IN_A_LOAD,
            false => IDLE_TIMEOUT,
        }
    }

    /// Returns how many streams a peer may open. A QUIC library grants more when half are used up.
    pub fn most_streams(&self) -> u16 {
        (4 * self.load.streams).max(MOST_OBJECTS)
    }

    /// Returns the fewest equal datagrams, none above `largest`, that add up to `--initial-size`.
    pub fn padding(&self, largest: usize) -> Result<Option<Padding>> {
        let Some(total) = self.initial_size else {
            return Ok(None);
        };
        let datagrams = total.div_ceil(largest).max(1);
        if datagrams > INITIAL_WINDOW {
            bail!(Unsupported(format!(
                "--initial-size {total} exceeds the initial congestion window of \
                 {INITIAL_WINDOW} datagrams of {largest} bytes"
            )));
        }
        let size = total.div_ceil(datagrams).max(MIN_PAYLOAD);
        Ok(Some(Padding { datagrams, size }))
    }
}
