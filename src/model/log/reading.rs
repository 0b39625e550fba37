//! Finding the events in a week file of any shape: damaged, edited by hand, or wrapped by a formatter.

use std::borrow::Cow;
use std::collections::HashSet;

use super::event::COLUMN;
use super::week::{KEY, MARKERS, key_prefix, line_starting};
use super::{Event, Week};
use crate::clock;
use crate::model::merge::Block;
use crate::model::{endings, formatting};

/// A list item, a paragraph or a line of another kind, with the blank lines after it.
pub(super) struct Piece<'a> {
    start: usize,
    pub text: &'a str,
    /// A list item's text, on one line.
    item: Option<Cow<'a, str>>,
}

impl Piece<'_> {
    pub fn event(&self, department: &str, is_reformatted: bool) -> Option<Event> {
        Event::parse_item(self.item.as_ref()?, department, is_reformatted)
    }

    /// Whether it holds what only an event does: the fact's column, or a date and then a column.
    fn looks_like_event(&self) -> bool {
        let is_dated = self.item.as_ref().is_some_and(|item| clock::starts_with_date(item) && item.contains('|'));
        is_dated || self.text.contains("| fact:") || self.text.contains("|fact:")
    }
}

pub(super) fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut lines = endings::lines(text).peekable();
    std::iter::from_fn(move || {
        let (start, first) = lines.next()?;
        let mut item = formatting::list_item(first.trim_start()).map(Cow::Borrowed);
        // What is written below an event that is whole on its line is somebody's remark.
        let can_go_on = match &item {
            Some(item) => !item.contains(" | -> "),
            None => formatting::continues(first),
        };
        while let Some((_, line)) = lines.next_if(|(_, line)| can_go_on && formatting::continues(line)) {
            item.iter_mut().for_each(|item| formatting::unwrap_into(item.to_mut(), line));
        }
        while lines.next_if(|(_, line)| line.trim().is_empty()).is_some() {}
        let end = lines.peek().map_or(text.len(), |(next, _)| *next);
        Some(Piece { start, text: &text[start..end], item })
    })
}

/// We write no blank line below a section's start, and prettier and mdformat always do before a list.
fn is_reformatted(text: &str) -> bool {
    [MARKERS[0], MARKERS[2]].iter().any(|marker| {
        let mut below = line_starting(text, marker).into_iter().flat_map(|at| text[at..].lines().skip(1));
        below.next().is_some_and(|line| line.trim().is_empty())
            && below.next().is_some_and(|line| {
                formatting::list_item(line).is_some() || *marker == MARKERS[2] && line == MARKERS[3]
            })
    })
}

impl Week {
    /// The events, each once and in file order. An error is the number of a line that looks like one and cannot be read.
    pub fn entries<'a>(text: &'a str, department: &'a str) -> impl Iterator<Item = Result<Event, usize>> + 'a {
        let is_reformatted = is_reformatted(text);
        let mut seen = HashSet::new();
        pieces(text).filter_map(move |piece| match piece.event(department, is_reformatted) {
            Some(event) => seen.insert(piece.item).then_some(Ok(event)),
            None => piece.looks_like_event().then(|| Err(endings::lines(&text[..piece.start]).count() + 1)),
        })
    }

    pub fn events<'a>(text: &'a str, department: &'a str) -> impl Iterator<Item = Event> + 'a {
        Self::entries(text, department).flatten()
    }

    pub fn unreadable_lines(text: &str) -> Vec<usize> {
        Self::entries(text, "").filter_map(Result::err).collect()
    }

    /// The event that was logged under this `--client-key`.
    pub fn keyed(text: &str, department: &str, key: &str) -> Option<Event> {
        let prefix = key_prefix(key);
        let id = text[line_starting(text, &prefix)? + prefix.len()..].split_whitespace().next()?;
        let is_reformatted = is_reformatted(text);
        let mut candidates = pieces(text).filter(|piece| piece.text.contains(id));
        candidates.find_map(|piece| piece.event(department, is_reformatted).filter(|event| event.event_id == id))
    }

    /// The file as a merge sees it. An event is known by its id, and a client key stays below its event.
    pub fn blocks(text: &str) -> Vec<Block<'_>> {
        let is_reformatted = is_reformatted(text);
        let mut blocks = Vec::<Block>::new();
        let mut start = 0;
        for piece in pieces(text) {
            match blocks.last_mut() {
                Some(event) if event.id.is_some() && piece.text.starts_with(KEY) => {
                    event.text = &text[start..piece.start + piece.text.len()];
                }
                _ => {
                    start = piece.start;
                    blocks.push(match piece.event("", is_reformatted) {
                        Some(event) => Block::entry(piece.text, event.event_id.clone(), order(&event), &words(&event)),
                        None => Block::prose(piece.text),
                    });
                }
            }
        }
        blocks
    }
}

/// Events are listed by their minute, and by the seconds in their ids.
fn order(event: &Event) -> (i64, String) {
    let minute = clock::Timestamp::try_from(event.time.clone()).map_or(0, |time| time.seconds());
    (minute, event.event_id.get(17..19).unwrap_or_default().to_owned())
}

fn words(event: &Event) -> String {
    [&event.task_id, &event.fact, &event.trigger, &event.impact, &event.result, &event.pointer]
        .map(String::as_str)
        .join(COLUMN)
}
