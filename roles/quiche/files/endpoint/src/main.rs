//! quiclab's HTTP/3 client and server on quiche.

mod connection;
mod header_protection;
mod http;
mod retry;
mod setup;

use std::fs::File;
use std::rc::Rc;

use anyhow::{Context, Result};
use quiclab_common::quic::{self, Stack};
use quiclab_common::ticket::Ticket;
use quiclab_common::{Exchange, Options};
use quiclab_tls::Tls;

use connection::QuicheConnection;
use setup::Setup;

struct Quiche {
    options: Options,
    tls: Tls,
    own: Rc<Setup>,
    /// For the warm-up.
    peer: Option<Rc<Setup>>,
}

impl Stack for Quiche {
    type Connection = QuicheConnection;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        Ok(Self {
            options: options.clone(),
            own: Setup::new(&tls, options.side, options)?.into(),
            peer: None,
            tls,
        })
    }

    fn connection(
        &mut self,
        exchange: Exchange,
        ticket: Ticket,
        measured: bool,
    ) -> Result<QuicheConnection> {
        let setup = match (exchange.side(), &self.peer) {
            (side, _) if side == self.options.side => self.own.clone(),
            (_, Some(peer)) => peer.clone(),
            (side, None) => {
                let peer = Setup::new(&self.tls, side, &self.options)?;
                self.peer.insert(peer.into()).clone()
            }
        };
        let qlog = self.options.qlog.as_ref().filter(|_| measured);
        let qlog = qlog.map(|path| {
            File::create(path).with_context(|| format!("cannot write --qlog {path:?}"))
        });
        QuicheConnection::new(setup, exchange, ticket, qlog.transpose()?)
    }
}

fn main() {
    quic::main::<Quiche>()
}
