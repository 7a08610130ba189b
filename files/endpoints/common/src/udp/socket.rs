//! One side's UDP socket, or a load's several, with a count of every datagram.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use socket2::{Domain, Type};

use crate::options::{Io, MIN_PAYLOAD, Options, Side};
use crate::os::socket;
use crate::report::{Report, Unsupported};
use crate::udp::batch::{self, Route};
use crate::udp::traffic::Traffic;

/// Reading stops after this many datagrams, so that acknowledgements keep flowing under load.
const READ_BUDGET: u64 = 64;

/// Where a library puts the datagrams that it wants sent.
pub trait Sink {
    /// Returns room for one datagram of `--max-payload` bytes.
    fn slot(&mut self) -> &mut [u8];
    /// Takes the first `length` bytes of the slot as a datagram.
    fn commit(&mut self, length: usize, addresses: Addresses) -> Result<()>;
}

/// The two addresses of a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Addresses {
    pub local: SocketAddr,
    pub peer: SocketAddr,
}

impl Addresses {
    /// Returns the addresses as the peer sees them.
    pub fn swapped(self) -> Self {
        Self {
            local: self.peer,
            peer: self.local,
        }
    }
}

pub struct Socket {
    /// The sockets with their addresses, in the order of their ports.
    sockets: Vec<(UdpSocket, SocketAddr)>,
    is_connected: bool,
    io: Io,
    max_payload: usize,
    outbox: batch::Outbox,
    inbox: batch::Inbox,
    send_time: Option<Instant>,
    refused: bool,
    send_calls: u64,
    pub traffic: Traffic,
}

fn bind(options: &Options, port: u16) -> Result<(UdpSocket, SocketAddr)> {
    let server = options.server();
    let (any, level, name): (IpAddr, _, _) = match server {
        SocketAddr::V4(_) => (
            Ipv4Addr::UNSPECIFIED.into(),
            libc::IPPROTO_IP,
            libc::IP_MTU_DISCOVER,
        ),
        SocketAddr::V6(_) => (
            Ipv6Addr::UNSPECIFIED.into(),
            libc::IPPROTO_IPV6,
            libc::IPV6_MTU_DISCOVER,
        ),
    };
    let socket = socket2::Socket::new(Domain::for_address(server), Type::DGRAM, None)?;
    match options.side {
        Side::Server => socket
            .set_reuse_port(options.load.workers > 1)
            .and_then(|()| socket.bind(&server.into()))
            .with_context(|| format!("cannot listen on {server}"))?,
        Side::Client => socket
            .bind(&SocketAddr::new(any, port).into())
            .and_then(|()| socket.connect(&server.into()))
            .with_context(|| format!("cannot reach {server} from port {port}"))?,
    }
    socket::set_option(&socket, level, name, libc::IP_PMTUDISC_DO)
        .context("cannot forbid fragmentation")?;
    socket::size_buffers(&socket, options)?;
    if options.io == Io::Batched {
        socket::set_option(&socket, libc::SOL_UDP, libc::UDP_GRO, 1).map_err(|error| {
            Unsupported(format!("--io batched needs UDP GRO (Linux 5.0): {error}"))
        })?;
    }
    let socket = UdpSocket::from(socket);
    let address = socket.local_addr()?;
    Ok((socket, address))
}

impl Socket {
    /// Binds the socket, and reports its settings. A client's socket is connected at once, from
    /// `port` or, if that is 0, from any port.
    pub fn open(options: &Options, port: u16, report: &mut Report) -> Result<Self> {
        let first = bind(options, port)?;
        socket::report_buffers(&first.0, report)?;
        Ok(Self {
            sockets: vec![first],
            is_connected: options.side == Side::Client,
            io: options.io,
            max_payload: options.max_payload,
            outbox: batch::Outbox::new(),
            inbox: batch::Inbox::new(),
            send_time: None,
            refused: false,
            send_calls: 0,
            traffic: Traffic::default(),
        })
    }

    /// Gives a client further ports, up to `count` in all.
    pub fn widen(&mut self, options: &Options, count: usize) -> Result<()> {
        while self.sockets.len() < count {
            self.sockets.push(bind(options, 0)?);
        }
        self.sockets.sort_by_key(|(_, address)| address.port());
        Ok(())
    }

    /// Returns each socket with its address. A socket's index is its number for
    /// [`Self::receive_from`].
    pub fn sockets(&self) -> &[(UdpSocket, SocketAddr)] {
        &self.sockets
    }

    fn first(&self) -> &UdpSocket {
        &self.sockets[0].0
    }

    pub fn addresses(&self) -> io::Result<Addresses> {
        Ok(Addresses {
            local: self.sockets[0].1,
            peer: self.first().peer_addr()?,
        })
    }

    /// Connects a readable server socket to the waiting datagram's sender, if that datagram is
    /// large enough to open a QUIC connection and not from a `former` peer. Otherwise drops it.
    pub fn accept(&mut self, former: Option<SocketAddr>) -> io::Result<bool> {
        let mut start = [0; MIN_PAYLOAD];
        let (length, peer) = self.first().peek_from(&mut start)?;
        self.is_connected = length == MIN_PAYLOAD && Some(peer) != former;
        if self.is_connected {
            self.first().connect(peer)?;
        } else {
            self.first().recv(&mut start)?;
        }
        Ok(self.is_connected)
    }

    /// Hands the waiting datagrams to `deliver`, without blocking. Returns how many there were.
    pub fn receive(&mut self, mut deliver: impl FnMut(&mut [u8], Addresses)) -> Result<u64> {
        let before = self.traffic.datagrams_received;
        while self.traffic.datagrams_received - before < READ_BUDGET
            && self.receive_from(0, &mut deliver)?.is_some()
        {}
        Ok(self.traffic.datagrams_received - before)
    }

    /// Receives from one socket with one system call. Returns whether more may be waiting, or
    /// `None` if nothing was.
    pub fn receive_from(
        &mut self,
        number: usize,
        deliver: &mut impl FnMut(&mut [u8], Addresses),
    ) -> Result<Option<bool>> {
        let (socket, local) = &self.sockets[number];
        let (fd, local) = (socket.as_raw_fd(), *local);
        let mut count = |datagram: &mut [u8], peer| {
            self.traffic.count_received(1, datagram.len() as u64);
            deliver(datagram, Addresses { local, peer });
        };
        let outcome = match self.io {
            Io::Plain => self.inbox.receive_one(fd, &mut count),
            Io::Batched => self.inbox.receive_many(fd, &mut count),
        };
        match outcome {
            Ok(more) => Ok(Some(more)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => {
                self.check_retryable(error).context("cannot receive")?;
                Ok(Some(true))
            }
        }
    }

    /// Sends what has been committed.
    pub fn flush(&mut self) -> Result<()> {
        while !self.outbox.is_empty() {
            // The time is taken before the call, because on a virtual link the call also runs the
            // peer's receive path.
            self.send_time.get_or_insert_with(Instant::now);
            let outcome = match self.io {
                Io::Plain => self.outbox.send_one(),
                Io::Batched => self.outbox.send_many(),
            };
            match outcome {
                Ok(sent) => {
                    self.send_calls += 1;
                    self.traffic.count_sent(sent.datagrams, sent.bytes);
                }
                Err(error) => self.check_retryable(error).context("cannot send")?,
            }
        }
        Ok(())
    }

    /// Returns when the first datagram since the previous call left, if one did.
    pub fn take_send_time(&mut self) -> Option<Instant> {
        self.send_time.take()
    }

    /// Returns whether the peer's host has answered that its port is closed.
    pub fn is_refused(&self) -> bool {
        self.refused
    }

    /// Returns whether the peer's port was found closed since the previous call.
    pub fn take_refusal(&mut self) -> bool {
        std::mem::take(&mut self.refused)
    }

    /// Returns `Batched` if the kernel coalesces what arrives, or if a call has sent several
    /// datagrams.
    fn observed_io(&self) -> io::Result<Io> {
        let coalesces = socket::option(self.first(), libc::SOL_UDP, libc::UDP_GRO)? != 0;
        if coalesces || self.send_calls < self.traffic.datagrams_sent {
            return Ok(Io::Batched);
        }
        Ok(Io::Plain)
    }

    pub fn report(&self, report: &mut Report) {
        report.set("io", self.observed_io().ok());
        report.set("send_calls", self.send_calls);
        report.set_fields(self.traffic);
    }

    /// Passes the errors after which a call is to be repeated, and explains the others.
    fn check_retryable(&mut self, error: io::Error) -> Result<()> {
        match error.raw_os_error() {
            Some(libc::EINTR) => {}
            // The kernel reports this ahead of waiting datagrams, which may say why the peer left.
            Some(libc::ECONNREFUSED) => self.refused = true,
            Some(libc::EMSGSIZE) => {
                let hint = format!("the link does not carry --max-payload {}", self.max_payload);
                return Err(anyhow!(error).context(hint));
            }
            Some(libc::EIO) if self.io == Io::Batched => bail!(Unsupported(
                "--io batched: this kernel has no UDP GSO without checksum offload".into()
            )),
            _ => bail!(error),
        }
        Ok(())
    }
}

impl Sink for Socket {
    fn slot(&mut self) -> &mut [u8] {
        &mut self.outbox.room()[..self.max_payload]
    }

    fn commit(&mut self, length: usize, addresses: Addresses) -> Result<()> {
        let number = self
            .sockets
            .binary_search_by_key(&addresses.local.port(), |(_, address)| address.port());
        let route = Route {
            fd: self.sockets[number.expect("the port is this side's")]
                .0
                .as_raw_fd(),
            to: (!self.is_connected).then_some(addresses.peer),
        };
        self.outbox.push(length, route);
        if self.io == Io::Plain || !self.outbox.has_room(self.max_payload) {
            self.flush()?;
        }
        Ok(())
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.first().as_fd()
    }
}
