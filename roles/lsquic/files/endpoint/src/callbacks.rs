//! The functions that an LSQUIC engine calls.
//!
//! An engine's context points to its [`Session`], a connection's to its [`Peer`] and a stream's to
//! its [`Request`]. LSQUIC may call back from inside a call, so no borrow is held across one.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::rc::Rc;
use std::{ptr, slice};

use anyhow::{Result, anyhow};
use foreign_types::ForeignType;
use quiclab_common::exchange::Wrong;
use quiclab_common::exchange::pool::Event;
use quiclab_common::quic::close;
use quiclab_common::udp::{Addresses, Sink, address_at};
use quiclab_common::{Exchange, Side};
use quiclab_tls::describe_close;

use crate::headers;
use crate::http::{Http, Stream};
use crate::session::{Peer, Request, Session, info_of, peer_of};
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
    on_goaway_received: Some(on_going_away),
    on_dg_write: None,
    on_datagram: None,
    on_new_token: None,
    on_sess_resume_info: None,
    on_reset: None,
};

/// Returns the configuration of an engine. The session must outlive that engine, and must not move.
pub fn api(session: &Session) -> sys::lsquic_engine_api {
    sys::lsquic_engine_api {
        ea_settings: &session.setup.settings.engine,
        ea_stream_if: &CALLBACKS,
        ea_stream_if_ctx: session.context(),
        ea_packets_out: Some(on_datagrams),
        ea_packets_out_ctx: session.context(),
        ea_get_ssl_ctx: Some(tls_context),
        ea_hsi_if: &headers::DECODER,
        ..Default::default()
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
        // There is no sink while the engine is being destroyed.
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
                let (local, peer) = (address_at(datagram.local_sa), address_at(datagram.dest_sa));
                sink.commit(length, Addresses { local, peer })
            });
        emitted.unwrap_or_else(|error| session.sink_failure.set(Some(error)));
    }
    count as c_int
}

unsafe extern "C" fn on_new_connection(
    context: *mut c_void,
    connection: *mut lsquic_conn,
) -> *mut lsquic_conn_ctx {
    // SAFETY: see the module's comment.
    let session = unsafe { session(context) };
    let mut peers = session.peers.borrow_mut();
    let peer = Rc::new(Peer {
        session,
        id: peers.vacant_key(),
        connection,
        is_established: (session.side == Side::Server).into(),
        may_ask: Cell::default(),
        queued: RefCell::default(),
        streams: Cell::default(),
        is_going_away: Cell::default(),
        has_ended: Cell::default(),
    });
    let context = Rc::as_ptr(&peer).cast_mut().cast();
    peers.insert(peer);
    context
}

unsafe extern "C" fn on_handshake_done(
    connection: *mut lsquic_conn,
    status: sys::lsquic_hsk_status,
) {
    // SAFETY: the connection is alive.
    let peer = unsafe { peer_of(connection) };
    if [sys::LSQ_HSK_OK, sys::LSQ_HSK_RESUMED_OK].contains(&status) {
        peer.is_established.set(true);
        if !peer.may_ask.replace(true) {
            let count = peer.queued.borrow().len();
            peer.open_streams(count);
        }
    }
}

unsafe extern "C" fn on_going_away(connection: *mut lsquic_conn) {
    // SAFETY: the connection is alive.
    let peer = unsafe { peer_of(connection) };
    let session = peer.session();
    peer.is_going_away.set(true);
    if session.side == Side::Client {
        let peer = session.peers.borrow()[peer.id].clone();
        session.retiring.borrow_mut().push(peer);
    }
    // SAFETY: as above. A server then closes by itself after its last stream.
    unsafe { sys::lsquic_conn_going_away(connection) };
}

unsafe extern "C" fn on_close_frame(
    connection: *mut lsquic_conn,
    application: c_int,
    code: u64,
    reason: *const c_char,
    length: c_int,
) {
    // SAFETY: the connection is alive, and the reason has that length.
    let (peer, reason) = unsafe {
        (
            peer_of(connection),
            slice::from_raw_parts(reason.cast(), length as usize),
        )
    };
    close::note(application > 0, code);
    if let Some(error) = describe_close(application > 0, code, reason) {
        peer.end(Err(anyhow!("the peer closed the connection with {error}")));
    }
}

unsafe extern "C" fn on_connection_closed(connection: *mut lsquic_conn) {
    // SAFETY: the connection is alive.
    let peer = unsafe {
        let peer = peer_of(connection);
        let peer = peer.session().peers.borrow_mut().remove(peer.id);
        sys::lsquic_conn_set_ctx(connection, ptr::null_mut());
        peer
    };
    let (status, text) = peer.status();
    let known = &peer.session().final_info;
    known.set(known.get().or_else(|| info_of(&peer)));
    let problem = match status {
        sys::LSCONN_ST_TIMED_OUT => "the connection timed out",
        sys::LSCONN_ST_HSK_FAILURE | sys::LSCONN_ST_VERNEG_FAILURE => "the handshake failed",
        sys::LSCONN_ST_ERROR | sys::LSCONN_ST_RESET => "the connection failed",
        _ => return peer.end(Ok(())),
    };
    peer.end(Err(match peer.wrong_length() {
        Some(wrong) => wrong.into(),
        None if text.is_empty() => anyhow!(problem),
        None => anyhow!("{problem}: {text}"),
    }));
}

type Handler = fn(&mut Http, &Stream, &str) -> Result<Option<Exchange>>;

/// Runs one of [`Http`]'s handlers, and aborts the connection if that fails.
unsafe fn dispatch(context: *mut lsquic_stream_ctx, stream: *mut lsquic_stream, handler: Handler) {
    // SAFETY: the callers are the stream's callbacks, and its request lives until the last of them.
    unsafe {
        let Request { peer, http } = &*context.cast();
        let session = peer.session();
        let outcome = handler(
            &mut http.borrow_mut(),
            &Stream::new(stream),
            &session.authority,
        );
        match outcome.map_err(|error| peer.wrong_length().map_or(error, Into::into)) {
            Ok(Some(exchange)) if !peer.has_ended.get() => {
                let ends_connection = exchange.fault().is_some() && peer.wrong_length().is_some();
                session
                    .events
                    .borrow_mut()
                    .push(Event::Exchanged(peer.id, exchange));
                if ends_connection {
                    peer.end(Err(anyhow!(
                        "LSQUIC ended the connection at a wrong length"
                    )));
                }
            }
            Ok(_) => {}
            // The server has turned this request away, and closes after those before it.
            Err(error) if peer.is_going_away.get() && !error.is::<Wrong>() => {
                _ = sys::lsquic_stream_close(stream)
            }
            Err(error) => {
                peer.end(Err(error));
                sys::lsquic_stream_close(stream);
                sys::lsquic_conn_abort(peer.connection);
            }
        }
    }
}

unsafe extern "C" fn on_new_stream(
    context: *mut c_void,
    stream: *mut lsquic_stream,
) -> *mut lsquic_stream_ctx {
    // Null says that the connection ended before it could open the stream.
    if stream.is_null() {
        return ptr::null_mut();
    }
    // SAFETY: this is the stream's callback.
    unsafe {
        let (session, id) = (
            session(context),
            peer_of(sys::lsquic_stream_conn(stream)).id,
        );
        let peer = session.peers.borrow()[id].clone();
        let http = Http::new(session.side, peer.queued.borrow_mut().pop_front()).into();
        peer.streams.update(|count| count + 1);
        let request = Rc::new(Request { peer, http });
        session.latest_requests.borrow_mut().add(request.clone());
        let context = Rc::into_raw(request).cast_mut().cast();
        dispatch(context, stream, Http::on_open);
        context
    }
}

unsafe extern "C" fn on_read(stream: *mut lsquic_stream, context: *mut lsquic_stream_ctx) {
    // SAFETY: this is the stream's callback.
    unsafe { dispatch(context, stream, Http::on_readable) }
}

unsafe extern "C" fn on_write(stream: *mut lsquic_stream, context: *mut lsquic_stream_ctx) {
    // SAFETY: this is the stream's callback.
    unsafe { dispatch(context, stream, Http::on_writable) }
}

unsafe extern "C" fn on_stream_closed(_: *mut lsquic_stream, context: *mut lsquic_stream_ctx) {
    // SAFETY: it is from `on_new_stream`, and this is the stream's last callback.
    let request = unsafe { Rc::from_raw(context.cast::<Request>()) };
    request.peer.streams.update(|count| count - 1);
}
