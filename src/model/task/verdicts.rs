//! The one verdict rule. It serves `status`, acknowledgement, dependencies and promotion.
//!
//! An *objection* is a failed audit, or the user's rejection of a result. It stands until somebody answers it, and
//! neither the order of the audits nor a clock decides that. A failed audit's own record says whether it still stands.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Decision, Objection, ObjectionState, State, Summary, Task, Tasks};
use crate::model::json::OrUnknown;
use crate::model::{Lang, TaskId, words};

/// One failure that an audit found in another task's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub audit: TaskId,
    /// An audit that is sent back can fail the work again, in a round of its own.
    pub audit_round: u32,
    pub department: String,
    pub work: TaskId,
    pub work_round: u32,
    /// `None` if an earlier version recorded it: see [`Tasks::stands`].
    pub state: Option<ObjectionState>,
}

impl Failure {
    /// What an audit stores, at its claim, to say that it saw this failure.
    pub fn name(&self) -> String {
        format!("{}/{}", self.audit, self.audit_round)
    }
}

impl Task {
    /// Every failure that this audit has found, in this round and in those that were sent back.
    pub fn failures(&self) -> Vec<Failure> {
        let Some(subject) = &self.reviews else { return Vec::new() };
        let earlier = self.earlier_rounds.iter().filter_map(|round| Some((round.round, round.verdict.as_ref()?)));
        let verdicts: Vec<_> = earlier.chain(self.verdict.iter().map(|verdict| (self.round(), verdict))).collect();
        let mut failures = Vec::new();
        for &(audit_round, verdict) in verdicts.iter().filter(|(_, verdict)| verdict.decision == Decision::Fail) {
            let (department, work, work_round, state) = match &verdict.objection {
                Some(it) => {
                    (it.department.clone(), it.task_id, it.round, it.state.known().or(Some(ObjectionState::Standing)))
                }
                // Earlier versions took only an audit's last verdict into account.
                None if audit_round < verdicts[verdicts.len() - 1].0 => continue,
                None => (self.department.clone(), subject.task_id, subject.round, None),
            };
            failures.push(Failure { audit: self.task_id, audit_round, department, work, work_round, state });
        }
        failures
    }

    /// Records whether one of this audit's failures stands.
    pub fn set_objection(&mut self, failure: &Failure, state: ObjectionState) {
        let sent_back = self.earlier_rounds.iter_mut().find(|round| round.round == failure.audit_round);
        let Some(verdict) = sent_back.map_or(&mut self.verdict, |round| &mut round.verdict) else { return };
        verdict.objection = Some(Objection {
            state: OrUnknown::Known(state),
            task_id: failure.work,
            department: failure.department.clone(),
            round: failure.work_round,
            extra: verdict.objection.take().map(|old| old.extra).unwrap_or_default(),
        });
        verdict.unanswered &= state == ObjectionState::Standing;
    }
}

impl Summary {
    /// Gives an audit that the Python scripts completed the verdict that its report holds now.
    pub fn set_old_verdict(&mut self, verdict: Option<Decision>) {
        self.verdict = verdict;
        self.failures.retain(|failure| failure.audit_round != self.round);
        if let (Some(Decision::Fail), Some((work, work_round))) = (verdict, self.reviews) {
            let department = self.department.clone();
            let audit_round = self.round;
            self.failures.push(Failure { audit: self.task_id, audit_round, department, work, work_round, state: None });
        }
    }
}

words! {
    /// From the least to the most worrying.
    ReviewState {
        Passed = "pass",
        /// It judged an earlier round, or files that have changed since.
        OutOfDate = "out_of_date",
        Pending = "pending",
        Unknown = "unknown",
        Failed = "fail",
    }
}

impl ReviewState {
    pub fn label(self, lang: Lang) -> &'static str {
        match self {
            Self::Passed => lang.pick("审核通过", "audit passed"),
            Self::OutOfDate => lang.pick("审核结论已过期", "audit out of date"),
            Self::Pending => lang.pick("审核未完成", "audit pending"),
            Self::Unknown => lang.pick("审核结论未知", "verdict unknown"),
            Self::Failed => lang.pick("审核不通过", "audit failed"),
        }
    }
}

/// Where one audit stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Review {
    pub task_id: TaskId,
    pub department: String,
    pub round: u32,
    /// What it said, even if that is out of date.
    pub decision: Option<Decision>,
    pub state: ReviewState,
}

impl Tasks {
    /// The failed audits that stand against `work`. Closing the work as abandoned or replaced lifts them all.
    pub fn objections<'a>(&'a self, work: &'a Summary) -> impl Iterator<Item = &'a Failure> {
        let failures = self.audits_of(work.task_id).flat_map(|audit| &audit.failures);
        failures
            .filter(move |failure| failure.work == work.task_id && !work.is_given_up() && self.stands(failure, work))
    }

    /// A failure that protocol 2.0.0 recorded is judged by the rules of that version: a later pass lifted it, and so
    /// did acknowledging the work, unless the failure came after that.
    pub fn stands(&self, failure: &Failure, work: &Summary) -> bool {
        if let Some(state) = failure.state {
            return state == ObjectionState::Standing;
        }
        let came_late = self.known()[&failure.audit].unanswered;
        work.settled_round < failure.work_round + u32::from(came_late) && !self.was_lifted_by_pass(failure, work)
    }

    /// Version 2.0.0 did not record this. There, a pass counted if its department was given it after the failed audit
    /// or, for outsourced work, if it was of a later attempt. A later round that was acknowledged stands for a pass.
    pub(super) fn was_lifted_by_pass(&self, failure: &Failure, work: &Summary) -> bool {
        if let Some(state) = failure.state {
            return state == ObjectionState::Passed;
        }
        let failed = &self.known()[&failure.audit];
        let is_later = |pass: &Summary| match work.temporary {
            Some(_) => pass.reviews.is_some_and(|(_, round)| round > failure.work_round),
            None => pass.arrival_order() > failed.arrival_order(),
        };
        let mut passes = self.audits_of(work.task_id).filter(|audit| audit.verdict == Some(Decision::Pass));
        work.settled_round > failure.work_round || passes.any(|it| it.department == failure.department && is_later(it))
    }

    /// Whether a failed audit or the user's rejection stands against `work`.
    pub fn is_objected_to(&self, work: &Summary) -> bool {
        (work.rejected && !work.is_given_up()) || self.objections(work).next().is_some()
    }

    /// `changed` holds the audits whose files are known to have changed since they were claimed.
    pub fn review(&self, audit: &Summary, changed: &BTreeSet<TaskId>) -> Review {
        let work = self.subject_of(audit);
        let round = audit.reviews.map_or(audit.round, |(_, round)| round);
        let is_outdated = changed.contains(&audit.task_id) || work.is_some_and(|work| work.round != round);
        let stands = work.is_some_and(|work| self.objections(work).any(|failure| failure.audit == audit.task_id));
        // A closed audit is listed only for what it had found.
        let decision = if audit.resolution.is_some() { Some(Decision::Fail) } else { audit.verdict };
        let state = match decision {
            _ if audit.is_unfinished() => ReviewState::Pending,
            _ if stands => ReviewState::Failed,
            None => ReviewState::Unknown,
            Some(_) if is_outdated => ReviewState::OutOfDate,
            Some(Decision::Pass) => ReviewState::Passed,
            Some(Decision::Fail) => ReviewState::Failed,
        };
        Review { task_id: audit.task_id, department: audit.department.clone(), round, decision, state }
    }

    /// The audit that stands in the way of `work` whatever else has passed it: one whose failure stands, one that
    /// cannot be read, or one that has yet to judge it.
    pub fn holding_review(&self, work: &Summary) -> Option<Review> {
        if let Some(failure) = self.objections(work).last() {
            return Some(Review {
                task_id: failure.audit,
                department: failure.department.clone(),
                round: failure.work_round,
                decision: Some(Decision::Fail),
                state: ReviewState::Failed,
            });
        }
        if let Some(task_id) = self.unreadable_audit_of(work.task_id) {
            let state = ReviewState::Unknown;
            return Some(Review { task_id, department: String::new(), round: 0, decision: None, state });
        }
        // A test that nobody has begun is closed when another one is taken in its place.
        let pending = self.audits_of(work.task_id).find(|audit| audit.is_unfinished() && !audit.is_queued_test());
        pending.map(|audit| self.review(audit, &BTreeSet::new()))
    }

    /// The audit that matters most for `work`: the one that holds it, or else the worst of each department's best.
    pub fn deciding_review(&self, work: &Summary, changed: &BTreeSet<TaskId>) -> Option<Review> {
        if let Some(holding) = self.holding_review(work) {
            return Some(holding);
        }
        let mut by_department = BTreeMap::<&str, Review>::new();
        for audit in self.audits_of(work.task_id) {
            let review = self.review(audit, changed);
            let replaces = |best: &Review| review.state == ReviewState::Unknown || review.state <= best.state;
            if by_department.get(audit.department.as_str()).is_none_or(replaces) {
                by_department.insert(&audit.department, review);
            }
        }
        by_department.into_values().max_by_key(|review| review.state)
    }

    /// Whether this audit awaits nothing but its acknowledgement, which settling the work can then give.
    pub fn closes_with_work(&self, audit: &Summary) -> bool {
        let is_judged_itself =
            audit.rejected || audit.trial.is_some() || self.audits_of(audit.task_id).next().is_some();
        audit.is(State::Completed) && audit.verdict.is_some() && !is_judged_itself
    }

    /// A damaged record that may be an audit of this task. It is never taken for absent.
    pub fn unreadable_audit_of(&self, work: TaskId) -> Option<TaskId> {
        self.damaged.iter().find(|damage| damage.may_review.contains(&work))?.id()
    }
}
