//! UDP I/O, a datagram at a time or in batches.

mod batch;
pub(crate) mod socket;
mod syscall;
mod traffic;

pub use socket::{Addresses, Sink, Socket};
pub use traffic::Traffic;
