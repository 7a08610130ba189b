//! The options, in LSQUIC's terms.

use std::ffi::{CStr, c_uint, c_ulong};

use anyhow::{Result, ensure};
use boring::ssl::SslContext;
use quiclab_common::options::{Cc, Hp, name_of};
use quiclab_common::{Options, Side, Unsupported};
use quiclab_tls::{ALPN_H3, Observer, Tls};

use crate::{sys, tickets};

pub const CONTROLLERS: [(Cc, c_uint); 2] = [(Cc::Cubic, 1), (Cc::Bbr, 2)];
/// LSQUIC writes a long header's length in two bytes.
const LARGEST_INITIAL: usize = 16_383;
/// This is the longest timeout that an LSQUIC server accepts.
const HANDSHAKE_TIMEOUT_US: c_ulong = (1 << 24) - 1;

/// One side's configuration, which its warm-up and its trial share.
pub struct Setup {
    pub options: Options,
    pub settings: Settings,
    pub context: SslContext,
    pub observer: Observer,
}

impl Setup {
    pub fn new(tls: &Tls, side: Side, options: &Options) -> Result<Self> {
        let (context, observer) = tls.context(side, ALPN_H3)?;
        if side == Side::Client && options.resumes() {
            tickets::collect(&context);
        }
        Ok(Self {
            options: options.clone(),
            settings: Settings::new(side, options)?,
            context: context.build(),
            observer,
        })
    }
}

pub struct Settings {
    pub flags: c_uint,
    pub engine: sys::lsquic_engine_settings,
}

impl Settings {
    pub fn new(side: Side, options: &Options) -> Result<Self> {
        let is_server = side == Side::Server;
        let flags = sys::LSENG_HTTP | if is_server { sys::LSENG_SERVER } else { 0 };
        let mut engine = sys::lsquic_engine_settings::default();
        // SAFETY: the pointer is to a local.
        unsafe { sys::lsquic_engine_init_settings(&mut engine, flags) };

        engine.es_versions = 1 << sys::LSQVER_I001;
        engine.es_handshake_to = HANDSHAKE_TIMEOUT_US;
        engine.es_idle_timeout = options.idle_timeout().as_secs() as _;
        engine.es_init_max_streams_bidi = options.most_streams().into();
        // These extensions change headers or add frames, which would mislead a dissector.
        engine.es_grease_quic_bit = 0;
        engine.es_ql_bits = 0;
        engine.es_timestamps = 0;
        // These settings make HTTP/3 as plain as the other stacks have it.
        engine.es_support_push = 0;
        engine.es_qpack_dec_max_size = 0;
        engine.es_qpack_enc_max_size = 0;

        // With one callback in each tick, a burst of the body is sent before the next is written.
        engine.es_rw_once = 1;
        engine.es_cfcw = options.quic_window();
        engine.es_sfcw = options.quic_window();
        engine.es_init_max_data = options.quic_window();
        engine.es_init_max_stream_data_bidi_local = options.quic_window();
        engine.es_init_max_stream_data_bidi_remote = options.quic_window();

        // Left on, `srej` would also send a Retry whenever half of a ClientHello arrives alone.
        engine.es_support_srej = (is_server && options.retry).into();
        #[cfg(has_force_retry)]
        {
            engine.es_force_retry = engine.es_support_srej;
        }

        let controller = CONTROLLERS.iter().find(|(cc, _)| *cc == options.cc);
        let lacking = || Unsupported(format!("LSQUIC does not have --cc {}", name_of(options.cc)));
        engine.es_cc_algo = controller.ok_or_else(lacking)?.1;
        #[cfg(has_header_protection)]
        {
            engine.es_header_protection = match options.hp {
                Hp::Default => sys::LSQ_HP_DEFAULT,
                Hp::Off => sys::LSQ_HP_OFF,
                Hp::Aes => sys::LSQ_HP_AES,
                Hp::Chacha20 => sys::LSQ_HP_CHACHA20,
            };
        }
        size_packets(&mut engine, side, options)?;

        let mut problem = [0_u8; 256];
        // SAFETY: the pointers are to locals, and the length is the buffer's.
        let status = unsafe {
            sys::lsquic_engine_check_settings(
                &engine,
                flags,
                problem.as_mut_ptr().cast(),
                problem.len(),
            )
        };
        ensure!(
            status == 0,
            "LSQUIC refuses its settings: {:?}",
            CStr::from_bytes_until_nul(&problem)?
        );
        Ok(Self { flags, engine })
    }
}

fn size_packets(
    engine: &mut sys::lsquic_engine_settings,
    side: Side,
    options: &Options,
) -> Result<()> {
    // This is LSQUIC's own size for a handshake, which is what an MTU of 1280 carries.
    let base = if options.address.is_ipv4() {
        1252
    } else {
        1232
    };
    engine.es_base_plpmtu = options.max_payload.min(base) as _;
    #[cfg(has_known_plpmtu)]
    {
        engine.es_known_plpmtu = options.max_payload as _;
    }
    engine.es_max_udp_payload_size_rx = options.max_payload as _;
    engine.es_dplpmtud = 0;
    let padding = options.padding(options.max_payload.min(LARGEST_INITIAL))?;
    if let (Side::Client, Some(padding)) = (side, padding) {
        engine.es_base_plpmtu = padding.size as _;
        #[cfg(has_padded_initials)]
        {
            engine.es_padded_initials = padding.datagrams as _;
        }
    }
    Ok(())
}
