//! One side of one MsQuic connection.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_void};
use std::net::SocketAddr;
use std::ptr;

use anyhow::{Context, Result, anyhow, bail};
use quiclab_common::options::Hp;
use quiclab_common::timing::HandshakeTimes;
use quiclab_common::{Exchange, Options, Report, Side};
use socket2::SockAddr;

use crate::ffi::{self, HQUIC};
use crate::http::Http;
use crate::library::{Library, PROTECTIONS, call, check};
use crate::settings::ALPN;

const INTERNAL_ERROR: u64 = 1;

/// MsQuic may call back from within a call, so no borrow is held across one.
pub struct Session {
    library: &'static Library,
    configuration: HQUIC,
    server_name: String,
    unencrypted: bool,
    http: Http,
    listener: Cell<HQUIC>,
    connection: Cell<HQUIC>,
    established: Cell<bool>,
    failure: RefCell<Option<anyhow::Error>>,
}

impl Session {
    /// Lives until the process ends, as MsQuic may call back until then.
    pub fn new(
        library: &'static Library,
        configuration: HQUIC,
        options: &Options,
        exchange: Exchange,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            library,
            configuration,
            server_name: options.server_name.clone(),
            unencrypted: options.cipher == "noenc",
            http: Http::new(library, exchange),
            listener: Cell::default(),
            connection: Cell::default(),
            established: Cell::default(),
            failure: RefCell::default(),
        }))
    }

    fn context(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// Returns the address with its port.
    pub fn listen(&'static self, mut address: SocketAddr) -> Result<SocketAddr> {
        let library = self.library;
        // SAFETY: the context is static, and MsQuic copies the rest.
        unsafe {
            check(call!(
                library,
                ListenerOpen(
                    library.registration,
                    Some(on_listener),
                    self.context(),
                    self.listener.as_ptr()
                )
            ))?;
            check(call!(
                library,
                ListenerStart(
                    self.listener.get(),
                    &ALPN,
                    1,
                    SockAddr::from(address).as_ptr().cast()
                )
            ))
            .with_context(|| format!("cannot listen on {address}"))?;
        }
        let bound: ffi::QUIC_ADDR =
            library.get(self.listener.get(), ffi::QUIC_PARAM_LISTENER_LOCAL_ADDRESS)?;
        // SAFETY: both families have the port in the same place.
        address.set_port(u16::from_be(unsafe { bound.Ipv4.sin_port }));
        Ok(address)
    }

    pub fn connect(&'static self, server: SocketAddr) -> Result<()> {
        let (library, name) = (self.library, CString::new(self.server_name.as_str())?);
        // SAFETY: the context is static, an address's storage is larger than MsQuic's, and MsQuic copies the name.
        unsafe {
            check(call!(
                library,
                ConnectionOpen(
                    library.registration,
                    Some(on_connection),
                    self.context(),
                    self.connection.as_ptr()
                )
            ))?;
            let (connection, address) = (self.connection.get(), SockAddr::from(server));
            library.set(
                connection,
                ffi::QUIC_PARAM_CONN_REMOTE_ADDRESS,
                &*address.as_ptr().cast::<ffi::QUIC_ADDR>(),
            )?;
            self.choose_encryption()?;
            check(call!(
                library,
                ConnectionStart(
                    connection,
                    self.configuration,
                    address.family(),
                    name.as_ptr(),
                    server.port()
                )
            ))
        }
    }

    fn choose_encryption(&self) -> Result<()> {
        if !self.unencrypted {
            return Ok(());
        }
        self.library.set(
            self.connection.get(),
            ffi::QUIC_PARAM_CONN_DISABLE_1RTT_ENCRYPTION,
            &1_u8,
        )
    }

    pub fn has_ended(&self) -> bool {
        self.http.ended.get()
    }

    /// Why the exchange did not finish, given how waiting for it ended.
    pub fn conclude(&self, waiting: Result<()>) -> Result<()> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        // A server whose body was acknowledged is done even if the client's close never arrives.
        if self.http.is_complete() && (waiting.is_ok() || self.http.is_acknowledged()) {
            return Ok(());
        }
        let ending = waiting
            .err()
            .unwrap_or_else(|| anyhow!("the peer closed the connection"));
        match (self.connection.get().is_null(), self.established.get()) {
            (true, _) => Err(ending),
            (_, true) => bail!("{ending:#} during the transfer"),
            (_, false) => bail!("{ending:#} during the handshake"),
        }
    }

    /// Ends the connection without another packet.
    pub fn discard(&self) {
        let (connection, listener) = (self.connection.get(), self.listener.get());
        // SAFETY: handles that exist are never closed.
        unsafe {
            if !connection.is_null() {
                call!(
                    self.library,
                    ConnectionShutdown(connection, ffi::QUIC_CONNECTION_SHUTDOWN_FLAG_SILENT, 0)
                );
            }
            if !listener.is_null() {
                call!(self.library, ListenerStop(listener));
            }
        }
    }

    pub fn report(&self, times: &HandshakeTimes, report: &mut Report) {
        self.http.exchange.borrow().report(times, report);
        let (library, connection) = (self.library, self.connection.get());
        if let Ok(known) =
            library.get::<ffi::QUIC_READ_BACK>(connection, ffi::QUIC_PARAM_CONN_READ_BACK)
        {
            // SAFETY: each congestion control has a static name.
            report.set(
                "cc",
                unsafe { CStr::from_ptr(known.CongestionControl) }
                    .to_string_lossy()
                    .to_lowercase(),
            );
            let hp = PROTECTIONS
                .get(known.HeaderProtection as usize)
                .filter(|&&hp| hp != Hp::Default);
            report.set("hp", hp);
            report.set("acks_sent", known.AckFramesSent);
        }
        if let Ok(off) = library.get::<u8>(connection, ffi::QUIC_PARAM_CONN_DISABLE_1RTT_ENCRYPTION)
        {
            report.set("noenc", off != 0);
        }
        if let Ok(counts) =
            library.get::<ffi::QUIC_STATISTICS_V2>(connection, ffi::QUIC_PARAM_CONN_STATISTICS_V2)
        {
            report.set(
                "packets_lost",
                counts.SendSuspectedLostPackets - counts.SendSpuriousLostPackets,
            );
            report.set(
                "retry",
                (self.http.side() == Side::Server).then_some(counts.StatelessRetry() == 1),
            );
        }
    }

    fn close(&self, code: u64) {
        if !self.http.ended.replace(true) {
            // SAFETY: only a connection's events come here, and its handle is never closed.
            unsafe {
                call!(
                    self.library,
                    ConnectionShutdown(self.connection.get(), 0, code)
                )
            };
        }
    }

    /// Keeps the first failure, and ends the connection for it.
    fn attempt(&self, outcome: Result<()>) -> u32 {
        if let Err(error) = outcome {
            self.failure.borrow_mut().get_or_insert(error);
            self.close(INTERNAL_ERROR);
        }
        0
    }

    fn request(&self) -> Result<()> {
        let library = self.library;
        // SAFETY: the context is static, and the connection is open.
        unsafe {
            check(call!(
                library,
                StreamOpen(
                    self.connection.get(),
                    0,
                    Some(on_stream),
                    self.context(),
                    self.http.stream.as_ptr()
                )
            ))?;
            check(call!(library, StreamStart(self.http.stream.get(), 0)))?;
        }
        self.http.send_request()
    }
}

unsafe extern "C" fn on_listener(
    _listener: HQUIC,
    context: *mut c_void,
    event: *mut ffi::QUIC_LISTENER_EVENT,
) -> u32 {
    // SAFETY: the context is a session, and the event's type says which member it has.
    unsafe {
        let (session, event) = (&*context.cast::<Session>(), &*event);
        if event.Type != ffi::QUIC_LISTENER_EVENT_NEW_CONNECTION {
            return 0;
        }
        if !session.connection.get().is_null() {
            return libc::ECONNREFUSED as u32;
        }
        let (library, connection) = (
            session.library,
            event.__bindgen_anon_1.NEW_CONNECTION.Connection,
        );
        session.connection.set(connection);
        call!(
            library,
            SetCallbackHandler(connection, on_connection as *mut c_void, context)
        );
        let configured = session.choose_encryption().and_then(|()| {
            check(call!(
                library,
                ConnectionSetConfiguration(connection, session.configuration)
            ))
        });
        session.attempt(configured)
    }
}

unsafe extern "C" fn on_connection(
    _connection: HQUIC,
    context: *mut c_void,
    event: *mut ffi::QUIC_CONNECTION_EVENT,
) -> u32 {
    // SAFETY: the context is a session, and the event's type says which member it has.
    unsafe {
        let (session, details) = (&*context.cast::<Session>(), &(*event).__bindgen_anon_1);
        session.attempt(match (*event).Type {
            ffi::QUIC_CONNECTION_EVENT_CONNECTED => {
                session.established.set(true);
                if session.http.side() == Side::Client {
                    session.request()
                } else {
                    Ok(())
                }
            }
            ffi::QUIC_CONNECTION_EVENT_PEER_STREAM_STARTED => {
                session.http.stream.set(details.PEER_STREAM_STARTED.Stream);
                call!(
                    session.library,
                    SetCallbackHandler(
                        session.http.stream.get(),
                        on_stream as *mut c_void,
                        context
                    )
                );
                Ok(())
            }
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_INITIATED_BY_TRANSPORT => {
                session.http.ended.set(true);
                check(details.SHUTDOWN_INITIATED_BY_TRANSPORT.Status)
                    .context("the connection ended")
            }
            ffi::QUIC_CONNECTION_EVENT_SHUTDOWN_INITIATED_BY_PEER => {
                session.http.ended.set(true);
                match details.SHUTDOWN_INITIATED_BY_PEER.ErrorCode {
                    0 => Ok(()),
                    code => Err(anyhow!(
                        "the peer closed the connection with error {code:#x}"
                    )),
                }
            }
            _ => Ok(()),
        })
    }
}

unsafe extern "C" fn on_stream(
    _stream: HQUIC,
    context: *mut c_void,
    event: *mut ffi::QUIC_STREAM_EVENT,
) -> u32 {
    // SAFETY: the context is a session, and the event is its stream's.
    unsafe {
        let session = &*context.cast::<Session>();
        let outcome = session.http.on_event(&*event);
        let is_last = (*event).Type == ffi::QUIC_STREAM_EVENT_PEER_SEND_SHUTDOWN;
        if is_last && outcome.is_ok() && session.http.side() == Side::Client {
            session.close(0);
        }
        session.attempt(outcome)
    }
}
