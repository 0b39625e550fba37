//! Merging a task: the order of its versions, and what a merged one keeps of them.

mod combine;
mod late;
mod losses;
mod results;
mod side;

use serde_json::Value;

pub use self::late::set_aside;
use self::side::{AUTHORIZATION, IMPACT, SHARED, STATE, Side, TRIAL, changes, entry_names, part_of};
use super::Order;
use super::versions::{self, Lineage, MergedFrom, Values, Versioned, differing_keys, digest, from_values, values_of};
use crate::model::limits::MERGED_TASK_LIMIT;
use crate::model::task::{HistoryEntry, Task};
use crate::model::{Action, Lang, json, text};

/// The author of the history entries that a merge makes.
pub(super) const MERGE: &str = "merge";

pub fn compare(one: &Task, other: &Task) -> Order {
    versions::compare(one, other)
}

/// Both must be valid, and the result then is. [`cut_to_fit`] keeps it within its size limit.
pub fn merge(base: Option<&Task>, one: &Task, other: &Task, lang: Lang) -> Task {
    let mut sources = versions::newest(base, one, other);
    if sources.len() == 1 {
        return sources.remove(0);
    }
    let mut merged = combine::combine(&sources, lang);
    let names = entry_names(&merged);
    let outlines = sources.iter().map(|source| outline(source, &names));
    merged.merged_from = Some(MergedFrom::new(&outline(&merged, &names), outlines));
    merged
}

/// The versions that a task was just merged from, if nothing in them lost. Their last commands can be retried.
pub fn whole_sources(task: &Task) -> Vec<Task> {
    let has_lost = task.history.last().is_some_and(|merge| !merge.lost.is_empty());
    let mut sources = if has_lost { Vec::new() } else { task.sources().unwrap_or_default() };
    let merged = Side::new(task.clone());
    sources.retain(|source| {
        let last = entry_names(source).pop().and_then(|name| merged.entry(&name));
        // Dependencies are joined, so one side's amendment may have dropped fewer than there are now.
        last.is_some_and(|last| last.overridden.is_empty()) && source.after == task.after
    });
    sources
}

/// Shortens the longest texts in the history until a merged task leaves room to be closed. Returns whether it had to.
pub fn cut_to_fit(task: &mut Task, lang: Lang) -> bool {
    let mut is_cut = false;
    for limit in [16_000, 4_000, 1_000, 250, 60] {
        if json::render(task).len() as u64 <= MERGED_TASK_LIMIT {
            break;
        }
        is_cut = true;
        task.merged_from = None;
        for entry in &mut task.history {
            // Without a `request`, the text is what tells the entry from others.
            if !entry.request.is_empty() {
                entry.text = text::cut(&entry.text, limit).into_owned();
            }
            let values = entry.previous.values_mut().chain(entry.lost.iter_mut().flat_map(Values::values_mut));
            values.for_each(|value| cut_texts(value, limit));
        }
    }
    if is_cut && let Some(merge) = task.history.last_mut() {
        let notice =
            lang.pick("记录过大，历史中的长文本已截短", "long texts in the history were cut to fit the size limit");
        merge.text = format!("{}; {notice}", merge.text);
        merge.lost.push(Values::from_iter([("history".to_owned(), notice.into())]));
    }
    is_cut
}

fn cut_texts(value: &mut Value, limit: usize) {
    match value {
        Value::String(long) => *long = text::cut(long, limit).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| cut_texts(item, limit)),
        Value::Object(values) => values.values_mut().for_each(|item| cut_texts(item, limit)),
        _ => {}
    }
}

/// A task's keys, with its history as places among the merged record's entry `names`. A run of places is
/// `[first, last]`, followed by the parts in which those entries are overridden.
fn outline(task: &Task, names: &[String]) -> Values {
    let places: std::collections::HashMap<_, usize> = names.iter().zip(0..).collect();
    let mut runs = Vec::<(usize, usize, &[String])>::new();
    for (name, entry) in entry_names(task).iter().zip(&task.history) {
        let place = places[name];
        match runs.last_mut() {
            Some((_, last, overridden)) if *last + 1 == place && *overridden == entry.overridden => *last = place,
            _ => runs.push((place, place, &entry.overridden)),
        }
    }
    let mut values = values_of(task);
    values.insert("history".to_owned(), json::to_value(&runs));
    values
}

/// Undoes [`outline`].
fn from_outline(mut values: Values, merged: &Task) -> Option<Task> {
    let runs: Vec<(usize, usize, Vec<String>)> = serde_json::from_value(values.remove("history")?).ok()?;
    let mut task: Task = from_values(values)?;
    for (first, last, overridden) in runs {
        let entries = merged.history.get(first..=last)?.iter().cloned();
        task.history.extend(entries.map(|entry| HistoryEntry { overridden: overridden.clone(), ..entry }));
    }
    (task.task_id == merged.task_id && task.validate().is_ok()).then_some(task)
}

/// The revisions that have no history entry. The Python scripts kept no history.
fn unrecorded_revisions(task: &Task) -> u64 {
    task.revision.saturating_sub(task.history.len() as u64)
}

impl Versioned for Task {
    fn lineage(&self) -> Lineage {
        // Bounded, because a revision can be typed by hand.
        let unrecorded = (0..unrecorded_revisions(self).min(10_000)).map(|number| number.to_string());
        Lineage { changes: entry_names(self).into_iter().chain(unrecorded).collect(), progress: 0 }
    }

    fn has_merged_from(&self) -> bool {
        self.merged_from.is_some()
    }

    fn sources(&self) -> Option<Vec<Self>> {
        let outlines = self.merged_from.as_ref()?.sources(&outline(self, &entry_names(self)))?;
        let sources: Option<Vec<_>> = outlines.into_iter().map(|values| from_outline(values, self)).collect();
        sources.filter(|sources| sources.len() > 1)
    }

    fn record_edits(&mut self, base: &Self) {
        let known = base.lineage().changes;
        let names = entry_names(self);
        let new: Vec<_> = names.iter().zip(&self.history).filter(|(name, _)| !known.contains(*name)).collect();
        // These parts also change as a side effect, as when an amendment pauses the work.
        let is_any_command = new.iter().any(|(_, entry)| !entry.is(Action::Note));
        let is_explained = |part: &str| {
            new.iter().any(|(_, entry)| changes(entry, part))
                || (is_any_command && [STATE, AUTHORIZATION, TRIAL, IMPACT].contains(&part))
        };
        let values = values_of(self);
        let base = values_of(base);
        let edited = differing_keys(&values, &base).into_iter();
        let edited: Vec<_> = edited.filter(|key| part_of(key) != SHARED && !is_explained(part_of(key))).collect();
        if edited.is_empty() {
            return;
        }
        let mut entry = HistoryEntry::new(Action::Edit, MERGE.to_owned(), self.updated_at.clone());
        // The old values are left out: removing them may have been the point of the edit.
        entry.previous = edited.iter().map(|key| ((*key).to_owned(), Value::Null)).collect();
        entry.request = digest(&values);
        self.record(entry);
    }
}
