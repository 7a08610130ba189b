//! The body of every response or upload: an endless, fixed stream of text.
//!
//! Nothing here is inlined, so that a profile shows this work apart from the library's.

mod check;
mod text;

pub use check::{WrongByte, verify};
pub use text::{MAX_CHUNK, PERIOD, chunk};
