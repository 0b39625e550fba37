//! Reading a department's handover and judging whether a successor could rely on it.

use std::time::UNIX_EPOCH;

use crate::model::handover::{self, Flaw, SIZE_LIMIT};
use crate::model::lang::in_project;
use crate::model::task::State;
use crate::store::{Index, Layer};

/// How many of the tasks that a handover names are looked up.
const LOOKUPS: usize = 50;

#[derive(Clone, Debug)]
pub struct Handover {
    /// Within the project.
    pub path: String,
    /// Empty if it cannot be read.
    pub text: String,
    pub flaws: Vec<Flaw>,
}

pub fn inspect(layer: &Layer, index: &mut Index, department: &str) -> Handover {
    let file = layer.names().of(department, layer.names().handover);
    let path = in_project(&file);
    let text = match layer.read(&file) {
        Ok(Some(text)) => text,
        unread => {
            let cause = unread.err().map_or("it is missing".to_owned(), |error| error.message);
            return Handover { path, text: String::new(), flaws: vec![Flaw::Unreadable { cause }] };
        }
    };
    if handover::is_unfilled(&text) {
        return Handover { path, text, flaws: vec![Flaw::Unfilled] };
    }
    let mut flaws = Vec::new();
    if text.len() > SIZE_LIMIT {
        flaws.push(Flaw::Oversized { bytes: text.len() });
    }
    let saved = layer.folder().join(&file).metadata().and_then(|found| found.modified()).ok();
    let saved =
        saved.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(i64::MAX, |since| since.as_secs() as i64);
    let in_hand = index.tasks().open().filter(|task| task.department == department && !task.is(State::Queued));
    if let Some(task) = in_hand.max_by_key(|task| task.since).filter(|task| task.since > saved) {
        flaws.push(Flaw::OlderThan { task_id: task.task_id });
    }
    let mut task_ids = handover::task_ids(&text);
    task_ids.truncate(LOOKUPS);
    task_ids.iter().for_each(|id| index.include(*id));
    task_ids.retain(|id| index.tasks().get(*id).is_some_and(|task| !task.is_open()));
    if !task_ids.is_empty() {
        flaws.push(Flaw::NamesClosed { task_ids });
    }
    Handover { path, text, flaws }
}
