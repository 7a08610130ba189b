//! One TLS connection over TCP with one exchange, which is timed and checked.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::exchange::Exchange;
use crate::exchange::timing::HandshakeTimes;
use crate::options::Options;
use crate::report::Report;
use crate::stream::closing;
use crate::stream::library::{Context, Session};
use crate::stream::protocol::{Protocol, RECORD};
use crate::stream::socket::Socket;
use crate::tcp;

/// An untimed connection reads at most this much of a body that it has not asked for.
const LONGEST_GLIMPSE: u64 = 16 << 10;

/// One side of one connection.
pub struct Connection {
    socket: Socket,
    pub exchange: Exchange,
    pub times: HandshakeTimes,
    /// A server's congestion window before it sent anything.
    pub window: Option<tcp::Window>,
    /// What the kernel had counted before a client began to close its connection to a service.
    counts: Option<Report>,
}

impl Connection {
    /// A server replaces the exchange with the one that it is asked for.
    pub fn new(socket: Socket, exchange: Exchange) -> Self {
        Self {
            socket,
            exchange,
            times: HandshakeTimes::default(),
            window: None,
            counts: None,
        }
    }

    /// Runs a client's side. `more` tells the server that another connection will follow.
    pub fn ask<C: Context>(
        &mut self,
        context: &C,
        mut protocol: impl Protocol,
        options: &Options,
        ticket: Option<&C::Ticket>,
        more: bool,
    ) -> Result<()> {
        if more {
            protocol.announce_another_connection();
        }
        protocol.request(self.exchange.clone());
        let early = (ticket.is_some() && options.has_early_data()).then(|| protocol.early_data());
        let syn_sent = Some(Instant::now());
        self.socket.connect(options.server())?;
        let started = Some(Instant::now());
        let mut session = context.session(&self.socket, ticket)?;
        let sent_early = session.handshake(early)?;
        let [hello_sent, finished_sent] = self.socket.write_times();
        self.times = HandshakeTimes {
            syn_sent,
            started,
            hello_sent,
            finished_sent,
        };
        let mut requested = Some(Instant::now());
        if sent_early {
            protocol.early_data_accepted();
            requested = hello_sent;
        }
        let outcome = converse(&mut session, &mut protocol, &mut self.exchange);
        self.exchange.times.requested = requested;
        // Between back-to-back handshakes, waiting for the server's close would lower the rate. So
        // the client waits only if it needs the session.
        let is_hurried = options.duration_ms.is_some() && !options.is_load() && !options.resumes();
        if options.is_service() && self.exchange.is_complete() && !is_hurried {
            tcp::report(&self.socket, self.counts.insert(Report::default()))?;
            if protocol.is_surplus(&closing::close_gracefully(&mut session, &self.times)) {
                self.exchange.receive_surplus()?;
            }
        }
        outcome
    }

    /// Sends a service a request, which it need not answer.
    pub fn greet(
        &mut self,
        context: &impl Context,
        mut protocol: impl Protocol,
        options: &Options,
    ) -> Result<()> {
        self.times.syn_sent = Some(Instant::now());
        self.socket.connect(options.server())?;
        self.times.started = Some(Instant::now());
        let mut session = context.session(&self.socket, None)?;
        session.handshake(None)?;
        protocol.request(self.exchange.clone());
        protocol.send(&mut session)?;
        if options.resumes() {
            // The ticket comes ahead of an answer, and BoringSSL takes none after its close_notify.
            self.socket.give_up_after(closing::patience(&self.times));
            _ = converse(&mut session, &mut protocol, &mut self.exchange);
        }
        closing::close_gracefully(&mut session, &self.times);
        Ok(())
    }

    /// Runs a server's side, and returns whether another connection will follow.
    pub fn serve(&mut self, context: &impl Context, mut protocol: impl Protocol) -> Result<bool> {
        self.window = Some(tcp::Window::of(&self.socket)?);
        let mut session = context.session(&self.socket, None)?;
        session.handshake(None)?;
        converse(&mut session, &mut protocol, &mut self.exchange)?;
        let more = protocol.expects_another_connection();
        if !more {
            // The server has sent everything, so it is done even if the client's close never
            // arrives.
            self.socket.await_close()?;
        }
        Ok(more)
    }

    pub fn report(&self, report: &mut Report) -> Result<()> {
        self.exchange.report(&self.times, report);
        match &self.counts {
            Some(counts) => report.extend(counts.clone()),
            None => tcp::report(&self.socket, report)?,
        }
        Ok(())
    }
}

/// Runs one exchange, and leaves it in `exchange` as far as it has come.
fn converse<'a>(
    session: &mut impl Session<&'a Socket>,
    protocol: &mut impl Protocol,
    exchange: &mut Exchange,
) -> Result<()> {
    let mut buffer = vec![0; RECORD];
    let mut attempt = || loop {
        protocol.send(session)?;
        if !protocol.finished().is_empty() {
            return Ok(());
        }
        let is_enough = |oldest: &Exchange| {
            oldest.glimpse().is_some() && oldest.transferred() > LONGEST_GLIMPSE
        };
        if protocol.oldest().is_some_and(is_enough) {
            return Ok(());
        }
        match session.read(&mut buffer) {
            Ok(length @ 1..) => protocol.receive(&buffer[..length])?,
            Err(error) if !session.wire().has_ended() => return Err(error.into()),
            // The peer has closed, with or without a close_notify.
            _ => {
                protocol.end(false)?;
                let is_done = !protocol.finished().is_empty();
                ensure!(is_done, "the peer closed the connection before its request");
            }
        }
    };
    let outcome = attempt();
    if let Some(oldest) = protocol.oldest() {
        exchange.clone_from(oldest);
    }
    outcome
}
