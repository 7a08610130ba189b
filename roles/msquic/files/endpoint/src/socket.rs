//! MsQuic's sockets, seen through the hooks of `roles/msquic/files/patches/socket-hooks.patch`.

use std::cell::{OnceCell, RefCell};
use std::ffi::c_int;
use std::io::ErrorKind;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Instant;

use anyhow::{Context, Result};
use quiclab_common::exchange::timing::HandshakeTimes;
use quiclab_common::os::socket;
use quiclab_common::udp::Traffic;
use quiclab_common::{Options, Report, Side};
use quiclab_openssl as openssl;

#[derive(Default)]
struct Seen {
    socket: Option<OwnedFd>,
    failure: Option<anyhow::Error>,
    traffic: Traffic,
    times: HandshakeTimes,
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

/// Spreads a port's datagrams over the workers. MsQuic has told the kernel to give them all to the
/// first socket.
pub fn share_with_other_workers() -> Result<()> {
    SEEN.with_borrow(|seen| {
        let socket = seen.socket.as_ref().context("MsQuic has no socket")?;
        match socket::set_option(socket, libc::SOL_SOCKET, libc::SO_DETACH_REUSEPORT_BPF, 0) {
            // Another worker has been quicker.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome.context("cannot share the port among the workers"),
        }
    })
}

/// Prepares a client that is about to connect.
pub fn start_client() {
    SEEN.with_borrow_mut(|seen| {
        seen.traffic.start_first_flight();
        seen.times.started = Some(Instant::now());
    });
}

pub fn handshake_times() -> HandshakeTimes {
    SEEN.with_borrow(|seen| seen.times)
}

/// Adds the socket's keys.
pub fn report(report: &mut Report) -> Result<()> {
    let seen = SEEN.take();
    report.set_fields(seen.traffic);
    if let Some(socket) = seen.socket {
        socket::report_buffers(socket, report)?;
    }
    seen.failure.map_or(Ok(()), Err)
}

unsafe extern "C" fn on_opened(socket: c_int) {
    // SAFETY: MsQuic passes an open socket.
    let socket = unsafe { BorrowedFd::borrow_raw(socket) };
    let sized = OPTIONS.with(|options| {
        let options = options.get().expect("it is prepared");
        if options.side == Side::Server && options.load.workers > 1 {
            socket::set_option(socket, libc::SOL_SOCKET, libc::SO_REUSEPORT, 1)?;
        }
        socket::size_buffers(socket, options)
    });
    SEEN.with_borrow_mut(|seen| {
        seen.socket = socket.try_clone_to_owned().ok();
        seen.failure = sized.err();
    });
}

extern "C" fn on_sending() {
    SEEN.with_borrow_mut(|Seen { times, .. }| {
        times.hello_sent.get_or_insert_with(Instant::now);
        if times.finished_sent.is_none()
            && openssl::handshake_times(Side::Client)
                .finished_sent
                .is_some()
        {
            times.finished_sent = Some(Instant::now());
        }
    });
}

extern "C" fn on_sent(datagrams: u32, bytes: u32) {
    SEEN.with_borrow_mut(|seen| seen.traffic.count_sent(datagrams.into(), bytes.into()));
}

extern "C" fn on_received(datagrams: u32, bytes: u32) {
    SEEN.with_borrow_mut(|seen| seen.traffic.count_received(datagrams.into(), bytes.into()));
}
