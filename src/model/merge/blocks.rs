//! Merging a week file or the list of mistakes: a set of entries, with people's own text between them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Order;
use super::versions::numbered;
use crate::model::{endings, formatting};

/// An entry, or a paragraph or line of other text, with the blank lines after it.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    pub text: &'a str,
    /// What an entry is known by, whatever its words.
    pub id: Option<String>,
    /// Entries that each side added at one place are put in this order.
    order: (i64, String),
    /// It is the same for the same words, however they are formatted.
    words: String,
}

impl<'a> Block<'a> {
    pub fn entry(text: &'a str, id: String, order: (i64, String), words: &str) -> Self {
        Self { text, words: format!("{id} {}", formatting::words_digest(words)), id: Some(id), order }
    }

    pub fn prose(text: &'a str) -> Self {
        Self { text, id: None, order: Default::default(), words: formatting::words_digest(text) }
    }
}

type Split = fn(&str) -> Vec<Block<'_>>;

fn ids<'a>(blocks: &'a [Block]) -> BTreeSet<&'a str> {
    blocks.iter().filter_map(|block| block.id.as_deref()).collect()
}

pub(super) fn compare(one: &str, other: &str, split: Split) -> Order {
    if one == other {
        return Order::Same;
    }
    let [ours, theirs] = [one, other].map(split);
    Order::of(ids(&ours).is_subset(&ids(&theirs)), ids(&theirs).is_subset(&ids(&ours)))
}

/// A version's blocks, each with a name that it has in any version with the same words.
struct Version<'a> {
    text: &'a str,
    blocks: Vec<Block<'a>>,
    names: Vec<String>,
}

impl<'a> Version<'a> {
    fn new(text: &'a str, split: Split) -> Self {
        let blocks = split(text);
        let mut names = numbered(blocks.iter().map(|block| block.words.clone()));
        // An entry that is there twice is one entry.
        for (name, block) in names.iter_mut().zip(&blocks).filter(|(_, block)| block.id.is_some()) {
            name.clone_from(&block.words);
        }
        Self { text, blocks, names }
    }

    fn name_set(&self) -> BTreeSet<String> {
        self.names.iter().cloned().collect()
    }

    /// The names of what this side has reworded or removed. An entry cannot be removed.
    fn replaced(&self, base: &Self) -> Vec<String> {
        let names = self.name_set();
        let ids = ids(&self.blocks);
        let is_replaced = |name: &String, block: &Block| {
            !names.contains(name) && block.id.as_deref().is_none_or(|id| ids.contains(id))
        };
        let replaced = base.names.iter().zip(&base.blocks).filter(|(name, block)| is_replaced(name, block));
        replaced.map(|(name, _)| name.clone()).collect()
    }
}

/// One version is kept byte for byte, and what only the other has is put in below the block that it follows there.
pub(super) fn merge(base: Option<&str>, one: &str, other: &str, split: Split) -> String {
    let mut sides = [one, other].map(|text| Version::new(text, split));
    let mut replaced = BTreeSet::new();
    if let Some(base) = base.map(|text| Version::new(text, split)) {
        replaced.extend(sides.iter().flat_map(|side| side.replaced(&base)));
    }
    sides.sort_by_cached_key(|side| {
        let kept = side.name_set().difference(&replaced).count();
        // A formatter only ever adds blanks and escapes, so the shorter text is the likelier to be as it was written.
        (Reverse(kept), Some(side.text) == base, side.text.len(), side.text)
    });
    let [frame, other] = &sides;

    let places: BTreeMap<_, usize> = frame.names.iter().zip(0..).collect();
    let others = other.name_set();
    // What goes in before each block of the frame, and at its end.
    let mut added = vec![Vec::new(); frame.blocks.len() + 1];
    let mut seen = BTreeSet::new();
    let mut at = 0;
    for (name, block) in other.names.iter().zip(&other.blocks) {
        if let Some(place) = places.get(name) {
            at = place + 1;
        } else if !replaced.contains(name) && block.text.contains(char::is_alphanumeric) && seen.insert(name) {
            let goes_first = |own: &Block| own.id.is_some() && (block.id.is_none() || own.order <= block.order);
            while frame.blocks.get(at).is_some_and(goes_first) && !others.contains(&frame.names[at]) {
                at += 1;
            }
            added[at].push(block);
        }
    }

    let mut text = String::new();
    for (at, added) in added.iter().enumerate() {
        let own = frame.blocks.get(at).filter(|_| !replaced.contains(&frame.names[at]));
        for block in added {
            append(&mut text, &endings::like(frame.text, block.text), frame.text);
        }
        match own {
            Some(own) if added.is_empty() => text.push_str(own.text),
            Some(own) => append(&mut text, own.text, frame.text),
            None => {}
        }
    }
    text
}

/// Adds a block so that it cannot run into the one above. Its line endings are like those of `model`.
fn append(text: &mut String, block: &str, model: &str) {
    if !text.is_empty() && endings::strip(text).is_none() {
        text.push_str(endings::last(model));
    }
    let is_after_text = text.lines().next_back().is_some_and(|line| !line.trim().is_empty());
    let first = block.lines().next().unwrap_or_default();
    if is_after_text && (first.starts_with('#') || formatting::continues(first)) {
        text.push_str(endings::last(model));
    }
    text.push_str(block);
}
