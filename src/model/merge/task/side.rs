//! One version of a task in a merge, and which of its history entries changed which part of it.

use std::collections::{BTreeMap, BTreeSet};

use super::super::versions::{Values, digest, numbered, values_of};
use crate::model::Action;
use crate::model::task::{Decision, HistoryEntry, State, Task};

/// A *part* is what is taken from one side as a whole. Each key that these do not hold is a part of its own.
pub(super) const STATE: &str = "state";
pub(super) const AUTHORIZATION: &str = "authorization";
pub(super) const TRIAL: &str = "trial";
pub(super) const IMPACT: &str = "impact_declaration";
/// A run names the tree that it is for, so the side that loses this part need only run its checks again.
pub(super) const CHECK_RUNS: &str = "check_runs";
/// The keys to which every side contributes, so that nothing in them can lose.
pub(super) const SHARED: &str = "";

pub(super) fn part_of(key: &str) -> &str {
    match key {
        "execution_state" | "claimed_by" | "block_reason" | "blocked_on" | "question" | "proposed" | "resolution"
        | "department" | "completion_class" | "artifacts" | "external_artifacts" | "verified" | "unverified"
        | "mistake_check" | "report" | "report_words" | "event_receipts" | "delivered_in" | "origin" | "verdict"
        | "reviews" | "acknowledged_by" | "temporary_executor" => STATE,
        "authorization_state" | "authorization_evidence" => AUTHORIZATION,
        "revision"
        | "updated_at"
        | "history"
        | "authorization_history"
        | "earlier_rounds"
        | "after"
        | "rejection"
        | "reworded" => SHARED,
        _ => key,
    }
}

/// Whether this entry changed that part. A command that this version does not know is taken to change the state.
pub(super) fn changes(entry: &HistoryEntry, part: &str) -> bool {
    use Action::*;
    let is_one_of = |actions: &[Action]| actions.iter().any(|action| entry.is(*action));
    if is_one_of(&[Enqueue, Propose, Ask, Tell]) {
        true
    } else if is_one_of(&[Amend, Note, Edit]) {
        entry.previous.keys().any(|key| part_of(key) == part)
    } else if is_one_of(&[Lift, Merge, AckMerge, SeeMove]) {
        false
    } else if entry.is(Authorize) {
        part == AUTHORIZATION
    } else if entry.is(Check) {
        part == CHECK_RUNS
    } else if entry.is(Stop) {
        [STATE, AUTHORIZATION].contains(&part)
    } else if entry.is(Trial) {
        part == TRIAL
    } else if entry.is(DeclareImpact) {
        part == IMPACT
    } else if entry.action.starts_with("temporary-") {
        [STATE, IMPACT, "temporary_operation_history"].contains(&part)
    } else {
        part == STATE
    }
}

pub(super) fn is_overridden(entry: &HistoryEntry, part: &str) -> bool {
    entry.overridden.iter().any(|overridden| overridden == part)
}

/// A name for each history entry that is the same in every version.
pub(super) fn entry_names(task: &Task) -> Vec<String> {
    numbered(task.history.iter().map(HistoryEntry::name))
}

pub(super) struct Side {
    pub task: Task,
    pub values: Values,
    /// The name of each history entry, in order.
    pub names: Vec<String>,
    /// Where each name is in the history.
    places: BTreeMap<String, usize>,
}

impl Side {
    pub fn new(task: Task) -> Self {
        let names = entry_names(&task);
        let places = names.iter().cloned().zip(0..).collect();
        let mut values = values_of(&task);
        values.remove("history");
        Self { task, values, names, places }
    }

    pub fn entry(&self, name: &str) -> Option<&HistoryEntry> {
        self.places.get(name).map(|at| &self.task.history[*at])
    }

    pub fn knows(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &HistoryEntry)> {
        self.names.iter().map(String::as_str).zip(&self.task.history)
    }

    /// The entries that made this part what it is here.
    pub fn in_force<'a>(&'a self, part: &'a str) -> impl DoubleEndedIterator<Item = (&'a str, &'a HistoryEntry)> {
        self.entries().filter(move |(_, entry)| changes(entry, part) && !is_overridden(entry, part))
    }

    /// The name of the last entry of this kind that is in force.
    pub fn last(&self, action: Action) -> Option<&str> {
        self.in_force(STATE).rfind(|(_, entry)| entry.is(action)).map(|(name, _)| name)
    }

    /// Whether this side changed the part, or overrode the change, when it already knew how `other` left it.
    pub fn supersedes(&self, other: &Self, part: &str) -> bool {
        self.has_news_for(other, part) && !other.has_news_for(self, part)
    }

    fn has_news_for(&self, other: &Self, part: &str) -> bool {
        if part == AUTHORIZATION {
            return !other.knows_authorization_of(self);
        }
        let ours = self.in_force(part).next_back();
        let theirs = other.in_force(part).next_back().and_then(|(name, _)| self.entry(name));
        ours.is_some_and(|(name, _)| !other.knows(name)) || theirs.is_some_and(|entry| is_overridden(entry, part))
    }

    /// Several commands change the authorization, and it has a history of its own that says so.
    pub fn knows_authorization_of(&self, other: &Self) -> bool {
        let Some(last) = other.task.authorization_history.last() else { return true };
        let count = |side: &Self| side.task.authorization_history.iter().filter(|entry| *entry == last).count();
        count(self) >= count(other)
    }

    /// Whether both hold the very result that one `complete` handed in.
    pub fn has_result_of(&self, other: &Self) -> bool {
        let is_finished = |side: &Self| side.task.execution_state.is_finished();
        is_finished(self) && is_finished(other) && self.last(Action::Complete) == other.last(Action::Complete)
    }

    /// The greater wins the state. `common` holds the entries that every side has.
    pub fn rank(&self, common: &BTreeSet<&str>) -> impl Ord + use<> {
        let task = &self.task;
        let state = task.execution_state;
        let executor = task.temporary_executor.as_deref();
        let own: Vec<_> = self.in_force(STATE).filter(|(name, _)| !common.contains(name)).map(|(_, it)| it).collect();
        let did = |action| own.iter().any(|entry| entry.is(action));

        let has_failed = task.verdict.as_ref().is_some_and(|verdict| verdict.decision == Decision::Fail);
        let is_objected_to = (did(Action::Complete) && (has_failed || task.is_rejected()))
            || (did(Action::AcceptCandidate) && task.is_rejected())
            || (did(Action::ReviewCandidate) && executor.is_some_and(|executor| executor.review_failed()));
        let stops = (task.summary().is_given_up(), is_objected_to);

        let reworks = self.in_force(STATE).filter(|(_, entry)| entry.is(Action::Rework)).count();
        let round = reworks + executor.map_or(1, |executor| executor.attempt as usize);
        let progress = (round, state.is_finished().then_some(state), executor.map(|executor| executor.stage()));

        // Giving back one's own claim takes the task from nobody.
        let first = own.iter().find(|entry| entry.is(Action::Claim) || entry.is(Action::Release));
        let was_taken_back = first.is_some_and(|entry| entry.is(Action::Release))
            || own.iter().any(|entry| entry.previous.contains_key("department"));
        let moves = own.iter().filter(|entry| entry.is_move()).count();
        let within_round = (was_taken_back, state != State::Queued, moves, state.is_paused());
        (stops, progress, within_round, task.revision, digest(task))
    }
}
