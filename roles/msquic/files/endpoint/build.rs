//! Binds and links the MsQuic under `$LIBMSQUIC_PREFIX`.

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let prefix =
        env::var("LIBMSQUIC_PREFIX").map_err(|error| format!("LIBMSQUIC_PREFIX: {error}"))?;
    println!("cargo::rerun-if-env-changed=LIBMSQUIC_PREFIX");
    println!("cargo::rustc-link-search=native={prefix}/lib");
    println!("cargo::rustc-link-lib=static=msquic");
    bindgen::builder()
        .header(format!("{prefix}/include/msquicp.h"))
        .clang_args([
            "-DQUIC_API_ENABLE_PREVIEW_FEATURES",
            "-DQUIC_API_ENABLE_INSECURE_FEATURES",
        ])
        .allowlist_file(".*/msquic.*")
        .prepend_enum_name(false)
        .generate_comments(false)
        .derive_default(true)
        .generate()?
        .write_to_file(format!("{}/msquic.rs", env::var("OUT_DIR")?))?;
    Ok(())
}
