//! What roles/boringssl/files/patches add. Without its patch, a function binds no algorithm.

use std::ffi::c_char;

unsafe extern "C" {
    #[cfg(has_bind_group)]
    #[link_name = "QUICLAB_bind_group"]
    pub fn bind_group(id: u16, library: *const c_char) -> *const c_char;

    #[cfg(has_bind_signature)]
    #[link_name = "QUICLAB_bind_signature"]
    pub fn bind_signature(id: u16, library: *const c_char) -> *const c_char;
}

#[cfg(not(has_bind_group))]
pub extern "C" fn bind_group(_: u16, _: *const c_char) -> *const c_char {
    std::ptr::null()
}

#[cfg(not(has_bind_signature))]
pub extern "C" fn bind_signature(_: u16, _: *const c_char) -> *const c_char {
    std::ptr::null()
}
