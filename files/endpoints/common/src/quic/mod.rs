//! The whole trial for QUIC libraries that leave the sockets to their caller.

pub mod close;
mod connection;
mod engine;
mod host;
mod pool;
mod trial;
mod warmup;

pub use host::{Host, Stack};
pub use trial::main;
