//! The endpoint's side of its conversation with the runner.

mod wait;

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};

use crate::options::Options;
use crate::report::Report;
use crate::tls::handshake;

pub use wait::{Wake, wait, wait_for};

/// This size runs the code for a body of several packets, and fits the first congestion window.
const WARM_UP_SIZE: u64 = 4096;

/// Parses the command line, runs the trial, and prints its result however it ends.
pub fn main(trial: impl FnOnce(&Options, &mut Report) -> Result<()>) -> ! {
    // By default the kernel may fire a timer 50 µs late, which would blur pacing.
    // SAFETY: the call takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong) };

    let mut report = Report::default();
    let words = std::env::args_os().skip(1);
    let outcome = Options::parse(words).and_then(|options| trial(&options, &mut report));
    report.set("alert", handshake::alert());
    let (line, code) = report.conclude(&outcome);
    let code = writeln!(io::stdout(), "{line}").map_or(1, |()| code);
    // The libraries' exit handlers would only add to the trial's CPU time, and may race with a thread.
    // SAFETY: standard output has been flushed with its line.
    unsafe { libc::_exit(code.into()) }
}

/// Runs the warm-up if it was asked for. A failure is left for the trial to show on the wire.
pub fn warm_up(options: &Options, report: &mut Report, exchange: impl FnOnce(u64) -> Result<()>) {
    let warmed = options.warmup
        && !options.is_service()
        && exchange(options.size.min(WARM_UP_SIZE))
            .inspect_err(|error| eprintln!("the warm-up failed: {error:#}"))
            .is_ok();
    report.set("warmed", warmed);
}

pub(crate) fn announce(event: &str) -> Result<()> {
    writeln!(io::stdout(), r#"{{"event": "{event}"}}"#).context("cannot write to standard output")
}

/// Tells the runner that the trial can start.
pub fn announce_ready() -> Result<()> {
    announce("ready")
}

/// Tells the runner that the connection for a ticket can be made.
pub fn announce_waiting() -> Result<()> {
    announce("waiting")
}

/// Blocks until the runner says to go on.
pub fn await_go() -> Result<()> {
    let length = io::stdin().read_line(&mut String::new())?;
    ensure!(length > 0, "stopped before the trial began");
    Ok(())
}
