//! Binds and links the LSQUIC that `CMakeLists.txt` installed under `$LSQUIC_PREFIX`.

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let prefix = env::var("LSQUIC_PREFIX").map_err(|error| format!("LSQUIC_PREFIX: {error}"))?;
    println!("cargo::rerun-if-env-changed=LSQUIC_PREFIX");
    println!("cargo::rerun-if-changed={prefix}/lib/liblsquic.a");
    println!("cargo::rustc-link-search=native={prefix}/lib");
    println!("cargo::rustc-link-lib=static=lsquic");
    // Upstream's Google QUIC compresses certificates.
    if std::fs::exists(format!("{prefix}/lib/libz.a"))? {
        println!("cargo::rustc-link-lib=static=z");
    }
    // Each of these settings comes with an optional patch.
    let header = std::fs::read_to_string(format!("{prefix}/include/lsquic.h"))?;
    for setting in [
        "force_retry",
        "header_protection",
        "known_plpmtu",
        "padded_initials",
    ] {
        println!("cargo::rustc-check-cfg=cfg(has_{setting})");
        if header.contains(&format!("es_{setting};")) {
            println!("cargo::rustc-cfg=has_{setting}");
        }
    }
    println!("cargo::rustc-check-cfg=cfg(has_idle_hex_dumps)");
    if header.contains("lsquic_idle_hex_dumps;") {
        println!("cargo::rustc-cfg=has_idle_hex_dumps");
    }
    bindgen::builder()
        .header(format!("{prefix}/include/lsxpack_header.h"))
        .header(format!("{prefix}/include/lsquic.h"))
        .allowlist_file(".*/ls(quic|xpack).*")
        .prepend_enum_name(false)
        .generate_comments(false)
        .derive_default(true)
        .generate()?
        .write_to_file(format!("{}/lsquic.rs", env::var("OUT_DIR")?))?;
    Ok(())
}
