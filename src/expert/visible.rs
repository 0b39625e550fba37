//! Making hidden characters visible. A package's text comes from a stranger, who could hide instructions in it.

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
    spell_out(&text::printable(given.trim()).replace(['\n', '\t'], " "), is_invisible)
}

/// Running text, with invisible characters spelt out: a model would read what the user cannot see.
/// The joiners stay, since emoji and several scripts are written with them.
pub fn prose(given: &str) -> String {
    spell_out(given, |c| is_invisible(c) && !matches!(c, '\u{200c}' | '\u{200d}'))
}

fn spell_out(given: &str, is_hidden: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(given.len());
    for c in given.chars() {
        if is_hidden(c) { shown.extend(c.escape_unicode()) } else { shown.push(c) }
    }
    shown
}
