//! The request and its response, as HTTP/0.9 on one MsQuic stream.

use std::cell::{Cell, RefCell};
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use quiclab_common::{Exchange, Side, payload};

use crate::ffi::{self, HQUIC};
use crate::library::{Library, call, check};
use crate::settings::buffer;

const LONGEST_REQUEST: usize = 64;
/// What MsQuic wants queued until it says otherwise.
const FIRST_BACKLOG: u64 = 128 << 10;

/// MsQuic may call back from within a call, so no borrow is held across one.
pub struct Http {
    library: &'static Library,
    pub exchange: RefCell<Exchange>,
    pub stream: Cell<HQUIC>,
    /// Whether the connection has ended, after which nothing is sent.
    pub ended: Cell<bool>,
    request: RefCell<Vec<u8>>,
    /// The bytes of the body that MsQuic has and the peer has not acknowledged, and how many it wants.
    backlog: Cell<u64>,
    ideal_backlog: Cell<u64>,
}

impl Http {
    pub fn new(library: &'static Library, exchange: Exchange) -> Self {
        Self {
            library,
            exchange: exchange.into(),
            stream: Cell::default(),
            ended: Cell::default(),
            request: RefCell::default(),
            backlog: Cell::default(),
            ideal_backlog: FIRST_BACKLOG.into(),
        }
    }

    pub fn side(&self) -> Side {
        self.exchange.borrow().side()
    }

    pub fn is_complete(&self) -> bool {
        self.exchange.borrow().is_complete()
    }

    /// Whether the peer has acknowledged all that was sent.
    pub fn is_acknowledged(&self) -> bool {
        self.backlog.get() == 0
    }

    pub fn send_request(&self) -> Result<()> {
        let path = self.exchange.borrow_mut().request();
        self.send(format!("GET {path}\r\n").leak().as_bytes(), true)
    }

    /// # Safety
    ///
    /// The event must be the one that MsQuic is passing to this stream's callback.
    pub unsafe fn on_event(&self, event: &ffi::QUIC_STREAM_EVENT) -> Result<()> {
        let details = &event.__bindgen_anon_1;
        // SAFETY: the event's type says which member it has.
        unsafe {
            match event.Type {
                ffi::QUIC_STREAM_EVENT_RECEIVE => (0..details.RECEIVE.BufferCount as usize)
                    .map(|index| *details.RECEIVE.Buffers.add(index))
                    .filter(|part| part.Length > 0)
                    .try_for_each(|part| {
                        self.receive(slice::from_raw_parts(part.Buffer, part.Length as usize))
                    }),
                ffi::QUIC_STREAM_EVENT_PEER_SEND_SHUTDOWN => self.on_peer_finished(),
                ffi::QUIC_STREAM_EVENT_SEND_COMPLETE => {
                    let completion = details.SEND_COMPLETE;
                    let sent = Box::from_raw(completion.ClientContext.cast::<ffi::QUIC_BUFFER>());
                    if completion.Canceled != 0 {
                        return Ok(());
                    }
                    self.backlog
                        .update(|backlog| backlog - u64::from(sent.Length));
                    self.respond()
                }
                ffi::QUIC_STREAM_EVENT_IDEAL_SEND_BUFFER_SIZE => {
                    self.ideal_backlog
                        .set(details.IDEAL_SEND_BUFFER_SIZE.ByteCount);
                    self.respond()
                }
                ffi::QUIC_STREAM_EVENT_PEER_SEND_ABORTED => bail!("the peer reset the stream"),
                _ => Ok(()),
            }
        }
    }

    fn send(&self, data: &'static [u8], last: bool) -> Result<()> {
        // MsQuic keeps the pointer until the data is acknowledged, and then gives it back.
        let described = Box::into_raw(Box::new(buffer(data)));
        let flags = if last { ffi::QUIC_SEND_FLAG_FIN } else { 0 };
        self.backlog.update(|backlog| backlog + data.len() as u64);
        // SAFETY: the stream is open, and the data is static.
        check(unsafe {
            call!(
                self.library,
                StreamSend(self.stream.get(), described, 1, flags, described.cast())
            )
        })
    }

    fn receive(&self, data: &[u8]) -> Result<()> {
        if self.side() == Side::Client {
            return self.exchange.borrow_mut().receive(data);
        }
        let mut request = self.request.borrow_mut();
        request.extend(data);
        ensure!(request.len() <= LONGEST_REQUEST, "the request is too long");
        Ok(())
    }

    fn on_peer_finished(&self) -> Result<()> {
        if self.side() == Side::Client {
            return self.exchange.borrow_mut().finish();
        }
        let request = self.request.take();
        let path = request
            .strip_prefix(b"GET ")
            .context("the request is not a GET")?;
        self.exchange.borrow_mut().accept(path.trim_ascii())?;
        self.respond()
    }

    /// Keeps as much of the body queued as MsQuic wants.
    fn respond(&self) -> Result<()> {
        while !self.ended.get()
            && self.backlog.get() < self.ideal_backlog.get() + payload::MAX_CHUNK as u64
        {
            let mut exchange = self.exchange.borrow_mut();
            if exchange.side() == Side::Client || exchange.remaining() == 0 {
                break;
            }
            let part = exchange.unsent();
            exchange.sent(part.len());
            let last = exchange.remaining() == 0 && exchange.finish().is_ok();
            drop(exchange);
            self.send(part, last)?;
        }
        Ok(())
    }
}
