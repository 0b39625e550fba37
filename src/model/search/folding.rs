//! The form in which texts are compared: without letter case, accents and full-width forms.

use std::ops::Range;

use unicode_normalization::char::decompose_compatible;

/// `Ärger`, `ÄRGER` and `ａｒｇｅｒ` all become `arger`.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    text.chars().for_each(|c| push_folded(&mut folded, c));
    folded
}

fn push_folded(folded: &mut String, c: char) {
    // Nearly all text is of these two kinds, which need no table.
    if c.is_ascii() || is_chinese(c) {
        folded.push(c.to_ascii_lowercase());
        return;
    }
    decompose_compatible(c, |part| {
        let is_accent = matches!(part, '\u{300}'..='\u{36F}');
        if !is_accent {
            // By way of upper case, so that `ß` is `ss` and the two forms of sigma are one.
            folded.extend(part.to_uppercase().flat_map(char::to_lowercase));
        }
    });
}

pub(super) fn is_chinese(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}')
}

/// A folded text that can tell where each of its bytes came from.
pub(super) struct Traced {
    pub folded: String,
    /// For each byte of `folded`, the bytes of its character in the original, with any accents after it.
    origins: Vec<Range<usize>>,
}

impl Traced {
    pub fn of(text: &str) -> Self {
        let mut folded = String::with_capacity(text.len());
        let mut origins: Vec<Range<usize>> = Vec::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            push_folded(&mut folded, c);
            let end = at + c.len_utf8();
            if folded.len() > origins.len() {
                origins.resize(folded.len(), at..end);
            } else if let Some(last) = origins.last_mut() {
                last.end = end;
            }
        }
        Self { folded, origins }
    }

    /// The original's bytes for some of `folded`, which must not be none.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start].start..self.origins[range.end - 1].end
    }
}
