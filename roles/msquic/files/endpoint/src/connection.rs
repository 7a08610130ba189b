//! One side's MsQuic connections. MsQuic may call back from within a call, so no borrow is held
//! across one.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::rc::Rc;

use anyhow::Result;
use quiclab_common::exchange::LatestStreams;
use quiclab_common::exchange::pool::{Event, Id};
use quiclab_common::options::{Hp, Workload};
use quiclab_common::{Exchange, Options, Report, Side};
use slab::Slab;

use crate::ffi::{self, HQUIC};
use crate::library::{Library, PROTECTIONS, call};

const INTERNAL_ERROR: u64 = 1;

/// A socket that connections of a load's client share. MsQuic closes it with the last of them.
#[derive(Default)]
pub struct Port {
    pub address: Cell<ffi::QUIC_ADDR>,
}

/// A stream that can say how far its exchange has come.
pub trait Progress {
    /// Returns the exchange, unless it has finished or has not begun.
    fn unfinished(&self) -> Option<Exchange>;
}

/// The table of one side's connections, and what they have to report at the next turn.
pub struct Table {
    pub library: &'static Library,
    pub options: Options,
    /// A connection that is gone keeps its id until `turn` has reported its end. MsQuic also works
    /// within `connect`, whose caller would otherwise get an id that it still holds.
    pub connections: RefCell<Slab<Option<Rc<Connection>>>>,
    pub gone: RefCell<Vec<Id>>,
    pub events: RefCell<Vec<Event>>,
    pub latest_streams: RefCell<LatestStreams<Rc<dyn Progress>>>,
    /// The settings that were read back from a load's first connection, which may be gone when the
    /// load ends.
    pub read_back: RefCell<Option<Report>>,
    /// Whether a connection has found the server's port closed since the latest turn.
    pub is_refused: Cell<bool>,
}

impl Table {
    pub fn new(library: &'static Library, options: Options) -> Self {
        Self {
            library,
            latest_streams: LatestStreams::new(&options).into(),
            options,
            connections: RefCell::default(),
            gone: RefCell::default(),
            events: RefCell::default(),
            read_back: RefCell::default(),
            is_refused: Cell::default(),
        }
    }

    pub fn keeps_connections(&self) -> bool {
        self.options.load.workload == Some(Workload::Requests)
    }

    pub fn get(&self, id: Id) -> Option<Rc<Connection>> {
        self.connections.borrow().get(id)?.clone()
    }

    pub fn retire(&self, id: Id) -> Option<Rc<Connection>> {
        self.gone.borrow_mut().push(id);
        self.connections.borrow_mut()[id].take()
    }

    pub fn any(&self) -> Option<Rc<Connection>> {
        let connections = self.connections.borrow();
        connections
            .iter()
            .find_map(|(_, connection)| connection.clone())
    }
}

pub struct Connection {
    pub table: &'static Table,
    pub id: Id,
    pub handle: HQUIC,
    pub is_established: Cell<bool>,
    /// Whether the connection's end has been reported, after which nothing is sent.
    pub has_ended: Cell<bool>,
    /// A client's exchanges that wait for the handshake.
    pub queued: RefCell<Vec<Exchange>>,
    /// The number of exchanges that have finished.
    finished: Cell<usize>,
    _port: Option<Rc<Port>>,
}

impl Connection {
    pub fn new(table: &'static Table, id: Id, handle: HQUIC, port: Option<Rc<Port>>) -> Self {
        Self {
            table,
            id,
            handle,
            is_established: Cell::default(),
            has_ended: Cell::default(),
            queued: RefCell::default(),
            finished: Cell::default(),
            _port: port,
        }
    }

    pub fn on_finished(&self, exchange: Exchange) {
        let (table, is_client) = (self.table, exchange.side() == Side::Client);
        table
            .events
            .borrow_mut()
            .push(Event::Exchanged(self.id, exchange));
        self.finished.update(|count| count + 1);
        let is_last = self.finished.get() == table.options.objects;
        // The client closes at once, so that the close goes with the last acknowledgement.
        if is_client && is_last && !table.keeps_connections() {
            self.end(Ok(()));
        }
    }

    /// Closes the connection and reports its end, unless that has happened. Only the first outcome
    /// counts.
    pub fn end(&self, outcome: Result<()>) {
        if self.has_ended.replace(true) {
            return;
        }
        let (table, established) = (self.table, self.is_established.get());
        if table.options.is_load() && established && table.read_back.borrow().is_none() {
            table.read_back.replace(Some(self.read_back()));
        }
        let code = if outcome.is_ok() { 0 } else { INTERNAL_ERROR };
        table.events.borrow_mut().push(Event::Ended {
            id: self.id,
            established,
            outcome,
        });
        // SAFETY: the handle is closed only after this.
        unsafe { call!(table.library, ConnectionShutdown(self.handle, 0, code)) };
    }

    /// Ends the connection if the outcome is a failure. Returns the status for a callback to
    /// return.
    pub fn attempt(&self, outcome: Result<()>) -> u32 {
        if outcome.is_err() {
            self.end(outcome);
        }
        0
    }

    pub fn read_back(&self) -> Report {
        let (library, handle, mut report) = (self.table.library, self.handle, Report::default());
        if let Ok(known) =
            library.get::<ffi::QUIC_READ_BACK>(handle, ffi::QUIC_PARAM_CONN_READ_BACK)
        {
            // SAFETY: each congestion control has a static name.
            let name = unsafe { CStr::from_ptr(known.CongestionControl) };
            report.set("cc", name.to_string_lossy().to_lowercase());
            let hp = PROTECTIONS.get(known.HeaderProtection as usize);
            report.set("hp", hp.filter(|&&hp| hp != Hp::Default));
            report.set("acks_sent", known.AckFramesSent);
        }
        if let Ok(off) = library.get::<u8>(handle, ffi::QUIC_PARAM_CONN_DISABLE_1RTT_ENCRYPTION) {
            report.set("noenc", off != 0);
        }
        if let Ok(counts) =
            library.get::<ffi::QUIC_STATISTICS_V2>(handle, ffi::QUIC_PARAM_CONN_STATISTICS_V2)
        {
            let is_server = self.table.options.side == Side::Server;
            report.set(
                "packets_lost",
                counts.SendSuspectedLostPackets - counts.SendSpuriousLostPackets,
            );
            report.set("retry", is_server.then_some(counts.StatelessRetry() == 1));
        }
        report
    }
}
