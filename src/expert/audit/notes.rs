//! What the audit looks for, and what it found.

use serde::Serialize;

/// Each check's id, its group in the report, and its subject.
pub const CHECKS: [(&str, &str, &str); 13] = [
    ("AUD-01", "injection", "injected text"),
    ("AUD-02", "injection", "commands and prohibitions"),
    ("AUD-03", "injection", "external addresses"),
    ("AUD-04", "injection", "instructions to send data"),
    ("AUD-05", "injection", "overriding or hiding"),
    ("AUD-06", "injection", "hidden characters"),
    ("AUD-07", "capability", "skills"),
    ("AUD-08", "capability", "scripts and binaries"),
    ("AUD-09", "capability", "downloads and installs"),
    ("AUD-10", "capability", "keys and secrets"),
    ("AUD-11", "capability", "MCP servers and connectors"),
    ("AUD-12", "capability", "hooks, commands and tools"),
    ("AUD-13", "origin", "origin"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct AuditNote {
    pub rule: &'static str,
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

#[derive(Default)]
pub struct Notes(pub Vec<AuditNote>);

impl Notes {
    pub fn add(&mut self, rule: &'static str, file: &str, line: Option<usize>, message: impl Into<String>) {
        self.0.push(AuditNote { rule, file: file.to_owned(), line, message: message.into() });
    }
}
