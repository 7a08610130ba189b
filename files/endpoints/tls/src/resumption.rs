//! Tickets and early data.

use std::io::{Read, Write};

use anyhow::Result;
use boring::ssl::{ErrorCode, SslContextBuilder, SslOptions, SslSessionCacheMode, SslStream};
use boring_sys as ffi;
use foreign_types::ForeignTypeRef;
use quiclab_common::Options;

pub(crate) fn configure(builder: &mut SslContextBuilder, options: &Options) -> Result<()> {
    if !options.resumes() {
        builder.set_options(SslOptions::NO_TICKET);
        return Ok(());
    }
    builder.set_session_id_context(b"quiclab")?;
    builder.set_session_cache_mode(SslSessionCacheMode::CLIENT);
    // SAFETY: the context is alive.
    unsafe {
        ffi::SSL_CTX_set_num_tickets(builder.as_ptr(), 1);
        ffi::SSL_CTX_set_early_data_enabled(builder.as_ptr(), options.has_early_data().into());
    }
    Ok(())
}

/// Runs a client's handshake over TCP to its end. Returns whether `early` was sent and accepted.
pub fn connect<S: Read + Write>(stream: &mut SslStream<S>, early: Option<&[u8]>) -> Result<bool> {
    stream.connect()?;
    let ssl = stream.ssl().as_ptr();
    // SAFETY: the connection is alive, here and below.
    let Some(early) = early.filter(|_| unsafe { ffi::SSL_in_early_data(ssl) } == 1) else {
        return Ok(false);
    };
    stream.write_all(early)?;
    match stream.do_handshake() {
        Err(error) if error.code() == ErrorCode::from_raw(ffi::SSL_ERROR_EARLY_DATA_REJECTED) => {
            // SAFETY: as above.
            unsafe { ffi::SSL_reset_early_data_reject(ssl) };
            Ok(stream.do_handshake().map(|()| false)?)
        }
        outcome => Ok(outcome.map(|()| true)?),
    }
}
