//! One side of one quiche connection.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Deref;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use quiche::{ConnectionId, Header, RecvInfo, RetryConnectionIds};
use quiclab_common::options::{MIN_PAYLOAD, Padding};
use quiclab_common::quic::{self, Handler, State};
use quiclab_common::ticket::Ticket;
use quiclab_common::udp::{Addresses, Sink};
use quiclab_common::{Exchange, Report, Side};
use quiclab_tls::describe_close;

use crate::header_protection;
use crate::http::Http;
use crate::retry::Tokens;
use crate::setup::{CONTROLLERS, Connection, Setup};

/// quiche writes a packet's length in two bytes.
const LARGEST_PACKET: usize = 16_383;
const H3_NO_ERROR: u64 = 0x100;
const H3_INTERNAL_ERROR: u64 = 0x102;

pub struct QuicheConnection {
    setup: Rc<Setup>,
    id: [u8; quiche::MAX_CONN_ID_LEN],
    padding: Option<Padding>,
    qlog: Option<File>,
    tokens: Tokens,
    addresses: Option<Addresses>,
    connection: Option<Connection>,
    http: Http,
    ticket: Ticket,
    starts_early: bool,
    /// A Retry packet that waits to be sent.
    retry: Option<Vec<u8>>,
    validated: bool,
    /// In bytes.
    initial_window: Option<usize>,
    /// When the pacer lets the next packet go.
    release: Option<Instant>,
    failure: Option<anyhow::Error>,
}

impl QuicheConnection {
    pub fn new(
        setup: Rc<Setup>,
        exchange: Exchange,
        ticket: Ticket,
        qlog: Option<File>,
    ) -> Result<Self> {
        let options = &setup.options;
        let mut id = [0; quiche::MAX_CONN_ID_LEN];
        boring::rand::rand_bytes(&mut id)?;
        setup.observer.reset();
        Ok(Self {
            id,
            padding: options.padding(options.max_payload.min(LARGEST_PACKET))?,
            qlog,
            tokens: Tokens::new()?,
            addresses: None,
            connection: None,
            http: Http::new(exchange, &options.server_name),
            retry: None,
            validated: false,
            initial_window: None,
            starts_early: options.has_early_data() && matches!(ticket, Ticket::Offered(_)),
            ticket,
            release: None,
            failure: None,
            setup,
        })
    }

    fn adopt(&mut self, mut connection: Connection) {
        self.initial_window = connection.path_stats().next().map(|path| path.cwnd);
        header_protection::set(&mut connection, self.setup.options.hp);
        if let Some(file) = self.qlog.take() {
            connection.set_qlog(
                Box::new(BufWriter::new(file)),
                "quiclab".into(),
                String::new(),
            );
        }
        self.connection = Some(connection);
    }

    /// Opens the server's connection for an Initial packet, or asks for a Retry first.
    fn accept(&mut self, datagram: &mut [u8], Addresses { local, peer }: Addresses) -> Result<()> {
        let header = match Header::from_slice(datagram, quiche::MAX_CONN_ID_LEN) {
            Ok(header) if header.ty == quiche::Type::Initial => header,
            _ => return Ok(()),
        };
        let id = ConnectionId::from_ref(&self.id);
        let token = header.token.as_deref().unwrap_or_default();
        let mut config = self.setup.config.borrow_mut();
        let connection = if !self.setup.options.retry {
            quiche::accept_with_buf_factory(&id, None, local, peer, &mut config)?
        } else if token.is_empty() {
            let token = self.tokens.mint(peer, &header.dcid, &id)?;
            let mut packet = vec![0; MIN_PAYLOAD];
            let length = quiche::retry(
                &header.scid,
                &header.dcid,
                &id,
                &token,
                header.version,
                &mut packet,
            )?;
            packet.truncate(length);
            self.retry = Some(packet);
            return Ok(());
        } else {
            let first_id = self.tokens.check(token, peer, &header.dcid);
            let ids = RetryConnectionIds {
                original_destination_cid: &ConnectionId::from_ref(
                    first_id.context("the Retry token is not valid")?,
                ),
                retry_source_cid: &header.dcid,
            };
            self.validated = true;
            quiche::accept_with_retry(&id, ids, local, peer, &mut config)?
        };
        drop(config);
        self.adopt(connection);
        Ok(())
    }

    fn deliver(&mut self, datagram: &mut [u8]) -> Result<()> {
        let addresses = self.addresses.context("the connection has not started")?;
        if self.connection.is_none() {
            self.accept(datagram, addresses)?;
        }
        let Some(connection) = &mut self.connection else {
            return Ok(());
        };
        match connection.recv(
            datagram,
            RecvInfo {
                from: addresses.peer,
                to: addresses.local,
            },
        ) {
            Ok(_) | Err(quiche::Error::Done) => Ok(()),
            Err(error) => bail!("quiche: {error}"),
        }
    }
}

/// Emits what the connection has ready. Returns when to go on, if the pacer holds a packet back.
fn transmit(connection: &mut Connection, sink: &mut dyn Sink) -> Result<Option<Instant>> {
    // Of quiche's controllers only BBR paces, and it leaves the waiting to its caller.
    let paced =
        connection.gcongestion_enabled() == Some(true) && connection.local_error().is_none();
    loop {
        if paced && let Some(decision) = connection.get_next_release_time() {
            let now = Instant::now();
            let horizon = now + connection.max_release_into_future();
            if !decision.can_burst() && decision.time(horizon).is_some() {
                return Ok(decision.time(now));
            }
        }
        match connection.send(sink.slot()) {
            Ok((length, _)) => sink.commit(length)?,
            Err(quiche::Error::Done) => return Ok(None),
            Err(error) => bail!("quiche: {error}"),
        }
    }
}

fn state_of(connection: &Connection) -> Result<State> {
    for (who, close) in [
        ("the peer closed", connection.peer_error()),
        ("closed", connection.local_error()),
    ] {
        if let Some(close) = close {
            return match describe_close(close.is_app, close.error_code, &close.reason) {
                Some(error) => bail!("{who} the connection with {error}"),
                None => Ok(State::Closed),
            };
        }
    }
    if connection.is_closed() {
        bail!("the connection timed out");
    }
    Ok(State::Open)
}

impl Handler for QuicheConnection {
    fn receive(&mut self, datagram: &mut [u8]) {
        if self.failure.is_none() {
            self.failure = self.deliver(datagram).err();
        }
    }

    fn advance(&mut self, sink: &mut dyn Sink) -> Result<State> {
        if let Some(packet) = self.retry.take() {
            sink.slot()[..packet.len()].copy_from_slice(&packet);
            sink.commit(packet.len())?;
        }
        let Some(connection) = &mut self.connection else {
            return self.failure.take().map_or(Ok(State::Open), Err);
        };
        if connection.timeout() == Some(Duration::ZERO) {
            connection.on_timeout();
        }
        if self.starts_early && !connection.is_server() {
            // A client has its early keys only once it has written its ClientHello.
            self.starts_early = false;
            transmit(connection, sink)?;
        }
        let has_keys = connection.is_established() || connection.is_in_early_data();
        if has_keys && !connection.is_draining() && self.failure.is_none() {
            self.failure = self.http.advance(connection).err();
            if self.failure.is_some() && connection.local_error().is_none() {
                connection.close(true, H3_INTERNAL_ERROR, b"")?;
            }
        }
        self.release = transmit(connection, sink)?;
        // Only now, because quiche would drop a Finished that is still to be sent after early data.
        let awaits_ticket = self.ticket == Ticket::Wanted && connection.session().is_none();
        let is_done = self.http.exchange.is_complete() && !awaits_ticket;
        if is_done && !connection.is_server() && connection.close(true, H3_NO_ERROR, b"").is_ok() {
            self.release = transmit(connection, sink)?;
        }
        match (state_of(connection), self.failure.take()) {
            (Err(close), Some(failure)) => Err(close.context(failure)),
            (_, Some(failure)) => Err(failure),
            (state, None) => state,
        }
    }

    fn timeout(&self) -> Option<Duration> {
        let timer = self.connection.as_ref()?.timeout_instant();
        let due = timer.into_iter().chain(self.release).min()?;
        Some(due.saturating_duration_since(Instant::now()))
    }
}

impl quic::Connection for QuicheConnection {
    fn start(&mut self, addresses: Addresses) -> Result<()> {
        self.addresses = Some(addresses);
        if self.http.exchange.side() == Side::Client {
            let mut connection: Connection = quiche::connect_with_buffer_factory(
                Some(&self.setup.options.server_name),
                &ConnectionId::from_ref(&self.id),
                addresses.local,
                addresses.peer,
                &mut self.setup.config.borrow_mut(),
            )?;
            #[cfg(has_pad_first_flight)]
            if let Some(padding) = self.padding {
                connection.pad_first_flight(padding.datagrams, padding.size);
            }
            if let Ticket::Offered(ticket) = &self.ticket {
                connection.set_session(ticket)?;
            }
            self.adopt(connection);
        }
        Ok(())
    }

    fn ticket(&self) -> Option<Vec<u8>> {
        self.connection.as_ref()?.session().map(Vec::from)
    }

    fn is_established(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(Connection::is_established)
    }

    fn exchange(&self) -> impl Deref<Target = Exchange> {
        &self.http.exchange
    }

    fn diagnosis(&self) -> Vec<String> {
        self.setup.observer.diagnosis()
    }

    fn report(&mut self, report: &mut Report) -> Result<()> {
        if let Some(connection) = &self.connection {
            let cc = CONTROLLERS
                .iter()
                .find(|(_, cc)| *cc == connection.cc_algorithm());
            let hp = header_protection::in_effect(connection, &self.setup.options);
            report.set("cc", cc.map(|(cc, _)| cc));
            report.set("hp", hp);
            report.set("packets_lost", connection.stats().lost);
            let packet = self.setup.options.max_payload;
            report.set("initcwnd", self.initial_window.map(|bytes| bytes / packet));
            report.set("initial_window_bytes", self.initial_window);
            report.set("acks_sent", connection.acks_sent());
            report.set("retry", connection.is_server().then_some(self.validated));
        }
        self.setup.observer.report(report)
    }
}
