//! The record of one side's consecutive connections.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::exchange::timing::{Durations, milliseconds};
use crate::options::Options;
use crate::report::Report;
use crate::stream::connection::Connection;
use crate::stream::library::Context;
use crate::tcp;

/// A capture holds this many connections, so only their secrets are kept.
pub const CAPTURED: usize = 100;

#[derive(Default)]
pub struct Series {
    pub finished: usize,
    pub elapsed: Option<Duration>,
    /// What the first handshake negotiated. Every later one must negotiate the same.
    first: Option<Report>,
    /// What is known of the last connection alone.
    last: Report,
    window: Option<tcp::Window>,
    durations: Durations,
    secrets: String,
}

impl Series {
    /// Records the context's latest connection. Its `outcome` says whether another will follow,
    /// and is passed on unless the handshake differs from the first.
    pub fn add(
        &mut self,
        context: &impl Context,
        connection: &Connection,
        outcome: Result<bool>,
    ) -> Result<bool> {
        self.window = connection.window;
        self.durations
            .add(&connection.times, &connection.objects.times());
        if self.finished < CAPTURED {
            self.secrets += &context.secrets();
        }
        if !matches!(outcome, Ok(true)) {
            connection.report(&mut self.last)?;
        }
        let mut negotiated = Report::default();
        context.describe(&mut negotiated);
        match &self.first {
            None => self.first = Some(negotiated),
            Some(first) if outcome.is_ok() => {
                // The signatures of ECDSA and Falcon vary in length.
                if let Some(key) = first.differs(&negotiated, "signature_bytes") {
                    let number = self.finished + 1;
                    bail!("handshake {number} differs from the first in {key}");
                }
            }
            Some(_) => {}
        }
        outcome.inspect(|_| self.finished += 1)
    }

    pub fn report(self, options: &Options, report: &mut Report) -> Result<()> {
        report.extend(self.first.unwrap_or_default());
        report.extend(self.last);
        if let Some(window) = self.window {
            report.set_fields(window);
        }
        // The medians replace the last connection's own times.
        self.durations.report(report);
        if options.duration_ms.is_some() {
            report.set("handshakes", self.finished);
            report.set("duration_ms", self.elapsed.map(milliseconds));
        }
        options.log_secrets(&self.secrets)
    }
}
