//! Binds and links the builds under `$LIBNGINX_PREFIX` and `$CURL_PREFIX`.

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let mut bindings = bindgen::builder();
    for (variable, library, header) in [
        ("LIBNGINX_PREFIX", "nginx", "quiclab_nginx.h"),
        ("CURL_PREFIX", "curl", "curl/curl.h"),
    ] {
        let prefix = env::var(variable).map_err(|error| format!("{variable}: {error}"))?;
        println!("cargo::rerun-if-env-changed={variable}");
        println!("cargo::rustc-link-search=native={prefix}/lib");
        println!("cargo::rustc-link-lib=static={library}");
        bindings = bindings.header(format!("{prefix}/include/{header}"));
    }
    println!("cargo::rustc-link-lib=crypt");
    bindings
        .allowlist_file(".*/(quiclab_nginx|curl|easy)\\.h")
        .prepend_enum_name(false)
        .generate_comments(false)
        .generate()?
        .write_to_file(format!("{}/bindings.rs", env::var("OUT_DIR")?))?;
    Ok(())
}
