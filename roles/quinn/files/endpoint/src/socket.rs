//! What quinn takes for a socket: queues from and to those of the shared event loop.

use std::collections::VecDeque;
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};

use anyhow::Result;
use quiclab_common::udp::{Addresses, Sink};
use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};

use crate::runtime::lock;

/// The kernel's limit for GSO and GRO, with which quinn usually works.
const SEGMENTS: usize = 64;

/// Neighbouring datagrams between the same addresses. All have the same size, except that the last
/// may be shorter.
#[derive(Debug)]
struct Run {
    addresses: Addresses,
    bytes: usize,
    segment: usize,
}

#[derive(Debug, Default)]
pub struct Queue {
    data: Vec<u8>,
    /// The number of bytes that have been taken from the run.
    start: usize,
    runs: VecDeque<Run>,
}

impl Queue {
    fn push(&mut self, data: &[u8], segment: usize, addresses: Addresses) {
        self.data.extend_from_slice(data);
        let bytes = data.len();
        let joins = |run: &&mut Run| {
            let has_room =
                run.bytes.is_multiple_of(run.segment) && run.bytes < run.segment * SEGMENTS;
            has_room && bytes <= run.segment && run.addresses == addresses
        };
        match self.runs.back_mut().filter(joins) {
            Some(run) => run.bytes += bytes,
            None => self.runs.push_back(Run {
                addresses,
                bytes,
                segment,
            }),
        }
    }

    fn pop(&mut self) -> Option<(Run, &[u8])> {
        let Some(run) = self.runs.pop_front() else {
            self.start = 0;
            self.data.clear();
            return None;
        };
        let data = &self.data[self.start..][..run.bytes];
        self.start += run.bytes;
        Some((run, data))
    }

    pub fn send_to(&mut self, sink: &mut dyn Sink) -> Result<()> {
        while let Some((run, data)) = self.pop() {
            for datagram in data.chunks(run.segment) {
                sink.slot()[..datagram.len()].copy_from_slice(datagram);
                sink.commit(datagram.len(), run.addresses)?;
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct Socket {
    /// The socket is made ahead of the timed part, and learns its address only when that begins.
    pub local: OnceLock<SocketAddr>,
    /// The server's address, which has the same family as the local one.
    server: SocketAddr,
    incoming: Mutex<(Queue, Option<Waker>)>,
    outgoing: Arc<Mutex<Queue>>,
}

impl Socket {
    pub fn new(server: SocketAddr, outgoing: Arc<Mutex<Queue>>) -> Self {
        Self {
            local: OnceLock::new(),
            server,
            incoming: Mutex::default(),
            outgoing,
        }
    }

    pub fn deliver(&self, datagram: &[u8], addresses: Addresses) {
        let (queue, reader) = &mut *lock(&self.incoming);
        queue.push(datagram, datagram.len(), addresses);
        reader.take().into_iter().for_each(Waker::wake);
    }
}

impl AsyncUdpSocket for Socket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(Writable)
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        let (local, peer) = (self.local_addr()?, transmit.destination);
        let segment = transmit.segment_size.unwrap_or(transmit.contents.len());
        lock(&self.outgoing).push(transmit.contents, segment, Addresses { local, peer });
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        found: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let ((queue, reader), mut count) = (&mut *lock(&self.incoming), 0);
        while count < buffers.len()
            && let Some((run, data)) = queue.pop()
        {
            // Like a real socket, this cuts off a datagram that is larger than quinn allows.
            let length = data.len().min(buffers[count].len());
            buffers[count][..length].copy_from_slice(&data[..length]);
            found[count] = RecvMeta {
                addr: run.addresses.peer,
                len: length,
                stride: run.segment,
                ..RecvMeta::default()
            };
            count += 1;
        }
        if count == 0 {
            *reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(Ok(count))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(*self.local.get().unwrap_or(&self.server))
    }

    fn max_transmit_segments(&self) -> usize {
        SEGMENTS
    }

    fn max_receive_segments(&self) -> usize {
        SEGMENTS
    }

    fn may_fragment(&self) -> bool {
        false
    }
}

#[derive(Debug)]
struct Writable;

impl UdpPoller for Writable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
