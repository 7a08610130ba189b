//! Links the provider under `$PROVIDER_PREFIX`.

fn main() {
    let prefix =
        std::env::var("PROVIDER_PREFIX").expect("PROVIDER_PREFIX names the provider's build");
    println!("cargo::rerun-if-env-changed=PROVIDER_PREFIX");
    println!("cargo::rustc-link-search=native={prefix}/lib");
    println!("cargo::rustc-link-lib=static=quiclab_provider");
    println!("cargo::rustc-link-lib=stdc++");
}
