//! quiclab's HTTP/3 client and server on quiche.

mod connection;
mod header_protection;
mod host;
mod http;
mod retry;
mod setup;

use std::fs::File;
use std::rc::Rc;

use anyhow::{Context, Result};
use quiclab_common::quic::{self, Stack};
use quiclab_common::{Options, Side};
use quiclab_tls::Tls;

use host::QuicheHost;
use setup::Setup;

struct Quiche {
    options: Options,
    tls: Tls,
    own: Rc<Setup>,
    /// The other side's setup, which the warm-up needs.
    peer: Option<Rc<Setup>>,
}

impl Stack for Quiche {
    type Host = QuicheHost;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        Ok(Self {
            options: options.clone(),
            own: Setup::new(&tls, options.side, options)?.into(),
            peer: None,
            tls,
        })
    }

    fn host(&mut self, side: Side, measured: bool) -> Result<QuicheHost> {
        let setup = match (side, &self.peer) {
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
        QuicheHost::new(setup, side, qlog.transpose()?)
    }
}

fn main() {
    quic::main::<Quiche>()
}
