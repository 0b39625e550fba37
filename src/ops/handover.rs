//! Reading a department's handover and judging whether a successor could rely on it.

use std::time::UNIX_EPOCH;

use crate::model::handover::{self, Flaw, SIZE_LIMIT};
use crate::model::lang::in_project;
use crate::model::task::{State, Tasks};
use crate::model::{TaskId, endings};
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
    /// When it was last saved, in seconds since the epoch.
    saved: i64,
}

pub fn inspect(layer: &Layer, index: &mut Index, department: &str) -> Handover {
    let handover = read(layer, department);
    handover.named().for_each(|id| index.include(id));
    handover.judge(department, index.tasks())
}

/// The handover, with the flaws that its file alone shows.
pub(super) fn read(layer: &Layer, department: &str) -> Handover {
    let file = layer.names().of(department, layer.names().handover);
    let (text, flaw) = match layer.read(&file).map(|text| text.map(|text| endings::with_lf(&text).into_owned())) {
        Ok(Some(text)) if handover::is_unfilled(&text) => (text, Some(Flaw::Unfilled)),
        Ok(Some(text)) => {
            let oversized = (text.len() > SIZE_LIMIT).then_some(Flaw::Oversized { bytes: text.len() });
            (text, oversized)
        }
        Ok(None) => (String::new(), Some(Flaw::Unreadable { cause: "it is missing".to_owned() })),
        Err(error) => (String::new(), Some(Flaw::Unreadable { cause: error.message })),
    };
    let saved = layer.folder().join(&file).metadata().and_then(|found| found.modified()).ok();
    let saved =
        saved.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(i64::MAX, |since| since.as_secs() as i64);
    Handover { path: in_project(&file), text, flaws: flaw.into_iter().collect(), saved }
}

impl Handover {
    fn named(&self) -> impl Iterator<Item = TaskId> + use<> {
        handover::task_ids(&self.text).into_iter().take(LOOKUPS)
    }

    /// Adds the flaws that show against the tasks, which must include those that it names.
    pub(super) fn judge(mut self, department: &str, tasks: &Tasks) -> Self {
        if matches!(self.flaws.as_slice(), [Flaw::Unfilled | Flaw::Unreadable { .. }]) {
            return self;
        }
        let begun = tasks.open().filter(|task| task.department == department && !task.is(State::Queued));
        let newer = begun.max_by_key(|task| task.since).filter(|task| task.since > self.saved);
        self.flaws.extend(newer.map(|task| Flaw::OlderThan { task_id: task.task_id }));
        let task_ids: Vec<_> = self.named().filter(|id| tasks.get(*id).is_some_and(|task| !task.is_open())).collect();
        if !task_ids.is_empty() {
            self.flaws.push(Flaw::NamesClosed { task_ids });
        }
        self
    }
}
