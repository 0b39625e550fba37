//! A package's text comes from a stranger: on its way to a terminal, nothing in it stays hidden.

use crate::model::text;

/// Characters that take no room or change the direction of the text around them.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{feff}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{34f}' | '\u{3164}'
        | '\u{e0000}'..='\u{e01ef}')
}

/// One line, with control and invisible characters spelt out.
pub fn line(given: &str) -> String {
    let mut shown = String::with_capacity(given.len());
    for c in text::printable(given.trim()).chars() {
        match c {
            '\n' | '\t' => shown.push(' '),
            _ if is_invisible(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

/// Running text, with invisible characters spelt out: a model would read what the user cannot see.
/// The joiners stay, since emoji and several scripts are written with them.
pub fn prose(given: &str) -> String {
    let mut shown = String::with_capacity(given.len());
    for c in given.chars() {
        match is_invisible(c) && !matches!(c, '\u{200c}' | '\u{200d}') {
            true => shown.extend(c.escape_unicode()),
            false => shown.push(c),
        }
    }
    shown
}
