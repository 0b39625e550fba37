//! Whether work can run beside all other work, and whether it stayed where it said it would.

use super::{ManualDecision, TEST_PLAN, TemporaryExecutor};
use crate::clock::Timestamp;
use crate::error::{Code, Error, Result};
use crate::model::json::Extra;
use crate::model::lang::{LAYER, TASKS, in_project};
use crate::model::task::{Admission, Footprint, State, Summary, Tasks};
use crate::model::{TaskId, paths, text};

/// What git says of the main checkout, as paths within the project.
#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// Modified, staged or untracked. A rename is here under both names.
    pub dirty: Vec<String>,
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub verdict: Admission,
    pub reasons: Vec<String>,
}

impl Summary {
    /// Whether it holds its write paths. An outsourced task does so until it is abandoned or cleaned up.
    pub fn is_in_hand(&self) -> bool {
        match &self.temporary {
            Some(outsourced) => outsourced.is_live(),
            None => [State::Claimed, State::Blocked, State::WaitingInput].into_iter().any(|state| self.is(state)),
        }
    }

    /// Whether it is an audit that `integrate` queued, and that nobody has begun.
    pub fn is_queued_test(&self) -> bool {
        self.is(State::Queued) && self.client_key.starts_with(TEST_PLAN)
    }
}

impl Tasks {
    /// Whether `other` is paused for want of what `id` already holds. It has no claim against `id`, or each would
    /// wait for the other.
    pub fn waits_for_paths_of(&self, other: &Summary, id: TaskId) -> bool {
        let refused = other.execution_state.is_paused() && other.temporary.as_ref().is_some_and(|it| it.is_unsafe);
        let held = self.get(id).filter(|holder| holder.is_in_hand()).and_then(|holder| holder.impact.as_ref());
        refused && held.zip(other.impact.as_ref()).is_some_and(|(held, wanted)| held.clash(wanted).is_some())
    }
}

impl Judgement {
    pub fn of(id: TaskId, footprint: &Footprint, tasks: &Tasks, checkout: &Checkout) -> Self {
        let others: Vec<_> = tasks.open().filter(|other| other.task_id != id && other.is_in_hand()).collect();
        let clashes = others.iter().filter(|other| !tasks.waits_for_paths_of(other, id)).filter_map(|other| {
            Some(format!("{} is in hand, and {}", other.task_id, footprint.clash(other.impact.as_ref()?)?))
        });
        let inside = |files: &[String], what: &str| -> Vec<String> {
            let touched = |file: &&String| footprint.write_paths.iter().any(|path| paths::overlap(file, path));
            let files = files.iter().filter(|file| !is_ours(file)).filter(touched);
            files.map(|file| format!("{file} is {what} in the main checkout")).collect()
        };
        // An audit that declares nothing writes only its report.
        let undeclared = others.iter().filter(|other| other.impact.is_none() && !other.is_audit());
        let undeclared = undeclared.map(|other| format!("{} is in hand and has declared no impact", other.task_id));
        let unreadable = tasks.damaged.iter().map(|it| format!("{}/{} cannot be read", in_project(TASKS), it.file));
        let rows = [
            (Admission::Unsafe, clashes.collect()),
            (Admission::WaitingBase, inside(&checkout.dirty, "uncommitted")),
            (Admission::Manual, undeclared.chain(unreadable).chain(inside(&checkout.ignored, "ignored")).collect()),
        ];
        let deciding = rows.into_iter().find(|(_, reasons): &(_, Vec<String>)| !reasons.is_empty());
        let (verdict, reasons) = deciding.unwrap_or((Admission::Safe, Vec::new()));
        Self { verdict, reasons }
    }

    pub fn describe(&self) -> String {
        if self.reasons.is_empty() {
            return "nothing in hand or uncommitted touches its write paths".to_owned();
        }
        text::some_of(&self.reasons, "; ")
    }

    pub fn verdict_and_reasons(&self) -> String {
        format!("admission is {}: {}", self.verdict, self.describe())
    }
}

impl TemporaryExecutor {
    /// Stores the verdict and says whether the work may run. The user's `decision` can settle only `manual`, and only
    /// the reasons that were listed when they gave it.
    pub fn admit(&mut self, judgement: &Judgement, decision: Option<&str>, at: Timestamp) -> bool {
        self.impact.admission = judgement.verdict;
        if judgement.verdict != Admission::Manual {
            return judgement.verdict == Admission::Safe;
        }
        let is_new = |evidence: &&str| {
            self.manual_decisions
                .last()
                .is_none_or(|last| last.evidence != *evidence || last.reasons != judgement.reasons)
        };
        if let Some(evidence) = decision.filter(is_new) {
            let evidence = evidence.to_owned();
            let reasons = judgement.reasons.clone();
            self.manual_decisions.push(ManualDecision { at, evidence, reasons, extra: Extra::default() });
        }
        let settled = |reason| self.manual_decisions.iter().any(|decision| decision.reasons.contains(reason));
        judgement.reasons.iter().all(settled)
    }
}

/// Whether a path is in the layer or the private folder, which a write path such as `docs` does not include.
pub fn is_ours(path: &str) -> bool {
    paths::within(path, LAYER) || paths::within(path, paths::PRIVATE)
}

/// Refuses changes outside the write paths. `changed` names both sides of a rename.
pub fn require_in_bounds(what: &str, changed: &[String], write_paths: &[String]) -> Result<()> {
    let allowed = |file: &str| !is_ours(file) && write_paths.iter().any(|path| paths::within_exactly(file, path));
    let outside: Vec<_> = changed.iter().filter(|file| !allowed(file)).collect();
    if outside.is_empty() {
        return Ok(());
    }
    let files = text::some_of(&outside, ", ");
    let allowed = text::list(write_paths);
    Err(Error::new(Code::Conflict, format!("{what} changes files outside its write paths ({allowed}): {files}")))
}
