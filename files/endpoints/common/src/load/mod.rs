//! A load: many connections against one server, with a process on each CPU of either side.

mod arrivals;
mod client;
mod latency;
mod server;
mod tally;
mod team;

use std::io;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, value_parser};
use serde::Serialize;

use crate::options::{Options, Side, within};
use crate::pool::Pool;
use crate::report::Report;

pub use server::{Served, serve_with};

const MOST_CONNECTIONS: usize = 1_000_000;
/// For the files and sockets that are no connection's.
const SPARE_DESCRIPTORS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    /// A new connection for each request.
    Handshakes,
    Requests,
}

/// The options of a load.
#[derive(Args, Clone, Debug, PartialEq)]
pub struct Shape {
    #[arg(long, requires = "duration_ms")]
    pub workload: Option<Workload>,
    #[arg(long, default_value = "64", value_parser = within(1, MOST_CONNECTIONS))]
    pub connections: usize,
    #[arg(long, default_value = "1", value_parser = value_parser!(u16).range(1..=1000))]
    pub streams: u16,
    /// Requests a second. Without it, each response makes room for the next request.
    #[arg(long, default_value = "closed", value_parser = rate)]
    pub arrival: ::std::option::Option<f64>,
    #[arg(long, default_value = "1", value_parser = within(1, 1024))]
    pub workers: usize,
    /// How long the client waits for a response while the load starts and drains.
    #[arg(long, default_value = "10000")]
    pub patience_ms: u64,
}

impl Shape {
    /// The UDP sockets that one of a client's processes spreads its connections over. The kernel
    /// picks a server's worker by the client's port, and shares evenly only among many.
    pub fn ports(&self) -> usize {
        (64 * self.workers).min(512).min(self.connections)
    }
}

fn rate(text: &str) -> Result<Option<f64>> {
    if text == "closed" {
        return Ok(None);
    }
    let number = text.strip_suffix("/s").and_then(|text| text.parse().ok());
    let number = number.filter(|number| (1e-3..=1e7).contains(number));
    number
        .map(Some)
        .context("give closed, or a rate such as 500/s")
}

/// Takes this side's part, from `ready` on. Each of its processes opens a pool.
pub fn run<P: Pool>(
    options: &Options,
    report: &mut Report,
    open: impl FnOnce(&mut Report) -> Result<P>,
) -> Result<()> {
    match options.side {
        Side::Client => client::generate(options, report, open),
        Side::Server => server::serve(options, report, open),
    }
}

/// Lets this process have a descriptor for each of so many connections.
pub fn allow_descriptors(connections: usize) -> Result<()> {
    let needed = (connections + SPARE_DESCRIPTORS) as libc::rlim_t;
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointers are to a local.
    let status = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_max = limit.rlim_max.max(needed);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit)
    };
    let error = io::Error::last_os_error();
    ensure!(status == 0, "cannot have {needed} descriptors: {error}");
    Ok(())
}

/// What a library counts for one connection, or a process for itself, says nothing of the load.
fn drop_partial_counts(report: &mut Report) {
    report.remove(&[
        "acks_sent",
        "bytes_received",
        "bytes_sent",
        "datagrams_received",
        "datagrams_sent",
        "first_flight_bytes",
        "packets_lost",
        "send_calls",
    ]);
}
