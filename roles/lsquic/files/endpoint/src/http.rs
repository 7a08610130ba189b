//! The request and its response on LSQUIC's HTTP/3 stream.

use std::ffi::{c_int, c_void};
use std::{io, slice};

use anyhow::{Context, Result};
use quiclab_common::{Exchange, Side};

use crate::headers::{self, Fields};
use crate::sys::{self, lsquic_stream};

const SHUT_WRITE: c_int = 1;
/// LSQUIC fills all packets of a tick before it protects the first. This many stay in the cache.
const BURST: u64 = 256 << 10;

/// A stream, for as long as one of its callbacks runs.
pub struct Stream(*mut lsquic_stream);

impl Stream {
    /// # Safety
    ///
    /// The stream must outlive the result, and its engine must use [`headers::DECODER`].
    pub unsafe fn new(stream: *mut lsquic_stream) -> Self {
        Self(stream)
    }

    fn want(&self, read: bool, write: bool) {
        // SAFETY: the stream is alive.
        unsafe {
            sys::lsquic_stream_wantread(self.0, read.into());
            sys::lsquic_stream_wantwrite(self.0, write.into());
        }
    }

    fn receive_headers(&self) -> Result<Box<Fields>> {
        // SAFETY: as for `new`.
        unsafe { Fields::take(self.0) }
    }

    fn send_headers(&self, fields: &[[&str; 2]]) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { headers::send(self.0, fields) }
    }

    /// Shows the body's pieces to `take` where LSQUIC has them. Returns whether the body has ended.
    fn read<F: FnMut(&[u8])>(&self, mut take: F) -> io::Result<bool> {
        unsafe extern "C" fn show<F: FnMut(&[u8])>(
            take: *mut c_void,
            data: *const u8,
            length: usize,
            _fin: c_int,
        ) -> usize {
            if length > 0 {
                // SAFETY: the first pointer is the one given below, and the second has that length.
                unsafe { (*take.cast::<F>())(slice::from_raw_parts(data, length)) };
            }
            length
        }
        loop {
            // SAFETY: the stream is alive, and `take` outlives the call.
            match checked(unsafe {
                sys::lsquic_stream_readf(self.0, Some(show::<F>), (&raw mut take).cast())
            }) {
                Ok(0) => return Ok(true),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
                Err(error) => return Err(error),
            }
        }
    }

    fn write(&self, data: &[u8]) -> io::Result<usize> {
        // SAFETY: the stream is alive, and the pointer and the length are the slice's.
        checked(unsafe { sys::lsquic_stream_write(self.0, data.as_ptr().cast(), data.len()) })
    }

    fn end(&self) -> io::Result<()> {
        // SAFETY: the stream is alive.
        checked(unsafe { sys::lsquic_stream_shutdown(self.0, SHUT_WRITE) } as isize).map(drop)
    }
}

fn checked(status: isize) -> io::Result<usize> {
    usize::try_from(status).map_err(|_| io::Error::last_os_error())
}

pub struct Http {
    pub exchange: Exchange,
    authority: String,
    headers_sent: bool,
    headers_received: bool,
}

impl Http {
    pub fn new(exchange: Exchange, authority: &str) -> Self {
        Self {
            exchange,
            authority: authority.to_owned(),
            headers_sent: false,
            headers_received: false,
        }
    }

    pub fn on_open(&mut self, stream: &Stream) -> Result<()> {
        let is_server = self.exchange.side() == Side::Server;
        stream.want(is_server, !is_server);
        Ok(())
    }

    pub fn on_readable(&mut self, stream: &Stream) -> Result<()> {
        if self.exchange.side() == Side::Server {
            stream.want(false, true);
            return self
                .exchange
                .accept(stream.receive_headers()?.get(":path")?);
        }
        if !self.headers_received {
            self.exchange
                .check_status(stream.receive_headers()?.get(":status")?)?;
            self.headers_received = true;
        }
        let mut verdict = Ok(());
        let ended = stream.read(|data| {
            if verdict.is_ok() {
                verdict = self.exchange.receive(data);
            }
        });
        verdict?;
        if ended.context("cannot read the response")? {
            self.exchange.finish()?;
            stream.want(false, false);
        }
        Ok(())
    }

    pub fn on_writable(&mut self, stream: &Stream) -> Result<()> {
        match self.exchange.side() {
            Side::Client => self.request(stream).context("cannot send the request"),
            Side::Server => self.respond(stream).context("cannot send the response"),
        }
    }

    fn request(&mut self, stream: &Stream) -> Result<()> {
        stream.send_headers(&[
            [":method", "GET"],
            [":scheme", "https"],
            [":authority", &self.authority],
            [":path", &self.exchange.request()],
        ])?;
        stream.want(true, false);
        Ok(stream.end()?)
    }

    fn respond(&mut self, stream: &Stream) -> Result<()> {
        if !self.headers_sent {
            stream.send_headers(&[[":status", "200"]])?;
            self.headers_sent = true;
        }
        let pause_at = self.exchange.transferred() + BURST;
        while self.exchange.remaining() > 0 {
            let chunk = self.exchange.unsent();
            let length = stream.write(chunk)?;
            self.exchange.sent(length);
            let paused = self.exchange.transferred() >= pause_at && self.exchange.remaining() > 0;
            if length < chunk.len() || paused {
                return Ok(());
            }
        }
        stream.end()?;
        self.exchange.finish()
    }
}
