//! A managed block: the part of a text file that we generate. Everything around it is the user's.
//!
//! A marker counts only on a line of its own. The block's last line is a seal, a digest of its body,
//! so a hand edit can be told from older wording without a record in any other file.

use super::endings::{self, BOM};
use super::ids;
use crate::error::{Code, Error, Result};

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
pub struct ManagedBlock<'a> {
    pub before: &'a str,
    /// Without the markers and the seal.
    pub body: &'a str,
    pub after: &'a str,
    seal: Option<&'a str>,
}

impl ManagedBlock<'_> {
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
    pub fn find(self, text: &str) -> Result<Option<ManagedBlock<'_>>> {
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        let mut seal = None;
        let mark = text.len() - text.trim_start_matches(BOM).len();
        for (at, line) in endings::lines(&text[mark..]) {
            let span = mark + at..mark + at + line.len();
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
                let before = &text[..start.start];
                let body = &text[start.end..body_end];
                let after = &text[end.end..];
                Ok(Some(ManagedBlock { before, body, after, seal }))
            }
            _ => {
                let start = self.line("start");
                let end = self.line("end");
                Err(Error::new(Code::Damaged, format!("it must hold {start} and then {end}, once each"))
                    .hint("repair or remove those marker lines, then run the same command again"))
            }
        }
    }

    /// `text` with `body` as its block, which is added after a blank line if there was none.
    /// The text keeps its byte-order mark and line endings, and is returned as it is if the block is current.
    pub fn put(self, text: &str, body: &str) -> Result<String> {
        let seal = self.line(&format!("seal {} (generated; put your own text outside this block)", digest(body)));
        let block = [&self.line("start"), body.trim_end(), &seal, &self.line("end")].join("\n");
        let (before, added, after) = match self.find(text)? {
            Some(old) if !old.is_edited() && digest(old.body) == digest(body) => return Ok(text.to_owned()),
            Some(old) if old.after.is_empty() && endings::strip(text).is_none() => (old.before, block, ""),
            Some(old) => (old.before, block + "\n", old.after),
            None if text.trim_start_matches(BOM).is_empty() => (text, block + "\n", ""),
            None if endings::strip(text).is_some() => (text, format!("\n{block}\n"), ""),
            // Ending without a newline too lets `remove` give the file back byte for byte.
            None => (text, format!("\n\n{block}"), ""),
        };
        Ok([before, &endings::like(&text[..text.len() - after.len()], &added), after].concat())
    }

    /// `text` without its block, and without the blank line that [`Self::put`] set before it.
    pub fn remove(self, text: &str) -> Result<String> {
        let Some(ManagedBlock { before, after, .. }) = self.find(text)? else { return Ok(text.to_owned()) };
        let above_blank_line = endings::strip(before).and_then(|rest| Some((rest, endings::strip(rest)?)));
        let before = match above_blank_line {
            Some((_, unended)) if after.is_empty() && endings::strip(text).is_none() => unended,
            Some((ended, _)) if after.is_empty() || after.starts_with(['\r', '\n']) => ended,
            _ => before,
        };
        Ok(format!("{before}{after}"))
    }

    /// `text` as a reader wants it: every line but the markers and the seal.
    pub fn strip(self, text: &str) -> String {
        let lines = endings::lines(text.trim_start_matches(BOM)).map(|(_, line)| line);
        lines.filter(|line| self.word(line).is_none()).collect()
    }

    fn line(self, word: &str) -> String {
        format!("{}{}:{word}{}", self.open, self.name, self.close)
    }

    /// What follows `<name>:` in a marker line.
    fn word(self, line: &str) -> Option<&str> {
        line.trim().strip_prefix(self.open)?.strip_suffix(self.close)?.strip_prefix(self.name)?.strip_prefix(':')
    }
}

fn digest(body: &str) -> String {
    ids::short_digest(endings::with_lf(body.trim()).lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_comes_and_goes_without_changing_a_byte_around_it() {
        let clean = ["", "\u{feff}", "mine", "mine\n", "mine\n\n", "\u{feff}我的\r\n第二行\r\n", "a\r\nb"];
        for text in clean.into_iter().chain(["a\rb", "a\r", "a\r\nb\n", "a\nb\r\n", "a\nb\r"]) {
            let first = DOCUMENT.put(text, "one\ntwo\n").unwrap();
            let block = DOCUMENT.find(&first).unwrap().unwrap();
            assert_eq!(block.body, endings::like(text, "one\ntwo\n"));
            assert!(!block.is_edited());
            assert_eq!(DOCUMENT.put(&first, "one\ntwo\n").unwrap(), first);
            assert_eq!(DOCUMENT.remove(&first).unwrap(), text);
            assert_eq!(DOCUMENT.remove(&DOCUMENT.put(&first, "reworded").unwrap()).unwrap(), text);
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
        let start = "<!-- agent-team:start -->\n";
        let end = "<!-- agent-team:end -->\n";
        for parts in [&[start][..], &[end], &[end, start], &[start, end, start, end]] {
            assert!(DOCUMENT.find(&parts.concat()).is_err(), "{parts:?}");
        }
        assert_eq!(DOCUMENT.find(&format!("see {start}<!-- agent-team-guide:end -->\n")).unwrap(), None);
    }
}
