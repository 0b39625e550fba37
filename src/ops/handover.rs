//! Reading a department's handover and judging whether a successor could rely on it.

use std::time::UNIX_EPOCH;

use super::Call;
use crate::error::Result;
use crate::model::handover::{self, Flaw, SIZE_LIMIT};
use crate::model::lang::in_project;
use crate::model::task::{State, Summary, Tasks};
use crate::model::{TaskId, conflict, endings};
use crate::store::{Index, Layer, Transaction};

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
    let mut found = layer.read(&file);
    let mut path = layer.path_in_force(&file).ok();
    if let Some(newer) = layer.newer_in_worktree(&file) {
        found = Ok(Some(newer));
        path = layer.place.worktree.as_ref().map(|top| top.join(in_project(&file)));
    }
    let (text, flaw) = match found.map(|text| text.map(|text| endings::with_lf(&text).into_owned())) {
        Ok(Some(text)) if conflict::has_markers(&text) => (text, Some(Flaw::Conflicted)),
        Ok(Some(text)) if handover::is_unfilled(&text) => (text, Some(Flaw::Unfilled)),
        Ok(Some(text)) => {
            let oversized = (text.len() > SIZE_LIMIT).then_some(Flaw::Oversized { bytes: text.len() });
            (text, oversized)
        }
        Ok(None) => (String::new(), Some(Flaw::Unreadable { cause: "it is missing".to_owned() })),
        Err(error) => (String::new(), Some(Flaw::Unreadable { cause: error.message })),
    };
    let saved = path.and_then(|path| path.metadata().ok()?.modified().ok());
    let saved =
        saved.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(i64::MAX, |since| since.as_secs() as i64);
    Handover { path: in_project(&file), text, flaws: flaw.into_iter().collect(), saved }
}

/// Stages the handover that was written in the caller's linked worktree, if there is one, in the place of the layer's.
pub(super) fn bring_from_worktree(call: &Call, transaction: &mut Transaction, department: &str) -> Result<()> {
    let layer = &transaction.layer;
    let file = layer.names().of(department, layer.names().handover);
    let Some(newer) = layer.newer_in_worktree(&file) else { return Ok(()) };
    let path = layer.folder().join(&file);
    let mut notice = format!("the handover that was written in this worktree is now in {}", path.display());
    if let Some(replaced) =
        layer.read(&file)?.filter(|text| !handover::is_unfilled(text) && !layer.is_in_git(&file, text))
    {
        notice += &format!("; the one before it is in {}", layer.copy_aside(&file, replaced.as_bytes())?);
    }
    call.warn("HANDOVER_SHARED", notice);
    transaction.stage_text(file, newer);
    Ok(())
}

impl Handover {
    /// A long handover is cut for the successor, but it is not out of date.
    pub fn is_outdated(&self) -> bool {
        self.flaws.iter().any(|flaw| !matches!(flaw, Flaw::Oversized { .. }))
    }

    fn named(&self) -> impl Iterator<Item = TaskId> + use<> {
        handover::task_ids(&self.text).into_iter().take(LOOKUPS)
    }

    /// Adds the flaws that show against the tasks, which must include those that it names.
    pub(super) fn judge(mut self, department: &str, tasks: &Tasks) -> Self {
        if matches!(self.flaws.as_slice(), [Flaw::Unfilled | Flaw::Unreadable { .. }]) {
            return self;
        }
        let begun = tasks.open().filter(|task| task.department == department && !task.is(State::Queued));
        // The user may take days over a trial, and a handover that says so is right for all that time.
        let named: Vec<_> = self.named().collect();
        let begun = begun.filter(|task| !(task.awaits_trial() && named.contains(&task.task_id)));
        let newer = begun.max_by_key(|task| task.since).filter(|task| task.since > self.saved);
        self.flaws.extend(newer.map(|task| Flaw::OlderThan { task_id: task.task_id }));
        let task_ids: Vec<_> =
            named.into_iter().filter(|id| tasks.get(*id).is_some_and(|task| !task.is_current())).collect();
        if !task_ids.is_empty() {
            self.flaws.push(Flaw::NamesClosed { task_ids });
        }
        self
    }

    /// Until a department has begun a task it has nothing to hand over, so an unfilled handover is then no flaw.
    pub(super) fn excuse_if_idle(mut self, department: &str, tasks: &Tasks) -> Self {
        let is_begun = |task: &Summary| !task.is(State::Queued) && task.is_unfinished() && !task.question_only;
        if !tasks.open().any(|task| task.department == department && is_begun(task)) {
            self.flaws.retain(|flaw| *flaw != Flaw::Unfilled);
        }
        self
    }
}
