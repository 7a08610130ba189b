//! A request and its response, as HTTP/0.9 on one MsQuic stream. An upload's body follows its line.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use quiclab_common::{Exchange, Side, payload};

use crate::connection::{Connection, Progress};
use crate::ffi::{self, HQUIC};
use crate::library::{call, check};
use crate::settings::buffer;

const LONGEST_LINE: usize = 64;
/// What MsQuic wants queued until it says otherwise.
const FIRST_BACKLOG: u64 = 128 << 10;

/// MsQuic may call back from within a call, so no borrow is held across one.
pub struct Http {
    pub connection: Rc<Connection>,
    stream: HQUIC,
    /// A server has the exchange once it has the request's line. Neither side has it after its end.
    exchange: RefCell<Option<Exchange>>,
    line: RefCell<Vec<u8>>,
    /// Whether this side's message has begun and not ended.
    is_sending: Cell<bool>,
    /// The bytes that MsQuic has and the peer has not acknowledged, and how many it wants.
    backlog: Cell<u64>,
    ideal_backlog: Cell<u64>,
}

impl Progress for Http {
    fn unfinished(&self) -> Option<Exchange> {
        self.exchange.borrow().clone()
    }
}

impl Http {
    pub fn new(connection: Rc<Connection>, stream: HQUIC, exchange: Option<Exchange>) -> Self {
        Self {
            connection,
            stream,
            exchange: exchange.into(),
            line: RefCell::default(),
            is_sending: Cell::default(),
            backlog: Cell::default(),
            ideal_backlog: FIRST_BACKLOG.into(),
        }
    }

    fn side(&self) -> Side {
        self.connection.table.options.side
    }

    fn with<T>(&self, work: impl FnOnce(&mut Exchange) -> Result<T>) -> Result<T> {
        let mut exchange = self.exchange.borrow_mut();
        work(exchange.as_mut().context("the stream has no request")?)
    }

    pub fn send_request(&self) -> Result<()> {
        let line =
            self.with(|exchange| Ok(format!("{} {}\r\n", exchange.method(), exchange.request())))?;
        self.is_sending
            .set(self.with(|exchange| Ok(exchange.to_send() > 0))?);
        self.line.replace(line.into());
        // SAFETY: a client's line stays as it is until the stream is closed.
        let line = unsafe { &*self.line.as_ptr() };
        self.send(line, !self.is_sending.get())?;
        self.send_body()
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
                    self.send_body()
                }
                ffi::QUIC_STREAM_EVENT_IDEAL_SEND_BUFFER_SIZE => {
                    self.ideal_backlog
                        .set(details.IDEAL_SEND_BUFFER_SIZE.ByteCount);
                    self.send_body()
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
        let library = self.connection.table.library;
        // SAFETY: the stream is open, and the data outlives it.
        check(unsafe {
            call!(
                library,
                StreamSend(self.stream, described, 1, flags, described.cast())
            )
        })
    }

    fn receive(&self, mut data: &[u8]) -> Result<()> {
        if self.exchange.borrow().is_none() {
            let end = data.iter().position(|&byte| byte == b'\n');
            let part = data.split_off(..end.map_or(data.len(), |end| end + 1));
            self.line.borrow_mut().extend(part.unwrap_or_default());
            ensure!(
                self.line.borrow().len() <= LONGEST_LINE,
                "the request is too long"
            );
            match end {
                Some(_) => self.accept()?,
                None => return Ok(()),
            }
        }
        self.with(|exchange| exchange.receive(data))
    }

    fn accept(&self) -> Result<()> {
        let line = self.line.take();
        let mut words = line.trim_ascii().splitn(2, |&byte| byte == b' ');
        let [method, path] = [(); 2].map(|()| words.next().unwrap_or_default());
        self.exchange.replace(Some(Exchange::accept(method, path)?));
        Ok(())
    }

    fn on_peer_finished(&self) -> Result<()> {
        if self.side() == Side::Client {
            return self.finish();
        }
        if self.exchange.borrow().is_none() {
            self.accept()?;
        }
        self.with(|exchange| exchange.check_received())?;
        self.is_sending.set(true);
        self.send_body()
    }

    fn finish(&self) -> Result<()> {
        self.with(Exchange::finish)?;
        if let (Some(exchange), false) = (self.exchange.take(), self.connection.has_ended.get()) {
            self.connection.on_finished(exchange);
        }
        Ok(())
    }

    /// Keeps as much of the body queued as MsQuic wants.
    fn send_body(&self) -> Result<()> {
        while self.is_sending.get()
            && !self.connection.has_ended.get()
            && self.backlog.get() < self.ideal_backlog.get() + payload::MAX_CHUNK as u64
        {
            let (part, last) = self.with(|exchange| {
                let part = exchange.unsent();
                exchange.sent(part.len());
                Ok((part, exchange.to_send() == 0))
            })?;
            self.is_sending.set(!last);
            self.send(part, last)?;
            if last && self.side() == Side::Server {
                self.finish()?;
            }
        }
        Ok(())
    }
}
