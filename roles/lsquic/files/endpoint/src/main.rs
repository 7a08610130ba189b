//! quiclab's HTTP/3 client and server on LSQUIC.

mod connection;
mod headers;
mod http;
mod log;
mod session;
mod settings;
mod sys;

use std::rc::Rc;

use anyhow::{Result, ensure};
use quiclab_common::quic::{self, Stack};
use quiclab_common::{Exchange, Options};
use quiclab_tls::Tls;

use connection::LsquicConnection;
use settings::Setup;

struct Lsquic {
    tls: Tls,
    own: Rc<Setup>,
}

impl Stack for Lsquic {
    type Connection = LsquicConnection;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        let both_sides = sys::LSQUIC_GLOBAL_CLIENT | sys::LSQUIC_GLOBAL_SERVER;
        // SAFETY: the call takes no pointer, and the process has one thread.
        let status = unsafe { sys::lsquic_global_init(both_sides as _) };
        ensure!(status == 0, "cannot initialise LSQUIC");
        let own = Setup::new(&tls, options.side, options)?.into();
        Ok(Self { tls, own })
    }

    fn connection(&mut self, exchange: Exchange, measured: bool) -> Result<LsquicConnection> {
        let options = &self.own.options;
        let setup = match exchange.side() {
            side if side == options.side => self.own.clone(),
            side => Setup::new(&self.tls, side, options)?.into(),
        };
        log::start(
            exchange.side(),
            options.qlog.as_deref().filter(|_| measured),
        )?;
        LsquicConnection::new(setup, exchange)
    }
}

fn main() {
    quic::main::<Lsquic>()
}
