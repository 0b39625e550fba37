//! Ranking experts by the words of a question. A rare word counts for more than a common one.

use std::collections::BTreeSet;

use serde::Serialize;

use super::card::Card;
use super::manifest::Localized;

/// Only this many terms of a long question count.
const TERM_LIMIT: usize = 200;

const STOP_WORDS: &str = "a about all also am an and any are as at be but by can could do does for from get give \
    had has have help how i if in into is it its just let like make me much my need no not of on one or our please \
    should so some than that the their them then there these they this those to up us use want was we were what when \
    where which who why will with would you your expert";
/// Chinese has no spaces, so a question is split at these before its runs are read in pairs of characters.
const CHINESE_STOP_WORDS: &str = "帮我 帮忙 请问 一下 一个 一份 这个 这份 这些 那个 什么 怎么 怎样 如何 可以 需要 想要 我们 专家 的 了 吗 呢 吧 我 你 把 是 请";

#[derive(Debug, Serialize)]
pub struct Match {
    #[serde(flatten)]
    pub card: Card,
    pub score: f64,
    /// The words of the question that the card has.
    pub matched: Vec<String>,
}

#[derive(Debug)]
struct Term {
    /// As the question has it.
    word: String,
    /// An English word without its ending, or two Chinese characters.
    stem: String,
    is_han: bool,
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_han(c)
}

/// Strips just enough for `plans`, `planned` and `planning` to have the same stem.
fn stem(word: &str) -> &str {
    let shorter = |ending: &&str| word.strip_suffix(*ending).filter(|rest| rest.len() >= 3 && !word.ends_with("ss"));
    let endings = ["ings", "ing", "ers", "ors", "ies", "ed", "er", "or", "es", "s", "e", "y"];
    let stem = endings.iter().find_map(shorter).unwrap_or(word);
    match stem.as_bytes() {
        [_, _, .., a, b] if a == b && a.is_ascii() => &stem[..stem.len() - 1],
        _ => stem,
    }
}

fn terms(question: &str) -> Vec<Term> {
    let question = CHINESE_STOP_WORDS.split(' ').fold(question.to_lowercase(), |text, empty| text.replace(empty, " "));
    let words = question.split(|c| !is_letter(c)).filter(|word| word.len() > 1);
    let words = words.filter(|word| !STOP_WORDS.split_whitespace().any(|empty| empty == *word));
    let mut terms: Vec<_> =
        words.map(|word| Term { word: word.into(), stem: stem(word).into(), is_han: false }).collect();
    for run in question.split(|c| !is_han(c)).filter(|run| !run.is_empty()) {
        let characters: Vec<_> = run.chars().collect();
        let pairs = characters.windows(characters.len().min(2)).map(String::from_iter);
        terms.extend(pairs.map(|pair| Term { word: pair.clone(), stem: pair, is_han: true }));
    }
    let mut seen = BTreeSet::new();
    terms.retain(|term| seen.insert(term.stem.clone()));
    terms.truncate(TERM_LIMIT);
    terms
}

impl Term {
    fn is_in(&self, text: &str) -> bool {
        text.match_indices(&self.stem).any(|(at, _)| {
            let word = text[at..].split(|c| !is_letter(c)).next().unwrap_or_default();
            self.is_han || (!text[..at].ends_with(is_letter) && stem(word) == self.stem)
        })
    }
}

/// A card's text in lower case, in three groups with their weights. The heaviest is first.
fn fields(card: &Card) -> [(f64, String); 3] {
    fn joined<'a>(texts: impl IntoIterator<Item = &'a Localized>) -> String {
        texts.into_iter().flat_map(|text| [&text.en, "\n", &text.zh, "\n"]).collect::<String>().to_lowercase()
    }
    let name = Localized::new(&card.name, "");
    [
        (3.0, joined([&name, &card.display_name, &card.profession].into_iter().chain(&card.tags))),
        (2.0, joined(card.keywords.iter().chain([&card.description]))),
        (1.0, joined(card.quick_prompts.iter().chain([&card.opening_prompt]))),
    ]
}

/// The cards that share a word with `question`, the best first.
pub fn rank(cards: Vec<Card>, question: &str) -> Vec<Match> {
    let terms = terms(question);
    let weigh = |card: &Card| {
        let fields = fields(card);
        let weight = |term: &Term| fields.iter().find(|(_, text)| term.is_in(text)).map(|(weight, _)| *weight);
        terms.iter().map(weight).collect::<Vec<_>>()
    };
    let weights: Vec<_> = cards.iter().map(weigh).collect();
    let rarity = |at: usize| {
        let holders = weights.iter().filter(|row| row[at].is_some()).count();
        (1.0 + cards.len() as f64 / holders.max(1) as f64).ln()
    };
    let rarities: Vec<_> = (0..terms.len()).map(rarity).collect();
    let mut matches = Vec::new();
    for (card, row) in cards.into_iter().zip(weights) {
        let score: f64 = row.iter().zip(&rarities).filter_map(|(weight, rarity)| Some((*weight)? * rarity)).sum();
        let found = terms.iter().zip(&row).filter(|(_, weight)| weight.is_some()).map(|(term, _)| term);
        if score > 0.0 {
            matches.push(Match { card, score: (score * 100.0).round() / 100.0, matched: phrases(found, question) });
        }
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches
}

/// Joins pairs that overlap in the question back into its words: 发布, 布说 and 说明 are 发布说明.
fn phrases<'a>(terms: impl Iterator<Item = &'a Term>, question: &str) -> Vec<String> {
    let mut phrases: Vec<String> = Vec::new();
    for term in terms {
        let (first, rest) = term.word.split_at(term.word.ceil_char_boundary(1));
        let goes_on = |last: &str| term.is_han && last.ends_with(first) && question.contains(&format!("{last}{rest}"));
        match phrases.last_mut().filter(|last| goes_on(last)) {
            Some(last) => last.push_str(rest),
            None => phrases.push(term.word.clone()),
        }
    }
    phrases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_meet_but_parts_of_words_do_not() {
        let found = |question: &str, text: &str| terms(question)[0].is_in(text);
        for (question, text) in [("plans", "menu planning"), ("release", "releases"), ("policies", "a policy")] {
            assert!(found(question, text), "{question}");
        }
        assert!(found("SQL", "写sql查询") && found("帮我报税", "个人报税"));
        assert!(!found("art", "start") && !found("plan", "planet"));
    }
}
