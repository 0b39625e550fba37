//! The one verdict rule. It serves `status`, acknowledgement, dependencies and promotion.
//!
//! An *objection* is a failed audit, or the user's rejection of a result. It stands until somebody answers it, and
//! neither the order of the audits nor a clock decides that. A failed audit's own record says whether it still stands.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Decision, Objection, ObjectionState, Summary, Task, Tasks, Verdict};
use crate::model::json::Extra;
use crate::model::{Lang, TaskId, words};

/// One failure that an audit found in another task's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub audit: TaskId,
    /// An audit that is sent back can fail the work again, in a round of its own.
    pub audit_round: u32,
    pub department: String,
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
    pub(super) fn failures(&self) -> Vec<Failure> {
        let Some(subject) = &self.reviews else { return Vec::new() };
        let earlier = self.earlier_rounds.iter().filter_map(|round| Some((round.round, round.verdict.as_ref()?)));
        let verdicts: Vec<_> = earlier.chain(self.verdict.iter().map(|verdict| (self.round(), verdict))).collect();
        // Earlier versions took only an audit's last verdict into account.
        let last_round = verdicts.last().map(|(round, _)| *round);
        let failed = verdicts.into_iter().filter(|(round, verdict)| {
            verdict.decision == Decision::Fail && (verdict.objection.is_some() || Some(*round) == last_round)
        });
        let failure = |(audit_round, verdict): (u32, &Verdict)| {
            let objection = verdict.objection.as_ref();
            Failure {
                audit: self.task_id,
                audit_round,
                department: objection.map_or(&self.department, |objection| &objection.department).clone(),
                work_round: objection.map_or(subject.round, |objection| objection.round),
                state: objection.map(|objection| objection.state),
            }
        };
        failed.map(failure).collect()
    }

    /// Records whether one of this audit's failures stands.
    pub fn set_objection(&mut self, failure: &Failure, state: ObjectionState) {
        let sent_back = self.earlier_rounds.iter_mut().find(|round| round.round == failure.audit_round);
        let Some(verdict) = sent_back.map_or(&mut self.verdict, |round| &mut round.verdict) else { return };
        let (department, round) = (failure.department.clone(), failure.work_round);
        verdict.objection.get_or_insert(Objection { state, department, round, extra: Extra::default() }).state = state;
        verdict.unanswered &= state == ObjectionState::Standing;
    }
}

impl Summary {
    /// Gives an audit that the Python scripts completed the verdict that its report holds now.
    pub fn set_old_verdict(&mut self, verdict: Option<Decision>) {
        self.verdict = verdict;
        self.failures.retain(|failure| failure.audit_round != self.round);
        if let Some((_, work_round)) = self.reviews.filter(|_| verdict == Some(Decision::Fail)) {
            let (audit, audit_round, department) = (self.task_id, self.round, self.department.clone());
            self.failures.push(Failure { audit, audit_round, department, work_round, state: None });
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
            Self::Passed => lang.pick("审核通过", "review passed"),
            Self::OutOfDate => lang.pick("审核结论已过期", "review out of date"),
            Self::Pending => lang.pick("审核未完成", "review pending"),
            Self::Unknown => lang.pick("审核结论未知", "verdict unknown"),
            Self::Failed => lang.pick("审核不通过", "review failed"),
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
        failures.filter(move |failure| !work.is_given_up() && self.stands(failure, work))
    }

    /// A failure that protocol 2.0.0 recorded is judged by the rule of that version: a later pass from its
    /// department lifted it, and so did acknowledging the work, unless the failure came after that.
    fn stands(&self, failure: &Failure, work: &Summary) -> bool {
        let audit = &self.known()[&failure.audit];
        failure.state.map(|state| state == ObjectionState::Standing).unwrap_or_else(|| {
            let was_accepted = work.settled_round >= failure.work_round + u32::from(audit.unanswered);
            let passed_later = |other: &Summary| {
                other.verdict == Some(Decision::Pass)
                    && other.department == failure.department
                    && other.arrival_order() > audit.arrival_order()
            };
            !was_accepted && !self.audits_of(work.task_id).any(passed_later)
        })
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
            let (task_id, department, round) = (failure.audit, failure.department.clone(), failure.work_round);
            return Some(Review {
                task_id,
                department,
                round,
                decision: Some(Decision::Fail),
                state: ReviewState::Failed,
            });
        }
        if let Some(task_id) = self.unreadable_audit_of(work.task_id) {
            return Some(Review {
                task_id,
                department: String::new(),
                round: 0,
                decision: None,
                state: ReviewState::Unknown,
            });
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

    /// A damaged record that may be an audit of this task. It is never taken for absent.
    pub fn unreadable_audit_of(&self, work: TaskId) -> Option<TaskId> {
        self.damaged.iter().find(|damage| damage.may_review.contains(&work))?.id()
    }
}
