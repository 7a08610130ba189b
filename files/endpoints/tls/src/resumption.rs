//! Tickets and early data.

use anyhow::Result;
use boring::ssl::{SslContextBuilder, SslOptions, SslSessionCacheMode};
use boring_sys as ffi;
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
