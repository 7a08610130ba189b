//! The bindings that `build.rs` generates.

#![allow(warnings, clippy::all)]

include!(concat!(env!("OUT_DIR"), "/lsquic.rs"));
