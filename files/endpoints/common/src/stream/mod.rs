//! The whole trial for TLS libraries over TCP: one connection, many back to back, or a load.

mod closing;
mod connection;
mod gathering;
mod http1;
mod library;
mod pool;
mod protocol;
mod series;
mod socket;
mod trial;
mod wire;

use crate::control;
use crate::options::Http;

pub use library::{Context, Library, Session};
pub use protocol::{Alpn, FIRST_RECORD, Protocol};
pub use socket::listener;

/// Runs an endpoint from its command line to its result. This is the only place that chooses a
/// protocol. `H2` is HTTP/2, which has a crate of its own.
pub fn main<L: Library, H2: Protocol>() -> ! {
    control::main(|options, report| match options.protocol {
        None | Some(Http::H1) => trial::run::<L, http1::Http1>(options, report),
        Some(Http::H2) => trial::run::<L, H2>(options, report),
    })
}
