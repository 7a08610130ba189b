//! quiclab's TLS client and server on BoringSSL.

use std::io::{Read, Write};

use anyhow::Result;
use boring::ssl::{Ssl, SslContext, SslStream};
use quiclab_common::stream::{self, ALPN, Context, Library, Socket};
use quiclab_common::{Options, Report, Side};
use quiclab_tls::{Observer, Tls};

struct BoringSsl {
    tls: Tls,
    server_name: String,
}

struct Setup {
    context: SslContext,
    observer: Observer,
    /// Only a client has one.
    server_name: Option<String>,
}

impl Library for BoringSsl {
    type Context = Setup;

    fn load(options: &Options) -> Result<Self> {
        Ok(Self {
            tls: Tls::load(options)?,
            server_name: options.server_name.clone(),
        })
    }

    fn context(&self, side: Side) -> Result<Setup> {
        let (builder, observer) = self.tls.context(side, ALPN)?;
        Ok(Setup {
            context: builder.build(),
            observer,
            server_name: (side == Side::Client).then(|| self.server_name.clone()),
        })
    }
}

impl Context for Setup {
    fn handshake(&self, socket: &Socket) -> Result<impl Read + Write> {
        self.observer.reset();
        let mut stream = SslStream::new(Ssl::new(&self.context)?, socket)?;
        match &self.server_name {
            Some(name) => {
                stream.ssl_mut().set_hostname(name)?;
                stream.connect()?;
            }
            None => stream.accept()?,
        }
        Ok(stream)
    }

    fn describe(&self, report: &mut Report) {
        self.observer.describe(report);
    }

    fn secrets(&self) -> String {
        self.observer.secrets()
    }

    fn diagnosis(&self) -> Vec<String> {
        self.observer.diagnosis()
    }
}

fn main() {
    stream::main::<BoringSsl>()
}
