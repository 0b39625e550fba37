//! Times every command of the release executable as a whole process, beside Taskwarrior in the same run.
//!
//! `cargo bench` runs every group on every layer, and fails if a command or an MCP tool went untimed. Words after `--`
//! choose groups and layers: `cargo bench -- tasks reports 1000 wide`. `AGENT_TEAM` names another executable to time,
//! such as an installed one. `docs/performance.md` gives the method.
#![allow(clippy::disallowed_methods, reason = "the benchmark plays the user, who writes files directly")]

mod coverage;
mod experts;
mod generate;
mod host;
mod idle;
mod layer;
mod meter;
mod play;
mod running;
mod sample;
mod scenarios;
mod servers;
mod step;
mod table;
mod taskwarrior;

use layer::Layer;
use play::{Cache, Play};
use sample::Samples;
use scenarios::{Scenario, daily, interfaces, outsourcing, sessions, setting_up, sharing, tasks};
use table::Table;

/// One table of the output.
struct Group {
    name: &'static str,
    title: &'static str,
    parts: &'static [Part],
}

/// A scenario, played so many times on each of these layers.
struct Part(Scenario, &'static [Layer], Cache, usize);

const SIZES: &[Layer] = &[Layer::Hundred, Layer::Thousand, Layer::TenThousand];
const SHAPES: &[Layer] = &[Layer::Clogged, Layer::Wide];
const FEW: usize = 5;

const fn everywhere(scenario: Scenario, rounds: usize) -> [Part; 3] {
    [
        Part(scenario, SIZES, Cache::Warm, rounds),
        Part(scenario, SHAPES, Cache::Warm, rounds),
        Part(scenario, &[Layer::Thousand, Layer::TenThousand], Cache::Cold, FEW),
    ]
}

/// The changes come first and the large checkouts last: some file systems create files slowly after many were deleted.
const GROUPS: &[Group] = &[
    Group {
        name: "tasks",
        title: "Changes",
        parts: &[
            Part(&[daily::CHANGES], SIZES, Cache::Warm, 41),
            Part(&[daily::CHANGES], &[Layer::Huge], Cache::Warm, 7),
            Part(&[daily::CHANGES], SHAPES, Cache::Warm, 11),
        ],
    },
    Group {
        name: "reports",
        title: "Reports",
        parts: &[
            Part(&[daily::STATUS, daily::REPORTS, daily::LISTS], SIZES, Cache::Warm, 11),
            Part(&[daily::STATUS], &[Layer::Huge], Cache::Warm, 7),
            Part(&[daily::STATUS, daily::REPORTS, daily::LISTS], SHAPES, Cache::Warm, 11),
        ],
    },
    Group {
        name: "cold",
        title: "Changes and reports without the cache",
        parts: &[Part(&[daily::CHANGES, daily::STATUS, daily::REPORTS, daily::LISTS], SIZES, Cache::Cold, FEW)],
    },
    Group { name: "layer", title: "Other task, log and mistake commands", parts: &everywhere(tasks::ALL, FEW) },
    Group { name: "sessions", title: "Sessions and the team", parts: &everywhere(sessions::ALL, FEW) },
    Group { name: "interfaces", title: "The hook, MCP and the board", parts: &everywhere(interfaces::ALL, 7) },
    Group { name: "temporary", title: "Outsourcing in a small repository", parts: &everywhere(outsourcing::ALL, FEW) },
    Group { name: "sharing", title: "Sharing over a remote", parts: &[Part(sharing::ALL, SIZES, Cache::Warm, FEW)] },
    Group {
        name: "upgrade",
        title: "Upgrading from protocol 1.4.10",
        parts: &[Part(setting_up::UPGRADE, &[Layer::Old(100), Layer::Old(1000), Layer::Old(10_000)], Cache::Warm, FEW)],
    },
    Group {
        name: "setup",
        title: "Commands that need no layer",
        parts: &[Part(setting_up::WITHOUT_A_LAYER, &[Layer::Library], Cache::Warm, 11)],
    },
    Group {
        name: "outsourcing",
        title: "Outsourcing in a large repository",
        parts: &[Part(outsourcing::BESIDE_GIT, &[Layer::Repository], Cache::Warm, 7)],
    },
];
/// The last two groups, which measure no commands and have no table.
const IDLE: &str = "idle";
const RUN: &str = "run";
/// As [`RUN`], with an idle hour in place of a minute. It is run only if it is named.
const RUN_HOUR: &str = "run-hour";

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == meter::MEMORY_PROBE) {
        return meter::probe_memory(&arguments[1..]);
    }
    if std::env::args().next().is_some_and(|program| std::path::Path::new(&program).ends_with(host::PROGRAM)) {
        return host::play();
    }
    // `cargo test --all-targets` starts this program too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    if !cfg!(unix) {
        return println!("The benchmark needs a Unix shell, also for the program that stands in for the agent hosts.");
    }
    let words = arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'));
    let (groups, layers): (Vec<_>, Vec<_>) =
        words.partition(|word| [IDLE, RUN, RUN_HOUR].contains(word) || GROUPS.iter().any(|group| group.name == *word));
    let known: Vec<_> = GROUPS.iter().flat_map(|group| group.parts).flat_map(|part| part.1).collect();
    for word in &layers {
        assert!(known.iter().any(|layer| layer.word() == *word), "{word} is neither a group nor a layer");
    }
    if !taskwarrior::is_installed() {
        println!("Taskwarrior is absent, so there is no peer. On Debian or Ubuntu: apt-get install taskwarrior");
    }
    if !meter::can_count_syncs() {
        println!("strace is absent, so syncs are not counted. On Debian or Ubuntu: apt-get install strace");
    }

    let (mut samples, mut timed) = (Samples::default(), Vec::new());
    for group in GROUPS.iter().filter(|group| is_chosen(&groups, group.name)) {
        let (mut table, started) = (Table::default(), std::time::Instant::now());
        for Part(scenario, on, cache, rounds) in group.parts {
            for layer in on.iter().filter(|layer| is_chosen(&layers, &layer.word())) {
                table.add_column(cache.heading(*layer));
                Play::new(samples.get(*layer), *cache, &mut table).measure(scenario, *rounds);
            }
        }
        if table.is_empty() {
            continue;
        }
        println!("\n## {}\n\n{table}", group.title);
        eprintln!("{} took {} s", group.name, started.elapsed().as_secs());
        timed.extend(table.into_names());
    }
    if is_chosen(&groups, IDLE) && is_chosen(&layers, &Layer::Clogged.word()) {
        idle::report(samples.get(Layer::Clogged));
    }
    let run_layer = if layers.is_empty() {
        Some(&Layer::TenThousand)
    } else {
        SIZES.iter().rfind(|it| layers.contains(&&*it.word()))
    };
    if let Some(layer) = run_layer.filter(|_| is_chosen(&groups, RUN) || groups.contains(&RUN_HOUR)) {
        let idle_seconds = if groups.contains(&RUN_HOUR) { 3600 } else { 60 };
        // It adds 5,000 tasks, so it has a sample of its own.
        running::report(Samples::default().get(*layer), std::time::Duration::from_secs(idle_seconds));
    }
    if groups.is_empty() && layers.is_empty() {
        coverage::require_all(samples.get(Layer::Hundred), &timed);
    }
}

fn is_chosen(chosen: &[&str], word: &str) -> bool {
    chosen.is_empty() || chosen.contains(&word)
}
