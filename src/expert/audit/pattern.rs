//! The audit's regular expressions.

use regex::Regex;

/// Compiles a pattern in which `\w`, `\s` and `\b` know only ASCII. An English word then ends where Chinese text
/// begins, and the engine stays on its fast path in a line that holds both.
pub fn compile(pattern: &str) -> Regex {
    let classes = [(r"\w", "[[:word:]]"), (r"\s", "[[:space:]]"), (r"\S", "[[:^space:]]"), (r"\b", r"(?-u:\b)")];
    let pattern = classes.iter().fold(pattern.to_owned(), |pattern, (short, ascii)| pattern.replace(short, ascii));
    Regex::new(&pattern).expect("the patterns are valid")
}
