//! BoringSSL as quiclab's endpoints set it up and read it back.

mod errors;
mod observer;
mod patches;

use std::ffi::c_int;
use std::ptr;

use anyhow::{Context, Result};
use boring::ssl::{
    AlpnError, SslContextBuilder, SslFiletype, SslMethod, SslOptions, SslVersion, select_next_proto,
};
use boring::x509::verify::X509VerifyParamRef;
use boring_sys as ffi;
use foreign_types::ForeignTypeRef;
use quiclab_common::handshake::LARGEST_CHAIN;
use quiclab_common::liboqs::bind;
use quiclab_common::options::Algorithm;
use quiclab_common::{Options, Side, Unsupported};

use errors::drain_errors;

pub use errors::describe_close;
pub use observer::Observer;

/// HTTP/3, as ALPN spells it on the wire.
pub const ALPN_H3: &[u8] = b"\x02h3";

/// BoringSSL with the trial's algorithms loaded.
pub struct Tls {
    options: Options,
    providers: [String; 2],
}

impl Tls {
    /// Call this once, before anything else uses BoringSSL.
    pub fn load(options: &Options) -> Result<Self> {
        Ok(Self {
            options: options.clone(),
            providers: [
                bind(patches::bind_group, options.group(), drain_errors)?,
                bind(patches::bind_signature, options.signature(), drain_errors)?,
            ],
        })
    }

    /// A context that offers and accepts only the trial's algorithms and `alpn`, and never resumes.
    pub fn context(
        &self,
        side: Side,
        alpn: &'static [u8],
    ) -> Result<(SslContextBuilder, Observer)> {
        let options = &self.options;
        let mut builder = SslContextBuilder::new(SslMethod::tls())?;
        builder.set_min_proto_version(Some(SslVersion::TLS1_3))?;
        builder.set_options(SslOptions::NO_TICKET);
        restrict(&builder, options)?;
        match side {
            Side::Client => {
                builder.set_alpn_protos(alpn)?;
                // SAFETY: the context is alive.
                unsafe { ffi::SSL_CTX_set_max_cert_list(builder.as_ptr(), LARGEST_CHAIN) };
                // SAFETY: the parameters belong to the context, which is alive and not shared yet.
                let checks = unsafe {
                    X509VerifyParamRef::from_ptr_mut(ffi::SSL_CTX_get0_param(builder.as_ptr()))
                };
                checks.set_host(&options.server_name)?;
                builder
                    .set_ca_file(&options.ca)
                    .with_context(|| format!("cannot use --ca {:?}", options.ca))?;
            }
            Side::Server => {
                builder.set_alpn_select_callback(move |_, offered| {
                    select_next_proto(alpn, offered).ok_or(AlpnError::ALERT_FATAL)
                });
                builder
                    .set_certificate_chain_file(&options.cert)
                    .with_context(|| format!("cannot use --cert {:?}", options.cert))?;
                builder
                    .set_private_key_file(&options.key, SslFiletype::PEM)
                    .and_then(|()| builder.check_private_key())
                    .with_context(|| format!("cannot use --key {:?}", options.key))?;
            }
        }
        let observer = Observer::attach(&mut builder, side, options, self.providers.clone());
        Ok((builder, observer))
    }
}

fn restrict(builder: &SslContextBuilder, options: &Options) -> Result<(), Unsupported> {
    let check = |status: c_int, algorithm: Algorithm<'_>| match status {
        1 => Ok(()),
        _ => Err(Unsupported(format!(
            "BoringSSL does not have {} ({:#06x}): {}",
            algorithm.name,
            algorithm.id,
            drain_errors()
        ))),
    };
    let context = builder.as_ptr();
    let (kem, sig, cipher) = (options.group(), options.signature(), options.cipher_suite());
    // SAFETY: the context is alive, and each list has the one element that its count says.
    unsafe {
        check(ffi::SSL_CTX_set1_group_ids(context, &kem.id, 1), kem)?;
        check(
            ffi::SSL_CTX_set_signing_algorithm_prefs(context, &sig.id, 1),
            sig,
        )?;
        check(
            ffi::SSL_CTX_set_verify_algorithm_prefs(context, &sig.id, 1),
            sig,
        )?;
        check(
            ffi::SSL_CTX_set1_tls13_ciphers(context, &cipher.id, ptr::null(), 1),
            cipher,
        )
    }
}
