//! Checking the text that users give, and escaping it for receipts, terminals and Markdown.

use std::borrow::Cow;

use super::endings;
pub use super::escape::{Reader, from_markdown, markdown, markdown_for, markdown_lines, markdown_lines_for};
use crate::error::{Error, Faults, Result};

/// The limit, in characters, of details, notes and other text that may hold line breaks.
pub const LONG: usize = 20_000;

/// One trimmed, non-empty line of at most `limit` characters. Tabs are allowed.
pub fn line(flag: &str, value: &str, limit: usize) -> Result<String> {
    checked(flag, value.trim(), limit, &['\t'])
}

/// As [`line`], but a missing or blank value gives `default`.
pub fn line_or(flag: &str, value: Option<&str>, limit: usize, default: &str) -> Result<String> {
    match value.filter(|value| !value.trim().is_empty()) {
        Some(value) => line(flag, value, limit),
        None => Ok(default.to_owned()),
    }
}

/// [`line`] for each value of a repeatable flag.
pub fn lines(flag: &str, values: &[String], limit: usize) -> Result<Vec<String>> {
    let mut faults = Faults::default();
    let lines = faults.each(values, |value| line(flag, value, limit));
    faults.finish().map(|()| lines)
}

/// Trimmed, non-empty text of at most [`LONG`] characters, with line breaks as LF.
pub fn long(flag: &str, value: &str) -> Result<String> {
    checked(flag, &endings::with_lf(value.trim()), LONG, &['\t', '\n'])
}

fn checked(flag: &str, value: &str, limit: usize, allowed: &[char]) -> Result<String> {
    let length = value.chars().count();
    let fault = match value.chars().find(|c| is_control(*c) && !allowed.contains(c)) {
        _ if length == 0 => "is blank".to_owned(),
        _ if length > limit => format!("has {length} characters; the limit is {limit}"),
        Some('\n' | '\r') if !allowed.contains(&'\n') => "must be one line".to_owned(),
        Some(c) => format!("holds the control character U+{:04X}", u32::from(c)),
        None => return Ok(value.to_owned()),
    };
    Err(Error::flag(flag, fault))
}

pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Text for a terminal: control characters other than line breaks and tabs are spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| is_control(c) && !matches!(c, '\n' | '\t');
    if !text.contains(hidden) {
        return text.into();
    }
    text.chars().map(|c| if hidden(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// Text on one line, with a space for each line break or other control character.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let breaks = |c: char| is_control(c) && c != '\t';
    if text.contains(breaks) { text.replace(breaks, " ").into() } else { text.into() }
}

/// One field of a receipt or list row: it can add neither a line nor a column.
pub fn field(text: &str) -> Cow<'_, str> {
    let text = one_line(text);
    if text.contains('|') { text.replace('|', "\\|").into() } else { text }
}

/// Whether a character makes the text after it run the other way, so that `invoice fdp.exe` reads `invoice exe.pdf`.
pub(super) fn changes_direction(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Output in which such characters are spelt out. They are spelt as JSON does, so JSON keeps its value.
pub fn in_plain_order(text: &str) -> Cow<'_, str> {
    // All of them start with this byte, and searching for it is much faster than decoding a long list.
    if memchr::memchr(0xE2, text.as_bytes()).is_none() || !text.contains(changes_direction) {
        return text.into();
    }
    text.chars()
        .map(|c| if changes_direction(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}

/// At most `limit` bytes of `text`, ending in `…` if it was cut, and never cut inside a character.
pub fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))]).into()
}

/// One word of a printed command, quoted if it needs that. A POSIX shell reads it back exactly. So does PowerShell,
/// unless it has both an apostrophe and a character that is special within double quotes.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-:@+".contains(c)) {
        return text.into();
    }
    // PowerShell takes typographic quotes for plain ones.
    if !text.contains(['\'', '‘', '’', '‚', '‛', '\0']) {
        return format!("'{text}'").into();
    }
    let has_escape = text.contains(r"\\") || text.contains("\\\n") || text.ends_with('\\');
    if !has_escape && !text.contains(['"', '“', '”', '„', '$', '`', '!', '\0']) {
        return format!("\"{text}\"").into();
    }
    shlex::try_quote(text).unwrap_or(Cow::Borrowed("''"))
}

/// Items joined by `, `.
pub fn list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The first 20 items, and how many more there are.
pub fn some_of<T: std::fmt::Display>(items: &[T], separator: &str) -> String {
    const NAMED: usize = 20;
    let more = (items.len() > NAMED).then(|| format!("and {} more", items.len() - NAMED));
    items.iter().take(NAMED).map(T::to_string).chain(more).collect::<Vec<_>>().join(separator)
}

/// A receipt, with the field that marks a retry if it is one.
pub fn retried(receipt: String, idempotent: bool) -> String {
    if idempotent { receipt + " | idempotent" } else { receipt }
}

/// A receipt line: its fields, each made safe by [`field`], joined by ` | `.
macro_rules! receipt {
    ($($field:expr),+ $(,)?) => {
        [$($crate::model::text::field(&$field.to_string()).into_owned()),+].join(" | ")
    };
}
pub(crate) use receipt;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_count_characters_and_faults_name_the_flag() {
        assert_eq!(line("--title", "  账账  ", 2).unwrap(), "账账");
        assert_eq!(line("--title", "账账账", 2).unwrap_err().message, "--title has 3 characters; the limit is 2");
        assert_eq!(line("--title", "a\nb", 9).unwrap_err().message, "--title must be one line");
        assert_eq!(line("--fact", "a\u{2028}b", 9).unwrap_err().message, "--fact holds the control character U+2028");
        assert_eq!(long("--details", "a\r\nb\rc\n").unwrap(), "a\nb\nc");
    }

    #[test]
    fn a_word_is_quoted_for_posix_shells_and_powershell_alike() {
        assert_eq!(shell_word(r"C:\Users\me\my shop"), r"'C:\Users\me\my shop'");
        assert_eq!(shell_word(r"C:\Ann's shop"), r#""C:\Ann's shop""#);
        assert_eq!(shell_word("Ann’s; shop"), "\"Ann’s; shop\"");
        for text in ["", "it's $HOME", "it's \\", "it's \\\\ so", "it's \\\nso", "a\nb", "'\"", "\\"] {
            assert_eq!(shlex::split(&shell_word(text)).unwrap(), [text]);
        }
    }

    #[test]
    fn a_cut_keeps_whole_characters() {
        assert_eq!(cut("账本导出", 11), "账本…");
        assert_eq!(cut("账本导出", 12), "账本导出");
    }
}
