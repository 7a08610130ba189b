//! quiclab's TCP baseline: HTTP/1.1 or HTTP/2 over TLS 1.3, with nginx as server and libcurl as client.

mod client;
mod ffi;
mod request;
mod server;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::{Result, bail};
use quiclab_common::report::explain;
use quiclab_common::{
    Exchange, Objects, Options, Report, Side, Unsupported, control, load, os, stream, tcp,
};
use quiclab_openssl::{self as openssl, Policy};

use client::Transfer;
use server::Nginx;

fn trial(options: &Options, report: &mut Report) -> Result<()> {
    tcp::prepare(options, report)?;
    if options.is_service() {
        bail!(Unsupported("this client measures no service".into()));
    }
    let policy = Policy::new(options)?;
    if options.is_load() {
        return serve_load(options, &policy, report);
    }
    if options.side == Side::Client {
        client::check_limits(options)?;
    }
    let outcome = match start(options, &policy, report)? {
        Some(nginx) => serve(&nginx, options, report),
        None => ask(options, &policy, report),
    };
    let logged = openssl::report(options, report);
    outcome
        .map_err(|error| explain(error, openssl::diagnosis(options.side)))
        .and(logged)
}

/// Warms up, and returns a server's nginx.
fn start(options: &Options, policy: &Policy, report: &mut Report) -> Result<Option<Nginx>> {
    let is_server = options.side == Side::Server;
    if !is_server && !options.warmup {
        report.set("warmed", false);
        return Ok(None);
    }
    let listen = |address| stream::listener(address, options).map(TcpListener::from);
    let mut listeners = vec![listen(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?];
    let loopback = listeners[0].local_addr()?;
    if is_server {
        listeners.push(listen(options.server())?);
    }
    let nginx = Nginx::start(options, policy, listeners)?;
    control::warm_up(options, report, |size| {
        let objects = Objects::new(Exchange::new(Side::Client, options.direction, size), 1);
        Transfer::new(options, policy, loopback, objects)?.run()?;
        nginx.await_close(1)
    });
    nginx.reset();
    openssl::reset();
    Ok(is_server.then_some(nginx))
}

fn serve_load(options: &Options, policy: &Policy, report: &mut Report) -> Result<()> {
    if options.side == Side::Client {
        bail!(Unsupported("libcurl is too slow for a load".into()));
    }
    os::allow_descriptors(options.load.connections)?;
    load::serve_with(options, report, |report, listening| {
        let nginx = start(options, policy, report)?.expect("this is a server");
        let served = nginx.serve_load(listening)?;
        nginx.report(options, report)?;
        openssl::report(options, report).map(|()| served)
    })
}

fn serve(nginx: &Nginx, options: &Options, report: &mut Report) -> Result<()> {
    control::announce_ready()?;
    let outcome = nginx.await_close(options.objects);
    let reported = nginx.report(options, report);
    outcome.and(reported)
}

fn ask(options: &Options, policy: &Policy, report: &mut Report) -> Result<()> {
    let mut transfer = Transfer::new(options, policy, options.server(), Objects::of(options))?;
    control::announce_ready()?;
    control::await_go()?;
    let outcome = transfer.run();
    let reported = transfer.report(report);
    outcome.and(reported)
}

fn main() {
    control::main(trial)
}
