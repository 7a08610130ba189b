//! quiclab's HTTP/0.9 client and server on MsQuic.

mod library;
mod session;
mod settings;
mod socket;

#[allow(
    dead_code,
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    unnecessary_transmutes,
    unsafe_op_in_unsafe_fn,
    clippy::all
)]
mod ffi {
    include!(concat!(env!("OUT_DIR"), "/msquic.rs"));
}

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use anyhow::{Result, bail};
use quiclab_common::options::Hp;
use quiclab_common::report::explain;
use quiclab_common::{Exchange, Options, Report, Side, Unsupported, control};
use quiclab_openssl::{self as openssl, Policy};

use library::Library;
use session::Session;

fn trial(options: &Options, report: &mut Report) -> Result<()> {
    if options.qlog.is_some() || options.initial_size.is_some() {
        bail!(Unsupported(
            "MsQuic has neither --qlog nor --initial-size".into()
        ));
    }
    if options.cipher.name == "noenc" && matches!(options.hp, Hp::Aes | Hp::Chacha20) {
        bail!(Unsupported("noenc leaves no header to protect".into()));
    }
    let policy = Policy::new(options)?;
    socket::prepare(options);
    let library = Library::open(options, report)?;
    let session = |side, size| -> Result<_> {
        let configuration = settings::configuration(library, options, &policy, side)?;
        Ok(Session::new(
            library,
            configuration,
            options,
            Exchange::new(side, size),
        ))
    };
    control::warm_up(options, report, |size| {
        warm_up(
            library,
            options,
            session(Side::Client, size)?,
            session(Side::Server, size)?,
        )
    });
    openssl::reset();
    socket::reset();

    let measured = session(options.side, options.size)?;
    let mut connecting = None;
    let outcome = (|| {
        if options.side == Side::Server {
            measured.listen(options.server)?;
            control::announce_ready()?;
        } else {
            control::announce_ready()?;
            control::await_go()?;
            connecting = Some(Instant::now());
            measured.connect(options.server)?;
        }
        library.run_until(|| measured.has_ended())
    })();
    let outcome = measured
        .conclude(outcome)
        .map_err(|error| explain(error, openssl::diagnosis(options.side)));

    let hello_sent = socket::report(connecting, report);
    measured.report(hello_sent.as_ref().ok().copied().flatten(), report);
    let logged = openssl::report(options, report);
    outcome.and(hello_sent).and(logged)
}

/// MsQuic owns its sockets, so this exchange goes over loopback.
fn warm_up(
    library: &Library,
    options: &Options,
    client: &'static Session,
    server: &'static Session,
) -> Result<()> {
    let loopback = match options.server {
        SocketAddr::V4(_) => SocketAddr::from((Ipv4Addr::LOCALHOST, 0)),
        SocketAddr::V6(_) => SocketAddr::from((Ipv6Addr::LOCALHOST, 0)),
    };
    let outcome = server
        .listen(loopback)
        .and_then(|address| client.connect(address))
        .and_then(|()| library.run_until(|| client.has_ended()));
    let outcome = client.conclude(outcome);
    client.discard();
    server.discard();
    outcome.and(library.settle())
}

fn main() {
    control::main(trial)
}
