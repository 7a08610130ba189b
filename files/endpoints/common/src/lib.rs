//! What all of quiclab's endpoints share, so that stacks differ by their library alone.
//!
//! `docs/endpoint-contract.md` describes the behaviour. Each transport has three layers:
//!
//! | Layer | Has | QUIC | TLS over TCP |
//! |---|---|---|---|
//! | Engine | Sockets, timers and waiting | `quic::engine`, `quic::pool` | `stream::socket`, `stream::pool` |
//! | Connections | Each [`Exchange`], its check and its [`timing`] | [`quic::Host`] | `stream::http` |
//! | Driver | Which connections to make, and when | `quic::trial`, [`load`] | `stream::trial`, [`load`] |
//!
//! A library that leaves the sockets to its caller implements [`quic::Stack`] or [`stream::Library`].
//! One with an engine of its own builds on [`control::main`] and implements [`pool::Pool`].

pub mod audit;
pub mod control;
pub mod exchange;
pub mod handshake;
pub mod libraries;
pub mod load;
pub mod options;
pub mod payload;
mod poller;
pub mod pool;
pub mod quic;
pub mod report;
pub mod socket;
pub mod stream;
pub mod tcp;
pub mod ticket;
pub mod timing;
pub mod udp;

pub use exchange::Exchange;
pub use options::{Options, Side};
pub use report::{Report, Unsupported};

/// It serves the C libraries too. glibc's is slower, and without frame pointers it would hide from a
/// profile who allocates.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
