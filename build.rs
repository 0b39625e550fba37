//! Link settings that shorten start-up, which is most of what a command costs.
//! They live here, not in a cargo configuration, so that `cargo install` keeps them.

#[expect(clippy::disallowed_methods, reason = "cargo describes the target in variables")]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        // A fixed address saves tens of thousands of relocations, mostly the time zone tables'.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, libgcc_s need not be loaded.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
