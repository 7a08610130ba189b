//! One TLS connection over TCP: what its library provides, and its handshake and exchange.

use std::io::{Read, Write};
use std::net::SocketAddr;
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
    fn handshake(&self, socket: &Socket) -> Result<impl Read + Write>;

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
    pub initcwnd: Option<u32>,
}

impl Connection {
    pub fn new(socket: Socket, exchange: Exchange) -> Self {
        Self {
            socket,
            exchange,
            times: HandshakeTimes::default(),
            initcwnd: None,
        }
    }

    /// `more` tells the server that another connection will follow.
    pub fn download(
        &mut self,
        context: &impl Context,
        server: SocketAddr,
        server_name: &str,
        more: bool,
    ) -> Result<()> {
        let syn_sent = Some(Instant::now());
        self.socket.connect(server)?;
        let started = Some(Instant::now());
        let stream = context.handshake(&self.socket)?;
        let [hello_sent, finished_sent] = self.socket.write_times();
        self.times = HandshakeTimes {
            syn_sent,
            started,
            hello_sent,
            finished_sent,
        };
        http::download(stream, &mut self.exchange, server_name, more)
    }

    /// Returns whether another connection will follow.
    pub fn serve(&mut self, context: &impl Context) -> Result<bool> {
        self.initcwnd = Some(tcp::congestion_window(&self.socket)?);
        let stream = context.handshake(&self.socket)?;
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
