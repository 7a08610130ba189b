//! quiclab's TLS client and server on BoringSSL.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use boring::ssl::{Ssl, SslContext, SslSession, SslStream};
use quiclab_common::stream::{self, ALPN, Context, Library, Socket};
use quiclab_common::{Options, Report, Side};
use quiclab_tls::{Observer, Tls, resumption};

struct BoringSsl {
    tls: Tls,
    server_name: String,
}

struct Setup {
    context: SslContext,
    observer: Observer,
    server_name: String,
    ticket: Arc<Mutex<Option<SslSession>>>,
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
        let (mut builder, observer) = self.tls.context(side, ALPN)?;
        let ticket = Arc::new(Mutex::new(None));
        let latest = ticket.clone();
        builder.set_new_session_callback(move |_, session| {
            *latest.lock().expect("nothing panics with it") = Some(session);
        });
        Ok(Setup {
            context: builder.build(),
            observer,
            server_name: self.server_name.clone(),
            ticket,
        })
    }
}

impl Context for Setup {
    type Ticket = SslSession;

    fn connect(
        &self,
        socket: &Socket,
        ticket: Option<&SslSession>,
        early: Option<&[u8]>,
    ) -> Result<(impl Read + Write, bool)> {
        self.observer.reset();
        let mut ssl = Ssl::new(&self.context)?;
        ssl.set_hostname(&self.server_name)?;
        if let Some(ticket) = ticket {
            // SAFETY: the session is of this context.
            unsafe { ssl.set_session(ticket)? };
        }
        let mut stream = SslStream::new(ssl, socket)?;
        let accepted = resumption::connect(&mut stream, early)?;
        Ok((stream, accepted))
    }

    fn accept(&self, socket: &Socket) -> Result<impl Read + Write> {
        self.observer.reset();
        let mut stream = SslStream::new(Ssl::new(&self.context)?, socket)?;
        stream.accept()?;
        Ok(stream)
    }

    fn take_ticket(&self) -> Option<SslSession> {
        self.ticket.lock().ok()?.take()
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
