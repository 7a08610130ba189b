//! One side of one MsQuic connection.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_void};
use std::ptr;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use quiclab_common::options::Hp;
use quiclab_common::pool::{Event, Id};
use quiclab_common::{Exchange, Report, Side};

use crate::ffi::{self, HQUIC};
use crate::http::Http;
use crate::library::{PORT_CLOSED, PROTECTIONS, call, check};
use crate::session::{Port, Session};

const INTERNAL_ERROR: u64 = 1;

pub struct Connection {
    pub session: &'static Session,
    pub id: Id,
    pub handle: HQUIC,
    pub is_established: Cell<bool>,
    /// Whether its end has been told, after which nothing is sent.
    pub has_ended: Cell<bool>,
    /// A client's exchanges that wait for the handshake.
    queued: RefCell<Vec<Exchange>>,
    _port: Option<Rc<Port>>,
}

impl Connection {
    pub fn new(session: &'static Session, id: Id, handle: HQUIC, port: Option<Rc<Port>>) -> Self {
        Self {
            session,
            id,
            handle,
            is_established: Cell::default(),
            has_ended: Cell::default(),
            queued: RefCell::default(),
            _port: port,
        }
    }

    pub fn request(&self, exchange: Exchange) {
        if !self.is_established.get() {
            return self.queued.borrow_mut().push(exchange);
        }
        self.attempt(self.open_stream(exchange));
    }

    fn open_stream(&self, exchange: Exchange) -> Result<()> {
        let (library, mut stream) = (self.session.library, ptr::null_mut());
        // SAFETY: the connection is open, and `adopt` gives the stream its context.
        unsafe {
            check(call!(
                library,
                StreamOpen(
                    self.handle,
                    0,
                    Some(on_stream),
                    ptr::null_mut(),
                    &mut stream
                )
            ))?;
            let http = self.adopt(stream, Some(exchange));
            check(call!(library, StreamStart(stream, 0)))?;
            http.send_request()
        }
    }

    fn adopt(&self, stream: HQUIC, exchange: Option<Exchange>) -> Rc<Http> {
        let session = self.session;
        let http = Rc::new(Http::new(
            session.get(self.id).expect("it is not gone"),
            stream,
            exchange,
        ));
        session.latest_stream.replace(Some(http.clone()));
        let context = Rc::into_raw(http.clone()).cast_mut().cast();
        // SAFETY: `on_stream` keeps the context until it closes the stream.
        unsafe {
            call!(
                session.library,
                SetCallbackHandler(stream, on_stream as *mut c_void, context)
            )
        };
        http
    }

    pub fn on_finished(&self, exchange: Exchange) {
        let (session, is_client) = (self.session, exchange.side() == Side::Client);
        session
            .events
            .borrow_mut()
            .push(Event::Exchanged(self.id, exchange));
        // At once, so that the close goes with the last acknowledgement.
        if is_client && !session.keeps_connections() {
            self.end(Ok(()));
        }
    }

    /// The first outcome counts. It closes the connection, unless that has happened.
    pub fn end(&self, outcome: Result<()>) {
        if self.has_ended.replace(true) {
            return;
        }
        let (session, established) = (self.session, self.is_established.get());
        if session.options.is_load() && established && session.read_back.borrow().is_none() {
            session.read_back.replace(Some(self.read_back()));
        }
        let code = if outcome.is_ok() { 0 } else { INTERNAL_ERROR };
        session.events.borrow_mut().push(Event::Ended {
            id: self.id,
            established,
            outcome,
        });
        // SAFETY: the handle is closed only after this.
        unsafe { call!(session.library, ConnectionShutdown(self.handle, 0, code)) };
    }

    /// Ends the connection for a failure. Returns what a callback does.
    pub fn attempt(&self, outcome: Result<()>) -> u32 {
        if outcome.is_err() {
            self.end(outcome);
        }
        0
    }

    pub fn read_back(&self) -> Report {
        let (library, handle, mut report) = (self.session.library, self.handle, Report::default());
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
            let is_server = self.session.options.side == Side::Server;
            report.set(
                "packets_lost",
                counts.SendSuspectedLostPackets - counts.SendSpuriousLostPackets,
            );
            report.set("retry", is_server.then_some(counts.StatelessRetry() == 1));
        }
        report
    }
}

pub unsafe extern "C" fn on_connection(
    handle: HQUIC,
    context: *mut c_void,
    event: *mut ffi::QUIC_CONNECTION_EVENT,
) -> u32 {
    // SAFETY: the context is a connection, and the event's type says which member it has.
    unsafe {
        let (connection, details) = (&*context.cast::<Connection>(), &(*event).__bindgen_anon_1);
        let session = connection.session;
        match (*event).Type {
            ffi::QUIC_CONNECTION_EVENT_CONNECTED => {
                connection.is_established.set(true);
                for exchange in connection.queued.take() {
                    connection.request(exchange);
                }
            }
            ffi::QUIC_CONNECTION_EVENT_PEER_STREAM_STARTED => {
                connection.adopt(details.PEER_STREAM_STARTED.Stream, None);
            }
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_INITIATED_BY_TRANSPORT => {
                let status = details.SHUTDOWN_INITIATED_BY_TRANSPORT.Status;
                if status == PORT_CLOSED {
                    session.is_refused.set(true);
                }
                connection.end(check(status).context("the connection ended"));
            }
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_INITIATED_BY_PEER => {
                connection.end(match details.SHUTDOWN_INITIATED_BY_PEER.ErrorCode {
                    0 => Ok(()),
                    code => Err(anyhow!(
                        "the peer closed the connection with error {code:#x}"
                    )),
                });
            }
            // A trial's one connection stays, for its report.
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_COMPLETE if session.options.is_load() => {
                let _last = session.retire(connection.id);
                connection.end(Ok(()));
                call!(session.library, ConnectionClose(handle));
            }
            _ => {}
        }
    }
    0
}

unsafe extern "C" fn on_stream(
    stream: HQUIC,
    context: *mut c_void,
    event: *mut ffi::QUIC_STREAM_EVENT,
) -> u32 {
    // SAFETY: the context is from `adopt`, and the event is its stream's.
    unsafe {
        let http = &*context.cast::<Http>();
        if (*event).Type != ffi::QUIC_STREAM_EVENT_SHUTDOWN_COMPLETE {
            return http.connection.attempt(http.on_event(&*event));
        }
        call!(http.connection.session.library, StreamClose(stream));
        drop(Rc::from_raw(context.cast::<Http>()));
        0
    }
}
