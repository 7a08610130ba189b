//! The whole trial for TLS libraries over TCP: one connection, many back to back, or a load.

mod closing;
mod connection;
mod http1;
mod library;
mod pool;
mod protocol;
mod series;
mod socket;
mod trial;
mod wire;

use crate::control;

pub use library::{Context, Library, Session};
pub use protocol::{Alpn, FIRST_RECORD};
pub use socket::listener;

/// Runs an endpoint from its command line to its result. This is the only place that names a
/// protocol.
pub fn main<L: Library>() -> ! {
    control::main(trial::run::<L, http1::Http1>)
}
