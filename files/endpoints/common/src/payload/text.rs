//! Generates the payload.

use std::sync::LazyLock;

/// The stream repeats after this many bytes. As a prime it divides no packet or buffer size, so a
/// block that is dropped, repeated or misplaced shows.
pub const PERIOD: usize = 16_381;
/// The longest piece that [`chunk`] returns.
pub const MAX_CHUNK: usize = 64 * 1024;

const WORD: &[u8] = b"quiclab ";
const LINE: usize = 64;

/// One period, and enough of its repetitions that any chunk is contiguous.
static TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut state = 1_u32;
    let period = (0..PERIOD).map(|offset| match offset % LINE {
        column if column < WORD.len() => WORD[column],
        column if column == LINE - 1 => b'\n',
        _ => {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            b'0' + (state >> 26) as u8
        }
    });
    period
        .collect::<Vec<u8>>()
        .repeat(1 + MAX_CHUNK.div_ceil(PERIOD))
});

/// The stream from `offset` on: `length` bytes, or [`MAX_CHUNK`] if that is less.
#[inline(never)]
pub fn chunk(offset: u64, length: u64) -> &'static [u8] {
    let start = (offset % PERIOD as u64) as usize;
    &TABLE[start..][..length.min(MAX_CHUNK as u64) as usize]
}
