//! UDP I/O, a datagram at a time or in batches.

mod address;
mod batch;
pub(crate) mod socket;
mod syscall;
mod traffic;

use std::io::{self, ErrorKind};

pub use address::address_at;
pub use socket::{Addresses, Sink, Socket};
pub use traffic::Traffic;

/// Returns the error of a connection whose peer's host says that nothing listens.
pub fn port_closed() -> io::Error {
    io::Error::new(ErrorKind::ConnectionRefused, "the peer's port is closed")
}
