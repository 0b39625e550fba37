//! Reporting credentials without their values. Only likely ones are reported, but anything that may be one is hidden.

use std::collections::BTreeSet;

use regex::{Captures, Regex};

use super::credentials::{self, has_letters_and_digits, is_literal};
use super::pattern::compile;
use crate::expert::path::is_key_file;
use crate::model::credentials::is_private_key;
use crate::model::text;

const HIDDEN: &str = "[hidden]";
/// A line that has none of these words is not searched for talk of credentials.
const WORDS: &str = "key|token|secret|passw|pwd|credential|authorization|bearer|cookie|密钥|秘钥|密码|令牌";
const NAME: &str = concat!(
    r"[\w.-]*(?:[_-]key|apikey|accesskey|secretkey|token|secret|password|passwd|pwd|credentials?|authorization|cookie)",
    "|密钥|秘钥|密码|令牌",
);

/// What stands before a credential in a command or a header.
const FLAG: &str = r"--[\w-]*(?:key|token|secret|pass\w*)\s|\b(?:bearer|basic)\s|\s(?:-u|--user)\s";

/// An address without its user name, password and query.
pub fn without_credentials(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + "://".len()));
    let rest = rest.rsplit('@').next().unwrap_or(rest);
    format!("{scheme}{}", rest.split(['?', '#']).next().unwrap_or(rest))
}
fn has_secret_word(line: &str) -> bool {
    let lower = line.to_lowercase();
    WORDS.split('|').any(|word| lower.contains(word))
}

/// The names of environment variables that hold credentials.
fn variables(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_'));
    words
        .filter(|word| ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"].iter().any(|ending| word.ends_with(ending)))
        .filter(|word| word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase))
}

/// "Key" and "token" have many meanings, so they count only after a word such as "api" or "your".
fn mentions_credential(line: &str) -> bool {
    let lower = line.to_lowercase();
    let is_credential = |(at, _): (usize, &str)| {
        let before = lower[..at].trim_end_matches([' ', '_', '-']);
        let earlier = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        ["api", "access", "secret", "private", "auth", "bearer", "your"].iter().any(|word| before.ends_with(word))
            || earlier.ends_with("your ")
    };
    ["password", "credential", "密钥", "秘钥", "密码", "令牌"].iter().any(|word| lower.contains(word))
        || lower.match_indices("key").chain(lower.match_indices("token")).any(is_credential)
}

pub struct Secrets {
    /// Values that the package is known to ship. They are hidden wherever they appear.
    known: BTreeSet<String>,
    /// Matches text such as `token:` or `--password`, after which a secret may follow.
    lead_in: Regex,
    address: Regex,
    opaque: Regex,
}

impl Secrets {
    pub fn new() -> Self {
        Self {
            known: BTreeSet::new(),
            lead_in: compile(&format!(
                r#"(?i)(?:{NAME}|\bkey|\bpass)[*"'`]*\s*(?:[:=：(（]|\bis\b|是|为|\s["'`])|{FLAG}"#
            )),
            address: compile(r#"\w+://[^\s"'`<>]+"#),
            opaque: compile(r"[\w+=!#$%^&*-]{6,}"),
        }
    }

    pub fn remember(&mut self, value: &str) {
        let value = value.trim().trim_matches(['"', '\'']);
        if is_literal(value) && !value.contains("://") {
            self.known.insert(value.to_owned());
        }
    }

    /// What a line says about secrets, without any value. The values are remembered, to be hidden elsewhere too.
    pub fn describe(&mut self, path: &str, line: &str) -> Vec<String> {
        let shipped = credentials::shipped(path, line);
        shipped.iter().for_each(|(_, value)| self.remember(value));
        if is_key_file(path)
            && let Some((_, value)) = line.split_once('=')
        {
            self.remember(value);
        }
        let mut names: Vec<_> = shipped.iter().map(|(name, _)| *name).collect();
        names.extend(is_private_key(line).then_some("a private key"));
        if !names.is_empty() {
            return names.iter().map(|name| format!("ships a value for {name} {HIDDEN}")).collect();
        }
        if !has_secret_word(line) {
            return Vec::new();
        }
        let variables: BTreeSet<_> = variables(line).collect();
        if !variables.is_empty() {
            return vec![format!("asks for {}", text::list(variables))];
        }
        Vec::from_iter(mentions_credential(line).then(|| "speaks of a key, token or password".to_owned()))
    }

    /// A line that is safe to quote. It ends where a secret may start, and hides logins and random-looking words.
    pub fn excerpt(&self, line: &str) -> String {
        let line = line.trim().replace('\n', " ");
        // This keeps far more than is shown, because a value that was cut in two would not be recognized and hidden.
        let line = &line[..line.floor_char_boundary(2000)];
        let line = self.address.replace_all(line, |found: &Captures| without_credentials(&found[0]));
        let line = match self.lead_in.find(&line) {
            Some(found) => format!("{} {HIDDEN}", line[..found.end()].trim_end()),
            None => line.into_owned(),
        };
        let shortest = if has_secret_word(&line) { 6 } else { 16 };
        let line = credentials::known_key_forms(&line).fold(line.clone(), |line, key| line.replace(key, HIDDEN));
        let hide = |found: &Captures| match &found[0] {
            word if word.len() >= shortest && has_letters_and_digits(word) => HIDDEN.to_owned(),
            word => word.to_owned(),
        };
        self.opaque.replace_all(&line, hide).into_owned()
    }

    pub fn hide_known(&self, message: &str) -> String {
        // In reverse order, so that `abc123` is hidden before `abc`, which would leave `123` behind.
        self.known.iter().rev().fold(message.to_owned(), |message, value| message.replace(value, HIDDEN))
    }
}
