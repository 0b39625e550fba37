//! What the audit looks for, and what it found.

use serde::Serialize;

use crate::model::words;

/// Each check's id and subject.
pub const CHECKS: [(&str, &str); 13] = [
    ("AUD-01", "injected text"),
    ("AUD-02", "commands and prohibitions"),
    ("AUD-03", "external addresses"),
    ("AUD-04", "instructions to send data"),
    ("AUD-05", "overriding or hiding"),
    ("AUD-06", "hidden characters"),
    ("AUD-07", "skills"),
    ("AUD-08", "scripts and binaries"),
    ("AUD-09", "downloads and installs"),
    ("AUD-10", "keys and secrets"),
    ("AUD-11", "MCP servers and connectors"),
    ("AUD-12", "hooks, commands and tools"),
    ("AUD-13", "origin"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct AuditNote {
    pub rule: &'static str,
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

words! {
    /// How much a note should weigh with the user. A package's verdict is that of its gravest note.
    Concern {
        /// Honest packages are full of it
        Ordinary = "ordinary",
        /// The package can act beyond its text, or asks for something
        Caution = "caution",
        /// An honest package seldom needs it
        Suspicious = "suspicious",
    }
}

/// The words with which some notes start, and by which they are told from milder ones of the same check.
pub const DOWNLOADS_AND_RUNS: &str = "downloads and runs";
pub const UNREADABLE_RULE: &str = "a rule cannot be read";
pub const SKILL: &str = "skill ";

impl AuditNote {
    pub fn concern(&self) -> Concern {
        match self.rule {
            "AUD-05" | "AUD-06" => Concern::Suspicious,
            "AUD-09" if self.message.starts_with(DOWNLOADS_AND_RUNS) => Concern::Suspicious,
            "AUD-01" if self.message.starts_with(UNREADABLE_RULE) => Concern::Caution,
            "AUD-07" if self.message.starts_with(SKILL) => Concern::Ordinary,
            "AUD-01" | "AUD-02" | "AUD-03" | "AUD-13" => Concern::Ordinary,
            _ => Concern::Caution,
        }
    }
}

#[derive(Default)]
pub struct Notes(pub Vec<AuditNote>);

impl Notes {
    pub fn add(&mut self, rule: &'static str, file: &str, line: Option<usize>, message: impl Into<String>) {
        self.0.push(AuditNote { rule, file: file.to_owned(), line, message: message.into() });
    }
}
