//! The whole trial for TLS libraries over TCP: one connection, or many back to back.

mod connection;
mod http;
mod series;
mod socket;
mod trial;

pub use connection::{Context, Library};
pub use http::{ALPN, FIRST_RECORD};
pub use socket::Socket;
pub use trial::main;
