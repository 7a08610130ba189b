//! Sets and reads back header protection, which only a patched quiche lets one choose.

pub use imp::{in_effect, set};

#[cfg(has_set_header_protection)]
mod imp {
    use quiche::HeaderProtection;
    use quiclab_common::options::Hp;

    use crate::setup::Connection;

    const PROTECTIONS: [(Hp, HeaderProtection); 3] = [
        (Hp::Off, HeaderProtection::Off),
        (Hp::Aes, HeaderProtection::Aes),
        (Hp::Chacha20, HeaderProtection::ChaCha20),
    ];

    pub fn set(connection: &mut Connection, wanted: Hp) {
        if let Some((_, kind)) = PROTECTIONS.iter().find(|(hp, _)| *hp == wanted) {
            connection.set_header_protection(*kind);
        }
    }

    pub fn in_effect(connection: &Connection, _: Option<u16>) -> Option<Hp> {
        let used = connection.header_protection()?;
        let (hp, _) = PROTECTIONS.iter().find(|(_, kind)| *kind == used)?;
        Some(*hp)
    }
}

#[cfg(not(has_set_header_protection))]
mod imp {
    use quiclab_common::options::Hp;

    use crate::setup::Connection;

    const CHACHA20_POLY1305: u16 = 0x1303;
    const NOOP: u16 = 0xff01;

    pub fn set(_: &mut Connection, _: Hp) {}

    /// Returns the cipher suite's own header protection. The negotiated suite is reported and
    /// checked separately.
    pub fn in_effect(connection: &Connection, cipher_id: Option<u16>) -> Option<Hp> {
        let own = match cipher_id? {
            CHACHA20_POLY1305 => Hp::Chacha20,
            NOOP => Hp::Off,
            _ => Hp::Aes,
        };
        connection.is_established().then_some(own)
    }
}
