//! The values of `--kem` with which a client offers a service several groups at once.

use crate::options::algorithms::Algorithm;

const X25519_MLKEM768: Algorithm<'_> = built_in("x25519mlkem768", 0x11ec);
const X25519: Algorithm<'_> = built_in("x25519", 0x1d);
const P256: Algorithm<'_> = built_in("p256", 0x17);
const P384: Algorithm<'_> = built_in("p384", 0x18);

const fn built_in(name: &'static str, id: u16) -> Algorithm<'static> {
    Algorithm {
        name,
        id,
        library: None,
    }
}

/// The groups of a ClientHello, and those of them that come with a key share.
pub(super) struct Offer {
    pub groups: [Algorithm<'static>; 4],
    pub shares: [Algorithm<'static>; 2],
}

impl Offer {
    /// Returns the offer that a value of `--kem` stands for. `any` has the groups and shares of
    /// Chromium. The other offer differs only in its order, so a server that picks the same group
    /// from both goes by its own order.
    pub fn named(kem: &str) -> Option<Self> {
        match kem {
            "any" => Some(Self {
                groups: [X25519_MLKEM768, X25519, P256, P384],
                shares: [X25519_MLKEM768, X25519],
            }),
            "any_classical_first" => Some(Self {
                groups: [X25519, P256, P384, X25519_MLKEM768],
                shares: [X25519, X25519_MLKEM768],
            }),
            _ => None,
        }
    }
}
