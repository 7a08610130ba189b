//! quiclab's HTTP/0.9 client and server on MsQuic.

mod ffi;
mod http;
mod library;
mod session;
mod settings;
mod socket;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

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
    if options.cipher == "noenc" && matches!(options.hp, Hp::Aes | Hp::Chacha20) {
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
    let outcome = transfer(library, options, measured);
    let outcome = measured
        .conclude(outcome)
        .map_err(|error| explain(error, openssl::diagnosis(options.side)));

    measured.report(&socket::handshake_times(), report);
    let reported = socket::report(report);
    let logged = openssl::report(options, report);
    outcome.and(reported).and(logged)
}

fn transfer(library: &Library, options: &Options, session: &'static Session) -> Result<()> {
    if options.side == Side::Server {
        session.listen(options.server())?;
        control::announce_ready()?;
    } else {
        control::announce_ready()?;
        control::await_go()?;
        socket::start_client();
        session.connect(options.server())?;
    }
    library.run_until(|| session.has_ended())
}

/// MsQuic owns its sockets, so this exchange goes over loopback.
fn warm_up(
    library: &Library,
    options: &Options,
    client: &'static Session,
    server: &'static Session,
) -> Result<()> {
    let loopback = match options.server() {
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
