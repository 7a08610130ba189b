//! The options as a configuration of MsQuic.

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use anyhow::{Context, Result, bail};
use quiclab_common::options::Cc;
use quiclab_common::{Options, Side, Unsupported};
use quiclab_openssl::Policy;

use crate::ffi::{self, HQUIC};
use crate::library::{Library, call, check};

const HTTP_09: &[u8] = b"hq-interop";

// The patches in roles/msquic/files/patches define these.
unsafe extern "C" {
    fn MsQuicConfigurationGetTlsContext(configuration: HQUIC) -> *mut c_void;
}

/// MsQuic never writes to a buffer that it is to send.
pub const fn buffer(data: &'static [u8]) -> ffi::QUIC_BUFFER {
    ffi::QUIC_BUFFER {
        Length: data.len() as u32,
        Buffer: data.as_ptr().cast_mut(),
    }
}

pub const ALPN: ffi::QUIC_BUFFER = buffer(HTTP_09);

fn settings(options: &Options) -> Result<ffi::QUIC_SETTINGS> {
    let controller = match options.cc {
        Cc::Cubic => ffi::QUIC_CONGESTION_CONTROL_ALGORITHM_CUBIC,
        Cc::Bbr => ffi::QUIC_CONGESTION_CONTROL_ALGORITHM_BBR,
        Cc::Reno => bail!(Unsupported("MsQuic has no --cc reno".into())),
    };
    let headers = if options.address.is_ipv4() { 28 } else { 48 };
    let timeout_ms = options.idle_timeout().as_millis() as u64;
    let mut settings = ffi::QUIC_SETTINGS {
        HandshakeIdleTimeoutMs: timeout_ms,
        IdleTimeoutMs: timeout_ms,
        StreamRecvWindowDefault: options.quic_window(),
        ConnFlowControlWindow: options.quic_window(),
        CongestionControlAlgorithm: controller as u16,
        PeerBidiStreamCount: if options.is_load() {
            options.most_streams()
        } else {
            options.objects.try_into()?
        },
        MaximumMtu: u16::try_from(options.max_payload + headers).unwrap_or(u16::MAX),
        ..Default::default()
    };
    // SAFETY: both members of the union are plain bits.
    let given = unsafe { &mut settings.__bindgen_anon_1.IsSet };
    given.set_HandshakeIdleTimeoutMs(1);
    given.set_IdleTimeoutMs(1);
    given.set_StreamRecvWindowDefault(1);
    given.set_ConnFlowControlWindow(1);
    given.set_CongestionControlAlgorithm(1);
    given.set_PeerBidiStreamCount(1);
    given.set_MaximumMtu(1);
    // Send buffering is turned off, so that MsQuic sends from the payload's table without copying
    // it first.
    given.set_SendBufferingEnabled(1);
    Ok(settings)
}

pub fn configuration(
    library: &Library,
    options: &Options,
    policy: &Policy,
    side: Side,
) -> Result<HQUIC> {
    let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
    let identity = options
        .identity(Side::Server)
        .expect("MsQuic measures no service");
    let (ca, cert, key) = (
        text(&options.ca)?,
        text(identity.cert)?,
        text(identity.key)?,
    );
    let mut files = ffi::QUIC_CERTIFICATE_FILE {
        PrivateKeyFile: key.as_ptr(),
        CertificateFile: cert.as_ptr(),
    };
    let mut credential = ffi::QUIC_CREDENTIAL_CONFIG::default();
    let what = match side {
        Side::Client => {
            credential.Flags = ffi::QUIC_CREDENTIAL_FLAG_CLIENT
                | ffi::QUIC_CREDENTIAL_FLAG_USE_TLS_BUILTIN_CERTIFICATE_VALIDATION
                | ffi::QUIC_CREDENTIAL_FLAG_SET_CA_CERTIFICATE_FILE;
            credential.CaCertificateFile = ca.as_ptr();
            format!("--ca {ca:?}")
        }
        Side::Server => {
            credential.Type = ffi::QUIC_CREDENTIAL_TYPE_CERTIFICATE_FILE;
            credential.__bindgen_anon_1.CertificateFile = &mut files;
            format!("--cert {cert:?} and --key {key:?}")
        }
    };
    let (settings, mut handle) = (settings(options)?, ptr::null_mut());
    let size = size_of_val(&settings) as u32;
    // SAFETY: every pointer refers to a local, which MsQuic has read when it returns.
    unsafe {
        check(call!(
            library,
            ConfigurationOpen(
                library.registration,
                &ALPN,
                1,
                &settings,
                size,
                ptr::null_mut(),
                &mut handle
            )
        ))
        .context("MsQuic refuses its settings")?;
        check(call!(
            library,
            ConfigurationLoadCredential(handle, &credential)
        ))
        .with_context(|| format!("cannot use {what}"))?;
        policy.apply(MsQuicConfigurationGetTlsContext(handle), side)?;
    }
    Ok(handle)
}
