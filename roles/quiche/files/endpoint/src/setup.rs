//! The options, in quiche's terms.

use std::cell::RefCell;

use anyhow::{Context, Result};
use bytes::Bytes;
use quiche::CongestionControlAlgorithm;
use quiclab_common::options::Cc;
use quiclab_common::{Options, Side};
use quiclab_tls::{ALPN_H3, Observer, Tls};

pub const CONTROLLERS: [(Cc, CongestionControlAlgorithm); 3] = [
    (Cc::Cubic, CongestionControlAlgorithm::CUBIC),
    (Cc::Reno, CongestionControlAlgorithm::Reno),
    (Cc::Bbr, CongestionControlAlgorithm::Bbr2Gcongestion),
];

/// Lets quiche send from the payload's table without copying it first.
#[derive(Clone, Debug, Default)]
pub struct SharedBuffers;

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

pub type Connection = quiche::Connection<SharedBuffers>;

/// One side's configuration, which its warm-up and its trial share.
pub struct Setup {
    pub options: Options,
    pub config: RefCell<quiche::Config>,
    pub observer: Observer,
}

impl Setup {
    pub fn new(tls: &Tls, side: Side, options: &Options) -> Result<Self> {
        let (context, observer) = tls.context(side, ALPN_H3)?;
        let mut config =
            quiche::Config::with_boring_ssl_ctx_builder(quiche::PROTOCOL_VERSION, context)?;
        config.set_application_protos(quiche::h3::APPLICATION_PROTOCOL)?;
        config.set_max_idle_timeout(options.idle_timeout().as_millis() as u64);
        config.set_max_recv_udp_payload_size(options.max_payload);
        config.set_max_send_udp_payload_size(options.max_payload);
        config.set_initial_max_data(options.quic_window().into());
        config.set_initial_max_stream_data_bidi_local(options.quic_window().into());
        config.set_initial_max_stream_data_bidi_remote(options.quic_window().into());
        config.set_initial_max_stream_data_uni(options.quic_window().into());
        config.set_max_connection_window(options.quic_window().into());
        config.set_max_stream_window(options.quic_window().into());
        if let Some(packets) = options.initcwnd {
            config.set_initial_congestion_window_packets(packets);
        }
        config.set_initial_max_streams_bidi(options.most_streams().into());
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
