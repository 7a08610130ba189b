//! The driver of a trial: a warm-up, and then one connection on the engine.

use anyhow::{Result, bail};

use crate::control;
use crate::exchange::Exchange;
use crate::options::{Options, Side};
use crate::quic::connection::{Connection, Stack, Timed};
use crate::quic::engine::Engine;
use crate::quic::warmup;
use crate::report::{Report, Unsupported, explain};

/// The whole program of an endpoint.
pub fn main<S: Stack>() -> ! {
    control::main(trial::<S>)
}

fn trial<S: Stack>(options: &Options, report: &mut Report) -> Result<()> {
    if options.cipher == "noenc" {
        bail!(Unsupported("the cipher noenc exists only in MsQuic".into()));
    }
    if options.duration_ms.is_some() {
        bail!(Unsupported("a QUIC endpoint makes one connection".into()));
    }
    let mut stack = S::new(options)?;
    let mut engine = Engine::open(options, report)?;
    control::warm_up(options, report, |size| {
        warmup::run(&mut stack, options, size)
    });
    let exchange = Exchange::new(options.side, options.size);
    let mut timed = Timed::new(stack.connection(exchange, true)?);
    control::announce_ready()?;

    let outcome = transfer(&mut engine, &mut timed, options.side)
        .map_err(|error| explain(error, timed.connection.diagnosis()));
    engine.report(report);
    let logged = timed.report(report);
    outcome.and(logged)
}

fn transfer(engine: &mut Engine, timed: &mut Timed<impl Connection>, side: Side) -> Result<()> {
    let addresses = match side {
        Side::Client => control::await_go().and_then(|()| engine.connect())?,
        Side::Server => engine.accept()?,
    };
    timed.start(addresses)?;
    let exit = engine.run(timed)?;
    timed.check_complete(exit)
}
