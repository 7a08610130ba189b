//! quiclab's HTTP/3 client and server on LSQUIC.

mod callbacks;
mod headers;
mod host;
mod http;
mod log;
mod session;
mod settings;
mod sys;
mod tickets;

use std::rc::Rc;

use anyhow::{Result, ensure};
use quiclab_common::quic::{self, Stack};
use quiclab_common::{Options, Side};
use quiclab_tls::Tls;

use host::LsquicHost;
use settings::Setup;

struct Lsquic {
    tls: Tls,
    own: Rc<Setup>,
    /// The other side's setup, which the warm-up needs.
    peer: Option<Rc<Setup>>,
}

impl Stack for Lsquic {
    type Host = LsquicHost;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        let both_sides = sys::LSQUIC_GLOBAL_CLIENT | sys::LSQUIC_GLOBAL_SERVER;
        // SAFETY: the call takes no pointer, and the process has one thread.
        let status = unsafe { sys::lsquic_global_init(both_sides as _) };
        ensure!(status == 0, "cannot initialise LSQUIC");
        log::set_hex_dumps(options.hex_dump);
        let own = Setup::new(&tls, options.side, options)?.into();
        Ok(Self {
            tls,
            own,
            peer: None,
        })
    }

    fn host(&mut self, side: Side, measured: bool) -> Result<LsquicHost> {
        let options = &self.own.options;
        let setup = match (side, &self.peer) {
            (side, _) if side == options.side => self.own.clone(),
            (_, Some(peer)) => peer.clone(),
            (side, None) => {
                let peer = Setup::new(&self.tls, side, options)?;
                self.peer.insert(peer.into()).clone()
            }
        };
        log::start(side, options.qlog.as_deref().filter(|_| measured))?;
        LsquicHost::new(setup, side)
    }
}

fn main() {
    quic::main::<Lsquic>()
}
