//! quiclab's TLS client and server on OpenSSL, with liboqs through the provider in `roles/provider`.

use std::ffi::{c_char, c_long};
use std::io::{Read, Write};

use anyhow::{Context as _, Result, ensure};
use openssl::error::ErrorStack;
use openssl::ssl::{
    AlpnError, Ssl, SslContext, SslFiletype, SslMethod, SslStream, select_next_proto,
};
use openssl_sys as ffi;
use quiclab_common::liboqs::bind;
use quiclab_common::options::Flush;
use quiclab_common::stream::{self, ALPN, Context, Library, Socket};
use quiclab_common::{Options, Report, Side};
use quiclab_openssl::Policy;

/// From roles/openssl/files/patches/early-flush.patch.
const MODE_EARLY_FLUSH: c_long = 0x4000_0000;

unsafe extern "C" {
    fn quiclab_provider_bind_group(id: u16, library: *const c_char) -> *const c_char;
    fn quiclab_provider_bind_signature(id: u16, library: *const c_char) -> *const c_char;
    fn quiclab_provider_load() -> bool;
}

#[derive(Clone)]
struct OpenSsl {
    options: Options,
    providers: [String; 2],
}

struct Setup {
    library: OpenSsl,
    side: Side,
    context: SslContext,
    flush: Flush,
}

impl Library for OpenSsl {
    type Context = Setup;

    fn load(options: &Options) -> Result<Self> {
        let errors = || ErrorStack::get().to_string();
        let providers = [
            bind(quiclab_provider_bind_group, options.group(), errors)?,
            bind(quiclab_provider_bind_signature, options.signature(), errors)?,
        ];
        // SAFETY: no other thread exists yet.
        let loaded = unsafe { quiclab_provider_load() };
        ensure!(loaded, "cannot load the providers: {}", errors());
        Ok(Self {
            options: options.clone(),
            providers,
        })
    }

    fn context(&self, side: Side) -> Result<Setup> {
        let options = &self.options;
        let mut builder = SslContext::builder(SslMethod::tls())?;
        let wanted = if options.flush == Flush::Early {
            MODE_EARLY_FLUSH
        } else {
            0
        };
        // SAFETY: the context is alive, and has no connection yet.
        let mode = unsafe {
            Policy::new(options)?.apply(builder.as_ptr().cast(), side)?;
            ffi::SSL_CTX_set_mode(builder.as_ptr(), wanted)
        };
        match side {
            Side::Client => {
                builder.set_alpn_protos(ALPN)?;
                builder
                    .set_ca_file(&options.ca)
                    .with_context(|| format!("cannot use --ca {:?}", options.ca))?;
            }
            Side::Server => {
                builder.set_alpn_select_callback(|_, offered| {
                    select_next_proto(ALPN, offered).ok_or(AlpnError::ALERT_FATAL)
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
        Ok(Setup {
            library: self.clone(),
            side,
            context: builder.build(),
            flush: if mode & MODE_EARLY_FLUSH == 0 {
                Flush::Default
            } else {
                Flush::Early
            },
        })
    }
}

impl Context for Setup {
    fn handshake(&self, socket: &Socket) -> Result<impl Read + Write> {
        quiclab_openssl::forget(self.side);
        let mut ssl = Ssl::new(&self.context)?;
        if self.side == Side::Client {
            ssl.set_hostname(&self.library.options.server_name)?;
            ssl.set_connect_state();
        } else {
            ssl.set_accept_state();
        }
        let mut stream = SslStream::new(ssl, socket)?;
        stream.do_handshake()?;
        Ok(stream)
    }

    fn describe(&self, report: &mut Report) {
        quiclab_openssl::describe(self.side, report);
        let [kem, sig] = &self.library.providers;
        report.set("kem_provider", kem);
        report.set("sig_provider", sig);
        report.set("flush", self.flush);
    }

    fn secrets(&self) -> String {
        quiclab_openssl::secrets(self.side)
    }

    fn diagnosis(&self) -> Vec<String> {
        quiclab_openssl::diagnosis(self.side)
    }
}

fn main() {
    stream::main::<OpenSsl>()
}
