//! One TLS connection over TCP with one exchange, which is timed and checked.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::exchange::Exchange;
use crate::options::Options;
use crate::report::Report;
use crate::stream::farewell;
use crate::stream::http::{Http, RECORD};
use crate::stream::library::{Context, Session};
use crate::stream::socket::Socket;
use crate::tcp;
use crate::timing::HandshakeTimes;

/// An untimed connection reads no more than this of a body, for which it has not asked.
const LONGEST_GLIMPSE: u64 = 16 << 10;

/// One side of one connection.
pub struct Connection {
    socket: Socket,
    pub exchange: Exchange,
    pub times: HandshakeTimes,
    /// A server's congestion window before it sent anything.
    pub window: Option<tcp::Window>,
    /// What the kernel had counted before a client took leave of a service.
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

    /// `more` tells the server that another connection will follow.
    pub fn ask<C: Context>(
        &mut self,
        context: &C,
        options: &Options,
        ticket: Option<&C::Ticket>,
        more: bool,
    ) -> Result<()> {
        let (mut http, host) = (Http::new(self.exchange.side()), &options.authority());
        http.more = more;
        http.request(self.exchange.clone());
        let early = (ticket.is_some() && options.has_early_data()).then(|| http.early_data(host));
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
            http.sent_early();
            requested = hello_sent;
        }
        let outcome = converse(&mut session, &mut http, host, &mut self.exchange);
        self.exchange.times.requested = requested;
        // Back to back, the wait would count in the rate, so only a session that is needed gets it.
        let is_hurried = options.duration_ms.is_some() && !options.is_load() && !options.resumes();
        if options.is_service() && self.exchange.is_complete() && !is_hurried {
            tcp::report(&self.socket, self.counts.insert(Report::default()))?;
            if http.is_surplus(&farewell::take_leave(&mut session, &self.times)) {
                self.exchange.receive_surplus()?;
            }
        }
        outcome
    }

    /// Sends a service a request, which it need not answer.
    pub fn greet(&mut self, context: &impl Context, options: &Options) -> Result<()> {
        self.times.syn_sent = Some(Instant::now());
        self.socket.connect(options.server())?;
        self.times.started = Some(Instant::now());
        let mut session = context.session(&self.socket, None)?;
        session.handshake(None)?;
        let mut http = Http::new(self.exchange.side());
        http.request(self.exchange.clone());
        http.send(&mut session, &options.authority())?;
        if options.resumes() {
            // The ticket comes ahead of an answer, and BoringSSL takes none after its close_notify.
            self.socket.give_up_after(farewell::patience(&self.times));
            _ = converse(&mut session, &mut http, "", &mut self.exchange);
        }
        farewell::take_leave(&mut session, &self.times);
        Ok(())
    }

    /// Returns whether another connection will follow.
    pub fn serve(&mut self, context: &impl Context) -> Result<bool> {
        self.window = Some(tcp::Window::of(&self.socket)?);
        let mut session = context.session(&self.socket, None)?;
        session.handshake(None)?;
        let mut http = Http::new(self.exchange.side());
        converse(&mut session, &mut http, "", &mut self.exchange)?;
        if !http.more {
            // Having sent everything, it is done even if the client's close never arrives.
            self.socket.await_close()?;
        }
        Ok(http.more)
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
    http: &mut Http,
    host: &str,
    exchange: &mut Exchange,
) -> Result<()> {
    let mut buffer = vec![0; RECORD];
    let mut attempt = || loop {
        http.send(session, host)?;
        if !http.finished.is_empty() {
            return Ok(());
        }
        let is_enough = |oldest: &mut Exchange| {
            oldest.glimpse().is_some() && oldest.transferred() > LONGEST_GLIMPSE
        };
        if http.oldest().is_some_and(is_enough) {
            return Ok(());
        }
        match session.read(&mut buffer) {
            Ok(length @ 1..) => http.receive(&buffer[..length])?,
            Err(error) if !session.wire().has_ended() => return Err(error.into()),
            // With or without a close_notify.
            _ => {
                http.end(false)?;
                let is_done = !http.finished.is_empty();
                ensure!(is_done, "the peer closed the connection before its request");
            }
        }
    };
    let outcome = attempt();
    if let Some(oldest) = http.oldest() {
        exchange.clone_from(oldest);
    }
    outcome
}
