//! Gives a TLS library the liboqs release that has an algorithm.

use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};

use crate::options::Algorithm;

/// Binds a code point to a shared object. Returns the release, or null.
pub type Bind = unsafe extern "C" fn(u16, *const c_char) -> *const c_char;

/// Loads an algorithm's liboqs if it has one. Returns the provider's name.
pub fn bind(function: Bind, algorithm: Algorithm<'_>, errors: fn() -> String) -> Result<String> {
    let Some(library) = algorithm.library else {
        return Ok("builtin".into());
    };
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string, and so is the result unless it is null.
    let version = unsafe {
        function(algorithm.id, path.as_ptr())
            .as_ref()
            .map(|text| CStr::from_ptr(text))
    };
    match version {
        Some(version) => Ok(format!("liboqs {}", version.to_string_lossy())),
        None => bail!(
            "cannot load {} from {library:?}: {}",
            algorithm.name,
            errors()
        ),
    }
}
