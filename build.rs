//! Link settings that shorten start-up, which is most of what a command costs.
//! They live here, not in a cargo configuration, so that `cargo install` keeps them.
#![expect(clippy::disallowed_methods, reason = "a build script reads cargo's variables and writes its own files")]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Whoever sets one of these has their own plans for linking, and gets a dynamically linked program.
const LINK_CHOICES: [&str; 4] = ["CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER", "LIBGIT2_NO_VENDOR", "LIBZ_SYS_STATIC"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    LINK_CHOICES.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ENV") != "gnu" {
        return;
    }
    // A fixed address saves tens of thousands of relocations, mostly the time zone tables'.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder linked in, libgcc_s need not be loaded.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    if variable("HOST") == variable("TARGET") && LINK_CHOICES.iter().all(|name| variable(name).is_empty()) {
        for argument in static_glibc(Path::new(&variable("OUT_DIR"))).unwrap_or_default() {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// The linker arguments that link glibc statically, which saves a seventh of a change's time. `None` unless a trial
/// program links and runs that way: some distributions keep `libc.a` in a package of its own.
///
/// A build script cannot turn on `crt-static`, so rustc still asks for the shared libraries. In their place the linker
/// finds, in `folder`, one-line linker scripts that name the static ones.
fn static_glibc(folder: &Path) -> Option<Vec<String>> {
    for name in ["c", "m", "dl", "pthread", "rt", "util"] {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP(-l:lib{name}.a -lgcc_eh -lgcc)")).ok()?;
    }
    fs::write(folder.join("libgcc_s.so"), "INPUT(-lgcc_eh)").ok()?;
    let arguments = vec!["-no-pie".to_owned(), "-static".to_owned(), format!("-L{}", folder.to_str()?)];

    fs::write(folder.join("trial.rs"), "fn main() { std::thread::spawn(|| ()).join().unwrap() }").ok()?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg("trial.rs").args(arguments.iter().map(|argument| format!("-Clink-arg={argument}"))).current_dir(folder);
    let succeeds = |mut command: Command| command.output().is_ok_and(|output| output.status.success());
    (succeeds(rustc) && succeeds(Command::new(folder.join("trial")))).then_some(arguments)
}
