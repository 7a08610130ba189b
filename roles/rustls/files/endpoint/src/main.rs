//! quiclab's TLS client and server on rustls.

mod session;

use std::io::{Read, Write};

use anyhow::Result;
use quiclab_common::stream::{self, Context, Library};
use quiclab_common::{Options, Report, Side};
use quiclab_rustls::{Config, Tls, Transport};
use rustls::{ClientConnection, ServerConnection};

use session::TlsSession;

const TCP: Transport = Transport {
    alpn: b"http/1.1",
    // One record, which holds any request.
    most_early_data: 16 * 1024,
    needs_suite: None,
};

struct Rustls(Options);

struct Setup(Tls);

impl Library for Rustls {
    type Context = Setup;

    fn load(options: &Options) -> Result<Self> {
        Ok(Self(options.clone()))
    }

    fn context(&self, side: Side) -> Result<Setup> {
        Tls::new(&self.0, side, &TCP).map(Setup)
    }
}

impl Context for Setup {
    /// rustls keeps its tickets to itself.
    type Ticket = ();
    type Session<W: Read + Write> = TlsSession<W>;

    fn session<W: Read + Write>(&self, wire: W, ticket: Option<&()>) -> Result<TlsSession<W>> {
        let Tls {
            config,
            observer,
            tickets,
        } = &self.0;
        observer.reset();
        if ticket.is_none() {
            tickets.clear();
        }
        let connection = match config.clone() {
            Config::Client(config) => {
                let name = observer.options.server_name.clone().try_into()?;
                ClientConnection::new(config, name)?.into()
            }
            Config::Server(config) => ServerConnection::new(config)?.into(),
        };
        Ok(TlsSession::new(connection, wire, observer.begin()))
    }

    fn take_ticket(&self) -> Option<()> {
        (!self.0.tickets.is_empty()).then_some(())
    }

    fn describe(&self, report: &mut Report) {
        self.0.observer.describe(report);
    }

    fn secrets(&self) -> String {
        self.0.observer.secrets()
    }

    fn diagnosis(&self) -> Vec<String> {
        self.0.observer.diagnosis()
    }
}

fn main() {
    stream::main::<Rustls>()
}
