//! The whole trial for TLS libraries over TCP: one connection, many back to back, or a load.

mod connection;
mod farewell;
mod http;
mod library;
mod pool;
mod series;
mod socket;
mod trial;
mod wire;

pub use http::{ALPN, FIRST_RECORD};
pub use library::{Context, Library, Session};
pub use socket::listener;
pub use trial::main;
