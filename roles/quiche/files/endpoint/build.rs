//! Finds out which of its optional patches quiche has.

const LIBRARY: &str = "../../../../.libraries/quiche/src/lib.rs";

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed={LIBRARY}");
    let source = std::fs::read_to_string(LIBRARY)?;
    for method in ["set_header_protection", "pad_first_flight"] {
        println!("cargo::rustc-check-cfg=cfg(has_{method})");
        if source.contains(&format!("pub fn {method}(")) {
            println!("cargo::rustc-cfg=has_{method}");
        }
    }
    Ok(())
}
