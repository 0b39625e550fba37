//! Text that goes on record as somebody's word.

use super::text;
use crate::error::{Error, Result};

/// In characters.
pub const LIMIT: usize = 1000;

/// What our hints, help and documents print where the caller has to put a value of their own.
const NAMES: [&str; 17] = [
    "AUTHORIZATION_EVIDENCE",
    "EVIDENCE",
    "FRESH",
    "HOST",
    "ID",
    "MESSAGE",
    "NEW",
    "REASON",
    "TEXT",
    "THREAD",
    "THREAD_ID",
    "TOOL",
    "USER_CONFIRMATION",
    "USER_MESSAGE",
    "WHERE",
    "WHERE_KNOWLEDGE_WENT",
    "WORDS",
];
/// The same in words, which may begin with a capital.
const PHRASES: [&str; 9] =
    ["what the user said", "what they said", "on whose word", "the answer", "用户的原话", "原话", "依据", "答复", "…"];

pub fn is_placeholder(value: &str) -> bool {
    NAMES.contains(&value) || PHRASES.iter().any(|phrase| phrase.eq_ignore_ascii_case(value))
}

/// As [`line`] for a flag that may be left out. A blank value is still refused.
pub fn optional(flag: &str, value: Option<&str>, default: &str) -> Result<String> {
    value.map_or_else(|| Ok(default.to_owned()), |value| line(flag, value))
}

/// One line of evidence.
pub fn line(flag: &str, value: &str) -> Result<String> {
    filled_in(flag, text::line(flag, value, LIMIT)?)
}

/// As [`line`], but a missing or blank value gives `default`.
pub fn line_or(flag: &str, value: Option<&str>, default: &str) -> Result<String> {
    value.filter(|value| !value.trim().is_empty()).map_or_else(|| Ok(default.to_owned()), |value| line(flag, value))
}

/// As [`filled_in`], but a real answer can be one word such as `NEW`, so of the names only `TEXT` is refused.
pub fn answer(flag: &str, value: String) -> Result<String> {
    if value != "TEXT" && NAMES.contains(&value.as_str()) { Ok(value) } else { filled_in(flag, value) }
}

/// Agents run a hint as it is printed, and its placeholder must not pass for something that anybody said.
pub fn filled_in(flag: &str, value: String) -> Result<String> {
    if !is_placeholder(&value) {
        return Ok(value);
    }
    Err(Error::invalid(format!("{flag} is the placeholder {value:?}"))
        .hint("put what was really said or seen in its place (as a sentence, if it was this word); if it is for the user to say, ask them first"))
}
