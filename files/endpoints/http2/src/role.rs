//! What a client and a server each do with a connection's streams.

use anyhow::{Result, ensure};
use quiclab_common::exchange::LONGEST_HEAD;
use quiclab_common::{Exchange, Report};

use crate::nghttp2::{Handler, Session};
use crate::output::Output;

/// The field by which a client says that another connection will follow.
pub const MORE: &str = "quiclab-more";

/// What the drivers of a connection and its [`Role`] pass to each other.
#[derive(Default)]
pub struct Shared {
    /// Whether another connection will follow, as the client says.
    pub more: bool,
    pub finished: Vec<Exchange>,
}

pub trait Role: Handler {
    fn shared(&self) -> &Shared;

    fn shared_mut(&mut self) -> &mut Shared;

    /// Queues a client's request.
    fn request(&mut self, exchange: Exchange);

    /// Gives nghttp2 the heads that are due, which cannot be done from its callbacks.
    fn submit(&mut self, session: &mut Session, output: &mut Output) -> Result<()>;

    /// Notes that everything which has been gathered has also been written.
    fn on_written(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns the exchanges that have not finished, the oldest first.
    fn unfinished(&self) -> Box<dyn Iterator<Item = &Exchange> + '_>;

    /// Returns whether the server has retired the connection, and has answered what it had taken.
    fn is_over(&self) -> bool {
        false
    }

    /// Returns whether a client has had a whole response, and no part of another.
    fn is_between_responses(&self) -> bool {
        false
    }

    fn describe(&self, _session: &Session, _report: &mut Report) {}
}

/// The size of the head that is arriving, counted as in RFC 9113, section 6.5.2.
#[derive(Default)]
pub struct HeadSize(usize);

impl HeadSize {
    pub fn add(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        self.0 += name.len() + value.len() + 32;
        ensure!(
            self.0 <= LONGEST_HEAD,
            "an HTTP head is longer than {LONGEST_HEAD} bytes"
        );
        Ok(())
    }
}
