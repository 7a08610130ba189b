//! What an application protocol over TLS provides.

use std::io::Write;

use anyhow::{Result, ensure};

use crate::exchange::Exchange;
use crate::options::{Options, Side};
use crate::report::Report;

/// The most bytes that one TLS record holds.
pub const RECORD: usize = 16 * 1024;
/// The size of a response's first record. A client can read only a whole record, and this one fits
/// a segment at any MTU, so that the first byte does not wait for the next 16 KiB.
pub const FIRST_RECORD: usize = 1000;

/// A protocol's name in ALPN.
#[derive(Clone, Copy)]
pub struct Alpn(&'static [u8]);

impl Alpn {
    /// Takes the name as it is on the wire, where a byte with its length comes first.
    pub const fn from_wire(wire: &'static [u8]) -> Self {
        assert!(wire[0] as usize == wire.len() - 1);
        Self(wire)
    }

    pub fn wire(self) -> &'static [u8] {
        self.0
    }

    pub fn name(self) -> &'static [u8] {
        &self.0[1..]
    }
}

/// One side of one connection's protocol, as a state machine without I/O of its own.
///
/// A driver calls [`Self::send`], reads from the connection, passes the bytes to [`Self::receive`],
/// and begins again. So a protocol may answer what it has received, as with an acknowledgement or
/// more credit, in the next `send`. Any number of exchanges may be under way, and they may finish in
/// any order. A server makes an exchange for each request, and answers it by itself.
pub trait Protocol: Sized {
    /// The only name that a client offers and a server accepts. The result has the negotiated one.
    const ALPN: Alpn;
    /// Whether a server that selects no protocol in ALPN is taken to speak this one.
    const IS_IMPLIED: bool = true;
    /// Whether a client writes while it receives a response, as with acknowledgements or credit. A
    /// closed socket answers that with a reset, and drops what it has yet to send.
    const HAS_FEEDBACK: bool = false;

    /// Prepares a connection. A warm-up runs both sides, so `side` may differ from that of `options`.
    fn new(side: Side, options: &Options) -> Result<Self>;

    /// Queues a client's request. The handshake need not have finished.
    fn request(&mut self, exchange: Exchange);

    /// Makes a client's requests tell the server that another connection will follow this one.
    fn announce_another_connection(&mut self);

    /// Returns whether a server has been told that another connection will follow this one.
    fn expects_another_connection(&self) -> bool;

    /// Returns the bytes to send as early data. They are the same at each call, and [`Self::send`]
    /// sends them again unless [`Self::early_data_accepted`] is called.
    fn early_data(&mut self) -> &[u8];

    /// Notes that the server has accepted the early data.
    fn early_data_accepted(&mut self);

    /// Writes all that may be sent now. After `WouldBlock`, the next call must begin with the same
    /// bytes, because TLS libraries require that.
    fn send(&mut self, stream: &mut impl Write) -> Result<()>;

    /// Takes the next bytes from the peer, which may be cut at any place.
    fn receive(&mut self, data: &[u8]) -> Result<()>;

    /// Notes that the peer has closed or reset the connection. That is an error if an exchange is
    /// still under way.
    fn end(&mut self, is_reset: bool) -> Result<()>;

    /// Returns the exchanges that have finished. The driver removes those that it has counted.
    fn finished(&mut self) -> &mut Vec<Exchange>;

    /// Returns the oldest exchange, finished or not.
    fn oldest(&self) -> Option<&Exchange>;

    /// Returns the exchanges that have not finished, so that a failure can report how far they came.
    fn unfinished(&self) -> Vec<&Exchange>;

    /// Adds the protocol's own settings, as its library reads them back.
    fn describe(&self, _report: &mut Report) {}

    /// Writes what a client says before it closes the connection.
    fn take_leave(&mut self, _stream: &mut impl Write) -> Result<()> {
        Ok(())
    }

    /// Returns whether the server has sent its last response, so that further requests need another
    /// connection.
    fn is_over(&self) -> bool;

    /// Returns whether a client has had a whole response, and no part of another.
    fn is_between_responses(&self) -> bool;

    /// Returns whether these bytes, which follow a response, are more of its body than it declared.
    /// That cannot happen in a protocol that sends bodies in frames.
    fn is_surplus(&self, _data: &[u8]) -> bool {
        false
    }
}

/// Fails if a client must not speak `P` after a handshake in which the server has `selected` this.
pub fn check_alpn<P: Protocol>(selected: Option<&[u8]>) -> Result<()> {
    let name = P::ALPN.name();
    ensure!(
        selected.map_or(P::IS_IMPLIED, |selected| selected == name),
        "the server did not select {} in ALPN",
        name.escape_ascii()
    );
    Ok(())
}
