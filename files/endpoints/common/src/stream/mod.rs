//! The whole trial for TLS libraries over TCP: one connection, or many back to back.

mod http;
mod socket;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Result, anyhow, bail};

use crate::control::{self, Wake};
use crate::report::explain;
use crate::{Exchange, Options, Report, Side, Unsupported, tcp};

pub use socket::Socket;

/// HTTP/1.1, as ALPN spells it on the wire.
pub const ALPN: &[u8] = b"\x08http/1.1";
/// Connections after this many come from the ports that a capture leaves out.
const CAPTURED: usize = 100;
const FIRST_UNCAPTURED_PORT: usize = 61_000;
const UNCAPTURED_PORTS: usize = 4000;

/// A TLS library with the trial's algorithms loaded.
pub trait Library: Sized {
    type Context: Context;

    fn load(options: &Options) -> Result<Self>;

    fn context(&self, side: Side) -> Result<Self::Context>;
}

/// One side's configuration, and its record of the latest handshake.
pub trait Context: Sync {
    fn handshake(&self, socket: &Socket) -> Result<impl Read + Write>;

    /// Adds what the library read back.
    fn describe(&self, report: &mut Report);

    fn secrets(&self) -> String;

    /// What the library has said that may explain a failure.
    fn diagnosis(&self) -> Vec<String>;
}

/// The whole program of an endpoint.
pub fn main<L: Library>() -> ! {
    control::main(trial::<L>)
}

fn trial<L: Library>(options: &Options, report: &mut Report) -> Result<()> {
    if options.qlog.is_some() || options.cipher.name == "noenc" {
        bail!(Unsupported(
            "TLS over TCP has neither qlog nor the cipher noenc".into()
        ));
    }
    let library = L::load(options)?;
    let own = library.context(options.side)?;
    let listener =
        (options.side == Side::Server).then(|| Socket::listen(options.server, options.cc));
    let listener = listener.transpose()?;
    control::warm_up(options, report, |size| {
        rehearse(&library, &own, options, size)
    });
    control::announce_ready()?;

    let mut series = Series::new(&own, options);
    let outcome = match listener {
        Some(listener) => series.serve(&listener),
        None => control::await_go().and_then(|()| series.download(options.server)),
    };
    let outcome = outcome.map_err(|error| explain(error, own.diagnosis()));
    let logged = series.report(report);
    outcome.and(logged)
}

/// One exchange over loopback, with the other side on a thread.
fn rehearse<L: Library>(library: &L, own: &L::Context, options: &Options, size: u64) -> Result<()> {
    let options = &Options {
        size,
        duration: None,
        ..options.clone()
    };
    let listener = Socket::listen((Ipv4Addr::LOCALHOST, 0).into(), options.cc)?;
    let address = listener.address()?;
    let (client, server) = match options.side {
        Side::Client => (own, &library.context(Side::Server)?),
        Side::Server => (&library.context(Side::Client)?, own),
    };
    thread::scope(|scope| {
        let serving = scope.spawn(move || Series::new(server, options).serve(&listener));
        let downloaded = Series::new(client, options).download(address);
        let served = serving.join().map_err(|_| anyhow!("the server panicked"))?;
        downloaded.and(served)
    })
}

/// One side's connections, and what is known of them.
struct Series<'a, C> {
    context: &'a C,
    options: &'a Options,
    finished: usize,
    elapsed: Option<Duration>,
    /// What the first handshake agreed on, which every later one must.
    agreed: Option<Report>,
    /// What is known of the last connection alone.
    last: Report,
    spans: BTreeMap<&'static str, Vec<Duration>>,
    secrets: String,
}

impl<'a, C: Context> Series<'a, C> {
    fn new(context: &'a C, options: &'a Options) -> Self {
        Self {
            context,
            options,
            finished: 0,
            elapsed: None,
            agreed: None,
            last: Report::default(),
            spans: BTreeMap::new(),
            secrets: String::new(),
        }
    }

    fn download(&mut self, server: SocketAddr) -> Result<()> {
        let (options, began) = (self.options, Instant::now());
        loop {
            let more = options
                .duration
                .is_some_and(|duration| began.elapsed() < duration);
            let port = self
                .finished
                .checked_sub(CAPTURED)
                .map_or(0, |n| FIRST_UNCAPTURED_PORT + n % UNCAPTURED_PORTS);
            let socket = Socket::client(server, port as u16, options.cc)?;
            let mut exchange = Exchange::new(Side::Client, options.size);
            let outcome = self.request(&socket, server, &mut exchange, more);
            self.conclude(&socket, &exchange, outcome, more)?;
            if !more {
                self.elapsed = Some(began.elapsed());
                return Ok(());
            }
        }
    }

    fn request(
        &mut self,
        socket: &Socket,
        server: SocketAddr,
        exchange: &mut Exchange,
        more: bool,
    ) -> Result<()> {
        let (context, dialled) = (self.context, Some(Instant::now()));
        socket.connect(server)?;
        let connected = Some(Instant::now());
        let stream = context.handshake(socket)?;
        let [hello, finished] = socket.writes();
        let outcome = http::download(stream, exchange, &self.options.server_name, more);
        let [requested, first_byte, last_byte] = exchange.moments();
        for (key, from, to) in [
            ("connect_ms", dialled, connected),
            ("keygen_ms", connected, hello),
            ("ttfb_ms", hello, finished),
            ("first_byte_ms", hello, first_byte),
            ("transfer_ms", requested, last_byte),
        ] {
            self.spans
                .entry(key)
                .or_default()
                .extend(from.zip(to).map(|(from, to)| to - from));
        }
        outcome
    }

    fn serve(&mut self, listener: &Socket) -> Result<()> {
        loop {
            let socket = listener.accept()?;
            self.last.set("initcwnd", tcp::congestion_window(&socket)?);
            let mut exchange = Exchange::new(Side::Server, 0);
            let outcome = self
                .context
                .handshake(&socket)
                .and_then(|stream| http::serve(stream, &mut exchange));
            let more = matches!(outcome, Ok(true));
            if matches!(outcome, Ok(false)) {
                await_close(&socket)?;
            }
            self.conclude(&socket, &exchange, outcome.map(drop), more)?;
            if !more {
                return Ok(());
            }
        }
    }

    fn conclude(
        &mut self,
        socket: &Socket,
        exchange: &Exchange,
        outcome: Result<()>,
        more: bool,
    ) -> Result<()> {
        if self.finished < CAPTURED {
            self.secrets += &self.context.secrets();
        }
        if !more || outcome.is_err() {
            exchange.report(None, &mut self.last);
            tcp::report(socket, &mut self.last)?;
        }
        let mut seen = Report::default();
        self.context.describe(&mut seen);
        let Some(agreed) = &self.agreed else {
            self.agreed = Some(seen);
            return outcome.map(|()| self.finished += 1);
        };
        outcome?;
        // The signatures of ECDSA and Falcon vary in length.
        if let Some(key) = agreed.differs(&seen, "signature_bytes") {
            bail!(
                "handshake {} differs from the first in {key}",
                self.finished + 1
            );
        }
        self.finished += 1;
        Ok(())
    }

    fn report(self, report: &mut Report) -> Result<()> {
        let milliseconds = |span: Duration| span.as_nanos() as f64 / 1e6;
        report.extend(self.agreed.unwrap_or_default());
        report.extend(self.last);
        for (key, mut spans) in self.spans {
            spans.sort();
            let middle = spans
                .get(spans.len().saturating_sub(1) / 2)
                .zip(spans.get(spans.len() / 2));
            report.set(
                key,
                middle.map(|(&low, &high)| milliseconds((low + high) / 2)),
            );
        }
        if self.options.duration.is_some() {
            report.set("handshakes", self.finished);
            report.set("duration_ms", self.elapsed.map(milliseconds));
        }
        self.options.log_secrets(&self.secrets)
    }
}

/// A server that has sent everything is done even if the client's close never arrives.
fn await_close(socket: &Socket) -> io::Result<()> {
    while control::wait_for(socket.as_fd(), libc::POLLRDHUP, None)? == Wake::Idle {}
    Ok(())
}
