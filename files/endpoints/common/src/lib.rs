//! What all of quiclab's endpoints share, so that stacks differ by their library alone.
//!
//! `docs/endpoint-contract.md` describes the behaviour. A library that leaves the sockets to its
//! caller implements [`quic::Stack`] and gets all of it from [`quic::main`]. A TLS library over
//! TCP does the same with [`stream`]. Any other builds on [`control::main`], [`Options`] and [`Exchange`].

pub mod control;
pub mod exchange;
pub mod handshake;
pub mod liboqs;
pub mod options;
pub mod payload;
pub mod quic;
pub mod report;
pub mod socket;
pub mod stream;
pub mod tcp;
pub mod udp;
mod warmup;

pub use exchange::Exchange;
pub use options::{Options, Side};
pub use report::{Report, Unsupported};

/// It serves the C libraries too. glibc's is slower, and without frame pointers it would hide from a
/// profile who allocates.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
