//! quiclab's HTTP/3 client and server on LSQUIC.

mod endpoint;
mod headers;
mod http;
mod log;
mod session;
mod settings;

#[allow(warnings, clippy::all)]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/lsquic.rs"));
}

use std::rc::Rc;

use anyhow::{Result, ensure};
use boring::ssl::SslContext;
use quiclab_common::quic::{self, Stack};
use quiclab_common::{Exchange, Options, Side};
use quiclab_tls::{ALPN_H3, Observer, Tls};

use endpoint::LsquicEndpoint;
use settings::Settings;

/// One side's configuration, which its warm-up and its trial share.
struct Setup {
    options: Options,
    settings: Settings,
    context: SslContext,
    observer: Observer,
}

impl Setup {
    fn new(tls: &Tls, side: Side, options: &Options) -> Result<Self> {
        let (context, observer) = tls.context(side, ALPN_H3)?;
        Ok(Self {
            options: options.clone(),
            settings: Settings::new(side, options)?,
            context: context.build(),
            observer,
        })
    }
}

struct Lsquic {
    tls: Tls,
    own: Rc<Setup>,
}

impl Stack for Lsquic {
    type Endpoint = LsquicEndpoint;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        let both_sides = sys::LSQUIC_GLOBAL_CLIENT | sys::LSQUIC_GLOBAL_SERVER;
        // SAFETY: the call takes no pointer, and the process has one thread.
        let status = unsafe { sys::lsquic_global_init(both_sides as _) };
        ensure!(status == 0, "cannot initialise LSQUIC");
        let own = Setup::new(&tls, options.side, options)?.into();
        Ok(Self { tls, own })
    }

    fn endpoint(&mut self, exchange: Exchange, measured: bool) -> Result<LsquicEndpoint> {
        let options = &self.own.options;
        let setup = match exchange.side() {
            side if side == options.side => self.own.clone(),
            side => Setup::new(&self.tls, side, options)?.into(),
        };
        log::start(
            exchange.side(),
            options.qlog.as_deref().filter(|_| measured),
        )?;
        LsquicEndpoint::new(setup, exchange)
    }
}

fn main() {
    quic::main::<Lsquic>()
}
