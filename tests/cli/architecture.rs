//! Imports point one way, and the lower layers keep out of what is not theirs. See `docs/architecture.md`.

use std::path::Path;

/// From the bottom up. A module may use those of the rows before its own.
const ROWS: [&[&str]; 9] = [
    &["error", "env"],
    &["clock"],
    &["model"],
    &["store"],
    &["git", "views"],
    &["upgrade", "expert", "host"],
    &["ops"],
    &["hook", "mcp", "board"],
    &["cli", "lib", "main"],
];

/// Each source file's top-level module, path and text, without its unit tests.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
    let files = files.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "rs"));
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        let text = std::fs::read_to_string(entry.path()).unwrap();
        (
            path.split(['/', '.']).next().unwrap().to_owned(),
            path,
            text.split("#[cfg(test)]\nmod tests").next().unwrap().to_owned(),
        )
    };
    files.map(describe).collect()
}

#[test]
fn imports_point_only_down() {
    let row = |module: &str| {
        ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} has no row"))
    };
    for (module, path, text) in sources() {
        for rest in text.split("crate::").skip(1) {
            let words = |text: &'_ str| text.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap().to_owned();
            let used = match rest.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').map(words).collect(),
                None => vec![words(rest)],
            };
            assert!(used.iter().all(|used| *used == module || row(used) < row(&module)), "{path} uses {used:?}");
        }
    }
}

#[test]
fn each_layer_keeps_to_its_job() {
    let rules: [(&[&str], &[&str]); 4] = [
        (&["model", "views"], &["std::fs", "crate::store", "crate::env", "Moment::now", "SystemTime", "std::process"]),
        (&["model", "views", "git", "upgrade", "expert", "host", "ops"], &["println!", "print!(", "io::stdout"]),
        (&["upgrade", "expert", "host"], &["LAYER_LOCK", "Transaction::begin"]),
        (
            &["model", "store", "git", "views", "upgrade", "expert", "host", "ops", "cli", "hook", "mcp", "board"],
            &["chrono::", "time_tz::"],
        ),
    ];
    for (module, path, text) in sources() {
        let forbidden =
            rules.iter().filter(|(modules, _)| modules.contains(&module.as_str())).flat_map(|(_, words)| *words);
        for word in forbidden {
            assert!(!text.contains(word), "{path} holds {word}");
        }
    }
}
