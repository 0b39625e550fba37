//! Text in Markdown files that must outlast a formatter, such as prettier, markdownlint or mdformat.
//!
//! Formatters wrap lines, respell emphasis, and add and remove escapes. What they all leave alone is plain words and
//! code spans. So a value is stored as it is if it is plain, and else as a JSON string within a code span.

use std::borrow::Cow;

use super::{endings, escape, ids, text};

/// A value for one line of a Markdown file. It adds no column, tag, comment or link, and [`read`] gives it back.
pub fn write(value: &str) -> Cow<'_, str> {
    if is_plain(value) { value.into() } else { quote(value).into() }
}

/// As [`write`], for the end of a heading, from which markdownlint takes punctuation.
pub fn write_in_heading(value: &str) -> Cow<'_, str> {
    if value.ends_with(|c| ".,;:!#。，；：！".contains(c)) { quote(value).into() } else { write(value) }
}

/// Chinese and Japanese are wrapped between any two characters, with no space standing for the break.
fn is_written_without_spaces(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ffef}')
}

/// Each character with its neighbours, for which a space stands at either end.
fn in_context(value: &str) -> impl Iterator<Item = (char, char, char)> {
    let before = [' '].into_iter().chain(value.chars());
    let after = value.chars().skip(1).chain([' ']);
    before.zip(value.chars()).zip(after).map(|((before, c), after)| (before, c, after))
}

/// Whether a formatter or a site generator may change this character, or act on it, even within a code span.
fn is_unsafe_anywhere(before: char, c: char, after: char) -> bool {
    match c {
        ' ' => before == ' ' || (is_written_without_spaces(before) && is_written_without_spaces(after)),
        '<' => after == '!',
        // A span around two of them would open with three, which a wrapped line turns into a code fence.
        '`' => after == '`',
        '{' => after == '{' || after == '%',
        _ => c.is_whitespace() || c.is_control() || text::changes_direction(c),
    }
}

fn is_plain(value: &str) -> bool {
    let mut in_code = false;
    for (before, c, after) in in_context(value) {
        let is_safe = match c {
            _ if is_unsafe_anywhere(before, c, after) => false,
            '`' => {
                in_code = !in_code;
                let inner = if in_code { after } else { before };
                inner != ' ' && inner != '"'
            }
            '\\' | '|' | '<' => false,
            '&' => after == ' ' || after == '&',
            _ if in_code => true,
            '_' => before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric(),
            _ => !"*[]~$@{".contains(c),
        };
        if !is_safe {
            return false;
        }
    }
    !in_code && !escape::has_bad_address(value)
}

fn quote(value: &str) -> String {
    let mut quoted = String::new();
    for (before, c, after) in in_context(value) {
        match c {
            '"' | '\\' | '|' => quoted.extend(['\\', c]),
            '\t' => quoted.push_str("\\t"),
            _ if is_unsafe_anywhere(before, c, after) => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    let fence = if quoted.contains('`') { "``" } else { "`" };
    format!("{fence}\"{quoted}\"{fence}")
}

fn unquote(stored: &str) -> Option<String> {
    let inner = stored.strip_prefix('`')?.strip_suffix('`')?.trim_matches('`').trim();
    serde_json::from_str(&inner.replace("\\|", "|")).ok()
}

/// What protocol 2.0.0 wrote for the characters that would have opened a tag or a link.
const ENTITIES: [(&str, char); 3] = [("&lt;", '<'), ("&#93;", ']'), ("&amp;", '&')];

/// Undoes [`write`], and the escaping of protocol 2.0.0. That left backslashes as they were, so they count as escapes
/// only where a formatter has been at work, which `is_reformatted` says.
pub fn read(stored: &str, is_reformatted: bool) -> Cow<'_, str> {
    if !stored.contains(['`', '\\', '&', '<']) {
        return stored.into();
    }
    if let Some(value) = unquote(stored) {
        return value.into();
    }
    let has_escapes = is_reformatted && every_backslash_escapes(stored);
    let mut value = String::with_capacity(stored.len());
    let mut in_code = false;
    let mut rest = stored;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        let next = rest[length..].chars().next();
        if let Some(escaped) = next.filter(|next| c == '\\' && (*next == '|' || (has_escapes && !in_code))) {
            value.push(escaped);
            length += escaped.len_utf8();
        } else if let Some((entity, plain)) = ENTITIES.iter().find(|(entity, _)| rest.starts_with(entity)) {
            value.push(*plain);
            length = entity.len();
        } else if let Some(address) = bracketed_address(rest) {
            value.push_str(&read(address, false));
            length = address.len() + "<>".len();
        } else {
            in_code ^= c == '`';
            value.push(c);
        }
        rest = &rest[length..];
    }
    value.into()
}

/// Whether each backslash outside code is one that a formatter writes. In `C:\new` or `\.rs$`, none has touched it.
fn every_backslash_escapes(stored: &str) -> bool {
    let mut in_code = false;
    let mut characters = in_context(stored);
    while let Some((before, c, after)) = characters.next() {
        in_code ^= c == '`';
        if c == '\\' && !in_code {
            let ends_list_number = before.is_ascii_digit() && ".)".contains(after);
            if !ends_list_number && !"\\|*_<>[]&`#!~$+-=".contains(after) {
                return false;
            }
            characters.next();
        }
    }
    true
}

/// The address at the start of `text`, if markdownlint has put it in angle brackets.
fn bracketed_address(text: &str) -> Option<&str> {
    let (address, _) = text.strip_prefix('<')?.split_once('>')?;
    let is_address = address.contains("://") || address.starts_with("www.") || address.contains('@');
    (is_address && address.starts_with(|c: char| c.is_ascii_alphabetic()) && !address.contains(' ')).then_some(address)
}

/// The text of a list item, if this line starts one.
pub fn list_item(line: &str) -> Option<&str> {
    line.strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with([' ', '\t'])).map(str::trim)
}

/// Whether this line can go on with the paragraph or list item above it.
pub fn continues(line: &str) -> bool {
    let line = line.trim();
    let starts_block = ["<!--", "# ", "## ", "### ", "```", "~~~", "<<<<<<<", "=======", ">>>>>>>", "|||||||"];
    !line.is_empty() && list_item(line).is_none() && !starts_block.iter().any(|start| line.starts_with(start))
}

/// Adds a line that a formatter had wrapped.
pub fn unwrap_into(joined: &mut String, line: &str) {
    let line = line.trim();
    if !(joined.ends_with(is_written_without_spaces) && line.starts_with(is_written_without_spaces)) {
        joined.push(' ');
    }
    joined.push_str(line);
}

/// A digest of the words and numbers of a Markdown text, which stays the same when it is formatted.
pub fn words_digest(text: &str) -> String {
    let text = ENTITIES.iter().fold(endings::with_lf(text).into_owned(), |text, (entity, _)| text.replace(entity, " "));
    let mut words = String::with_capacity(text.len());
    let lines = text.lines().map(without_list_number);
    for word in lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty()) {
        if words.ends_with(|c: char| c.is_ascii()) && word.starts_with(|c: char| c.is_ascii()) {
            words.push(' ');
        }
        words.push_str(word);
    }
    ids::short_digest(words)
}

/// Formatters number the items of a list anew.
fn without_list_number(line: &str) -> &str {
    let start = line.trim_start_matches([' ', '\t', '>']);
    let rest = start.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['.', ')']).filter(|item| item.starts_with(' ')).unwrap_or(start)
}
