//! The driver of a trial: a warm-up, and then one connection, or many back to back.

use std::net::{Ipv4Addr, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::control;
use crate::exchange::Exchange;
use crate::options::{Options, Side};
use crate::report::{Report, explain};
use crate::stream::connection::{Connection, Context, Library};
use crate::stream::series::{CAPTURED, Series};
use crate::stream::socket::Socket;
use crate::tcp;

const FIRST_UNCAPTURED_PORT: usize = 61_000;
const UNCAPTURED_PORTS: usize = 4000;

/// The whole program of an endpoint.
pub fn main<L: Library>() -> ! {
    control::main(trial::<L>)
}

fn trial<L: Library>(options: &Options, report: &mut Report) -> Result<()> {
    tcp::check_options(options)?;
    let library = L::load(options)?;
    let own = library.context(options.side)?;
    let listener = match options.side {
        Side::Client => None,
        Side::Server => Some(Socket::listen(options.server(), options.cc)?),
    };
    control::warm_up(options, report, |size| {
        warm_up(&library, &own, options, size)
    });
    control::announce_ready()?;

    let mut series = Series::default();
    let outcome = match listener {
        Some(listener) => serve(&own, &listener, &mut series),
        None => control::await_go()
            .and_then(|()| download(&own, options, options.server(), &mut series)),
    };
    let outcome = outcome.map_err(|error| explain(error, own.diagnosis()));
    let logged = series.report(options, report);
    outcome.and(logged)
}

/// One exchange over loopback, with the server on a thread.
fn warm_up<L: Library>(library: &L, own: &L::Context, options: &Options, size: u64) -> Result<()> {
    let options = &Options {
        size,
        duration_ms: None,
        ..options.clone()
    };
    let listener = Socket::listen((Ipv4Addr::LOCALHOST, 0).into(), options.cc)?;
    let address = listener.address()?;
    let (client, server) = match options.side {
        Side::Client => (own, &library.context(Side::Server)?),
        Side::Server => (&library.context(Side::Client)?, own),
    };
    thread::scope(|scope| {
        let serving = scope.spawn(move || serve(server, &listener, &mut Series::default()));
        let downloaded = download(client, options, address, &mut Series::default());
        let served = serving.join().map_err(|_| anyhow!("the server panicked"))?;
        downloaded.and(served)
    })
}

fn download(
    context: &impl Context,
    options: &Options,
    server: SocketAddr,
    series: &mut Series,
) -> Result<()> {
    let duration = options.duration_ms.map(Duration::from_millis);
    let began = Instant::now();
    loop {
        let more = duration.is_some_and(|duration| began.elapsed() < duration);
        let socket = Socket::client(server, local_port(series.finished), options.cc)?;
        let mut connection = Connection::new(socket, Exchange::new(Side::Client, options.size));
        let outcome = connection.download(context, server, &options.server_name, more);
        if !series.add(context, &connection, outcome.map(|()| more))? {
            series.elapsed = Some(began.elapsed());
            return Ok(());
        }
    }
}

/// Any port for the first connections, and then one that a capture leaves out.
fn local_port(finished: usize) -> u16 {
    match finished.checked_sub(CAPTURED) {
        None => 0,
        Some(uncaptured) => (FIRST_UNCAPTURED_PORT + uncaptured % UNCAPTURED_PORTS) as u16,
    }
}

fn serve(context: &impl Context, listener: &Socket, series: &mut Series) -> Result<()> {
    loop {
        let mut connection = Connection::new(listener.accept()?, Exchange::new(Side::Server, 0));
        let outcome = connection.serve(context);
        if !series.add(context, &connection, outcome)? {
            return Ok(());
        }
    }
}
