//! A managed block: the part of a text file that we generate. Everything around it is the user's.
//!
//! A marker counts only on a line of its own. The block's last line is a seal, a digest of its body,
//! so a hand edit can be told from older wording without a record in any other file.

use super::ids;
use crate::error::{Code, Error, Result};

const BOM: char = '\u{feff}';

/// One kind of block. Its markers are the comments `<name>:start` and `<name>:end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Markers {
    name: &'static str,
    open: &'static str,
    close: &'static str,
}

/// The block of the layer's generated documents.
pub const DOCUMENT: Markers = Markers::html("agent-team");
/// The block of a role document that holds an expert team's rules.
pub const TEAM_RULES: Markers = Markers::html("expert-team");

/// A text, split at its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block<'a> {
    pub before: &'a str,
    /// Without the markers and the seal.
    pub body: &'a str,
    pub after: &'a str,
    seal: Option<&'a str>,
}

impl Block<'_> {
    /// Whether the body may hold somebody's own words. Line endings and trailing blanks do not count.
    pub fn is_edited(&self) -> bool {
        self.seal != Some(&digest(self.body))
    }
}

impl Markers {
    /// For Markdown: `<!-- name:start -->`.
    pub const fn html(name: &'static str) -> Self {
        Self { name, open: "<!-- ", close: " -->" }
    }

    /// For files whose comments start with `#`.
    pub const fn hash(name: &'static str) -> Self {
        Self { name, open: "# ", close: "" }
    }

    /// The block, if there is one. Markers that are unpaired, repeated or reversed are refused.
    pub fn find(self, text: &str) -> Result<Option<Block<'_>>> {
        let (mut starts, mut ends, mut seal) = (Vec::new(), Vec::new(), None);
        let mut offset = text.len() - text.trim_start_matches(BOM).len();
        for line in text[offset..].split_inclusive('\n') {
            let span = offset..offset + line.len();
            offset = span.end;
            match self.word(line) {
                Some("start") => starts.push(span),
                Some("end") => ends.push(span),
                Some(word) if ends.is_empty() => seal = word.strip_prefix("seal ").map(|rest| (span, rest)).or(seal),
                _ => {}
            }
        }
        match (starts.as_slice(), ends.as_slice()) {
            ([], []) => Ok(None),
            ([start], [end]) if start.end <= end.start => {
                let seal = seal.filter(|(span, _)| span.end == end.start);
                let body_end = seal.as_ref().map_or(end.start, |(span, _)| span.start);
                let seal = seal.and_then(|(_, rest)| rest.split(' ').next());
                let (before, body, after) = (&text[..start.start], &text[start.end..body_end], &text[end.end..]);
                Ok(Some(Block { before, body, after, seal }))
            }
            _ => {
                let (start, end) = (self.line("start"), self.line("end"));
                Err(Error::new(Code::Damaged, format!("it must hold {start} and then {end}, once each"))
                    .hint("repair or remove those marker lines, then run the same command again"))
            }
        }
    }

    /// `text` with `body` as its block, which is added after a blank line if there was none.
    /// The text keeps its byte-order mark and line endings, and is returned as it is if the block is current.
    pub fn put(self, text: &str, body: &str) -> Result<String> {
        let newline = newline(text);
        let seal = self.line(&format!("seal {} (generated; put your own text outside this block)", digest(body)));
        let block = [&self.line("start"), body.trim_end(), &seal, &self.line("end")].join("\n").replace('\n', newline);
        Ok(match self.find(text)? {
            Some(old) if !old.is_edited() && digest(old.body) == digest(body) => text.to_owned(),
            Some(old) => format!("{}{block}{newline}{}", old.before, old.after),
            None if text.trim_start_matches(BOM).is_empty() => format!("{text}{block}{newline}"),
            None if text.ends_with('\n') => format!("{text}{newline}{block}{newline}"),
            // Ending without a newline too lets `remove` give the file back byte for byte.
            None => format!("{text}{newline}{newline}{block}"),
        })
    }

    /// `text` without its block, and without the blank line that [`Self::put`] set before it.
    pub fn remove(self, text: &str) -> Result<String> {
        let Some(Block { mut before, after, .. }) = self.find(text)? else { return Ok(text.to_owned()) };
        let newline = newline(text);
        if before.ends_with(&newline.repeat(2)) && (after.is_empty() || after.starts_with(newline)) {
            let added = if after.is_empty() && !text.ends_with('\n') { 2 } else { 1 };
            before = &before[..before.len() - added * newline.len()];
        }
        Ok(format!("{before}{after}"))
    }

    /// `text` as a reader wants it: every line but the markers and the seal.
    pub fn strip(self, text: &str) -> String {
        text.trim_start_matches(BOM).split_inclusive('\n').filter(|line| self.word(line).is_none()).collect()
    }

    fn line(self, word: &str) -> String {
        format!("{}{}:{word}{}", self.open, self.name, self.close)
    }

    /// What follows `<name>:` in a marker line.
    fn word(self, line: &str) -> Option<&str> {
        line.trim().strip_prefix(self.open)?.strip_suffix(self.close)?.strip_prefix(self.name)?.strip_prefix(':')
    }
}

fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

fn digest(body: &str) -> String {
    ids::short_digest(body.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_comes_and_goes_without_changing_a_byte_around_it() {
        for text in ["", "\u{feff}", "mine", "mine\n", "mine\n\n", "\u{feff}我的\r\n第二行\r\n", "a\r\nb"] {
            let first = DOCUMENT.put(text, "one\ntwo\n").unwrap();
            let block = DOCUMENT.find(&first).unwrap().unwrap();
            assert_eq!(block.body, if text.contains('\r') { "one\r\ntwo\r\n" } else { "one\ntwo\n" });
            assert!(!block.is_edited());
            assert_eq!(DOCUMENT.put(&first, "one\ntwo\n").unwrap(), first);
            assert_eq!(DOCUMENT.remove(&first).unwrap(), text);
        }
    }

    #[test]
    fn new_wording_replaces_only_the_block() {
        let text = format!("above\n{}below\n", DOCUMENT.put("", "old").unwrap());
        assert_eq!(DOCUMENT.strip(&DOCUMENT.put(&text, "new").unwrap()), "above\nnew\nbelow\n");
    }

    #[test]
    fn words_are_an_edit_and_line_endings_are_not() {
        let text = DOCUMENT.put("", "one\ntwo").unwrap();
        let edited = |text: String| DOCUMENT.find(&text).unwrap().unwrap().is_edited();
        assert!(!edited(format!("\u{feff}{}", text.replace('\n', " \r\n"))));
        assert!(edited(text.replace("two", "two, mine")));
        assert!(edited(text.replace("<!-- agent-team:end", "mine\n<!-- agent-team:end")));
    }

    #[test]
    fn markers_count_only_alone_on_a_line_and_in_one_pair() {
        let (start, end) = ("<!-- agent-team:start -->\n", "<!-- agent-team:end -->\n");
        for parts in [&[start][..], &[end], &[end, start], &[start, end, start, end]] {
            assert!(DOCUMENT.find(&parts.concat()).is_err(), "{parts:?}");
        }
        assert_eq!(DOCUMENT.find(&format!("see {start}<!-- agent-team-guide:end -->\n")).unwrap(), None);
    }
}
