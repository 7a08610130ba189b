//! Compares received bytes with the payload.

use std::fmt;

use crate::payload::text::{PERIOD, chunk};

/// The offset of the first byte that differs from the payload.
#[derive(Debug)]
pub struct WrongByte(u64);

impl fmt::Display for WrongByte {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "byte {} of the body is wrong", self.0)
    }
}

/// Checks that `data` is the stream from `offset` on.
#[inline(never)]
pub fn verify(mut offset: u64, data: &[u8]) -> Result<(), WrongByte> {
    // Short pieces touch only the start of the table, which then stays in the nearest cache.
    for piece in data.chunks(PERIOD) {
        if let Some(index) = first_difference(piece, chunk(offset, piece.len() as u64)) {
            return Err(WrongByte(offset + index as u64));
        }
        offset += piece.len() as u64;
    }
    Ok(())
}

/// Compares two pieces. This is a function of its own, because frame pointers lose the direct
/// caller of `memcmp`.
#[inline(never)]
fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    if left == right {
        return None;
    }
    left.iter().zip(right).position(|(a, b)| a != b)
}
