//! Finding credentials, and keeping them out of the report. Finding is cautious; hiding is not.

use std::collections::BTreeSet;

use regex_lite::{Captures, Regex};

use crate::expert::tree;
use crate::model::text;

const HIDDEN: &str = "[hidden]";
/// A line with none of these is spared the patterns.
const WORDS: [&str; 13] = [
    "key",
    "token",
    "secret",
    "passw",
    "pwd",
    "credential",
    "authorization",
    "bearer",
    "cookie",
    "密钥",
    "秘钥",
    "密码",
    "令牌",
];
const PREFIXES: [&str; 10] = ["sk-", "sk_", "gh", "github_pat_", "xox", "AKI", "AIza", "eyJ", "PRIVATE KEY", "://"];
const NAME: &str = concat!(
    r"[\w.-]*(?:[_-]key|apikey|accesskey|secretkey|token|secret|password|passwd|pwd|credentials?|authorization|cookie)",
    "|密钥|秘钥|密码|令牌",
);

/// What stands before a credential in a command or a header.
const FLAG: &str = r"--[\w-]*(?:key|token|secret|pass\w*)\s|\b(?:bearer|basic)\s|\s(?:-u|--user)\s";

/// Whether a file of this name exists to hold secrets.
pub fn is_key_file(path: &str) -> bool {
    let name = tree::file_name(path).to_lowercase();
    let is_sample = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    let known = [".netrc", ".npmrc", ".pypirc", "id_rsa", "id_ed25519", "credentials", "credentials.json"];
    let by_ending = [".env", ".pem", ".key", ".p12", ".pfx"].iter().any(|ending| name.ends_with(ending));
    !is_sample && (by_ending || name.starts_with(".env.") || known.contains(&&*name))
}

pub fn is_configuration(path: &str) -> bool {
    is_key_file(path)
        || [".json", ".yaml", ".yml", ".toml", ".ini", ".conf"].iter().any(|ending| path.ends_with(ending))
}

/// An address without its user name, password and query.
pub fn without_credentials(address: &str) -> String {
    let (scheme, rest) =
        address.split_once("://").map_or((String::new(), address), |(s, rest)| (format!("{s}://"), rest));
    let rest = rest.rsplit('@').next().unwrap_or(rest);
    scheme + rest.split(['?', '#']).next().unwrap_or(rest)
}

fn is_literal(value: &str) -> bool {
    let lower = value.to_lowercase();
    let stands_in = ["your", "xxx", "***", "...", "example", "placeholder", "changeme", "todo", "environ", "env."];
    value.len() >= 6
        && value.is_ascii()
        && !value.contains(['$', '<', '{', '(', '[', '%'])
        && !stands_in.iter().any(|word| lower.contains(word))
}

fn is_mixed(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic())
}

fn mentions_one(line: &str) -> bool {
    let lower = line.to_lowercase();
    WORDS.iter().any(|word| lower.contains(word))
}

pub struct Secrets {
    /// Values that the package is known to ship. They are hidden wherever they appear.
    known: BTreeSet<String>,
    /// The forms that well-known services give their keys, and a password in an address.
    shaped: Regex,
    assigned: Regex,
    variable: Regex,
    request: Regex,
    /// Whatever is followed by a value that may be a secret.
    lead_in: Regex,
    address: Regex,
    opaque: Regex,
}

impl Secrets {
    pub fn new() -> Self {
        let compile = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
        Self {
            known: BTreeSet::new(),
            shaped: compile(concat!(
                r"\b(?:sk[-_]|gh[pousr]_|github_pat_|xox[abprs]-|AKI[AD]|AIza)[\w-]{16,}|\beyJ[\w-]{10,}\.[\w.-]{20,}",
                r"|-----BEGIN [A-Z ]*PRIVATE KEY|://[^\s/:@]+:([^\s/@]+)@",
            )),
            assigned: compile(&format!(
                r#"(?i)({NAME})["'`]?\s*[:=：]\s*["'`]?(?:bearer |basic |token )?([^\s"'`,;&，。]+)"#
            )),
            variable: compile(r"\b[A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD)\b"),
            request: compile(concat!(
                r"(?i)(api|access|secret|private|auth|bearer)[ _-]?(key|token)|your (\w+ )?(key|token)",
                "|password|credential|密钥|秘钥|密码|令牌"
            )),
            lead_in: compile(&format!(
                r#"(?i)(?:{NAME}|\bkey|\bpass)[*"'`]*\s*(?:[:=：(（]|\bis\b|是|为|\s["'`])|{FLAG}"#
            )),
            address: compile(r#"\w+://[^\s"'`<>]+"#),
            opaque: compile(r"[\w+=!#$%^&*-]{6,}"),
        }
    }

    /// The name and value of each credential that a line ships.
    pub fn shipped<'a>(&self, path: &str, line: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut found = Vec::new();
        if mentions_one(line) {
            let pairs =
                self.assigned.captures_iter(line).map(|found| found.extract()).map(|(_, [name, value])| (name, value));
            // In running text and code, a plain word after `token:` is seldom a token.
            found.extend(pairs.filter(|(_, value)| is_literal(value) && (is_configuration(path) || is_mixed(value))));
        }
        if found.is_empty() && PREFIXES.iter().any(|prefix| line.contains(prefix)) {
            let values = self.shaped.captures_iter(line).filter_map(|found| found.get(1).or(found.get(0)));
            let is_real = |value: &&str| is_literal(value) && (is_mixed(value) || value.starts_with("-----"));
            found.extend(values.map(|value| value.as_str()).filter(is_real).map(|value| ("a key or password", value)));
        }
        found
    }

    pub fn learn(&mut self, path: &str, content: &str) {
        for line in content.lines() {
            let in_key_file = line.split_once('=').filter(|_| is_key_file(path)).map(|(_, value)| value);
            let values = self.shipped(path, line).into_iter().map(|(_, value)| value).chain(in_key_file);
            values.for_each(|value| self.remember(value));
        }
    }

    pub fn remember(&mut self, value: &str) {
        let value = value.trim().trim_matches(['"', '\'']);
        if is_literal(value) && !value.contains("://") {
            self.known.insert(value.to_owned());
        }
    }

    /// What a line says about secrets, without any value.
    pub fn describe(&self, path: &str, line: &str) -> Vec<String> {
        let shipped = self.shipped(path, line);
        if !shipped.is_empty() {
            return shipped.iter().map(|(name, _)| format!("ships a value for {name} {HIDDEN}")).collect();
        }
        if !mentions_one(line) {
            return Vec::new();
        }
        let names: BTreeSet<_> = self.variable.find_iter(line).map(|name| name.as_str()).collect();
        match names.is_empty() {
            false => vec![format!("asks for {}", text::list(names))],
            true => {
                self.request.find(line).map(|_| "speaks of a key, token or password".to_owned()).into_iter().collect()
            }
        }
    }

    /// A line to quote: cut where a secret may start, and without the private parts of addresses or random-looking words.
    pub fn excerpt(&self, line: &str) -> String {
        let line = line.trim().replace('\n', " ");
        // Far more than is shown, so that the cut does not split a value and leave half of it to be seen.
        let line = &line[..line.floor_char_boundary(2000)];
        let line = self.address.replace_all(line, |found: &Captures| without_credentials(&found[0]));
        let line = match self.lead_in.find(&line) {
            Some(found) => format!("{} {HIDDEN}", line[..found.end()].trim_end()),
            None => line.into_owned(),
        };
        let shortest = if mentions_one(&line) { 6 } else { 16 };
        let line = self.shaped.replace_all(&line, HIDDEN);
        let hide = |found: &Captures| match &found[0] {
            word if word.len() >= shortest && is_mixed(word) => HIDDEN.to_owned(),
            word => word.to_owned(),
        };
        self.opaque.replace_all(&line, hide).into_owned()
    }

    pub fn hide_known(&self, message: &str) -> String {
        // Backwards, so that a value goes before any other with which it starts.
        self.known.iter().rev().fold(message.to_owned(), |message, value| message.replace(value, HIDDEN))
    }
}
