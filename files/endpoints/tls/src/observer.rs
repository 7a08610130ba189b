//! Reads a handshake back through BoringSSL's callbacks, because a QUIC library may free its
//! `SSL` as soon as the handshake is over.

use std::ffi::{c_int, c_void};
use std::slice;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use anyhow::Result;
use boring::ex_data::Index;
use boring::ssl::{SslContext, SslContextBuilder, SslInfoCallbackMode, SslRef, SslVerifyMode};
use boring::x509::X509;
use boring_sys as ffi;
use foreign_types::ForeignTypeRef;
use quiclab_common::handshake::{FINISHED, Messages, Proof, rejection};
use quiclab_common::libraries::Providers;
use quiclab_common::{Options, Report, Side};

use crate::errors::drain_errors;

static INDEX: LazyLock<Index<SslContext, Observer>> =
    LazyLock::new(|| SslContext::new_ex_index().expect("out of memory"));

/// What a finished handshake negotiated.
struct Negotiated {
    cipher_id: Option<u16>,
    alpn: Option<Vec<u8>>,
    resumed: bool,
    early_data: bool,
    own_certificate: Option<X509>,
    peer_certificate: Option<X509>,
}

#[derive(Default)]
struct Seen {
    messages: Messages,
    negotiated: Option<Negotiated>,
    leaf_verified: bool,
    problems: Vec<String>,
    secrets: String,
}

/// The record of a context's latest connection.
#[derive(Clone)]
pub struct Observer {
    seen: Arc<Mutex<Seen>>,
    side: Side,
    options: Options,
    providers: Providers,
}

impl Observer {
    pub(crate) fn attach(
        builder: &mut SslContextBuilder,
        side: Side,
        options: &Options,
        providers: Providers,
    ) -> Self {
        let observer = Self {
            seen: Arc::default(),
            side,
            options: options.clone(),
            providers,
        };
        builder.set_ex_data(*INDEX, observer.clone());
        // SAFETY: the context is alive, and the callback needs no argument.
        unsafe { ffi::SSL_CTX_set_msg_callback(builder.as_ptr(), Some(on_message)) };
        let guess = options.key_share_id.filter(|_| side == Side::Client);
        builder.set_info_callback(move |ssl, mode, _| {
            if mode == SslInfoCallbackMode::HANDSHAKE_DONE {
                seen_by(ssl).negotiated = Some(Negotiated::read(ssl));
            } else if let (SslInfoCallbackMode::HANDSHAKE_START, Some(guess)) = (mode, guess) {
                // A QUIC library shows its `SSL` nowhere else. By itself, BoringSSL would send both
                // a classical share and a post-quantum one.
                // SAFETY: the connection is alive, and the list has one element.
                unsafe { ffi::SSL_set1_client_key_shares(ssl.as_ptr(), &guess, 1) };
            }
        });
        if options.keylog.is_some() {
            builder.set_keylog_callback(|ssl, line| seen_by(ssl).secrets.extend([line, "\n"]));
        }
        if options.identity(side.peer()).is_some() {
            let observer = observer.clone();
            let mode = SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT;
            builder.set_verify_callback(mode, move |passed, chain| {
                let mut seen = observer.seen();
                seen.leaf_verified = passed && chain.error_depth() == 0;
                if let (false, Err(error)) = (passed, chain.verify_result()) {
                    seen.problems.push(format!("{}: {error}", rejection(side)));
                }
                passed
            });
        }
        observer
    }

    /// Forgets the previous connection.
    pub fn reset(&self) {
        *self.seen() = Seen::default();
        drain_errors();
    }

    pub fn is_established(&self) -> bool {
        self.seen().negotiated.is_some()
    }

    /// What went wrong in TLS, if anything did.
    pub fn diagnosis(&self) -> Vec<String> {
        let mut problems = self.seen().problems.clone();
        let errors = drain_errors();
        if !errors.is_empty() {
            problems.push(format!("BoringSSL: {errors}"));
        }
        problems
    }

    /// Adds the handshake's keys to the result, and appends its secrets to `--keylog`.
    pub fn report(&self, report: &mut Report) -> Result<()> {
        self.describe(report);
        self.options.log_secrets(&self.secrets())
    }

    pub fn secrets(&self) -> String {
        self.seen().secrets.clone()
    }

    pub fn describe(&self, report: &mut Report) {
        let seen = self.seen();
        self.providers.report(report);
        // SAFETY: the function only reads what BoringSSL found out about the CPU.
        report.set("aes_ni", unsafe { ffi::EVP_has_aes_hardware() } == 1);
        seen.messages.report(self.side, report);
        if let Some(negotiated) = &seen.negotiated {
            negotiated.report(report);
        }
        let proof = seen.negotiated.as_ref().map(|negotiated| Proof {
            resumed: negotiated.resumed,
            own_key_bits: key_bits(&negotiated.own_certificate),
            peer_key_bits: key_bits(&negotiated.peer_certificate),
            peer_verified: seen.leaf_verified,
        });
        proof.unwrap_or_default().report(self.side, report);
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("a callback panicked")
    }
}

impl Negotiated {
    fn read(ssl: &SslRef) -> Self {
        Self {
            cipher_id: ssl.current_cipher().map(|cipher| cipher.protocol_id()),
            alpn: ssl.selected_alpn_protocol().map(Vec::from),
            resumed: ssl.session_reused(),
            // SAFETY: the connection is alive.
            early_data: unsafe { ffi::SSL_early_data_accepted(ssl.as_ptr()) } == 1,
            own_certificate: ssl.certificate().map(ToOwned::to_owned),
            peer_certificate: ssl.peer_certificate(),
        }
    }

    fn report(&self, report: &mut Report) {
        report.set("cipher_id", self.cipher_id);
        report.set("alpn", self.alpn.as_deref().map(String::from_utf8_lossy));
        report.set("resumed", self.resumed);
        report.set("early_data", self.early_data);
    }
}

fn key_bits(leaf: &Option<X509>) -> Option<u32> {
    Some(leaf.as_ref()?.public_key().ok()?.bits())
}

fn seen_by(ssl: &SslRef) -> MutexGuard<'_, Seen> {
    let observer = ssl.ssl_context().ex_data(*INDEX);
    observer.expect("attach stores the observer").seen()
}

unsafe extern "C" fn on_message(
    is_write: c_int,
    _version: c_int,
    content_type: c_int,
    data: *const c_void,
    length: usize,
    ssl: *mut ffi::SSL,
    _argument: *mut c_void,
) {
    if content_type == ffi::SSL3_RT_HANDSHAKE {
        // SAFETY: BoringSSL passes a live connection and a whole message.
        let (ssl, message) = unsafe {
            (
                SslRef::from_ptr(ssl),
                slice::from_raw_parts(data.cast(), length),
            )
        };
        let sender = match ssl.is_server() == (is_write == 1) {
            true => Side::Server,
            false => Side::Client,
        };
        let mut seen = seen_by(ssl);
        seen.messages.read(message, sender);
        // Such a server answers before its handshake is over, and may never see the end of it.
        // SAFETY: the connection is alive.
        if ssl.is_server()
            && message.first() == Some(&FINISHED)
            && unsafe { ffi::SSL_early_data_accepted(ssl.as_ptr()) } == 1
        {
            seen.negotiated = Some(Negotiated::read(ssl));
        }
    }
}
