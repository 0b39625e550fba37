//! Imports point one way, and the lower layers keep out of what is not theirs. See `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// From the bottom up. A module may use those of the rows before its own.
const ROWS: [&[&str]; 9] = [
    &["error", "env", "random"],
    &["clock", "process"],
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
    let rules: [(&[&str], &[&str]); 5] = [
        (&["model", "views"], &["std::fs", "crate::store", "crate::env", "Moment::now", "SystemTime", "std::process"]),
        (&["model", "views", "git", "upgrade", "expert", "host", "ops"], &["println!", "print!(", "io::stdout"]),
        (&["model", "views"], &["random::", "crate::random", "uuid::", "RandomState"]),
        (&["upgrade", "expert", "host"], &["LAYER_LOCK", "Transaction::begin"]),
        (
            &["model", "store", "git", "views", "upgrade", "expert", "host", "ops", "cli", "hook", "mcp", "board"],
            &["chrono::", "time_tz::", "new_v4"],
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

/// Every path in `code`, with braces multiplied out: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_in(code: &str) -> Vec<String> {
    let innermost_braces = Regex::new(r"((?:\w+::)+)\{([^{}]*)\}").unwrap();
    let mut code = code.to_owned();
    while let Some(found) = innermost_braces.captures(&code) {
        let paths: Vec<_> = found[2].split(',').map(|item| format!("{}{}", &found[1], item.trim())).collect();
        code.replace_range(found.get(0).unwrap().range(), &paths.join(", "));
    }
    Regex::new(r"\w+(?:::\w+)+").unwrap().find_iter(&code).map(|path| path.as_str().to_owned()).collect()
}

/// The path from the top of the crate that `path` stands for in `module`, as in `expert::audit::notes::Notes`.
fn absolute(module: &str, path: &str) -> String {
    let mut parts: Vec<_> = module.split("::").collect();
    for part in path.split("::") {
        match part {
            "crate" => parts.clear(),
            "super" => drop(parts.pop()),
            "self" => {}
            _ => parts.push(part),
        }
    }
    parts.join("::")
}

/// For each module, the other modules whose items it uses. Declaring or re-exporting a child is no use of it, and a
/// re-exported item counts for the child that defines it.
fn imports(modules: &BTreeMap<String, String>) -> BTreeMap<&str, BTreeSet<&str>> {
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let re_export = Regex::new(r"pub use self::[^;]*;").unwrap();
    let mut defined_at = BTreeMap::new();
    for (module, code) in modules {
        for path in re_export.find_iter(code).flat_map(|found| paths_in(found.as_str())) {
            defined_at.insert(absolute(module, path.rsplit("::").next().unwrap()), absolute(module, &path));
        }
    }
    let owner = |path: String| {
        let path = format!("{}::", defined_at.get(&path).unwrap_or(&path));
        modules.keys().rfind(|module| path.starts_with(&format!("{module}::"))).map(String::as_str)
    };
    let mut imports = BTreeMap::new();
    for (module, code) in modules {
        let paths = paths_in(&re_export.replace_all(&comment.replace_all(code, ""), ""));
        let used = paths.iter().filter_map(|path| owner(absolute(module, path)));
        imports.insert(module.as_str(), used.filter(|used| used != module).collect());
    }
    imports
}

/// The modules that lie on an import cycle or between two. It peels off the others until none is left to peel.
fn in_cycles(modules: &BTreeMap<String, String>) -> Vec<&str> {
    let mut left = imports(modules);
    loop {
        let before = left.clone();
        left.retain(|module, used| {
            used.iter().any(|used| before.contains_key(used)) && before.values().any(|used| used.contains(module))
        });
        if left.len() == before.len() {
            return left.into_keys().collect();
        }
    }
}

#[test]
fn the_files_of_expert_do_not_import_each_other_in_a_circle() {
    let module = |path: &str| path.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
    let files = sources().into_iter().filter(|(top, ..)| top == "expert");
    let modules = files.map(|(_, path, text)| (module(&path), text)).collect();
    assert!(imports(&modules)["expert::prompt"].contains("expert::package"));
    assert_eq!(in_cycles(&modules), [""; 0]);
}

#[test]
fn a_cycle_is_found_however_its_imports_are_spelt() {
    let cycle = |parent: &str, a: &str, b: &str| {
        let modules = [("top", parent), ("top::a", a), ("top::b", b)].map(|(name, code)| (name.into(), code.into()));
        in_cycles(&modules.into()).join(" ")
    };
    assert_eq!(cycle("mod a; pub use self::a::A;", "use super::helper;", "use super::A;"), "");
    assert_eq!(cycle("pub use self::a::A;", "use crate::top::{b::{self, B}};", "use super::A;"), "top::a top::b");
    assert_eq!(cycle("fn run() { a::run() }", "fn run() { super::helper() }", ""), "top top::a");
}
