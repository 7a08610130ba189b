//! Finds out which of its optional patches the BoringSSL under `$BORING_BSSL_PATH` has.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=BORING_BSSL_PATH");
    let header = Path::new(&env::var("BORING_BSSL_PATH")?).join("include/openssl/quiclab.h");
    let declarations = match header.exists() {
        true => fs::read_to_string(header)?,
        false => String::new(),
    };
    for name in ["bind_group", "bind_signature"] {
        println!("cargo::rustc-check-cfg=cfg(has_{name})");
        if declarations.contains(&format!("QUICLAB_{name}(")) {
            println!("cargo::rustc-cfg=has_{name}");
        }
    }
    Ok(())
}
