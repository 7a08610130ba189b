//! Early data, for which OpenSSL has functions of its own.

use std::ffi::c_int;
use std::io::{self, Read, Write};

use anyhow::Result;
use foreign_types::ForeignTypeRef;
use openssl::ssl::SslStream;
use openssl_sys as ffi;

const ACCEPTED: c_int = 2;

unsafe extern "C" {
    fn SSL_get_early_data_status(ssl: *const ffi::SSL) -> c_int;
}

/// Runs a client's handshake to its end. Returns whether `early` was sent and accepted.
pub fn connect<S: Read + Write>(stream: &mut SslStream<S>, early: Option<&[u8]>) -> Result<bool> {
    let session = stream.ssl().session();
    let allowed = session.is_some_and(|session| session.max_early_data() > 0);
    if let Some(early) = early.filter(|_| allowed) {
        stream.write_early_data(early)?;
    }
    stream.connect()?;
    // SAFETY: the connection is alive.
    Ok(unsafe { SSL_get_early_data_status(stream.ssl().as_ptr()) } == ACCEPTED)
}

/// A server's connection, which reads and answers early data like any other.
pub struct ServerStream<S> {
    stream: SslStream<S>,
    /// Whether the client has not ended its early data yet.
    is_early: bool,
}

impl<S: Read + Write> ServerStream<S> {
    /// With `takes_early_data`, the first read runs the handshake.
    pub fn accept(mut stream: SslStream<S>, takes_early_data: bool) -> Result<Self> {
        if !takes_early_data {
            stream.accept()?;
        }
        Ok(Self {
            stream,
            is_early: takes_early_data,
        })
    }
}

impl<S: Read + Write> Read for ServerStream<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_early {
            match self
                .stream
                .read_early_data(buffer)
                .map_err(io::Error::other)?
            {
                0 => self.is_early = false,
                length => return Ok(length),
            }
            self.stream.accept().map_err(io::Error::other)?;
        }
        self.stream.read(buffer)
    }
}

impl<S: Read + Write> Write for ServerStream<S> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        match self.is_early {
            true => self.stream.write_early_data(data).map_err(io::Error::other),
            false => self.stream.write(data),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
