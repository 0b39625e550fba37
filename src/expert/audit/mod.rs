//! What a package injects, what it can do and where it came from. The audit only reads, and its notes never block.

mod credentials;
mod lines;
mod notes;
mod pattern;
mod redact;
mod secrets;
mod servers;

use std::path::Path;

use self::credentials::readable;
pub use self::notes::{AuditNote, CHECKS, Concern};
use self::notes::{Notes, SKILL, UNREADABLE_RULE};
pub use self::redact::{Redactions, redact, shipped_secrets};
use self::secrets::Secrets;
use super::document::PackageRule;
use super::files::{DOWNLOADED_AT, File, ORIGIN};
use super::install::Origin;
use super::library::BY_PATH;
use super::path::{self, is_key_file};
use super::{Package, manifest, visible};
use crate::error::Result;
use crate::model::text;

const SCRIPTS: [&str; 19] = [
    "sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "bat", "cmd", "vbs", "lua", "r",
    "scpt", "command",
];
const BINARIES: [&str; 10] = ["exe", "dll", "so", "dylib", "jar", "wasm", "node", "pyc", "whl", "msi"];

/// Every note, by check, file and line. `source` says where the package was found.
pub fn audit(package: &Package, source: &str) -> Result<Vec<AuditNote>> {
    collect(package, source, &lines::Patterns::new(true))
}

/// The same notes without the lines that they quote. This is faster, and is enough for counting them.
pub fn audit_without_quotes(package: &Package, source: &str) -> Result<Vec<AuditNote>> {
    collect(package, source, &lines::Patterns::new(false))
}

fn collect(package: &Package, source: &str, patterns: &lines::Patterns) -> Result<Vec<AuditNote>> {
    let mut notes = Notes::default();
    let mut secrets = Secrets::new();
    injected(package, &secrets, &mut notes);
    skills(package, &mut notes);
    extensions(package, &mut notes);
    origin(package, source, &mut notes);
    for (path, file) in package.files.0.iter().filter(|(path, _)| *path != ORIGIN) {
        let bytes = file.bytes()?;
        program(path, file, &bytes, &mut notes);
        if is_key_file(path) {
            notes.add("AUD-10", path, None, "ships a file that usually holds secrets");
        }
        if let Some(text) = readable(path, &bytes) {
            servers::check(path, &text, &mut secrets, &mut notes);
            patterns.check(path, &text, &mut secrets, &mut notes);
        }
    }
    // This comes last because a secret that is found in one file must be hidden in the notes on all of them.
    for note in &mut notes.0 {
        note.file = visible::line(&note.file);
        note.message = text::cut(&visible::line(&secrets.hide_known(&note.message)), 240).into_owned();
    }
    notes.0.sort();
    notes.0.dedup();
    Ok(notes.0)
}

fn injected(package: &Package, secrets: &Secrets, notes: &mut Notes) {
    for (id, agent) in &package.agents {
        let when = if *id == package.entry { "when the session starts" } else { "when that agent starts" };
        let message =
            format!("persona, {} bytes, {when}: {}", agent.body().len(), secrets.excerpt(agent.introduction()));
        notes.add("AUD-01", &agent.file, Some(agent.body_line()), message);
    }
    for file in package.rules() {
        match file {
            Err(error) => notes.add("AUD-01", "rules/", None, format!("{UNREADABLE_RULE}: {error}")),
            Ok(file) => {
                let Some(PackageRule { paths, text }) = file.as_rule() else { continue };
                let kind = paths.map_or("standing rule".to_owned(), |paths| format!("rule for {paths}"));
                let message = format!("{kind}, {} bytes: {}", text.len(), secrets.excerpt(&text));
                notes.add("AUD-01", &file.file, Some(file.body_line()), message);
            }
        }
    }
}

fn skills(package: &Package, notes: &mut Notes) {
    let preloaded: Vec<_> = package.agents.values().flat_map(|agent| agent.names("skills")).collect();
    for skill in package.skills() {
        let report = |error| notes.add("AUD-07", "skills/", None, format!("a skill cannot be read: {error}"));
        let Ok(skill) = skill.map_err(report) else { continue };
        let document = &skill.document;
        notes.add("AUD-07", &skill.folder, None, format!("{SKILL}{}", skill.name));
        if let Some(line) = document.line_of("allowed-tools") {
            let tools = text::list(document.names("allowed-tools"));
            notes.add("AUD-07", &document.file, Some(line), format!("allowed-tools: {tools}"));
        }
        if skill.is_named_in(&preloaded) {
            let message = format!("preloaded skill, {} bytes", document.body().len());
            notes.add("AUD-01", &document.file, Some(document.body_line()), message);
        }
    }
}

fn program(path: &str, file: &File, bytes: &[u8], notes: &mut Notes) {
    let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let magic: [&[u8]; 4] = [b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let on_path = path.starts_with("bin/");
    let kind = if BINARIES.contains(&&*extension) || magic.iter().any(|start| bytes.starts_with(start)) {
        "binary"
    } else if SCRIPTS.contains(&&*extension) || bytes.starts_with(b"#!") {
        "script"
    } else if on_path || (file.executable && extension.is_empty() && !path::file_name(path).starts_with('.')) {
        "program"
    } else {
        return;
    };
    let reach = if on_path { ", which WorkBuddy puts on the shell's PATH" } else { "" };
    notes.add("AUD-08", path, None, format!("{kind} of {} bytes{reach}", file.size));
}

fn extensions(package: &Package, notes: &mut Notes) {
    for (folder, what) in [("hooks", "hook"), ("commands", "command")] {
        for (name, _) in package.files.below(folder) {
            notes.add("AUD-12", &path::join(folder, name), None, what);
        }
    }
    if package.files.has(".lsp.json") {
        notes.add("AUD-12", ".lsp.json", None, "language server");
    }
    for key in ["hooks", "commands", "lspServers"].into_iter().filter(|key| package.manifest.has(key)) {
        notes.add("AUD-12", package.manifest.file, None, format!("the manifest declares {key}"));
    }
    let skills: Vec<_> = package.skills().flatten().map(|skill| skill.document).collect();
    for document in package.agents.values().chain(&skills) {
        for (rule, key) in [("AUD-12", "tools"), ("AUD-12", "hooks"), ("AUD-11", "mcpServers")] {
            if let Some(line) = document.line_of(key) {
                notes.add(rule, &document.file, Some(line), format!("asks for {key}, which agent-team never grants"));
            }
        }
    }
}

fn origin(package: &Package, source: &str, notes: &mut Notes) {
    let manifest = &package.manifest;
    let either = |key: &str, inner: &str| [manifest.text(key), manifest::text(&manifest.json[key][inner])].concat();
    let claims = [
        ("author", either("author", "name")),
        ("version", manifest.version()),
        ("homepage", secrets::without_credentials(&either("homepage", "url"))),
        ("license", manifest.text("license").to_owned()),
    ];
    let missing = text::list(claims.iter().filter(|(_, value)| value.is_empty()).map(|(key, _)| key));
    let stated = claims.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!("{key} {value}"));
    for (label, list) in [("missing or empty:", missing), ("states, unverified:", text::list(stated))] {
        if !list.is_empty() {
            notes.add("AUD-13", manifest.file, None, format!("{label} {list}"));
        }
    }
    let place = package.path.display();
    let came = match Origin::of(&package.path) {
        _ if source == BY_PATH => format!("read from {place}"),
        // Anywhere but in our own library, the package's author could have written this record.
        Some(origin) if source == super::install::LIBRARY => {
            format!("installed {} from {}", origin.installed_at, origin.source.display())
        }
        _ => format!("found in {source}, at {place}"),
    };
    notes.add("AUD-13", ".", None, came);
    if let Some(stamp) = package.files.get(DOWNLOADED_AT).and_then(|file| file.text().ok()) {
        notes.add("AUD-13", DOWNLOADED_AT, Some(1), format!("downloaded from a marketplace at {}", stamp.text));
    }
}
