//! The untimed connection that gets a ticket, as far as it is the same over QUIC and TCP.

/// The client's port, which a capture leaves out.
pub const PORT: u16 = 65_000;
/// The bytes that it downloads.
pub const SIZE: u64 = 1;
pub const FAILED: &str = "the connection for a ticket failed";
pub const MISSING: &str = "the server gave no ticket";

/// A resumed handshake has no certificates, so the result has these keys from the first one.
pub const PROVEN: &[&str] = &[
    "signature_id",
    "key_bits",
    "chain",
    "certificate_lengths",
    "certificate_verified",
    "client_sig_id",
    "client_key_bits",
    "client_certificate_verified",
];

/// What a client's connection does about tickets.
#[derive(Clone, Debug, PartialEq)]
pub enum Ticket {
    Unused,
    /// It stays open until it has one.
    Wanted,
    /// In its library's own form.
    Offered(Vec<u8>),
}

impl Ticket {
    pub fn offered(&self) -> Option<&[u8]> {
        match self {
            Self::Offered(ticket) => Some(ticket),
            _ => None,
        }
    }
}
