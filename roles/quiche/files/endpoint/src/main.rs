//! quiclab's HTTP/3 client and server on quiche.

mod endpoint;
mod http;
mod retry;

use std::cell::RefCell;
use std::fs::File;
use std::rc::Rc;

use anyhow::{Context, Result};
use bytes::Bytes;
use quiche::CongestionControlAlgorithm;
use quiclab_common::options::Cc;
use quiclab_common::quic::{self, IDLE_TIMEOUT, Stack};
use quiclab_common::{Exchange, Options, Side};
use quiclab_tls::{ALPN_H3, Observer, Tls};

use endpoint::QuicheEndpoint;

const CONTROLLERS: [(Cc, CongestionControlAlgorithm); 3] = [
    (Cc::Cubic, CongestionControlAlgorithm::CUBIC),
    (Cc::Reno, CongestionControlAlgorithm::Reno),
    (Cc::Bbr, CongestionControlAlgorithm::Bbr2Gcongestion),
];

/// Lets quiche send from the payload's table without copying it first.
#[derive(Clone, Debug, Default)]
struct SharedBuffers;

impl quiche::BufFactory for SharedBuffers {
    type Buf = Bytes;
    type DgramBuf = Vec<u8>;

    fn buf_from_slice(data: &[u8]) -> Bytes {
        Bytes::copy_from_slice(data)
    }

    fn dgram_buf_from_slice(data: &[u8]) -> Vec<u8> {
        data.to_vec()
    }
}

type Connection = quiche::Connection<SharedBuffers>;

/// One side's configuration, which its warm-up and its trial share.
struct Setup {
    options: Options,
    config: RefCell<quiche::Config>,
    observer: Observer,
}

impl Setup {
    fn new(tls: &Tls, side: Side, options: &Options) -> Result<Self> {
        let (context, observer) = tls.context(side, ALPN_H3)?;
        let mut config =
            quiche::Config::with_boring_ssl_ctx_builder(quiche::PROTOCOL_VERSION, context)?;
        config.set_application_protos(quiche::h3::APPLICATION_PROTOCOL)?;
        config.set_max_idle_timeout(IDLE_TIMEOUT.as_millis() as u64);
        config.set_max_recv_udp_payload_size(options.max_payload);
        config.set_max_send_udp_payload_size(options.max_payload);
        config.set_initial_max_data(options.window.into());
        config.set_initial_max_stream_data_bidi_local(options.window.into());
        config.set_initial_max_stream_data_bidi_remote(options.window.into());
        config.set_initial_max_stream_data_uni(options.window.into());
        config.set_max_connection_window(options.window.into());
        config.set_max_stream_window(options.window.into());
        if let Some(packets) = options.initcwnd {
            config.set_initial_congestion_window_packets(packets);
        }
        config.set_initial_max_streams_bidi(100);
        config.set_initial_max_streams_uni(100);
        let controller = CONTROLLERS.iter().find(|(cc, _)| *cc == options.cc);
        config.set_cc_algorithm(controller.context("no such congestion controller")?.1);
        Ok(Self {
            options: options.clone(),
            config: config.into(),
            observer,
        })
    }
}

struct Quiche {
    options: Options,
    tls: Tls,
    own: Rc<Setup>,
}

impl Stack for Quiche {
    type Endpoint = QuicheEndpoint;

    fn new(options: &Options) -> Result<Self> {
        let tls = Tls::load(options)?;
        Ok(Self {
            options: options.clone(),
            own: Setup::new(&tls, options.side, options)?.into(),
            tls,
        })
    }

    fn endpoint(&mut self, exchange: Exchange, measured: bool) -> Result<QuicheEndpoint> {
        let setup = match exchange.side() {
            side if side == self.options.side => self.own.clone(),
            side => Setup::new(&self.tls, side, &self.options)?.into(),
        };
        let qlog = self.options.qlog.as_ref().filter(|_| measured);
        let qlog = qlog.map(|path| {
            File::create(path).with_context(|| format!("cannot write --qlog {path:?}"))
        });
        QuicheEndpoint::new(setup, exchange, qlog.transpose()?)
    }
}

fn main() {
    quic::main::<Quiche>()
}
