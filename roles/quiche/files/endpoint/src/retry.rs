//! Address validation with Retry packets (RFC 9000, section 8.1.2).

use std::net::SocketAddr;

use anyhow::Result;
use boring::hash::hmac_sha256;
use boring::memcmp;
use boring::rand::rand_bytes;

const TAG_LENGTH: usize = 32;

/// Makes and checks tokens: the client's first connection id, then a tag that binds it to the
/// client's address and to the id that the Retry gave it.
pub struct Tokens {
    key: [u8; 32],
}

impl Tokens {
    pub fn new() -> Result<Self> {
        let mut key = [0; 32];
        rand_bytes(&mut key)?;
        Ok(Self { key })
    }

    /// Returns the id that a Retry gives a client. It is the same for each datagram of a first
    /// flight.
    pub fn retry_id(&self, first_id: &[u8]) -> Result<Vec<u8>> {
        Ok(hmac_sha256(&self.key, first_id)?[..quiche::MAX_CONN_ID_LEN].to_vec())
    }

    pub fn mint(&self, peer: SocketAddr, first_id: &[u8], retry_id: &[u8]) -> Result<Vec<u8>> {
        let claim = format!("{peer} {first_id:?} {retry_id:?}");
        Ok([first_id, &hmac_sha256(&self.key, claim.as_bytes())?].concat())
    }

    /// Returns the client's first connection id, if the token is genuine.
    pub fn check<'a>(
        &self,
        token: &'a [u8],
        peer: SocketAddr,
        retry_id: &[u8],
    ) -> Option<&'a [u8]> {
        let (first_id, _) = token.split_last_chunk::<TAG_LENGTH>()?;
        memcmp::eq(&self.mint(peer, first_id, retry_id).ok()?, token).then_some(first_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_holds_only_unchanged_and_for_its_own_address_id_and_server() {
        let (peer, other) = (
            "127.0.0.1:1".parse().unwrap(),
            "127.0.0.1:2".parse().unwrap(),
        );
        let tokens = Tokens::new().unwrap();
        let token = tokens.mint(peer, b"first", b"retry").unwrap();
        assert_eq!(tokens.check(&token, peer, b"retry"), Some(&b"first"[..]));
        assert_eq!(tokens.check(&token, other, b"retry"), None);
        assert_eq!(tokens.check(&token, peer, b"other"), None);
        assert_eq!(Tokens::new().unwrap().check(&token, peer, b"retry"), None);
        for index in 0..token.len() {
            let mut changed = token.clone();
            changed[index] ^= 1;
            assert_eq!(tokens.check(&changed, peer, b"retry"), None);
            assert_eq!(tokens.check(&token[..index], peer, b"retry"), None);
        }
    }
}
