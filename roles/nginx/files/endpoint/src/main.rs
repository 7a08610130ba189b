//! quiclab's TCP baseline: HTTP/1.1 over TLS 1.3, with nginx as server and libcurl as client.

mod client;
mod ffi;
mod server;

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};
use quiclab_common::report::explain;
use quiclab_common::{Options, Report, Side, control, tcp};
use quiclab_openssl::{self as openssl, Policy};

use client::Download;
use server::Nginx;

fn trial(options: &Options, report: &mut Report) -> Result<()> {
    tcp::check_options(options)?;
    let policy = Policy::new(options)?;
    let warm_up_listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
    let loopback = warm_up_listener.local_addr()?;
    let mut listeners = vec![warm_up_listener];
    if options.side == Side::Server {
        let address = options.server();
        listeners.push(
            TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?,
        );
    }
    for listener in &listeners {
        tcp::set_congestion_control(listener, options.cc)?;
    }

    let nginx = (options.side == Side::Server || options.warmup)
        .then(|| Nginx::start(options, &policy, listeners))
        .transpose()?;
    if let Some(nginx) = &nginx {
        control::warm_up(options, report, |size| {
            Download::new(options, &policy, loopback, size)?.run()?;
            nginx.await_close()
        });
        nginx.reset();
    } else {
        report.set("warmed", false);
    }
    openssl::reset();

    let outcome = match nginx.filter(|_| options.side == Side::Server) {
        Some(nginx) => serve(&nginx, report),
        None => download(options, &policy, report),
    };
    let logged = openssl::report(options, report);
    outcome
        .map_err(|error| explain(error, openssl::diagnosis(options.side)))
        .and(logged)
}

fn serve(nginx: &Nginx, report: &mut Report) -> Result<()> {
    control::announce_ready()?;
    let outcome = nginx.await_close();
    let reported = nginx.report(report);
    outcome.and(reported)
}

fn download(options: &Options, policy: &Policy, report: &mut Report) -> Result<()> {
    let mut download = Download::new(options, policy, options.server(), options.size)?;
    control::announce_ready()?;
    control::await_go()?;
    let outcome = download.run();
    let reported = download.report(report);
    outcome.and(reported)
}

fn main() {
    control::main(trial)
}
