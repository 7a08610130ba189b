//! The algorithms, certificates and keys that the options give each side.

use std::path::{Path, PathBuf};

use crate::options::command_line::Options;
use crate::options::offer::Offer;
use crate::options::values::Side;

/// A service may sign with ML-DSA, ECDSA, Ed25519 or RSA-PSS. Its certificates may also have RSA
/// with PKCS #1.
pub const SIGNATURES_OF_SERVICES: [u16; 13] = [
    0x0904, 0x0905, 0x0906, 0x0403, 0x0503, 0x0603, 0x0807, 0x0804, 0x0805, 0x0806, 0x0401, 0x0501,
    0x0601,
];

/// The suites of TLS 1.3, in the order in which browsers offer them.
const SUITES_OF_SERVICES: [(&str, u16); 3] =
    [("aes128", 0x1301), ("aes256", 0x1302), ("chacha20", 0x1303)];

/// An entry of `files/algorithms.yml`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Algorithm<'a> {
    pub name: &'a str,
    pub id: u16,
    /// The shared object that provides the algorithm, unless it is built in.
    pub library: Option<&'a Path>,
}

impl<'a> Algorithm<'a> {
    fn optional(
        name: &'a Option<String>,
        id: Option<u16>,
        library: &'a Option<PathBuf>,
    ) -> Option<Self> {
        Some(Self {
            name: name.as_deref()?,
            id: id?,
            library: library.as_deref(),
        })
    }
}

/// The certificate and key with which one side authenticates itself.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    pub signature: Algorithm<'a>,
    pub cert: &'a Path,
    pub key: &'a Path,
    /// The prefix of the options that name the certificate and the key.
    pub option_prefix: &'static str,
}

impl Identity<'_> {
    /// Returns the message for a certificate or key file that cannot be used.
    pub fn unusable(&self, option: &str, path: &Path) -> String {
        format!("cannot use {}{option} {path:?}", self.option_prefix)
    }
}

/// The file of the CAs that one side checks its peer against.
#[derive(Clone, Copy, Debug)]
pub struct Trust<'a> {
    pub ca: &'a Path,
    option: &'static str,
}

impl Trust<'_> {
    /// Returns the message for a file that cannot be read.
    pub fn unusable(&self) -> String {
        format!("cannot use {} {:?}", self.option, self.ca)
    }
}

impl Options {
    /// Returns the group to negotiate, unless a service is to pick one of several.
    pub fn group(&self) -> Option<Algorithm<'_>> {
        Some(Algorithm {
            name: &self.kem,
            id: self.group_id?,
            library: self.kem_library.as_deref(),
        })
    }

    /// Returns the server's signature, which for a service is not known beforehand.
    pub fn signature(&self) -> Option<Algorithm<'_>> {
        if self.is_service() {
            return None;
        }
        Algorithm::optional(&self.sig, self.signature_id, &self.sig_library)
    }

    /// Returns the group of the client's first key share, if that is not [`Self::group`].
    pub fn guessed_group(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(&self.key_share, self.key_share_id, &self.key_share_library)
    }

    /// Returns the groups that a side offers or accepts. A client's guess comes first.
    pub fn groups(&self, side: Side) -> Vec<Algorithm<'_>> {
        if let Some(offer) = Offer::named(&self.kem) {
            return offer.groups.to_vec();
        }
        let guess = self.guessed_group().filter(|_| side == Side::Client);
        guess.into_iter().chain(self.group()).collect()
    }

    /// Returns the groups for which a client's first ClientHello has a key share, in the order of
    /// [`Self::groups`].
    pub fn key_shares(&self) -> Vec<Algorithm<'_>> {
        match Offer::named(&self.kem) {
            Some(offer) => offer.shares.to_vec(),
            None => Vec::from_iter(self.guessed_group().or(self.group())),
        }
    }

    pub fn issuer_signature(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(
            &self.issuer_sig,
            self.issuer_sig_id,
            &self.issuer_sig_library,
        )
    }

    pub fn root_signature(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(&self.root_sig, self.root_sig_id, &self.root_sig_library)
    }

    pub fn client_signature(&self) -> Option<Algorithm<'_>> {
        Algorithm::optional(
            &self.client_sig,
            self.client_sig_id,
            &self.client_sig_library,
        )
    }

    /// Returns a side's certificate and key. A client has them only in mutual TLS, and those of a
    /// service are unknown.
    pub fn identity(&self, side: Side) -> Option<Identity<'_>> {
        Some(match side {
            Side::Server => Identity {
                signature: self.signature()?,
                cert: self.cert.as_deref()?,
                key: self.key.as_deref()?,
                option_prefix: "--",
            },
            Side::Client => Identity {
                signature: self.client_signature()?,
                cert: self.client_cert.as_deref()?,
                key: self.client_key.as_deref()?,
                option_prefix: "--client-",
            },
        })
    }

    /// Returns what a side checks its peer against. A server checks only in mutual TLS.
    pub fn trust(&self, side: Side) -> Option<Trust<'_>> {
        Some(match side {
            Side::Client => Trust {
                ca: &self.ca,
                option: "--ca",
            },
            Side::Server => Trust {
                ca: self.client_ca.as_deref()?,
                option: "--client-ca",
            },
        })
    }

    /// Returns the signatures that a side accepts from its peer.
    pub fn accepted_signatures(&self, side: Side) -> Vec<u16> {
        if self.is_service() {
            return SIGNATURES_OF_SERVICES.to_vec();
        }
        let peer = self.identity(side.peer());
        peer.iter().map(|peer| peer.signature.id).collect()
    }

    /// Returns the suites to offer or accept: the one that was given, or all of them for a service.
    pub fn cipher_suites(&self) -> Vec<Algorithm<'_>> {
        let suite = |(name, id)| Algorithm {
            name,
            id,
            library: None,
        };
        match self.cipher.as_deref().zip(self.cipher_id) {
            Some(given) => vec![suite(given)],
            None => SUITES_OF_SERVICES.map(suite).to_vec(),
        }
    }

    /// Returns whether 1-RTT packets are to go without protection.
    pub fn is_noenc(&self) -> bool {
        self.cipher.as_deref() == Some("noenc")
    }
}
