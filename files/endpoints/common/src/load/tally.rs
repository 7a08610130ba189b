//! What a load's processes count.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use anyhow::Error;
use serde::{Deserialize, Serialize};

use crate::audit::Audit;
use crate::exchange::Wrong;
use crate::load::latency::Latencies;
use crate::report::Report;

#[derive(Debug, Deserialize, Serialize)]
struct Cause {
    count: u64,
    /// The message of the first.
    example: String,
}

/// By the names of `docs/load.md`.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Errors(BTreeMap<String, Cause>);

impl Errors {
    pub const TIMEOUT: &str = "timeout";

    /// A connection has failed, and so many requests with it.
    pub fn add(&mut self, error: &Error, established: bool, count: u64) {
        let (kind, text) = (
            error.downcast_ref().map(io::Error::kind),
            format!("{error:#}"),
        );
        let cause = match (error.downcast_ref(), kind) {
            (Some(Wrong::Status(_)), _) => "status",
            (Some(Wrong::Payload(_)), _) => "payload",
            (_, Some(ErrorKind::ConnectionRefused)) => "refused",
            _ if text.contains("timed out") => Self::TIMEOUT,
            _ if established => "closed",
            _ => "handshake",
        };
        self.add_as(cause, text, count);
    }

    pub fn add_as(&mut self, cause: &str, example: String, count: u64) {
        let first = Cause { count: 0, example };
        self.0.entry(cause.to_owned()).or_insert(first).count += count;
    }

    pub fn example(&self) -> Option<&str> {
        let commonest = self.0.values().max_by_key(|cause| cause.count);
        commonest.map(|cause| cause.example.as_str())
    }

    pub fn merge(&mut self, other: Self) {
        for (name, cause) in other.0 {
            self.add_as(&name, cause.example, cause.count);
        }
    }

    pub fn report(&self, report: &mut Report) {
        let counts = self.0.values().map(|cause| cause.count);
        report.set("errors", counts.sum::<u64>());
        report.set("errors_by_cause", self);
    }
}

/// A client's. The fields are keys of the result.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Counts {
    /// Those that ended within the window.
    pub responses: u64,
    pub all_responses: u64,
    /// Those that had a response.
    pub all_connections: u64,
    /// The requests that were due within the window.
    pub offered: u64,
    /// Those of them that never found a free connection.
    pub unsent: u64,
    /// The most that were open at once.
    pub connections: usize,
    /// The most requests that one connection had at once.
    pub streams: usize,
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Tally {
    pub counts: Counts,
    pub latencies: Latencies,
    pub errors: Errors,
    pub audit: Audit,
}

impl Tally {
    pub fn merge(mut self, other: Self) -> Self {
        let (own, theirs) = (&mut self.counts, other.counts);
        own.responses += theirs.responses;
        own.all_responses += theirs.all_responses;
        own.all_connections += theirs.all_connections;
        own.offered += theirs.offered;
        own.unsent += theirs.unsent;
        own.connections += theirs.connections;
        own.streams = own.streams.max(theirs.streams);
        self.latencies.merge(&other.latencies);
        self.errors.merge(other.errors);
        self.audit.merge(other.audit);
        self
    }

    pub fn report(&self, report: &mut Report) {
        report.set_fields(&self.counts);
        report.set("handshake_kinds", &self.audit);
        self.latencies.report(report);
        self.errors.report(report);
    }
}
