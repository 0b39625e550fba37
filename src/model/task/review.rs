//! What the audits of a task add up to.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Decision, State, Summary, Task, Tasks};
use crate::model::{Lang, TaskId, words};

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Review {
    pub task_id: TaskId,
    pub department: String,
    pub round: u32,
    /// What it said, even if that is out of date.
    pub decision: Option<Decision>,
    pub state: ReviewState,
}

impl Review {
    /// `subject` is the task that it judges, if any and if readable.
    pub fn of(audit: &Summary, subject: Option<&Summary>, files_changed: bool) -> Self {
        let round = audit.reviews.map_or(audit.round, |(_, round)| round);
        let outdated = files_changed || subject.is_some_and(|subject| subject.round != round);
        let decision = if audit.resolution.is_some() { Some(Decision::Fail) } else { audit.verdict };
        let state = match decision {
            _ if audit.resolution.is_none() && !audit.execution_state.is_finished() => ReviewState::Pending,
            None => ReviewState::Unknown,
            Some(_) if outdated => ReviewState::OutOfDate,
            Some(Decision::Pass) => ReviewState::Passed,
            Some(Decision::Fail) => ReviewState::Failed,
        };
        Self { task_id: audit.task_id, department: audit.department.clone(), round, decision, state }
    }

    /// The one that matters most, given oldest first: the worst of each department's latest.
    pub fn deciding(reviews: &[Self]) -> Option<&Self> {
        let latest: BTreeMap<_, _> = reviews.iter().map(|review| (&review.department, review)).collect();
        let pending = reviews.iter().filter(|review| review.state == ReviewState::Pending);
        latest.into_values().chain(pending).max_by_key(|review| review.state)
    }

    /// The deciding one, if it stands in the way of an acknowledgement.
    pub fn objecting(reviews: &[Self]) -> Option<&Self> {
        Self::deciding(reviews).filter(|review| review.state != ReviewState::Passed)
    }
}

impl Task {
    /// Marks a failure that comes too late for its subject's acknowledgement to have weighed it. Times have only
    /// minutes, so which came first could not be told afterwards.
    pub fn mark_if_late(&mut self, tasks: &Tasks) {
        let is_late = tasks.settled_subject(&self.summary()).is_some();
        if let Some(verdict) = &mut self.verdict {
            verdict.unanswered = is_late && verdict.decision == Decision::Fail;
        }
    }

    /// Lets a late failure stand, and says whether there was one.
    pub fn answer_failure(&mut self) -> bool {
        self.verdict.as_mut().is_some_and(|verdict| std::mem::take(&mut verdict.unanswered))
    }
}

impl Tasks {
    /// The task that `audit` judges, if that round of it is acknowledged or, if outsourced, promoted.
    fn settled_subject(&self, audit: &Summary) -> Option<&Summary> {
        let (id, round) = audit.reviews?;
        self.get(id).filter(|subject| {
            let is_in = subject.temporary.as_ref().is_none_or(|outsourced| outsourced.promoted);
            subject.round == round && subject.is(State::Acknowledged) && is_in
        })
    }

    /// The acknowledged work that `audit` failed, while nobody has sent it back, had that department audit it
    /// again, or given a reason to let it stand.
    pub fn left_failed_by(&self, audit: &Summary) -> Option<&Summary> {
        let subject = self.settled_subject(audit).filter(|_| audit.unanswered)?;
        let latest = self.reviews_of(subject.task_id).into_iter().rfind(|other| other.department == audit.department);
        latest.is_some_and(|latest| latest.task_id == audit.task_id).then_some(subject)
    }
}
