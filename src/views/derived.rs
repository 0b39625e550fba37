//! Files that are rebuilt from the records, and telling whether somebody typed into one.

const SEAL: &str = "<!-- agent-team:checksum:";

/// A derived file as it should be.
#[derive(Clone, Debug)]
pub struct Derived {
    /// Its path within the layer.
    pub file: String,
    pub text: String,
}

/// Ends `body` with a checksum of it, by which an untouched file is known however outdated.
pub(super) fn seal(body: String) -> String {
    format!("{body}\n{SEAL}{:08x} -->\n", crc32fast::hash(body.as_bytes()))
}

impl Derived {
    /// Whether `found` says the same. A checkout may have changed its line endings.
    pub fn matches(&self, found: &str) -> bool {
        found == self.text || found.lines().eq(self.text.lines())
    }

    /// Whether `found` has a line that may be a person's. `is_ours` knows lines that a merge may have left.
    pub fn has_foreign_lines(&self, found: &str, is_ours: impl Fn(&str) -> bool) -> bool {
        let found = found.replace("\r\n", "\n");
        if found.rsplit_once(&format!("\n{SEAL}")).is_some_and(|(body, _)| seal(body.to_owned()) == found) {
            return false;
        }
        let known = |line: &str| {
            let is_seal = line.starts_with(SEAL) && line.ends_with(" -->");
            line.is_empty() || is_seal || self.text.lines().any(|ours| ours == line) || is_ours(line)
        };
        !found.lines().map(str::trim_end).all(known)
    }
}
