//! HTTP/2 on nghttp2, for the endpoints over TCP.
//!
//! nghttp2 does the framing, HPACK and flow control. [`Http2`] moves its bytes, and a client or a
//! server maps its streams to exchanges. This is a crate of its own so that the QUIC endpoints do not
//! compile it.

mod client;
mod nghttp2;
mod output;
mod role;
mod server;
mod streams;
#[cfg(test)]
mod tests;

use std::io::Write;

use anyhow::{Result, bail};
use quiclab_common::exchange::MOST_EARLY_DATA;
use quiclab_common::stream::{Alpn, Protocol};
use quiclab_common::{Exchange, Options, Report, Side, Unsupported};

use client::Client;
use nghttp2::{LARGEST_WINDOW, Session, Settings};
use output::{Batch, Output};
use role::Role;
use server::Server;

pub struct Http2 {
    session: Session,
    role: Box<dyn Role>,
    output: Output,
    /// Whether this side may write. A server waits for the client's preface, because OpenSSL cannot
    /// write before it has looked for early data.
    may_write: bool,
    /// Whether the TLS library may still hold frames that it has been given.
    needs_flush: bool,
}

impl Http2 {
    fn gather(&mut self) -> Result<()> {
        self.role.submit(&mut self.session, &mut self.output)?;
        self.session.gather(&mut *self.role, &mut self.output)
    }

    /// Returns the start of the output that fits into early data.
    fn early_output(&self) -> &[u8] {
        let pending = self.output.pending();
        &pending[..pending.len().min(MOST_EARLY_DATA)]
    }
}

impl Protocol for Http2 {
    const ALPN: Alpn = Alpn::from_wire(b"\x02h2");
    const IS_IMPLIED: bool = false;
    const HAS_FEEDBACK: bool = true;

    fn new(side: Side, options: &Options) -> Result<Self> {
        let settings = Settings {
            window: options.quic_window(),
            most_streams: options.most_streams().into(),
        };
        if settings.window > LARGEST_WINDOW {
            bail!(Unsupported(format!(
                "--window {} exceeds HTTP/2's largest window of {LARGEST_WINDOW} bytes",
                settings.window
            )));
        }
        Ok(Self {
            session: Session::new(side, &settings)?,
            role: match side {
                Side::Client => Box::new(Client::new(options)),
                Side::Server => Box::new(Server::default()),
            },
            output: Output::default(),
            may_write: side == Side::Client,
            needs_flush: false,
        })
    }

    fn request(&mut self, exchange: Exchange) {
        self.role.request(exchange);
    }

    fn announce_another_connection(&mut self) {
        self.role.shared_mut().more = true;
    }

    fn expects_another_connection(&self) -> bool {
        self.role.shared().more
    }

    fn early_data(&mut self) -> &[u8] {
        if self.output.pending().is_empty() {
            self.output.batch = Batch::Early;
            self.gather()
                .expect("nothing has been received that could be wrong");
            self.output.batch = Batch::Full;
        }
        self.early_output()
    }

    fn early_data_accepted(&mut self) {
        self.output.skip(self.early_output().len());
    }

    fn send(&mut self, stream: &mut impl Write) -> Result<()> {
        if !self.may_write {
            return Ok(());
        }
        loop {
            self.needs_flush |= !self.output.pending().is_empty();
            self.output.write_to(stream)?;
            self.role.on_written()?;
            self.gather()?;
            if self.output.pending().is_empty() {
                break;
            }
        }
        self.output.shrink();
        // A needless flush would send a late session ticket, and fail if the client has its response
        // and has left.
        if self.needs_flush {
            stream.flush()?;
            self.needs_flush = false;
        }
        self.session.take_complaint().map_or(Ok(()), Err)
    }

    fn receive(&mut self, data: &[u8]) -> Result<()> {
        self.may_write = true;
        self.session.receive(&mut *self.role, data)
    }

    fn end(&mut self, is_reset: bool) -> Result<()> {
        if let Some(complaint) = self.session.take_complaint() {
            return Err(complaint);
        }
        if self.role.is_over() || self.role.unfinished().next().is_none() {
            return Ok(());
        }
        let how = if is_reset { "reset" } else { "closed" };
        bail!("the peer {how} the connection before the end of an exchange")
    }

    fn finished(&mut self) -> &mut Vec<Exchange> {
        &mut self.role.shared_mut().finished
    }

    fn oldest(&self) -> Option<&Exchange> {
        let finished = self.role.shared().finished.first();
        finished.or_else(|| self.role.unfinished().next())
    }

    fn unfinished(&self) -> Vec<&Exchange> {
        self.role.unfinished().collect()
    }

    fn describe(&self, report: &mut Report) {
        // Until the preface has been made, the windows are the protocol's initial ones.
        if let Some(stream_window) = self.session.stream_window() {
            report.set("stream_window_bytes", stream_window);
            report.set("connection_window_bytes", self.session.connection_window());
        }
        self.role.describe(&self.session, report);
    }

    fn take_leave(&mut self, stream: &mut impl Write) -> Result<()> {
        self.session.terminate()?;
        self.send(stream)
    }

    fn is_over(&self) -> bool {
        self.role.is_over()
    }

    fn is_between_responses(&self) -> bool {
        self.role.is_between_responses()
    }
}
