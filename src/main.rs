#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

fn run() -> u8 {
    agent_team::cli::run(&std::env::args_os().collect::<Vec<_>>())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    run().into()
}

/// Start-up is most of what a command costs, and with glibc two parts of it can be left out. `build.rs` has more.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "these are C symbols, which nothing else in the program defines")]
mod quick_start {
    use std::os::fd::AsRawFd;

    /// Does what Rust's own entry does, but for reading `/proc/self/maps`, by which that words a stack overflow.
    #[unsafe(no_mangle)]
    extern "C" fn main() -> libc::c_int {
        // SAFETY: no handler is installed. A write to a closed pipe then fails instead of ending the process.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        // A closed standard stream would give its number to the next file that is opened.
        let null = || std::fs::File::options().read(true).write(true).open("/dev/null").ok();
        std::iter::from_fn(null).take_while(|file| file.as_raw_fd() <= 2).for_each(std::mem::forget);
        std::process::exit(std::panic::catch_unwind(super::run).map_or(101, libc::c_int::from))
    }

    /// The template engine's `**` is the only user of the system's maths library, which now need not be loaded.
    #[unsafe(no_mangle)]
    extern "C" fn pow(base: f64, exponent: f64) -> f64 {
        libm::pow(base, exponent)
    }
}
