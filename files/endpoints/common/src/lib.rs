//! What all of quiclab's endpoints share, so that stacks differ by their library alone.
//!
//! `docs/endpoint-contract.md` describes the behaviour. Each transport has three layers:
//!
//! | Layer | Has | QUIC | TLS over TCP |
//! |---|---|---|---|
//! | Engine | Sockets, timers and waiting | `quic::engine`, `quic::pool` | `stream::socket`, `stream::pool` |
//! | Connections | Each [`Exchange`], its check and its [`exchange::timing`] | [`quic::Host`] | `stream::protocol` |
//! | Driver | Which connections to make, and when | `quic::trial`, [`load`] | `stream::trial`, [`load`] |
//!
//! A library that leaves the sockets to its caller implements [`quic::Stack`] or [`stream::Library`].
//! One with an engine of its own builds on [`control::main`] and implements [`exchange::pool::Pool`].

pub mod control;
pub mod exchange;
pub mod load;
pub mod options;
pub mod os;
pub mod payload;
pub mod quic;
pub mod report;
pub mod stream;
pub mod tcp;
pub mod tls;
pub mod udp;

pub use exchange::{Exchange, Objects};
pub use options::{Options, Side};
pub use report::{Report, Unsupported};

/// mimalloc serves the C libraries too. glibc's allocator is slower, and it has no frame pointers,
/// so a profile would not show who allocates.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
