//! Times the release executable as a whole process, beside Taskwarrior in the same run.
//!
//! `cargo bench` runs every group; `cargo bench -- tasks reports` only those. `AGENT_TEAM` names
//! another executable to time, such as an installed one. `docs/performance.md` gives the method.
#![allow(clippy::disallowed_methods, reason = "the benchmark plays the user, who writes files directly")]

mod board;
mod experts;
mod hosts;
mod meter;
mod outsourcing;
mod sample;
mod tasks;
mod taskwarrior;

const GROUPS: &[(&str, fn())] = &[
    ("tasks", tasks::changes),
    ("reports", tasks::reports),
    ("shapes", tasks::other_shapes),
    ("cold", tasks::cold),
    ("huge", tasks::huge),
    ("watch", tasks::watch),
    ("layer", tasks::layer),
    ("outsourcing", outsourcing::lifecycle),
    ("hosts", hosts::hook_and_mcp),
    ("experts", experts::experts),
    ("board", board::board),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == meter::MEMORY_PROBE) {
        return meter::probe_memory(&arguments[1..]);
    }
    // `cargo test --all-targets` starts this program too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let chosen: Vec<_> = arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    if !taskwarrior::is_installed() {
        println!("Taskwarrior is absent, so there is no peer. On Debian or Ubuntu: apt-get install taskwarrior");
    }
    if !meter::can_count_syncs() {
        println!("strace is absent, so syncs are not counted. On Debian or Ubuntu: apt-get install strace");
    }
    for (_, run) in GROUPS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|wanted| wanted == name)) {
        run();
    }
}
