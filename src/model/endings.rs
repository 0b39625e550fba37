//! Line endings. As in Markdown, a line ends in LF, in CRLF or in CR alone, and one file may mix them.

use std::borrow::Cow;

pub const BOM: char = '\u{feff}';

/// Each line with its ending, and where it starts.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = &text[next..];
        next += match memchr::memchr2(b'\r', b'\n', rest.as_bytes()) {
            Some(at) if rest[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => rest.len(),
        };
        (next > start).then(|| (start, &text[start..next]))
    })
}

/// `text` without the ending of its last line, if that has one.
pub fn strip(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix(['\r', '\n']))
}

/// The ending for lines that are added after `text`: the last one in it, or else LF.
pub fn last(text: &str) -> &'static str {
    match text.trim_end_matches(|c| c != '\r' && c != '\n').as_bytes() {
        [.., b'\r', b'\n'] => "\r\n",
        [.., b'\r'] => "\r",
        _ => "\n",
    }
}

/// `text` with every line ending in LF.
pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// `text` with every line ending as the [`last`] of `model` does.
pub fn like(model: &str, text: &str) -> String {
    with_lf(text).replace('\n', last(model))
}

/// `text` with LF for each CR that stands alone, so that [`str::lines`] and git find its lines. CRLF stays.
pub fn without_lone_cr(text: String) -> String {
    let bytes = text.as_bytes();
    if memchr::memchr_iter(b'\r', bytes).all(|at| bytes.get(at + 1) == Some(&b'\n')) {
        return text;
    }
    lines(&text).flat_map(|(_, line)| line.strip_suffix('\r').map_or([line, ""], |line| [line, "\n"])).collect()
}

/// The text of a file that is only looked at, whatever its bytes: LF endings, and no byte-order mark.
pub fn plain(bytes: &[u8]) -> String {
    with_lf(String::from_utf8_lossy(bytes).trim_start_matches(BOM)).into_owned()
}

/// Whether two files have the same bytes, or the same text in other line endings.
pub fn are_same(one: &[u8], other: &[u8]) -> bool {
    let is_text = |bytes| str::from_utf8(bytes).is_ok();
    one == other || (is_text(one) && is_text(other) && plain(one) == plain(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_the_three_endings_ends_one_line() {
        let text = "账\r\r\nb\nc";
        assert_eq!(lines(text).collect::<Vec<_>>(), [(0, "账\r"), (4, "\r\n"), (6, "b\n"), (8, "c")]);
        assert_eq!(with_lf(text), "账\n\nb\nc");
        assert_eq!(without_lone_cr(text.to_owned()), "账\n\r\nb\nc");
    }

    #[test]
    fn added_lines_end_as_the_last_one_did() {
        assert_eq!(
            ["", "a\r\nb\n", "a\nb\r\nc", "a\r"].map(|model| like(model, "x\n")),
            ["x\n", "x\n", "x\r\n", "x\r"]
        );
    }
}
