//! Finding the credentials in a file. This runs on every line of a package, so for speed it uses no regular expression.

use std::path::Path;

use crate::expert::path::is_key_file;
use crate::model::{credentials, endings};

/// What we call a credential that has no name before it and was recognized by its form.
const UNNAMED: &str = "a key or password";

/// The endings of names that credentials are given.
const NAMES: [&str; 21] = [
    "_key",
    "-key",
    "apikey",
    "api key",
    "accesskey",
    "appkey",
    "secretkey",
    "privatekey",
    "token",
    "secret",
    "password",
    "passwd",
    "pwd",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "密钥",
    "秘钥",
    "密码",
    "令牌",
];
/// The first words of such names that stand for something else, as in `sort_key` and `max_token`.
const HARMLESS: &str = "sort|primary|foreign|partition|cache|public|group|row|column|idempotency|max|min|bos|eos|pad";
const PLACEHOLDERS: &str = "your|xxx|***|...|example|placeholder|changeme|todo|environ|env.|redacted|${|{{";
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// A file's text, unless it is binary. A stray byte does not exempt a document from the audit.
pub fn readable(path: &str, bytes: &[u8]) -> Option<String> {
    let is_binary =
        (bytes.starts_with(b"%PDF-") || bytes.iter().take(4096).any(|byte| *byte == 0)) && !path.ends_with(".md");
    (!is_binary).then(|| endings::plain(bytes))
}

pub fn is_configuration(path: &str) -> bool {
    is_key_file(path) || has_extension(path, &["json", "yaml", "yml", "toml", "ini", "conf", "cfg", "properties"])
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    Path::new(path).extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Whether a value is written out in full, rather than being a variable, a call or a placeholder.
pub fn is_literal(value: &str) -> bool {
    if value.len() < 6 || !value.is_ascii() || value.starts_with(['$', '%']) || value.contains(['<', '{', '(', '[']) {
        return false;
    }
    let lower = value.to_lowercase();
    !PLACEHOLDERS.split('|').any(|word| lower.contains(word)) && !["string", "required", "optional"].contains(&&*lower)
}

pub fn has_letters_and_digits(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// The name and value of each credential that a line of the file at `path` ships.
pub fn shipped<'a>(path: &str, line: &'a str) -> Vec<(&'a str, &'a str)> {
    let is_real = |value: &str| is_literal(value) && has_letters_and_digits(value);
    let mut found = Vec::new();
    for (at, separator) in line.match_indices([':', '=', '：']) {
        let Some(name) = name_before(&line[..at]) else { continue };
        let (value, is_quoted) = value_after(&line[at + separator.len()..]);
        // In a program a bare word is a variable, and in running text a plain word after `token:` is seldom a token.
        let is_variable = !is_quoted && has_extension(path, &["py", "js", "mjs", "cjs", "ts", "rb", "php"]);
        let is_opaque = value.len() >= 20 && !value.contains(['_', '.']);
        let counts = if is_generic_key(name) {
            is_real(value) && value.len() >= 16
        } else {
            is_real(value) || (is_literal(value) && is_configuration(path))
        };
        if counts && (!is_variable || is_opaque) {
            found.push((name, value));
        }
    }
    let flags = line.split(' ').zip(line.split(' ').skip(1)).filter(|(flag, _)| flag.starts_with("--"));
    let flagged = flags.filter(|(flag, _)| name_before(flag).is_some()).map(|(_, next)| value_after(next).0);
    let bearers = line.match_indices("Bearer ").map(|(at, _)| value_after(&line[at..]).0);
    for value in flagged.chain(bearers).chain(passwords_in_addresses(line)).chain(known_key_forms(line)) {
        if is_real(value) && found.iter().all(|(_, known)| *known != value) {
            found.push((UNNAMED, value));
        }
    }
    found
}

/// The name with which `text` ends, if it is that of a credential.
fn name_before(text: &str) -> Option<&str> {
    let text = text.trim_end_matches(|c| QUOTES.contains(&c) || " \t*\\]".contains(c));
    let ends_with = |ending: &&str| {
        let tail = text.len().checked_sub(ending.len()).and_then(|at| text.get(at..));
        tail.is_some_and(|tail| tail.eq_ignore_ascii_case(ending))
    };
    let ending = NAMES.into_iter().find(ends_with)?;
    let start = text[..text.len() - ending.len()].trim_end_matches(is_name_character).len();
    let name = &text[start..];
    let first = name.trim_start_matches('-').split(['_', '-']).next().unwrap_or_default();
    (!HARMLESS.split('|').any(|word| word.eq_ignore_ascii_case(first))).then_some(name)
}

/// Whether a name says only that it is some key, as `storage_key` does.
fn is_generic_key(name: &str) -> bool {
    let name = name.to_lowercase();
    let secret = ["api", "access", "secret", "private", "app", "auth", "licen", "sign", "crypt", "master"];
    name.ends_with("key") && !secret.iter().any(|word| name.contains(word))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

/// The value with which `text` starts, and whether it is in quotes.
fn value_after(text: &str) -> (&str, bool) {
    // A minified file is one very long line, and no credential is longer than this.
    let text = text[..text.floor_char_boundary(4096)].trim_start_matches([' ', '\t', '*', '\\']);
    let (text, is_quoted) = text.strip_prefix(QUOTES).map_or((text, false), |inner| (inner, true));
    let is_scheme = |scheme: &&str| text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    let text = &text[["bearer ", "basic ", "token "].into_iter().find(is_scheme).map_or(0, str::len)..];
    let ends =
        |c: char| !c.is_ascii_graphic() || QUOTES.contains(&c) || c == '\\' || (!is_quoted && ",;&|)".contains(c));
    let value = text.split(ends).next().unwrap_or_default();
    (if is_quoted || value.ends_with("...") { value } else { value.trim_end_matches('.') }, is_quoted)
}

fn passwords_in_addresses(line: &str) -> impl Iterator<Item = &str> {
    line.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || c == '/' || QUOTES.contains(&c)).next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    })
}

/// The words that have the form of a well-known service's key, or of a web token.
pub fn known_key_forms(line: &str) -> impl Iterator<Item = &str> {
    credentials::known_key_forms(line).map(|place| &line[place])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_found_in_each_way_that_people_write_one() {
        let lines = [
            "export API_KEY=sample12",
            "- **API Key**: `sample12`",
            "密钥：sample12，请保密",
            "The token: sample12.",
            r#"os.environ["APP_SECRET"] = "sample12""#,
            r#"{\"password\": \"sample12\"}"#,
            "curl -H 'X-Auth: Bearer sample12'",
            "tool --access-token sample12 run",
            "postgres://bob:sample12@db/x",
        ];
        for line in lines {
            assert_eq!(shipped("a.md", line).iter().map(|found| found.1).collect::<Vec<_>>(), ["sample12"], "{line}");
        }
        assert_eq!(shipped("a.py", "password = 'a$b%c&12'"), [("password", "a$b%c&12")]);
        assert_eq!(shipped("a.md", "token=sample12 or sk-sample0123456789abcd").len(), 2);
    }

    #[test]
    fn settings_variables_and_samples_are_no_credentials() {
        let lines = [
            ("a.json", r#"{"sort_key": "created_at", "max_token": 4096000, "token": "string"}"#),
            ("a.yaml", "storage_key: user_preferences"),
            ("a.py", "token = response2.token"),
            ("a.md", "API_KEY=${KEY_2} token=$TOKEN_2 password: <your-password-1> secret=REDACTED"),
        ];
        for (path, line) in lines {
            assert_eq!(shipped(path, line), [], "{line}");
        }
    }
}
