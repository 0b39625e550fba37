//! The words that are looked for.
//!
//! A text matches if it holds every word, in any order and also inside a longer word. Chinese is written without
//! spaces, so a run of four or more of its characters also matches in pieces of two or three: `导出月报` finds
//! `月报的导出`.

use std::ops::Range;

use memchr::memmem::Finder;

use super::folding::{Traced, fold, is_chinese};
use crate::error::{Error, Result};
use crate::model::text;

const MOST_CHARACTERS: usize = 500;
/// These part two words, as a space does.
const SEPARATORS: &str = ",;\"、。“”「」《》";
/// These are dropped from a word's ends.
const PUNCTUATION: &str = ".:!?()'‘’";
/// Joins two Chinese words, and need not be in the text itself.
const PARTICLE: char = '的';
/// A word counts no more after this many times.
const MOST_COUNTED: usize = 8;
/// The length, in bytes, of a text whose words count half as much as those of a very short one.
const USUAL_LENGTH: f64 = 2000.0;

#[derive(Clone, Debug)]
pub struct Query {
    words: Vec<Word>,
    /// All the words as they were typed, if there are several.
    phrase: Option<Finder<'static>>,
}

#[derive(Clone, Debug)]
struct Word {
    whole: Finder<'static>,
    /// The pieces of a long Chinese word, in the order of their starts. Empty for any other word.
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
struct Piece {
    /// Which characters of the word.
    span: Range<usize>,
    /// `None` for the particle.
    finder: Option<Finder<'static>>,
}

fn finder(text: &str) -> Finder<'static> {
    Finder::new(text).into_owned()
}

impl Query {
    /// `flag` names the words in an error.
    pub fn parse(flag: &str, given: &str) -> Result<Self> {
        let folded = fold(&text::line(flag, &text::one_line(given), MOST_CHARACTERS)?);
        let mut words = split(&folded);
        if words.is_empty() {
            // Somebody who types only punctuation is looking for that.
            words = folded.split_whitespace().collect();
        }
        if words.is_empty() {
            return Err(Error::flag(flag, "is blank"));
        }
        let phrase = (words.len() > 1).then(|| finder(folded.trim()));
        words.sort_unstable();
        words.dedup();
        Ok(Self { words: words.into_iter().map(Word::new).collect(), phrase })
    }

    /// Whether a text that is not folded yet holds every word.
    pub fn matches(&self, text: &str) -> bool {
        self.score(b"", fold(text).as_bytes()).is_some()
    }

    /// How well a folded title and text match, or `None` if a word is in neither. A word counts more in the title, as
    /// a whole word, when it is repeated, and in a short text. So do words that stand as they were typed.
    pub fn score(&self, title: &[u8], text: &[u8]) -> Option<f64> {
        let dilution = 1.0 + text.len() as f64 / USUAL_LENGTH;
        let mut score = 0.0;
        for word in &self.words {
            let in_title = weight(&word.whole, title).min(1.0);
            let in_text = weight(&word.whole, text);
            if in_title + in_text > 0.0 {
                score += 1.0 + 2.0 * in_title + in_text / (in_text + dilution);
            } else if word.is_in_pieces(|piece| piece.find(title).is_some()) {
                score += 2.0;
            } else if word.is_in_pieces(|piece| piece.find(title).or_else(|| piece.find(text)).is_some()) {
                score += 0.5;
            } else {
                return None;
            }
        }
        if self.phrase.as_ref().is_some_and(|phrase| phrase.find(title).or_else(|| phrase.find(text)).is_some()) {
            score += 1.0;
        }
        Some(score)
    }

    /// The bytes of `text` in which each word stands, with the word's number, in the order of the text.
    pub(super) fn places(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let traced = Traced::of(text);
        let folded = traced.folded.as_bytes();
        let mut places = Vec::new();
        for (number, word) in self.words.iter().enumerate() {
            let mut finders = vec![&word.whole];
            if word.whole.find(folded).is_none() {
                finders = word.pieces.iter().filter_map(|piece| piece.finder.as_ref()).collect();
            }
            for finder in finders {
                let length = finder.needle().len();
                places.extend(finder.find_iter(folded).map(|at| (traced.origin(at..at + length), number)));
            }
        }
        places.sort_by_key(|(range, _)| range.start);
        places
    }
}

impl Word {
    fn new(word: &str) -> Self {
        let characters: Vec<char> = word.chars().collect();
        let mut pieces = Vec::new();
        if characters.len() >= 4 && characters.iter().copied().all(is_chinese) {
            for start in 0..characters.len() {
                if characters[start] == PARTICLE && start > 0 {
                    pieces.push(Piece { span: start..start + 1, finder: None });
                }
                for span in [start..start + 2, start..start + 3] {
                    if let Some(piece) = characters.get(span.clone()) {
                        pieces.push(Piece { span, finder: Some(finder(&String::from_iter(piece))) });
                    }
                }
            }
        }
        Self { whole: finder(word), pieces }
    }

    /// Whether the word can be put together from pieces that are all found.
    fn is_in_pieces(&self, is_found: impl Fn(&Finder<'_>) -> bool) -> bool {
        let Some(length) = self.pieces.iter().map(|piece| piece.span.end).max() else { return false };
        let mut is_reached = vec![false; length + 1];
        is_reached[0] = true;
        for Piece { span, finder } in &self.pieces {
            if is_reached[span.start] && !is_reached[span.end] {
                is_reached[span.end] = finder.as_ref().is_none_or(&is_found);
            }
        }
        is_reached[length]
    }
}

/// The words of a folded query. One also ends where Chinese meets another script, as in `csv导出`.
fn split(query: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut rest in query.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c| is_chinese(c) != is_chinese(first)).unwrap_or(rest.len());
            words.push(rest[..end].trim_matches(|c| PUNCTUATION.contains(c)));
            rest = &rest[end..];
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// How often a word is in a text. It counts less inside a longer English word, as `port` in `export`.
fn weight(word: &Finder<'_>, text: &[u8]) -> f64 {
    let needle = word.needle();
    let joins =
        |outer: Option<&u8>, inner: &u8| inner.is_ascii_alphanumeric() && outer.is_some_and(u8::is_ascii_alphanumeric);
    let weight_at = |at: usize| {
        if joins(text[..at].last(), &needle[0]) {
            0.1
        } else if joins(text.get(at + needle.len()), &needle[needle.len() - 1]) {
            0.6
        } else {
            1.0
        }
    };
    word.find_iter(text).take(MOST_COUNTED).map(weight_at).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(words: &str) -> Query {
        Query::parse("WORDS", words).unwrap()
    }

    #[test]
    fn words_match_in_any_order_case_and_width() {
        for (words, text) in [
            ("csv export", "Export the month as CSV"),
            ("ＣＳＶ　２０２７", "csv for 2027"),
            ("csv", "导出ＣＳＶ文件"),
            ("CSV导出", "导出本月的 csv"),
            ("导出月报", "月报的导出"),
            ("月报的导出", "导出月报"),
            ("退款，月报？", "月报与退款"),
            ("STRASSE ärger", "A\u{308}rger in der Straße"),
            ("c++ --force", "build C++ with --force"),
            ("\"", "a \" alone"),
        ] {
            assert!(query(words).matches(text), "{words}");
        }
        for (words, text) in [("csv pdf", "csv"), ("导出月报", "导出周报"), ("月报", "月度报告"), ("c++", "c")]
        {
            assert!(!query(words).matches(text), "{words}");
        }
        assert_eq!(Query::parse("WORDS", "\u{301}").unwrap_err().message, "WORDS is blank");
    }

    #[test]
    fn a_title_a_whole_word_and_a_phrase_each_count_more() {
        let score = |words: &str, title: &str, text: &str| query(words).score(title.as_bytes(), text.as_bytes());
        assert!(score("port", "port", "") > score("port", "", "port port port"));
        assert!(score("port", "", "the port") > score("port", "", "the export"));
        assert!(score("red fox", "", "red fox") > score("red fox", "", "fox red"));
        assert!(score("导出月报", "", "导出月报") > score("导出月报", "", "月报导出"));
    }
}
