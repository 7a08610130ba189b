//! Waits for many sockets, and for the runner's stop.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use anyhow::{Context, Result};
use mio::event::Event;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use crate::control::{self, Wake};

const RUNNER: Token = Token(usize::MAX);
/// epoll counts whole milliseconds, and rounds up.
const TICK: Duration = Duration::from_millis(1);

pub struct Poller {
    poll: Poll,
    events: Events,
}

impl Poller {
    pub fn new() -> Result<Self> {
        let poller = Self {
            poll: Poll::new()?,
            events: Events::with_capacity(256),
        };
        let watched = poller.watch(io::stdin(), RUNNER.0, Interest::READABLE);
        watched.context("standard input must be a pipe or a terminal")?;
        Ok(poller)
    }

    /// Watches a socket until it is closed. The socket is reported only when it becomes ready.
    pub fn watch(&self, socket: impl AsFd, key: usize, interest: Interest) -> io::Result<()> {
        let source = &mut SourceFd(&socket.as_fd().as_raw_fd());
        self.poll.registry().register(source, Token(key), interest)
    }

    /// Waits for sockets to become ready. Returns false if the runner says to stop.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<bool> {
        let is_short = timeout.is_some_and(|timeout| timeout < 2 * TICK);
        self.collect(timeout.map(|timeout| {
            if is_short {
                Duration::ZERO
            } else {
                timeout - TICK
            }
        }))?;
        let has_news = self.events.iter().any(|event| event.token() == RUNNER);
        let sleeps = is_short && self.events.is_empty() && timeout != Some(Duration::ZERO);
        if !has_news && !sleeps {
            return Ok(true);
        }
        let timeout = timeout.filter(|_| sleeps).or(Some(Duration::ZERO));
        let wake = control::wait(self.poll.registry().as_fd(), timeout)?;
        if sleeps && wake == Wake::Readable {
            self.collect(Some(Duration::ZERO))?;
        }
        Ok(wake != Wake::Stop)
    }

    fn collect(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(&mut self.events, timeout) {
            // A wait is interrupted by SIGSTOP and SIGCONT, for example.
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }

    /// Returns the sockets that the latest wait has found, by their keys.
    pub fn ready(&self) -> impl Iterator<Item = (usize, &Event)> {
        let sockets = self.events.iter().filter(|event| event.token() != RUNNER);
        sockets.map(|event| (event.token().0, event))
    }
}
