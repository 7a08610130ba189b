//! A host with one connection and one exchange, which is timed and checked.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::exchange::Exchange;
use crate::exchange::pool::{Event, Id};
use crate::exchange::timing::HandshakeTimes;
use crate::options::Side;
use crate::quic::engine::{Exit, Handler, State};
use crate::quic::host::Host;
use crate::report::Report;
use crate::tls::ticket::Ticket;
use crate::udp::socket::{Addresses, Sink};

pub struct Connection<H> {
    pub host: H,
    /// The exchange keeps its initial state here until it is complete.
    exchange: Exchange,
    ticket: Ticket,
    /// The id of a client's connection, until the connection closes.
    id: Option<Id>,
    state: State,
    events: Vec<Event>,
    times: HandshakeTimes,
}

impl<H: Host> Connection<H> {
    pub fn new(host: H, exchange: Exchange, ticket: Ticket) -> Self {
        Self {
            host,
            exchange,
            ticket,
            id: None,
            state: State::Open,
            events: Vec::with_capacity(2),
            times: HandshakeTimes::default(),
        }
    }

    /// Makes a client connect.
    pub fn start(&mut self, addresses: Addresses) -> Result<()> {
        self.times.started = Some(Instant::now());
        if self.exchange.side() == Side::Client {
            let id = self.host.connect(addresses, self.ticket.offered())?;
            self.host.request(id, self.exchange.clone());
            self.id = Some(id);
        }
        Ok(())
    }

    /// A server that has sent everything is done even if the client's close never arrives.
    pub fn check_complete(&self, exit: Exit) -> Result<()> {
        let cause = match exit {
            Exit::Closed => "the peer closed the connection",
            Exit::PortUnreachable => "the peer's port is closed",
            Exit::Go | Exit::Stopped => "stopped",
        };
        let phase = if self.host.is_established() {
            "transfer"
        } else {
            "handshake"
        };
        ensure!(self.exchange.is_complete(), "{cause} during the {phase}");
        Ok(())
    }

    pub fn report(&mut self, report: &mut Report) -> Result<()> {
        let unfinished = self.host.unfinished();
        let exchange = unfinished.as_ref().unwrap_or(&self.exchange);
        exchange.report(&self.times, report);
        self.host.report(report)
    }

    fn step(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.host.advance(sink, &mut self.events)?;
        for event in self.events.drain(..) {
            match event {
                Event::Exchanged(_, exchange) => self.exchange = exchange,
                Event::Ended { outcome, .. } => {
                    (self.state, self.id) = (State::Closed, None);
                    outcome?;
                }
            }
        }
        Ok(())
    }
}

impl<H: Host> Handler for Connection<H> {
    fn receive(&mut self, datagram: &mut [u8], addresses: Addresses) {
        self.host.receive(datagram, addresses);
    }

    fn advance(&mut self, sink: &mut dyn Sink) -> Result<State> {
        self.step(sink)?;
        let is_done = self.exchange.is_complete()
            && (self.ticket != Ticket::Wanted || self.host.ticket().is_some());
        if let Some(id) = self.id.take_if(|_| is_done) {
            self.host.close(id);
            self.step(sink)?;
        }
        Ok(self.state)
    }

    fn on_sent(&mut self, time: Instant) {
        self.times.hello_sent.get_or_insert(time);
        if self.times.finished_sent.is_none() && self.host.is_established() {
            self.times.finished_sent = Some(time);
        }
    }

    fn timeout(&self) -> Option<Duration> {
        self.host.timeout()
    }
}
