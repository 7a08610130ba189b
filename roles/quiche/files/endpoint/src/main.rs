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
use quiclab_common::{Exchange, Options};
use quiclab_tls::Tls;

use connection::QuicheConnection;
use setup::Setup;

struct Quiche {
    options: Options,
    tls: Tls,
    own: Rc<Setup>,
}

impl Stack for Quiche {
    type Connection = QuicheConnection;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        Ok(Self {
            options: options.clone(),
            own: Setup::new(&tls, options.side, options)?.into(),
            tls,
        })
    }

    fn connection(&mut self, exchange: Exchange, measured: bool) -> Result<QuicheConnection> {
        let setup = match exchange.side() {
            side if side == self.options.side => self.own.clone(),
            side => Setup::new(&self.tls, side, &self.options)?.into(),
        };
        let qlog = self.options.qlog.as_ref().filter(|_| measured);
        let qlog = qlog.map(|path| {
            File::create(path).with_context(|| format!("cannot write --qlog {path:?}"))
        });
        QuicheConnection::new(setup, exchange, qlog.transpose()?)
    }
}

fn main() {
    quic::main::<Quiche>()
}
