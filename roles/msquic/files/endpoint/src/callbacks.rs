//! The functions that MsQuic calls for a connection and for its streams, and the opening of streams.

use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use quiclab_common::Exchange;

use crate::connection::Connection;
use crate::ffi::{self, HQUIC};
use crate::http::Http;
use crate::library::{PORT_CLOSED, call, check};

/// Sends a request on a new stream, or queues it until the handshake has finished.
pub fn request(connection: &Connection, exchange: Exchange) {
    if !connection.is_established.get() {
        return connection.queued.borrow_mut().push(exchange);
    }
    connection.attempt(open_stream(connection, exchange));
}

fn open_stream(connection: &Connection, exchange: Exchange) -> Result<()> {
    let (library, mut stream) = (connection.table.library, ptr::null_mut());
    // SAFETY: the connection is open, and `adopt` gives the stream its context.
    unsafe {
        check(call!(
            library,
            StreamOpen(
                connection.handle,
                0,
                Some(on_stream),
                ptr::null_mut(),
                &mut stream
            )
        ))?;
        let http = adopt(connection, stream, Some(exchange));
        check(call!(library, StreamStart(stream, 0)))?;
        http.send_request()
    }
}

/// Gives a stream its state and its callback.
fn adopt(connection: &Connection, stream: HQUIC, exchange: Option<Exchange>) -> Rc<Http> {
    let table = connection.table;
    let http = Rc::new(Http::new(
        table.get(connection.id).expect("it is not gone"),
        stream,
        exchange,
    ));
    table.latest_streams.borrow_mut().add(http.clone());
    let context = Rc::into_raw(http.clone()).cast_mut().cast();
    // SAFETY: `on_stream` keeps the context until it closes the stream.
    unsafe {
        call!(
            table.library,
            SetCallbackHandler(stream, on_stream as *mut c_void, context)
        )
    };
    http
}

pub unsafe extern "C" fn on_connection(
    handle: HQUIC,
    context: *mut c_void,
    event: *mut ffi::QUIC_CONNECTION_EVENT,
) -> u32 {
    // SAFETY: the context is a connection, and the event's type says which member it has.
    unsafe {
        let (connection, details) = (&*context.cast::<Connection>(), &(*event).__bindgen_anon_1);
        let table = connection.table;
        match (*event).Type {
            ffi::QUIC_CONNECTION_EVENT_CONNECTED => {
                connection.is_established.set(true);
                for exchange in connection.queued.take() {
                    request(connection, exchange);
                }
            }
            ffi::QUIC_CONNECTION_EVENT_PEER_STREAM_STARTED => {
                adopt(connection, details.PEER_STREAM_STARTED.Stream, None);
            }
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_INITIATED_BY_TRANSPORT => {
                let status = details.SHUTDOWN_INITIATED_BY_TRANSPORT.Status;
                if status == PORT_CLOSED {
                    table.is_refused.set(true);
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
            // Outside a load, the only connection stays open for the report.
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_COMPLETE if table.options.is_load() => {
                let _last = table.retire(connection.id);
                connection.end(Ok(()));
                call!(table.library, ConnectionClose(handle));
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
        call!(http.connection.table.library, StreamClose(stream));
        drop(Rc::from_raw(context.cast::<Http>()));
        0
    }
}
