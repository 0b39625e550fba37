//! The part of a text that shows why it matched.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use super::Query;

/// An excerpt's length, and how much of it comes before the first match, in bytes.
const LENGTH: usize = 200;
const LEAD_IN: usize = 48;

/// One line, with the matching words marked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    pub text: String,
    /// In bytes of UTF-8. They are in order, and none touches the next.
    pub matches: Vec<Range<usize>>,
}

impl Excerpt {
    /// All of one line, such as a title.
    pub fn whole(query: &Query, line: &str) -> Self {
        let mut matches: Vec<Range<usize>> = Vec::new();
        for (place, _) in query.places(line) {
            match matches.last_mut() {
                Some(last) if place.start <= last.end => last.end = last.end.max(place.end),
                _ => matches.push(place),
            }
        }
        Self { text: line.to_owned(), matches }
    }

    /// The stretch of `text` that has the most of the words. A word that is far from it gets a stretch of its own,
    /// unless `title` shows it. If no word is in the text, this is its start.
    pub fn of(query: &Query, title: &str, text: &str) -> Self {
        const MOST_STRETCHES: usize = 3;
        let lines = text.split(|c: char| c.is_control()).map(str::trim).filter(|line| !line.is_empty());
        let text = lines.collect::<Vec<_>>().join(" · ");
        let in_title: BTreeSet<_> = query.places(title).into_iter().map(|(_, word)| word).collect();
        let mut places = query.places(&text);
        let mut stretches = Vec::new();
        while stretches.is_empty() || (!places.is_empty() && stretches.len() < MOST_STRETCHES) {
            let (start, words) = best_start(&places);
            stretches.push(stretch(&text, start));
            places.retain(|(_, word)| !words.contains(word) && !in_title.contains(word));
        }
        stretches.sort_by_key(|stretch| stretch.start);
        let mut shown = String::new();
        let mut end = 0;
        for stretch in stretches {
            if stretch.start > end {
                shown.push('…');
            }
            shown.push_str(&text[stretch.start.max(end)..stretch.end.max(end)]);
            end = stretch.end.max(end);
        }
        if end < text.len() {
            shown.push('…');
        }
        Self::whole(query, &shown)
    }

    /// The whole text in pieces, each with whether it is a match.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        let mut pieces = Vec::new();
        let mut end = 0;
        for found in &self.matches {
            pieces.extend([(&self.text[end..found.start], false), (&self.text[found.clone()], true)]);
            end = found.end;
        }
        pieces.push((&self.text[end..], false));
        pieces.retain(|(text, _)| !text.is_empty());
        pieces
    }
}

/// The first match after which the most different words follow closely, and those words.
fn best_start(places: &[(Range<usize>, usize)]) -> (usize, BTreeSet<usize>) {
    let mut best = (0, BTreeSet::new());
    for (at, (first, _)) in places.iter().enumerate() {
        let near = places[at..].iter().take_while(|(place, _)| place.start < first.start + LENGTH / 2);
        let words: BTreeSet<_> = near.map(|(_, word)| *word).collect();
        if words.len() > best.1.len() {
            best = (first.start, words);
        }
    }
    best
}

/// The bytes around `at`. They start and end at a space, if one is near.
fn stretch(text: &str, at: usize) -> Range<usize> {
    const NEAR: usize = 16;
    let mut start = text.floor_char_boundary(at.saturating_sub(LEAD_IN));
    let mut end = text.floor_char_boundary(start + LENGTH);
    if start > 0
        && let Some(space) = text[start..at].find(' ').filter(|space| *space < NEAR)
    {
        start += space + 1;
    }
    if end < text.len()
        && let Some(space) = text[..end].rfind(' ').filter(|space| end - space < NEAR)
    {
        end = space;
    }
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(words: &str, text: &str) -> Vec<String> {
        let excerpt = Excerpt::of(&Query::parse("WORDS", words).unwrap(), "", text);
        excerpt.pieces().into_iter().filter(|(_, is_match)| *is_match).map(|(text, _)| text.to_owned()).collect()
    }

    #[test]
    fn matches_are_marked_as_the_text_spells_them_however_far_apart() {
        assert_eq!(
            marked("csv strasse cafe", "导出ＣＳＶ\r\nStraße Cafe\u{301}!"),
            ["ＣＳＶ", "Straße", "Cafe\u{301}"]
        );
        assert_eq!(marked("导出月报", "月报的导出"), ["月报", "导出"]);
        assert_eq!(marked("omega alpha", &format!("alpha{}omega", " 很长 filler".repeat(500))), ["alpha", "omega"]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_text_that_matches_shows_a_match(words in "[aßﬁ]{1,3}|账{1,3}", text in "[asS账ﬁİ\u{301} \n.]{0,400}") {
            let is_match = Query::parse("WORDS", &words).unwrap().matches(&text);
            proptest::prop_assert_eq!(!marked(&words, &text).is_empty(), is_match);
        }
    }
}
