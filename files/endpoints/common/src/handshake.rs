//! What the handshake's messages show about its algorithms (RFC 8446, section 4).

use crate::options::Side;
use crate::report::Report;

/// Room for a long chain of the largest certificates.
pub const LARGEST_CHAIN: usize = 1 << 20;

pub const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;
const CERTIFICATE: u8 = 11;
const CERTIFICATE_VERIFY: u8 = 15;
pub const FINISHED: u8 = 20;
const KEY_SHARE: usize = 51;

#[derive(Debug, Default, PartialEq)]
pub struct Messages {
    pub key_share_bytes: Option<usize>,
    pub ciphertext_bytes: Option<usize>,
    pub certificate_bytes: Option<usize>,
    pub chain: Option<usize>,
    pub signature_bytes: Option<usize>,
    pub group_id: Option<usize>,
    pub signature_id: Option<usize>,
}

impl Messages {
    /// Notes what one message holds. Returns `None` for one that is cut short or says nothing.
    pub fn read(&mut self, message: &[u8]) -> Option<()> {
        let mut message = Reader(message);
        let kind = message.take(1)?[0];
        let mut body = message.vector(3)?;
        match kind {
            CLIENT_HELLO => {
                body.skip_hello_start()?;
                let (_ciphers, _compression) = (body.vector(2)?, body.vector(1)?);
                let mut shares = body.extension(KEY_SHARE)?.vector(2)?;
                let _group = shares.number(2)?;
                self.key_share_bytes = Some(shares.vector(2)?.0.len());
            }
            SERVER_HELLO => {
                body.skip_hello_start()?;
                let _cipher_and_compression = body.take(3)?;
                let mut share = body.extension(KEY_SHARE)?;
                self.group_id = share.number(2);
                self.ciphertext_bytes = Some(share.vector(2)?.0.len());
            }
            CERTIFICATE => {
                let _context = body.vector(1)?;
                let mut entries = body.vector(3)?;
                let mut sizes = std::iter::from_fn(|| {
                    let (certificate, _extensions) = (entries.vector(3)?, entries.vector(2)?);
                    Some(certificate.0.len())
                });
                self.certificate_bytes = Some(sizes.next()?);
                self.chain = Some(1 + sizes.count());
            }
            CERTIFICATE_VERIFY => {
                self.signature_id = body.number(2);
                self.signature_bytes = Some(body.vector(2)?.0.len());
            }
            _ => return None,
        }
        Some(())
    }

    pub fn report(&self, side: Side, report: &mut Report) {
        report.set("group_id", self.group_id);
        report.set("signature_id", self.signature_id);
        report.set("chain", self.chain);
        if side == Side::Client {
            report.set("key_share_bytes", self.key_share_bytes);
            report.set("ciphertext_bytes", self.ciphertext_bytes);
            report.set("certificate_bytes", self.certificate_bytes);
            report.set("signature_bytes", self.signature_bytes);
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(
            self.take(width)?
                .iter()
                .fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
        )
    }

    fn vector(&mut self, width: usize) -> Option<Self> {
        let length = self.number(width)?;
        self.take(length).map(Self)
    }

    fn skip_hello_start(&mut self) -> Option<()> {
        let (_version_and_random, _session) = (self.take(2 + 32)?, self.vector(1)?);
        Some(())
    }

    fn extension(&mut self, wanted: usize) -> Option<Self> {
        let mut extensions = self.vector(2)?;
        loop {
            let (kind, body) = (extensions.number(2)?, extensions.vector(2)?);
            if kind == wanted {
                return Some(body);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(width: usize, parts: &[&[u8]]) -> Vec<u8> {
        let body = parts.concat();
        [&(body.len() as u64).to_be_bytes()[8 - width..], &body].concat()
    }

    fn message(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
        [vec![kind], vector(3, parts)].concat()
    }

    fn handshake() -> [Vec<u8>; 4] {
        let share = |length| [vec![0xfe, 0x81], vector(2, &[&vec![7; length]])].concat();
        let extensions =
            |body: &[u8]| vector(2, &[&[0, 43, 0, 2, 3, 4], &[0, 51], &vector(2, &[body])]);
        let entry = |length| [vector(3, &[&vec![7; length]]), vec![0, 0]].concat();
        [
            message(
                1,
                &[
                    &[3; 34],
                    &[0, 0, 2, 0x13, 1, 1, 0],
                    &extensions(&vector(2, &[&share(1184)])),
                ],
            ),
            message(2, &[&[3; 34], &[0, 0x13, 1, 0], &extensions(&share(1088))]),
            message(11, &[&[0], &vector(3, &[&entry(70_000), &entry(900)])]),
            message(15, &[&[8, 4], &vector(2, &[&[7; 256]])]),
        ]
    }

    #[test]
    fn sizes_are_those_of_the_fields_and_of_the_leaf_alone() {
        let mut seen = Messages::default();
        for message in handshake() {
            seen.read(&message);
        }
        let expected = Messages {
            key_share_bytes: Some(1184),
            ciphertext_bytes: Some(1088),
            certificate_bytes: Some(70_000),
            chain: Some(2),
            signature_bytes: Some(256),
            group_id: Some(0xfe81),
            signature_id: Some(0x0804),
        };
        assert_eq!(seen, expected);
    }

    #[test]
    fn a_message_that_is_cut_short_gives_no_size() {
        let mut seen = Messages::default();
        for message in handshake() {
            for length in 0..message.len() {
                seen.read(&message[..length]);
            }
        }
        assert_eq!(seen, Messages::default());
    }
}
