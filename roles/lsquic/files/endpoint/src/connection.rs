//! One LSQUIC engine with its one connection.

use std::cell::Ref;
use std::ffi::CString;
use std::ops::Deref;
use std::ptr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use quiclab_common::options::Hp;
use quiclab_common::quic::{Connection, Handler, State};
use quiclab_common::ticket::Ticket;
use quiclab_common::udp::{Addresses, Sink};
use quiclab_common::{Exchange, Report, Side};
use socket2::SockAddr;

use crate::log;
use crate::session::Session;
use crate::settings::{CONTROLLERS, Setup};
use crate::{sys, tickets};

pub struct LsquicConnection {
    engine: *mut sys::lsquic_engine,
    /// Behind a pointer, because the engine keeps its address.
    session: Rc<Session>,
    /// The local address and the peer's.
    addresses: Option<[SockAddr; 2]>,
    /// Whether the engine has had a connection, however briefly.
    opened: bool,
    closing: bool,
    ticket: Ticket,
}

impl LsquicConnection {
    pub fn new(setup: Rc<Setup>, exchange: Exchange, ticket: Ticket) -> Result<Self> {
        setup.observer.reset();
        *tickets::latest() = None;
        let session = Rc::new(Session::new(setup, exchange));
        // SAFETY: `drop` destroys the engine before the session.
        let engine =
            unsafe { sys::lsquic_engine_new(session.setup.settings.flags, &session.api()) };
        ensure!(!engine.is_null(), "cannot create an LSQUIC engine");
        Ok(Self {
            engine,
            session,
            addresses: None,
            opened: false,
            closing: false,
            ticket,
        })
    }

    fn process(&self, sink: &mut dyn Sink) {
        // SAFETY: the engine is alive.
        self.session.sending_to(sink, || unsafe {
            sys::lsquic_engine_process_conns(self.engine)
        });
    }

    /// Whether this is a client that has all that it came for.
    fn is_done(&self) -> bool {
        let exchange = self.exchange();
        exchange.side() == Side::Client
            && exchange.is_complete()
            && (self.ticket != Ticket::Wanted || self.ticket().is_some())
    }

    fn has_connection(&self) -> bool {
        // SAFETY: the engine is alive.
        unsafe { sys::lsquic_engine_get_conns_count(self.engine) > 0 }
    }
}

impl Drop for LsquicConnection {
    fn drop(&mut self) {
        // SAFETY: nothing uses the engine after this.
        unsafe { sys::lsquic_engine_destroy(self.engine) };
    }
}

impl Handler for LsquicConnection {
    fn receive(&mut self, datagram: &mut [u8]) {
        let Some([local, peer]) = &self.addresses else {
            return self.session.fail(anyhow!("the connection has not started"));
        };
        let (local, peer) = (local.as_ptr().cast(), peer.as_ptr().cast());
        let (data, context) = (datagram.as_ptr(), self.session.context());
        // SAFETY: the engine is alive, and copies what it keeps. It drops what it cannot parse.
        unsafe {
            sys::lsquic_engine_packet_in(self.engine, data, datagram.len(), local, peer, context, 0)
        };
    }

    fn advance(&mut self, sink: &mut dyn Sink) -> Result<State> {
        self.opened |= self.has_connection();
        self.process(sink);
        if !self.closing && self.is_done() {
            self.closing = true;
            self.session.close();
            self.process(sink);
        }
        self.session.take_failure()?;
        if !self.opened || self.has_connection() {
            return Ok(State::Open);
        }
        // A server has no callback before its handshake is over. The log says what happened.
        ensure!(self.session.info().is_some(), "the handshake failed");
        Ok(State::Closed)
    }

    fn timeout(&self) -> Option<Duration> {
        let mut microseconds = 0;
        // SAFETY: the engine is alive, and the other pointer is to a local.
        let due = unsafe { sys::lsquic_engine_earliest_adv_tick(self.engine, &mut microseconds) };
        (due != 0).then(|| Duration::from_micros(microseconds.max(0) as u64))
    }
}

impl Connection for LsquicConnection {
    fn start(&mut self, addresses: Addresses) -> Result<()> {
        let [local, peer] = self
            .addresses
            .insert([addresses.local.into(), addresses.peer.into()]);
        if self.session.http.borrow().exchange.side() == Side::Client {
            let name = CString::new(self.session.setup.options.server_name.as_str())?;
            let context = self.session.context();
            let ticket = match &self.ticket {
                Ticket::Offered(ticket) => Some(ticket),
                _ => None,
            };
            // SAFETY: the engine is alive, and copies the addresses, the name and the ticket.
            let connection = unsafe {
                sys::lsquic_engine_connect(
                    self.engine,
                    sys::LSQVER_I001,
                    local.as_ptr().cast(),
                    peer.as_ptr().cast(),
                    context,
                    context.cast(),
                    name.as_ptr(),
                    0,
                    ticket.map_or(ptr::null(), Vec::as_ptr),
                    ticket.map_or(0, Vec::len),
                    ptr::null(),
                    0,
                )
            };
            ensure!(!connection.is_null(), "cannot create a connection");
            self.opened = true;
            if ticket.is_some() && self.session.setup.options.has_early_data() {
                self.session.open_stream();
            }
        }
        Ok(())
    }

    fn ticket(&self) -> Option<Vec<u8>> {
        tickets::latest().clone()
    }

    fn is_established(&self) -> bool {
        self.session.setup.observer.is_established()
    }

    fn exchange(&self) -> impl Deref<Target = Exchange> {
        Ref::map(self.session.http.borrow(), |http| &http.exchange)
    }

    fn diagnosis(&self) -> Vec<String> {
        [log::warnings(), self.session.setup.observer.diagnosis()].concat()
    }

    fn report(&mut self, report: &mut Report) -> Result<()> {
        if let Some(info) = self.session.info() {
            let cc = CONTROLLERS.iter().find(|(_, cc)| *cc == info.lci_cc_algo);
            let hp = match info.lci_header_protection {
                sys::LCI_HP_OFF => Some(Hp::Off),
                sys::LCI_HP_AES => Some(Hp::Aes),
                sys::LCI_HP_CHACHA20 => Some(Hp::Chacha20),
                _ => None,
            };
            let is_server = self.exchange().side() == Side::Server;
            report.set("cc", cc.map(|(cc, _)| cc));
            report.set("hp", hp);
            report.set("packets_lost", info.lci_pkts_lost);
            report.set("acks_sent", info.lci_acks_sent);
            report.set("retry", is_server.then_some(info.lci_retried != 0));
        }
        self.session
            .setup
            .observer
            .report(report)
            .and(log::finish())
    }
}
