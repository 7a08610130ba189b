//! One side of a trial on MsQuic: it opens and accepts connections, and runs MsQuic's event loop.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::ptr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use quiclab_common::exchange::pool::{Event, Id, Pool};
use quiclab_common::udp::port_closed;
use quiclab_common::{Exchange, Options, Report};
use quiclab_openssl as openssl;
use socket2::SockAddr;

use crate::callbacks::{self, on_connection};
use crate::connection::{Connection, Port, Table};
use crate::ffi::{self, HQUIC};
use crate::library::{Library, call, check};
use crate::settings::ALPN;
use crate::socket;

pub struct Session {
    pub table: Table,
    configuration: HQUIC,
    listener: Cell<HQUIC>,
    ports: Vec<Rc<Port>>,
    made: Cell<usize>,
}

impl Session {
    /// Returns a session that lives until the process ends, because MsQuic may call back until
    /// then.
    pub fn new(library: &'static Library, configuration: HQUIC, options: Options) -> &'static Self {
        let ports = if options.is_load() {
            options.load.ports()
        } else {
            0
        };
        Box::leak(Box::new(Self {
            table: Table::new(library, options),
            configuration,
            listener: Cell::default(),
            ports: (0..ports).map(|_| Rc::default()).collect(),
            made: Cell::default(),
        }))
    }

    /// Starts to listen, and returns the port.
    pub fn listen(&'static self) -> Result<u16> {
        let (library, address) = (self.table.library, self.table.options.server());
        let (context, listener) = (
            ptr::from_ref(self).cast_mut().cast(),
            self.listener.as_ptr(),
        );
        // SAFETY: the context is static, and MsQuic copies the rest.
        unsafe {
            check(call!(
                library,
                ListenerOpen(library.registration, Some(on_listener), context, listener)
            ))?;
            check(call!(
                library,
                ListenerStart(*listener, &ALPN, 1, SockAddr::from(address).as_ptr().cast())
            ))
            .with_context(|| format!("cannot listen on {address}"))?;
        }
        let bound: ffi::QUIC_ADDR =
            library.get(self.listener.get(), ffi::QUIC_PARAM_LISTENER_LOCAL_ADDRESS)?;
        // SAFETY: both families have the port in the same place.
        Ok(u16::from_be(unsafe { bound.Ipv4.sin_port }))
    }

    fn add(&'static self, handle: HQUIC, port: Option<Rc<Port>>) -> Result<Rc<Connection>> {
        let id = self.table.connections.borrow().vacant_key();
        let connection = Rc::new(Connection::new(&self.table, id, handle, port));
        self.table
            .connections
            .borrow_mut()
            .insert(Some(connection.clone()));
        let context = Rc::as_ptr(&connection).cast_mut().cast();
        // SAFETY: the session holds the connection for as long as its handle is open.
        unsafe {
            call!(
                self.table.library,
                SetCallbackHandler(handle, on_connection as *mut c_void, context)
            )
        };
        if self.table.options.is_noenc() {
            self.table
                .library
                .set(handle, ffi::QUIC_PARAM_CONN_DISABLE_1RTT_ENCRYPTION, &1_u8)?;
        }
        Ok(connection)
    }

    /// Returns the end of an error message, which says how far the session's only connection has
    /// come.
    pub fn phase(&self) -> &'static str {
        match self
            .table
            .any()
            .map(|connection| connection.is_established.get())
        {
            None => "",
            Some(false) => " during the handshake",
            Some(true) => " during the transfer",
        }
    }

    pub fn unfinished(&self) -> Vec<Exchange> {
        let streams = self.table.latest_streams.borrow();
        streams
            .iter()
            .filter_map(|stream| stream.unfinished())
            .collect()
    }

    /// Ends the session's only connection without another packet.
    pub fn discard(&self) {
        let (library, silent) = (
            self.table.library,
            ffi::QUIC_CONNECTION_SHUTDOWN_FLAG_SILENT,
        );
        // SAFETY: the handles are open.
        unsafe {
            if let Some(connection) = self.table.any() {
                call!(library, ConnectionShutdown(connection.handle, silent, 0));
            }
            if !self.listener.get().is_null() {
                call!(library, ListenerStop(self.listener.get()));
            }
        }
    }
}

impl Pool for &'static Session {
    fn connect(&mut self) -> Result<Id> {
        let (library, server, mut handle) = (
            self.table.library,
            self.table.options.server(),
            ptr::null_mut(),
        );
        let (name, address) = (
            CString::new(self.table.options.server_name.as_str())?,
            SockAddr::from(server),
        );
        let number = self.made.replace(self.made.get() + 1);
        let port = number
            .checked_rem(self.ports.len())
            .map(|place| &self.ports[place]);
        let is_bound = port.is_some_and(|port| Rc::strong_count(port) > 1);
        // SAFETY: `add` gives the connection its context, an address's storage is larger than
        // MsQuic's, and MsQuic copies the name.
        unsafe {
            check(call!(
                library,
                ConnectionOpen(
                    library.registration,
                    Some(on_connection),
                    ptr::null_mut(),
                    &mut handle
                )
            ))?;
            let id = self.add(handle, port.cloned())?.id;
            let remote = &*address.as_ptr().cast::<ffi::QUIC_ADDR>();
            library.set(handle, ffi::QUIC_PARAM_CONN_REMOTE_ADDRESS, remote)?;
            if let Some(port) = port {
                library.set(handle, ffi::QUIC_PARAM_CONN_SHARE_UDP_BINDING, &1_u8)?;
                if is_bound {
                    library.set(
                        handle,
                        ffi::QUIC_PARAM_CONN_LOCAL_ADDRESS,
                        &port.address.get(),
                    )?;
                }
            }
            check(call!(
                library,
                ConnectionStart(
                    handle,
                    self.configuration,
                    address.family(),
                    name.as_ptr(),
                    server.port()
                )
            ))?;
            if let (Some(port), false) = (port, is_bound) {
                let local = ffi::QUIC_PARAM_CONN_LOCAL_ADDRESS;
                port.address
                    .set(library.work_until(|| library.get(handle, local))?);
            }
            Ok(id)
        }
    }

    fn request(&mut self, id: Id, exchange: Exchange) {
        if let Some(connection) = self.table.get(id) {
            callbacks::request(&connection, exchange);
        }
    }

    fn close(&mut self, id: Id) {
        if let Some(connection) = self.table.get(id) {
            connection.end(Ok(()));
        }
    }

    fn turn(&mut self, timeout: Option<Duration>, events: &mut Vec<Event>) -> Result<bool> {
        let goes_on = self
            .table
            .library
            .turn(timeout, || !self.table.events.borrow().is_empty())?;
        // MsQuic tells one connection at most, and the others would wait for their timeouts.
        if self.table.is_refused.take() {
            let connections = self.table.connections.borrow().clone();
            for connection in connections
                .into_iter()
                .filter_map(|(_, connection)| connection)
            {
                connection.end(Err(port_closed().into()));
            }
        }
        events.append(&mut self.table.events.borrow_mut());
        for id in self.table.gone.take() {
            self.table.connections.borrow_mut().remove(id);
        }
        Ok(goes_on)
    }

    fn diagnosis(&self) -> Vec<String> {
        openssl::diagnosis(self.table.options.side)
    }

    fn report(&mut self, report: &mut Report) -> Result<()> {
        let open = || self.table.any().map(|connection| connection.read_back());
        report.extend(
            self.table
                .read_back
                .take()
                .or_else(open)
                .unwrap_or_default(),
        );
        socket::report(report).and(openssl::report(&self.table.options, report))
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
        if !session.table.options.is_load() && session.table.any().is_some() {
            return libc::ECONNREFUSED as u32;
        }
        let (library, handle) = (
            session.table.library,
            event.__bindgen_anon_1.NEW_CONNECTION.Connection,
        );
        let id = session.table.connections.borrow().vacant_key();
        let configured = session.add(handle, None).and_then(|_| {
            check(call!(
                library,
                ConnectionSetConfiguration(handle, session.configuration)
            ))
        });
        session
            .table
            .get(id)
            .map_or(0, |connection| connection.attempt(configured))
    }
}
