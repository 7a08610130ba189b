//! The buffers that move datagrams, singly or with GSO, GRO and mmsg.

use std::net::SocketAddr;
use std::os::fd::RawFd;
use std::{io, mem};

use libc::{c_int, cmsghdr, iovec, mmsghdr, sockaddr_in6};
use socket2::SockAddr;

use crate::options::MAX_PAYLOAD;
use crate::udp::address::address_at;
use crate::udp::syscall;

/// The kernel's limit on the segments of one GSO send.
const MAX_SEGMENTS: usize = 64;
const SLOTS: usize = 8;
const SLOT_SIZE: usize = 1 << 16;

/// A control message with one value.
#[repr(C)]
struct Control<T> {
    header: cmsghdr,
    value: T,
}

/// One buffer with its control message and its peer, which an `mmsghdr` points into.
struct Message<T> {
    data: iovec,
    control: Control<T>,
    /// The peer's address. This type has room for IPv4 too.
    peer: sockaddr_in6,
}

impl<T: Default> Message<T> {
    fn new(data: &mut [u8]) -> Self {
        Self {
            data: iovec {
                iov_base: data.as_mut_ptr().cast(),
                iov_len: data.len(),
            },
            control: Control {
                // SAFETY: the header is plain integers.
                header: unsafe { mem::zeroed() },
                value: T::default(),
            },
            // SAFETY: so is the address.
            peer: unsafe { mem::zeroed() },
        }
    }

    fn header(&mut self) -> mmsghdr {
        // SAFETY: the header is integers and pointers that may be null.
        let mut header: mmsghdr = unsafe { mem::zeroed() };
        header.msg_hdr.msg_iov = &raw mut self.data;
        header.msg_hdr.msg_iovlen = 1;
        header.msg_hdr.msg_name = (&raw mut self.peer).cast();
        header.msg_hdr.msg_namelen = size_of::<sockaddr_in6>() as _;
        header.msg_hdr.msg_control = (&raw mut self.control).cast();
        header.msg_hdr.msg_controllen = size_of::<Control<T>>() as _;
        header
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Route {
    pub fd: RawFd,
    /// The destination, or `None` if the socket is connected.
    pub to: Option<SocketAddr>,
}

/// Neighbouring datagrams that GSO can send as one. All have the same size, except that the last
/// may be shorter.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    bytes: usize,
    segment: usize,
    route: Route,
}

/// What one call has sent.
#[derive(Default)]
pub struct Sent {
    pub datagrams: u64,
    pub bytes: u64,
}

/// Datagrams that wait to be sent. Together they never exceed one GSO send's limits.
pub struct Outbox {
    buffer: Vec<u8>,
    used: usize,
    datagrams: usize,
    runs: Vec<Run>,
    messages: Vec<Message<u16>>,
    peers: Vec<Option<SockAddr>>,
    headers: Vec<mmsghdr>,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            // The buffer is filled with ones, so that its pages exist before any clock runs.
            buffer: vec![1; MAX_PAYLOAD],
            used: 0,
            datagrams: 0,
            runs: Vec::with_capacity(MAX_SEGMENTS),
            messages: Vec::with_capacity(MAX_SEGMENTS),
            peers: Vec::with_capacity(MAX_SEGMENTS),
            headers: Vec::with_capacity(MAX_SEGMENTS),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn has_room(&self, length: usize) -> bool {
        self.datagrams < MAX_SEGMENTS && self.used + length <= self.buffer.len()
    }

    pub fn room(&mut self) -> &mut [u8] {
        &mut self.buffer[self.used..]
    }

    pub fn push(&mut self, length: usize, route: Route) {
        match self.runs.last_mut().filter(|run| run.route == route) {
            Some(run) if length <= run.segment && run.bytes.is_multiple_of(run.segment) => {
                run.bytes += length
            }
            _ => self.runs.push(Run {
                start: self.used,
                bytes: length,
                segment: length,
                route,
            }),
        }
        self.used += length;
        self.datagrams += 1;
    }

    /// Sends the only datagram.
    pub fn send_one(&mut self) -> io::Result<Sent> {
        let Route { fd, to } = self.runs[0].route;
        let to = to.map(SockAddr::from);
        syscall::send(fd, &self.buffer[..self.used], to.as_ref())?;
        Ok(self.remove(1))
    }

    /// Sends as many runs as one call takes.
    pub fn send_many(&mut self) -> io::Result<Sent> {
        let fd = self.runs[0].route.fd;
        let runs = self.runs.iter().take_while(|run| run.route.fd == fd);
        self.peers.clear();
        self.peers
            .extend(runs.clone().map(|run| run.route.to.map(SockAddr::from)));
        self.messages.clear();
        self.messages.extend(runs.map(|run| {
            let mut message = Message::new(&mut self.buffer[run.start..][..run.bytes]);
            let control = &mut message.control;
            control.header.cmsg_len = (size_of::<cmsghdr>() + size_of::<u16>()) as _;
            control.header.cmsg_level = libc::SOL_UDP;
            control.header.cmsg_type = libc::UDP_SEGMENT;
            // A segment size of 0 sends a single datagram the ordinary way.
            control.value = if run.bytes > run.segment {
                run.segment as u16
            } else {
                0
            };
            message
        }));
        self.headers.clear();
        self.headers
            .extend(self.messages.iter_mut().map(Message::header));
        for (header, peer) in self.headers.iter_mut().zip(&self.peers) {
            let name = peer.as_ref().map(|peer| (peer.as_ptr(), peer.len()));
            let (name, length) = name.unwrap_or((std::ptr::null(), 0));
            (header.msg_hdr.msg_name, header.msg_hdr.msg_namelen) = (name as _, length);
        }
        // SAFETY: the headers point into `messages`, `peers` and `buffer`, which outlive the call.
        let runs = unsafe { syscall::sendmmsg(fd, &mut self.headers) }?;
        Ok(self.remove(runs))
    }

    fn remove(&mut self, runs: usize) -> Sent {
        let mut sent = Sent::default();
        for run in self.runs.drain(..runs) {
            sent.datagrams += run.bytes.div_ceil(run.segment) as u64;
            sent.bytes += run.bytes as u64;
        }
        if self.runs.is_empty() {
            (self.used, self.datagrams) = (0, 0);
        }
        sent
    }
}

/// Room for the datagrams of one receive call.
pub struct Inbox(Vec<u8>);

impl Inbox {
    pub fn new() -> Self {
        // The buffer is filled with ones, so that its pages exist before any clock runs.
        Self(vec![1; SLOTS * SLOT_SIZE])
    }

    /// Returns whether more may be waiting, like [`Self::receive_many`].
    pub fn receive_one(
        &mut self,
        fd: RawFd,
        deliver: &mut impl FnMut(&mut [u8], SocketAddr),
    ) -> io::Result<bool> {
        let (length, peer) = syscall::recv(fd, &mut self.0)?;
        // SAFETY: a UDP socket's peer has an IP address.
        deliver(&mut self.0[..length], unsafe { address_at(peer.as_ptr()) });
        Ok(true)
    }

    pub fn receive_many(
        &mut self,
        fd: RawFd,
        deliver: &mut impl FnMut(&mut [u8], SocketAddr),
    ) -> io::Result<bool> {
        let (slots, _) = self.0.as_chunks_mut::<SLOT_SIZE>();
        let mut messages: [Message<c_int>; SLOTS] =
            std::array::from_fn(|index| Message::new(&mut slots[index]));
        let mut headers = messages.each_mut().map(Message::header);
        // SAFETY: the headers point into `messages` and the slots, which outlive the call.
        let count = unsafe { syscall::recvmmsg(fd, &mut headers) }?;
        for index in 0..count {
            let Message { control, peer, .. } = &messages[index];
            let segment = match control.header.cmsg_type {
                libc::UDP_GRO => control.value as usize,
                _ => SLOT_SIZE,
            };
            // SAFETY: as above.
            let peer = unsafe { address_at(peer) };
            let filled = &mut slots[index][..headers[index].msg_len as usize];
            for datagram in filled.chunks_mut(segment) {
                deliver(datagram, peer);
            }
        }
        Ok(count == SLOTS)
    }
}
