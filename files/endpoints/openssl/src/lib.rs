//! OpenSSL and quictls as quiclab's endpoints set them up and read them back.
//!
//! `$OPENSSL_DIR` names the build. The contexts belong to another library, such as nginx.

mod observer;

use std::ffi::{CStr, CString, c_int, c_long, c_void};

use anyhow::{Result, bail, ensure};
use openssl_sys as ffi;
use quiclab_common::handshake::LARGEST_CHAIN;
use quiclab_common::options::Algorithm;
use quiclab_common::{Options, Side, Unsupported};

pub use observer::{describe, diagnosis, forget, handshake_times, report, reset, secrets};

type Names = [(u16, &'static CStr)];

const GROUPS: &Names = &[
    (0x17, c"P-256"),
    (0x18, c"P-384"),
    (0x19, c"P-521"),
    (0x1d, c"X25519"),
    (0x200, c"MLKEM512"),
    (0x201, c"MLKEM768"),
    (0x202, c"MLKEM1024"),
    (0x11ec, c"X25519MLKEM768"),
];
const SIGNATURES: &Names = &[
    (0x0403, c"ecdsa_secp256r1_sha256"),
    (0x0503, c"ecdsa_secp384r1_sha384"),
    (0x0603, c"ecdsa_secp521r1_sha512"),
    (0x0804, c"rsa_pss_rsae_sha256"),
    (0x0807, c"ed25519"),
    (0x0904, c"mldsa44"),
    (0x0905, c"mldsa65"),
    (0x0906, c"mldsa87"),
];
const SUITES: &Names = &[
    (0x1301, c"TLS_AES_128_GCM_SHA256"),
    (0x1302, c"TLS_AES_256_GCM_SHA384"),
    (0x1303, c"TLS_CHACHA20_POLY1305_SHA256"),
    (0xff01, c"TLS_NOOP_SHA256"),
];
const SET_MAX_CERT_LIST: c_int = 51;

unsafe extern "C" {
    fn SSL_CTX_get0_param(context: *mut ffi::SSL_CTX) -> *mut ffi::X509_VERIFY_PARAM;
}

/// The trial's algorithms as OpenSSL names them.
#[derive(Clone)]
pub struct Policy {
    group: CString,
    signature: CString,
    suite: CString,
    server_name: CString,
    keylog: bool,
}

impl Policy {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            group: name_of(options.group(), GROUPS)?,
            signature: name_of(options.signature(), SIGNATURES)?,
            suite: name_of(options.cipher_suite(), SUITES)?,
            server_name: CString::new(options.server_name.as_str())?,
            keylog: options.keylog.is_some(),
        })
    }

    /// Makes a context offer and accept only the trial's algorithms, never resume, and be observed.
    ///
    /// # Safety
    ///
    /// `context` must be a live `SSL_CTX` that has no connection yet.
    pub unsafe fn apply(&self, context: *mut c_void, side: Side) -> Result<()> {
        let context = context.cast::<ffi::SSL_CTX>();
        let check = |succeeded: bool, name: &CStr| match succeeded {
            true => Ok(()),
            false => Err(Unsupported(format!("this OpenSSL does not have {name:?}"))),
        };
        // SAFETY: the context is alive, and OpenSSL copies the strings.
        unsafe {
            // NOOP and RSA-1024 are below every other level.
            ffi::SSL_CTX_set_security_level(context, 0);
            ffi::SSL_CTX_set_min_proto_version(context, ffi::TLS1_3_VERSION as c_int);
            ffi::SSL_CTX_set_num_tickets(context, 0);
            check(
                ffi::SSL_CTX_set1_groups_list(context, self.group.as_ptr()) == 1,
                &self.group,
            )?;
            check(
                ffi::SSL_CTX_set1_sigalgs_list(context, self.signature.as_ptr()) == 1,
                &self.signature,
            )?;
            check(
                ffi::SSL_CTX_set_ciphersuites(context, self.suite.as_ptr()) == 1,
                &self.suite,
            )?;
            if side == Side::Client {
                let largest = LARGEST_CHAIN as c_long;
                ffi::SSL_CTX_ctrl(context, SET_MAX_CERT_LIST, largest, std::ptr::null_mut());
                let checks = SSL_CTX_get0_param(context);
                let named = ffi::X509_VERIFY_PARAM_set1_host(checks, self.server_name.as_ptr(), 0);
                ensure!(
                    named == 1,
                    "cannot use --server-name {:?}",
                    self.server_name
                );
            }
            observer::attach(context, side, self.keylog);
        }
        Ok(())
    }
}

/// The provider in `roles/provider` goes by the catalogue's names.
fn name_of(algorithm: Algorithm<'_>, names: &Names) -> Result<CString> {
    match names.iter().find(|(id, _)| *id == algorithm.id) {
        Some(&(_, name)) if algorithm.library.is_none() => Ok(name.into()),
        None if algorithm.library.is_some() => Ok(CString::new(algorithm.name)?),
        _ => bail!(Unsupported(format!(
            "this OpenSSL does not have {}",
            algorithm.name
        ))),
    }
}
