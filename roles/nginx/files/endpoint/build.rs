//! Binds and links the builds under `$LIBNGINX_PREFIX`, `$CURL_PREFIX` and `$NGHTTP2_PREFIX`.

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
    // Only libcurl calls nghttp2, so a check of the code needs no such build.
    println!("cargo::rerun-if-env-changed=NGHTTP2_PREFIX");
    if let Ok(prefix) = env::var("NGHTTP2_PREFIX") {
        println!("cargo::rustc-link-search=native={prefix}/lib");
        println!("cargo::rustc-link-lib=static=nghttp2");
    }
    println!("cargo::rustc-link-lib=crypt");
    bindings
        .allowlist_file(".*/(quiclab_nginx|curl|easy|multi)\\.h")
        .prepend_enum_name(false)
        .generate_comments(false)
        .generate()?
        .write_to_file(format!("{}/bindings.rs", env::var("OUT_DIR")?))?;
    Ok(())
}
