//! The error codes with which a connection closes.

use crate::tls::handshake::note_alert;

pub const H3_NO_ERROR: u16 = 0x100;
pub const H3_INTERNAL_ERROR: u16 = 0x102;
/// This code stands for any code of the application until the handshake is confirmed. A client can
/// have its answer to early data before that (RFC 9000, section 10.2.3).
const APPLICATION_ERROR: u64 = 0xc;

pub fn is_clean(is_of_application: bool, code: u64) -> bool {
    let other = if is_of_application {
        H3_NO_ERROR.into()
    } else {
        APPLICATION_ERROR
    };
    code == 0 || code == other
}

/// Returns the TLS alert that a code carries (RFC 9001, section 4.8).
pub fn alert(is_of_application: bool, code: u64) -> Option<u8> {
    (!is_of_application && code >> 8 == 1).then_some(code as u8)
}

/// Notes that the peer has closed with this code.
pub fn note(is_of_application: bool, code: u64) {
    alert(is_of_application, code)
        .into_iter()
        .for_each(note_alert);
}
