//! The callbacks of an engine, and the state that they share with its connection.
//!
//! Every context pointer that LSQUIC is given points to the engine's [`Session`]. LSQUIC may call
//! back from inside a callback, so the session is only ever borrowed immutably.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::rc::Rc;
use std::{ptr, slice};

use anyhow::{Result, anyhow};
use foreign_types::ForeignType;
use quiclab_common::udp::Sink;
use quiclab_common::{Exchange, Side};
use quiclab_tls::describe_close;

use crate::headers;
use crate::http::{Http, Stream};
use crate::settings::Setup;
use crate::sys::{self, lsquic_conn, lsquic_conn_ctx, lsquic_stream, lsquic_stream_ctx};

static CALLBACKS: sys::lsquic_stream_if = sys::lsquic_stream_if {
    on_new_conn: Some(on_new_connection),
    on_hsk_done: Some(on_handshake_done),
    on_conncloseframe_received: Some(on_close_frame),
    on_conn_closed: Some(on_connection_closed),
    on_new_stream: Some(on_new_stream),
    on_read: Some(on_read),
    on_write: Some(on_write),
    on_close: Some(on_stream_closed),
    on_goaway_received: None,
    on_dg_write: None,
    on_datagram: None,
    on_new_token: None,
    on_sess_resume_info: None,
    on_reset: None,
};

pub struct Session {
    pub setup: Rc<Setup>,
    pub http: RefCell<Http>,
    /// Null before a server's handshake has finished, and after the end.
    connection: Cell<*mut lsquic_conn>,
    final_info: Cell<Option<sys::lsquic_conn_info>>,
    /// A `&mut dyn Sink` while [`Self::sending_to`] runs, and otherwise null.
    sink: Cell<*mut c_void>,
    failure: RefCell<Option<anyhow::Error>>,
    /// Whether a client has asked for its request's stream.
    has_stream: Cell<bool>,
}

impl Session {
    pub fn new(setup: Rc<Setup>, exchange: Exchange) -> Self {
        Self {
            http: Http::new(exchange, &setup.options.server_name).into(),
            setup,
            connection: Cell::default(),
            final_info: Cell::default(),
            sink: Cell::default(),
            failure: RefCell::default(),
            has_stream: Cell::default(),
        }
    }

    pub fn context(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// For an engine that the session outlives without moving.
    pub fn api(&self) -> sys::lsquic_engine_api {
        sys::lsquic_engine_api {
            ea_settings: &self.setup.settings.engine,
            ea_stream_if: &CALLBACKS,
            ea_stream_if_ctx: self.context(),
            ea_packets_out: Some(on_datagrams),
            ea_packets_out_ctx: self.context(),
            ea_get_ssl_ctx: Some(tls_context),
            ea_hsi_if: &headers::DECODER,
            ..Default::default()
        }
    }

    /// Gives `sink` the datagrams that the engine emits during `work`.
    pub fn sending_to(&self, mut sink: &mut dyn Sink, work: impl FnOnce()) {
        self.sink.set((&raw mut sink).cast());
        work();
        self.sink.take();
    }

    /// The connection's counters and settings, once there is or has been one.
    pub fn info(&self) -> Option<sys::lsquic_conn_info> {
        let connection = self.connection.get();
        if connection.is_null() {
            return self.final_info.get();
        }
        let mut info = sys::lsquic_conn_info::default();
        // SAFETY: the connection is alive until `on_connection_closed` has run.
        (unsafe { sys::lsquic_conn_get_info(connection, &mut info) } == 0).then_some(info)
    }

    /// Has a client open the stream of its request, once.
    pub fn open_stream(&self) {
        let connection = self.connection.get();
        if !connection.is_null() && !self.has_stream.replace(true) {
            // SAFETY: the connection is alive until `on_connection_closed` has run.
            unsafe { sys::lsquic_conn_make_stream(connection) };
        }
    }

    pub fn close(&self) {
        let connection = self.connection.get();
        if !connection.is_null() {
            // SAFETY: as above.
            unsafe { sys::lsquic_conn_close(connection) };
        }
    }

    /// Keeps the first error.
    pub fn fail(&self, error: anyhow::Error) {
        self.failure.borrow_mut().get_or_insert(error);
    }

    pub fn take_failure(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// # Safety
///
/// The pointer must be a [`Session::context`].
unsafe fn session<'a, T>(context: *mut T) -> &'a Session {
    // SAFETY: a session outlives its engine.
    unsafe { &*context.cast() }
}

unsafe extern "C" fn tls_context(
    context: *mut c_void,
    _: *const sys::sockaddr,
) -> *mut sys::ssl_ctx_st {
    // SAFETY: see the module's comment.
    unsafe { session(context) }.setup.context.as_ptr().cast()
}

unsafe extern "C" fn on_datagrams(
    context: *mut c_void,
    datagrams: *const sys::lsquic_out_spec,
    count: c_uint,
) -> c_int {
    // SAFETY: LSQUIC passes arrays with their lengths, and `sending_to` still borrows the sink.
    unsafe {
        let session = session(context);
        // There is none while the engine is being destroyed.
        let Some(sink) = session.sink.get().cast::<&mut dyn Sink>().as_mut() else {
            return count as c_int;
        };
        let emitted = slice::from_raw_parts(datagrams, count as usize)
            .iter()
            .try_for_each(|datagram| {
                let (slot, mut length) = (sink.slot(), 0);
                for packet in slice::from_raw_parts(datagram.iov, datagram.iovlen) {
                    let packet = slice::from_raw_parts(packet.iov_base.cast(), packet.iov_len);
                    slot[length..][..packet.len()].copy_from_slice(packet);
                    length += packet.len();
                }
                sink.commit(length)
            });
        emitted.unwrap_or_else(|error| session.fail(error));
    }
    count as c_int
}

unsafe extern "C" fn on_new_connection(
    context: *mut c_void,
    connection: *mut lsquic_conn,
) -> *mut lsquic_conn_ctx {
    // SAFETY: see the module's comment.
    unsafe { session(context) }.connection.set(connection);
    context.cast()
}

unsafe extern "C" fn on_handshake_done(
    connection: *mut lsquic_conn,
    status: sys::lsquic_hsk_status,
) {
    // SAFETY: the connection is alive.
    let session = unsafe { session(sys::lsquic_conn_get_ctx(connection)) };
    let side = session.http.borrow().exchange.side();
    if side == Side::Client && [sys::LSQ_HSK_OK, sys::LSQ_HSK_RESUMED_OK].contains(&status) {
        session.open_stream();
    }
}

unsafe extern "C" fn on_close_frame(
    connection: *mut lsquic_conn,
    application: c_int,
    code: u64,
    reason: *const c_char,
    length: c_int,
) {
    // SAFETY: the connection is alive, and the reason has that length.
    let (session, reason) = unsafe {
        (
            session(sys::lsquic_conn_get_ctx(connection)),
            slice::from_raw_parts(reason.cast(), length as usize),
        )
    };
    if let Some(error) = describe_close(application > 0, code, reason) {
        session.fail(anyhow!("the peer closed the connection with {error}"));
    }
}

unsafe extern "C" fn on_connection_closed(connection: *mut lsquic_conn) {
    let mut text = [0_u8; 256];
    // SAFETY: the connection is alive, and the length is the buffer's.
    let (session, status) = unsafe {
        let session = session(sys::lsquic_conn_get_ctx(connection));
        sys::lsquic_conn_set_ctx(connection, ptr::null_mut());
        (
            session,
            sys::lsquic_conn_status(connection, text.as_mut_ptr().cast(), text.len()),
        )
    };
    session.final_info.set(session.info());
    session.connection.take();
    let problem = match status {
        sys::LSCONN_ST_TIMED_OUT => "the connection timed out",
        sys::LSCONN_ST_HSK_FAILURE | sys::LSCONN_ST_VERNEG_FAILURE => "the handshake failed",
        sys::LSCONN_ST_ERROR | sys::LSCONN_ST_RESET => "the connection failed",
        _ => return,
    };
    session.fail(match CStr::from_bytes_until_nul(&text) {
        Ok(text) if !text.is_empty() => anyhow!("{problem}: {}", text.to_string_lossy()),
        _ => anyhow!(problem),
    });
}

/// Runs one of [`Http`]'s handlers, and aborts the connection if that fails.
unsafe fn dispatch<T>(
    context: *mut T,
    stream: *mut lsquic_stream,
    handler: fn(&mut Http, &Stream) -> Result<()>,
) {
    // SAFETY: the callers are the stream's callbacks.
    unsafe {
        let session = session(context);
        let outcome = handler(&mut session.http.borrow_mut(), &Stream::new(stream));
        if let Err(error) = outcome {
            session.fail(error);
            sys::lsquic_stream_close(stream);
            sys::lsquic_conn_abort(sys::lsquic_stream_conn(stream));
        }
    }
}

unsafe extern "C" fn on_new_stream(
    context: *mut c_void,
    stream: *mut lsquic_stream,
) -> *mut lsquic_stream_ctx {
    // Null says that the connection ended before it could open the stream.
    if !stream.is_null() {
        // SAFETY: this is the stream's callback.
        unsafe { dispatch(context, stream, Http::on_open) };
    }
    context.cast()
}

unsafe extern "C" fn on_read(stream: *mut lsquic_stream, context: *mut lsquic_stream_ctx) {
    // SAFETY: this is the stream's callback.
    unsafe { dispatch(context, stream, Http::on_readable) }
}

unsafe extern "C" fn on_write(stream: *mut lsquic_stream, context: *mut lsquic_stream_ctx) {
    // SAFETY: this is the stream's callback.
    unsafe { dispatch(context, stream, Http::on_writable) }
}

extern "C" fn on_stream_closed(_: *mut lsquic_stream, _: *mut lsquic_stream_ctx) {}
