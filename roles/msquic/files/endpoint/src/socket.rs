//! MsQuic's sockets, seen through the hooks of `files/patches/msquic/socket-hooks.patch`.

use std::cell::{OnceCell, RefCell};
use std::ffi::c_int;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Instant;

use anyhow::Result;
use quiclab_common::udp::Traffic;
use quiclab_common::{Options, Report, Side, socket};
use quiclab_openssl as openssl;

#[derive(Default)]
struct Seen {
    socket: Option<OwnedFd>,
    failure: Option<anyhow::Error>,
    sent: Traffic,
    received: Traffic,
    first_flight_bytes: u64,
    hello_sent: Option<Instant>,
    finished_sent: Option<Instant>,
}

thread_local! {
    static OPTIONS: OnceCell<Options> = const { OnceCell::new() };
    static SEEN: RefCell<Seen> = RefCell::default();
}

#[repr(C)]
struct Hooks {
    opened: unsafe extern "C" fn(c_int),
    sending: extern "C" fn(),
    sent: extern "C" fn(u32, u32),
    received: extern "C" fn(u32, u32),
}

#[unsafe(export_name = "CxPlatSocketHooks")]
static HOOKS: Hooks = Hooks {
    opened: on_opened,
    sending: on_sending,
    sent: on_sent,
    received: on_received,
};

pub fn prepare(options: &Options) {
    OPTIONS.with(|known| _ = known.set(options.clone()));
}

/// Forgets the previous sockets.
pub fn reset() {
    SEEN.take();
}

/// Adds the socket's keys and, given when a client began, its clock. Returns when it sent its ClientHello.
pub fn report(connecting: Option<Instant>, report: &mut Report) -> Result<Option<Instant>> {
    let seen = SEEN.take();
    report.set("datagrams_sent", seen.sent.datagrams);
    report.set("bytes_sent", seen.sent.bytes);
    report.set("datagrams_received", seen.received.datagrams);
    report.set("bytes_received", seen.received.bytes);
    if connecting.is_some() {
        report.set("first_flight_bytes", seen.first_flight_bytes);
        report.set_span("keygen_ms", connecting, seen.hello_sent);
        report.set_span("ttfb_ms", seen.hello_sent, seen.finished_sent);
    }
    if let Some(socket) = seen.socket {
        socket::report_buffers(socket, report)?;
    }
    seen.failure.map_or(Ok(seen.hello_sent), Err)
}

unsafe extern "C" fn on_opened(socket: c_int) {
    // SAFETY: MsQuic passes an open socket.
    let socket = unsafe { BorrowedFd::borrow_raw(socket) };
    let sized = OPTIONS
        .with(|options| socket::size_buffers(socket, options.get().expect("it is prepared")));
    SEEN.with_borrow_mut(|seen| {
        seen.socket = socket.try_clone_to_owned().ok();
        seen.failure = sized.err();
    });
}

extern "C" fn on_sending() {
    SEEN.with_borrow_mut(|seen| {
        seen.hello_sent.get_or_insert_with(Instant::now);
        if seen.finished_sent.is_none() && openssl::moments(Side::Client).finished.is_some() {
            seen.finished_sent = Some(Instant::now());
        }
    });
}

extern "C" fn on_sent(datagrams: u32, bytes: u32) {
    SEEN.with_borrow_mut(|seen| {
        seen.sent.datagrams += u64::from(datagrams);
        seen.sent.bytes += u64::from(bytes);
        if seen.received.datagrams == 0 {
            seen.first_flight_bytes = seen.sent.bytes;
        }
    });
}

extern "C" fn on_received(datagrams: u32, bytes: u32) {
    SEEN.with_borrow_mut(|seen| {
        seen.received.datagrams += u64::from(datagrams);
        seen.received.bytes += u64::from(bytes);
    });
}
