//! BoringSSL's errors, TLS alerts and QUIC's close codes as text.

use std::ffi::CStr;

use boring::error::ErrorStack;
use boring_sys as ffi;
use quiclab_common::quic::close;

/// Empties BoringSSL's error queue into a text.
pub fn drain_errors() -> String {
    let describe = |error: &boring::error::Error| {
        let reason = error.reason().unwrap_or("unknown error");
        error
            .data()
            .map_or(reason.to_owned(), |data| format!("{reason} ({data})"))
    };
    let mut errors: Vec<_> = ErrorStack::get().errors().iter().map(describe).collect();
    errors.dedup();
    errors.join(", ")
}

/// Describes the error in a QUIC CONNECTION_CLOSE frame, or returns `None` if it has none.
pub fn describe_close(application: bool, code: u64, reason: &[u8]) -> Option<String> {
    let error = match close::alert(application, code) {
        _ if close::is_clean(application, code) => return None,
        Some(alert) => describe_alert(alert),
        None if application => format!("HTTP/3 error {code:#x}"),
        None => format!("QUIC error {code:#x}"),
    };
    Some(match reason {
        [] => error,
        _ => format!("{error}: {}", reason.escape_ascii()),
    })
}

fn describe_alert(alert: u8) -> String {
    // SAFETY: the function returns a static C string for any value.
    let name = unsafe { CStr::from_ptr(ffi::SSL_alert_desc_string_long(alert.into())) };
    format!("TLS alert {alert} ({})", name.to_string_lossy())
}
