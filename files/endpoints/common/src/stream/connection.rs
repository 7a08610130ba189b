//! One TLS connection over TCP: what its library provides, and its handshake and exchange.

use std::io::{Read, Write};
use std::time::Instant;

use anyhow::Result;

use crate::exchange::Exchange;
use crate::options::{Options, Side};
use crate::report::Report;
use crate::stream::http;
use crate::stream::socket::Socket;
use crate::tcp;
use crate::timing::HandshakeTimes;

/// A TLS library with the trial's algorithms loaded.
pub trait Library: Sized {
    type Context: Context;

    fn load(options: &Options) -> Result<Self>;

    fn context(&self, side: Side) -> Result<Self::Context>;
}

/// One side's configuration, and its record of the latest handshake.
pub trait Context: Sync {
    type Ticket;

    /// Runs a client's handshake to its end. Also returns whether `early` was sent and accepted.
    fn connect(
        &self,
        socket: &Socket,
        ticket: Option<&Self::Ticket>,
        early: Option<&[u8]>,
    ) -> Result<(impl Read + Write, bool)>;

    /// Runs a server's handshake until it can read, which with early data is before its end.
    fn accept(&self, socket: &Socket) -> Result<impl Read + Write>;

    /// Takes the latest ticket that a client has been given.
    fn take_ticket(&self) -> Option<Self::Ticket>;

    /// Adds what the library read back.
    fn describe(&self, report: &mut Report);

    fn secrets(&self) -> String;

    /// What the library has said that may explain a failure.
    fn diagnosis(&self) -> Vec<String>;
}

/// One side of one connection.
pub struct Connection {
    socket: Socket,
    pub exchange: Exchange,
    pub times: HandshakeTimes,
    /// A server's congestion window before it sent anything.
    pub window: Option<tcp::Window>,
}

impl Connection {
    pub fn new(socket: Socket, exchange: Exchange) -> Self {
        Self {
            socket,
            exchange,
            times: HandshakeTimes::default(),
            window: None,
        }
    }

    /// `more` tells the server that another connection will follow.
    pub fn download<C: Context>(
        &mut self,
        context: &C,
        options: &Options,
        ticket: Option<&C::Ticket>,
        more: bool,
    ) -> Result<()> {
        let request = http::request(&self.exchange, &options.server_name, more);
        let early = (ticket.is_some() && options.has_early_data()).then_some(request.as_bytes());
        let syn_sent = Some(Instant::now());
        self.socket.connect(options.server())?;
        let started = Some(Instant::now());
        let (mut stream, sent_early) = context.connect(&self.socket, ticket, early)?;
        let [hello_sent, finished_sent] = self.socket.write_times();
        self.times = HandshakeTimes {
            syn_sent,
            started,
            hello_sent,
            finished_sent,
        };
        if sent_early {
            self.exchange.note_request(hello_sent);
        } else {
            self.exchange.note_request(Some(Instant::now()));
            stream.write_all(request.as_bytes())?;
        }
        http::download(stream, &mut self.exchange)
    }

    /// Returns whether another connection will follow.
    pub fn serve(&mut self, context: &impl Context) -> Result<bool> {
        self.window = Some(tcp::Window::of(&self.socket)?);
        let stream = context.accept(&self.socket)?;
        let more = http::serve(stream, &mut self.exchange)?;
        if !more {
            // Having sent everything, it is done even if the client's close never arrives.
            self.socket.await_close()?;
        }
        Ok(more)
    }

    pub fn report(&self, report: &mut Report) -> Result<()> {
        self.exchange.report(&self.times, report);
        tcp::report(&self.socket, report)
    }
}
