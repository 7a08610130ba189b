//! The driver of a trial: a warm-up, perhaps a connection for a ticket, and then one connection or many.

use std::net::Ipv4Addr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};

use crate::control;
use crate::exchange::Exchange;
use crate::options::{Options, Side};
use crate::report::{Report, explain};
use crate::stream::connection::{Connection, Context, Library};
use crate::stream::series::{CAPTURED, Series};
use crate::stream::socket::Socket;
use crate::tcp;
use crate::ticket::{self, FAILED, MISSING};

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
    let mut ticket = None;
    if options.resumes() {
        control::announce_waiting()?;
        let outcome = match &listener {
            Some(listener) => give_ticket(&own, listener).and_then(|()| control::await_go()),
            None => control::await_go()
                .and_then(|()| get_ticket(&own, options, ticket::PORT))
                .map(|given| ticket = Some(given)),
        };
        outcome.map_err(|error| explain(error, own.diagnosis()).context(FAILED))?;
        let mut first = Report::default();
        own.describe(&mut first);
        report.adopt(first, ticket::PROVEN);
    }
    control::announce_ready()?;

    let mut series = Series::default();
    let outcome = match listener {
        Some(listener) => serve(&own, &listener, &mut series),
        None => {
            control::await_go().and_then(|()| download(&own, options, ticket.as_ref(), &mut series))
        }
    };
    let outcome = outcome.map_err(|error| explain(error, own.diagnosis()));
    let logged = series.report(options, report);
    outcome.and(logged)
}

/// One exchange over loopback, with the server on a thread.
fn warm_up<L: Library>(library: &L, own: &L::Context, options: &Options, size: u64) -> Result<()> {
    let listener = Socket::listen((Ipv4Addr::LOCALHOST, 0).into(), options.cc)?;
    let address = listener.address()?;
    let options = &Options {
        size,
        duration_ms: None,
        address: address.ip(),
        port: address.port(),
        ..options.clone()
    };
    let (client, server) = match options.side {
        Side::Client => (own, &library.context(Side::Server)?),
        Side::Server => (&library.context(Side::Client)?, own),
    };
    thread::scope(|scope| {
        let serving = scope.spawn(move || {
            if options.resumes() {
                give_ticket(server, &listener)?;
            }
            serve(server, &listener, &mut Series::default())
        });
        let ticket = options.resumes().then(|| get_ticket(client, options, 0));
        let downloaded = ticket
            .transpose()
            .and_then(|ticket| download(client, options, ticket.as_ref(), &mut Series::default()));
        let served = serving.join().map_err(|_| anyhow!("the server panicked"))?;
        downloaded.and(served)
    })
}

fn get_ticket<C: Context>(context: &C, options: &Options, port: u16) -> Result<C::Ticket> {
    let socket = Socket::client(options.server(), port, options.cc)?;
    let mut connection = Connection::new(socket, Exchange::new(Side::Client, ticket::SIZE));
    // A server sends its ticket ahead of the response.
    connection.download(context, options, None, true)?;
    context.take_ticket().context(MISSING)
}

fn give_ticket(context: &impl Context, listener: &Socket) -> Result<()> {
    let mut connection = Connection::new(listener.accept()?, Exchange::new(Side::Server, 0));
    connection.serve(context).map(drop)
}

fn download<C: Context>(
    context: &C,
    options: &Options,
    ticket: Option<&C::Ticket>,
    series: &mut Series,
) -> Result<()> {
    let duration = options.duration_ms.map(Duration::from_millis);
    let began = Instant::now();
    loop {
        let more = duration.is_some_and(|duration| began.elapsed() < duration);
        let socket = Socket::client(options.server(), local_port(series.finished), options.cc)?;
        let mut connection = Connection::new(socket, Exchange::new(Side::Client, options.size));
        let outcome = connection.download(context, options, ticket, more);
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
