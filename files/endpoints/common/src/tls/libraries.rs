//! Gives a TLS library the shared objects that have the trial's algorithms.

use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};

use crate::options::{Algorithm, Options};
use crate::report::Report;

/// Binds a code point to a shared object. Returns the object's version, or null.
pub type Bind = unsafe extern "C" fn(u16, *const c_char) -> *const c_char;

/// Where each algorithm comes from, under the result's key for that.
#[derive(Clone, Debug)]
pub struct Providers(Vec<(&'static str, String)>);

impl Providers {
    pub fn load(
        options: &Options,
        group: Bind,
        signature: Bind,
        errors: fn() -> String,
    ) -> Result<Self> {
        let mut providers = Vec::new();
        for (key, function, algorithm) in [
            ("kem_provider", group, options.group()),
            ("key_share_provider", group, options.guessed_group()),
            ("sig_provider", signature, options.signature()),
            ("issuer_sig_provider", signature, options.issuer_signature()),
            ("root_sig_provider", signature, options.root_signature()),
            ("client_sig_provider", signature, options.client_signature()),
        ] {
            if let Some(algorithm) = algorithm {
                providers.push((key, bind(function, algorithm, errors)?));
            }
        }
        if options.group().is_none() {
            providers.push(("kem_provider", "builtin".into()));
        }
        if options.is_service() {
            providers.push(("sig_provider", "builtin".into()));
        }
        Ok(Self(providers))
    }

    pub fn report(&self, report: &mut Report) {
        for (key, provider) in &self.0 {
            report.set(key, provider);
        }
    }
}

/// Loads an algorithm's shared object if it has one. Returns the provider's name.
fn bind(function: Bind, algorithm: Algorithm<'_>, errors: fn() -> String) -> Result<String> {
    let Some(library) = algorithm.library else {
        return Ok("builtin".into());
    };
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string, and so is the result unless it is null.
    let version = unsafe {
        function(algorithm.id, path.as_ptr())
            .as_ref()
            .map(|text| CStr::from_ptr(text).to_string_lossy())
    };
    match version {
        // liboqs gives its number alone.
        Some(number) if number.starts_with(char::is_numeric) => Ok(format!("liboqs {number}")),
        Some(name) => Ok(name.into()),
        None => bail!(
            "cannot load {} from {library:?}: {}",
            algorithm.name,
            errors()
        ),
    }
}
