//! The whole trial for QUIC libraries that leave the sockets to their caller.

mod connection;
mod engine;
mod trial;
mod warmup;

pub use connection::{Connection, IDLE_TIMEOUT, Stack};
pub use engine::{Handler, State};
pub use trial::main;
