//! A TCP socket that waits for its peer only until the runner says to stop.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use socket2::{Domain, Type};

use crate::control::{self, Wake};
use crate::options::Cc;
use crate::tcp;

#[derive(Debug)]
pub struct Socket {
    inner: socket2::Socket,
    /// When the first write began, and when the latest did.
    write_times: Cell<[Option<Instant>; 2]>,
}

impl Socket {
    fn adopt(inner: socket2::Socket) -> io::Result<Self> {
        inner.set_nonblocking(true)?;
        inner.set_tcp_nodelay(true)?;
        Ok(Self {
            inner,
            write_times: Cell::default(),
        })
    }

    fn open(address: SocketAddr, cc: Cc) -> Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        tcp::set_congestion_control(&socket, cc)?;
        socket.set_reuse_address(true)?;
        Ok(Self::adopt(socket)?)
    }

    pub fn listen(address: SocketAddr, cc: Cc) -> Result<Self> {
        let socket = Self::open(address, cc)?;
        let listening = socket
            .inner
            .bind(&address.into())
            .and_then(|()| socket.inner.listen(16));
        listening.with_context(|| format!("cannot listen on {address}"))?;
        Ok(socket)
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.inner
            .local_addr()?
            .as_socket()
            .context("the socket has no IP address")
    }

    pub fn accept(&self) -> Result<Self> {
        let (socket, _) = self.retry_when_ready(libc::POLLIN, || self.inner.accept())?;
        Ok(Self::adopt(socket)?)
    }

    /// A socket that can connect to `server` from `port`, or from any for 0.
    pub fn client(server: SocketAddr, port: u16, cc: Cc) -> Result<Self> {
        let socket = Self::open(server, cc)?;
        // It closes with a reset. Thousands of connections a second would leave no port out of TIME-WAIT.
        socket.inner.set_linger(Some(Duration::ZERO))?;
        if port != 0 {
            let any: IpAddr = match server {
                SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
                SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
            };
            let bound = socket.inner.bind(&SocketAddr::new(any, port).into());
            bound.with_context(|| format!("cannot connect from port {port}"))?;
        }
        Ok(socket)
    }

    pub fn connect(&self, server: SocketAddr) -> Result<()> {
        let attempt = || match self.inner.connect(&server.into()) {
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(libc::EINPROGRESS | libc::EALREADY)
                ) =>
            {
                Err(ErrorKind::WouldBlock.into())
            }
            outcome => outcome,
        };
        self.retry_when_ready(libc::POLLOUT, attempt)
            .with_context(|| format!("cannot connect to {server}"))
    }

    /// Returns when the peer closes or the runner says to stop.
    pub fn await_close(&self) -> io::Result<()> {
        while control::wait_for(self.as_fd(), libc::POLLRDHUP, None)? == Wake::Idle {}
        Ok(())
    }

    pub fn write_times(&self) -> [Option<Instant>; 2] {
        self.write_times.get()
    }

    fn retry_when_ready<T>(
        &self,
        events: libc::c_short,
        mut attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match attempt() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if control::wait_for(self.as_fd(), events, None)? == Wake::Stop {
                        return Err(io::Error::other("stopped"));
                    }
                }
                outcome => return outcome,
            }
        }
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inner.as_fd()
    }
}

impl Read for &Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry_when_ready(libc::POLLIN, || (&self.inner).read(buffer))
    }
}

impl Write for &Socket {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let now = Some(Instant::now());
        self.write_times.set([self.write_times()[0].or(now), now]);
        self.retry_when_ready(libc::POLLOUT, || (&self.inner).write(data))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
