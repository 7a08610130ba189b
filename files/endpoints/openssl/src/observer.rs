//! Reads the latest handshake of each side back through OpenSSL's callbacks, because the library
//! that owns an `SSL` may free it at any time.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Instant;
use std::{ptr, slice};

use anyhow::Result;
use openssl_sys as ffi;
use quiclab_common::handshake::{CLIENT_HELLO, FINISHED, Messages};
use quiclab_common::timing::HandshakeTimes;
use quiclab_common::{Options, Report, Side};

const HANDSHAKE: c_int = 22;
const INFO_CPU_SETTINGS: c_int = 1008;
/// AES-NI in the first word of `OPENSSL_ia32cap`, and VAES in the second.
const AES_BITS: [u64; 2] = [1 << 57, 1 << 41];

type MessageCallback =
    unsafe extern "C" fn(c_int, c_int, c_int, *const c_void, usize, *mut ffi::SSL, *mut c_void);

unsafe extern "C" {
    fn SSL_CTX_set_msg_callback(context: *mut ffi::SSL_CTX, callback: MessageCallback);
    fn SSL_get0_peer_certificate(ssl: *const ffi::SSL) -> *mut ffi::X509;
    fn SSL_CIPHER_get_protocol_id(cipher: *const ffi::SSL_CIPHER) -> u16;
    fn X509_get0_pubkey(certificate: *const ffi::X509) -> *mut ffi::EVP_PKEY;
    fn OPENSSL_info(what: c_int) -> *const c_char;
}

/// What a handshake negotiated.
struct Negotiated {
    cipher_id: u16,
    alpn: Option<String>,
    resumed: bool,
    key_bits: Option<c_int>,
}

#[derive(Default)]
struct Seen {
    messages: Messages,
    times: HandshakeTimes,
    negotiated: Option<Negotiated>,
    leaf_verified: bool,
    problems: Vec<String>,
    secrets: String,
}

static SEEN: LazyLock<[Mutex<Seen>; 2]> = LazyLock::new(Default::default);

fn seen(side: Side) -> MutexGuard<'static, Seen> {
    SEEN[side as usize].lock().expect("a callback panicked")
}

unsafe fn side_of(ssl: *const ffi::SSL) -> Side {
    // SAFETY: the caller's connection is alive.
    match unsafe { ffi::SSL_is_server(ssl.cast_mut()) } {
        0 => Side::Client,
        _ => Side::Server,
    }
}

pub(crate) unsafe fn attach(context: *mut ffi::SSL_CTX, side: Side, keylog: bool) {
    // SAFETY: the caller's context is alive, and the callbacks need no argument.
    unsafe {
        SSL_CTX_set_msg_callback(context, on_message);
        if keylog {
            ffi::SSL_CTX_set_keylog_callback(context, Some(on_secret));
        }
        if side == Side::Client {
            ffi::SSL_CTX_set_verify(context, ffi::SSL_VERIFY_PEER, Some(on_certificate));
        }
    }
}

/// Forgets the previous connections.
pub fn reset() {
    for side in [Side::Client, Side::Server] {
        forget(side);
    }
}

pub fn forget(side: Side) {
    *seen(side) = Seen::default();
}

/// When a side handed over its first message and its last.
pub fn handshake_times(side: Side) -> HandshakeTimes {
    seen(side).times
}

/// What went wrong in TLS, if anything did.
pub fn diagnosis(side: Side) -> Vec<String> {
    seen(side).problems.clone()
}

/// Adds the handshake's keys to the result, and appends its secrets to `--keylog`.
pub fn report(options: &Options, report: &mut Report) -> Result<()> {
    describe(options.side, report);
    options.log_secrets(&secrets(options.side))
}

pub fn secrets(side: Side) -> String {
    seen(side).secrets.clone()
}

pub fn describe(side: Side, report: &mut Report) {
    let seen = seen(side);
    report.set("kem_provider", "builtin");
    report.set("sig_provider", "builtin");
    // SAFETY: the result is a static C string, or null.
    let settings = unsafe {
        OPENSSL_info(INFO_CPU_SETTINGS)
            .as_ref()
            .map(|text| CStr::from_ptr(text))
    };
    report.set(
        "aes_ni",
        settings.and_then(|text| has_aes_instructions(text.to_str().ok()?)),
    );
    seen.messages.report(side, report);
    if let Some(negotiated) = &seen.negotiated {
        report.set("cipher_id", negotiated.cipher_id);
        report.set("alpn", negotiated.alpn.as_deref());
        report.set("resumed", negotiated.resumed);
        report.set("key_bits", negotiated.key_bits);
    }
    if side == Side::Client {
        report.set(
            "certificate_verified",
            seen.leaf_verified && seen.negotiated.is_some(),
        );
    }
}

/// Reads a text such as `OPENSSL_ia32cap=0x7ffa:0x40 env:...`.
fn has_aes_instructions(settings: &str) -> Option<bool> {
    let words = settings.split_once("OPENSSL_ia32cap=")?.1.split([':', ' ']);
    let mut found = false;
    for (word, bit) in words.zip(AES_BITS) {
        found |= u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()? & bit != 0;
    }
    Some(found)
}

impl Negotiated {
    unsafe fn read(ssl: *mut ffi::SSL, side: Side) -> Self {
        let (mut alpn, mut length) = (ptr::null(), 0);
        // SAFETY: the caller's connection is alive and has a cipher. What may be null is checked.
        unsafe {
            ffi::SSL_get0_alpn_selected(ssl, &mut alpn, &mut length);
            let leaf = match side {
                Side::Client => SSL_get0_peer_certificate(ssl),
                Side::Server => ffi::SSL_get_certificate(ssl),
            };
            Self {
                cipher_id: SSL_CIPHER_get_protocol_id(ffi::SSL_get_current_cipher(ssl)),
                alpn: (length > 0).then(|| {
                    slice::from_raw_parts(alpn, length as usize)
                        .escape_ascii()
                        .to_string()
                }),
                resumed: ffi::SSL_session_reused(ssl) == 1,
                key_bits: (!leaf.is_null()).then(|| ffi::EVP_PKEY_get_bits(X509_get0_pubkey(leaf))),
            }
        }
    }
}

unsafe extern "C" fn on_message(
    written: c_int,
    _version: c_int,
    content_type: c_int,
    data: *const c_void,
    length: usize,
    ssl: *mut ffi::SSL,
    _argument: *mut c_void,
) {
    if content_type != HANDSHAKE {
        return;
    }
    // SAFETY: OpenSSL passes a live connection and a whole message.
    let (side, message) = unsafe { (side_of(ssl), slice::from_raw_parts(data.cast(), length)) };
    let mut seen = seen(side);
    seen.messages.read(message);
    match (written, message.first()) {
        (1, Some(&CLIENT_HELLO)) => _ = seen.times.hello_sent.get_or_insert_with(Instant::now),
        (1, Some(&FINISHED)) => {
            // SAFETY: by its own Finished, a side has negotiated everything.
            seen.negotiated = Some(unsafe { Negotiated::read(ssl, side) });
            seen.times.finished_sent = Some(Instant::now());
        }
        _ => {}
    }
}

unsafe extern "C" fn on_secret(ssl: *const ffi::SSL, line: *const c_char) {
    // SAFETY: OpenSSL passes a live connection and a C string.
    let (side, line) = unsafe { (side_of(ssl), CStr::from_ptr(line)) };
    seen(side).secrets.extend([&line.to_string_lossy(), "\n"]);
}

extern "C" fn on_certificate(passed: c_int, chain: *mut ffi::X509_STORE_CTX) -> c_int {
    let mut seen = seen(Side::Client);
    // SAFETY: OpenSSL passes a live chain, and has a C string for any error.
    unsafe {
        seen.leaf_verified = passed == 1 && ffi::X509_STORE_CTX_get_error_depth(chain) == 0;
        if passed != 1 {
            let error =
                ffi::X509_verify_cert_error_string(ffi::X509_STORE_CTX_get_error(chain).into());
            let error = CStr::from_ptr(error).to_string_lossy();
            seen.problems.push(format!(
                "the certificate was rejected for --ca and --server-name: {error}"
            ));
        }
    }
    passed
}

#[cfg(test)]
mod tests {
    use super::has_aes_instructions;

    #[test]
    fn either_kind_of_aes_instruction_counts() {
        for (settings, expected) in [
            (
                "CPUINFO: OPENSSL_ia32cap=0x7ffa320b078bffff:0x0",
                Some(true),
            ),
            (
                "OPENSSL_ia32cap=0x7dfa320b078bffff:0x20000000000 env:~0x2",
                Some(true),
            ),
            (
                "OPENSSL_ia32cap=0x7dfa320b078bffff:0x40000000000:0xffffffffffffffff env:~0x2",
                Some(false),
            ),
            ("CPUINFO: N/A", None),
        ] {
            assert_eq!(has_aes_instructions(settings), expected, "{settings}");
        }
    }
}
