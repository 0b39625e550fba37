//! What every executor record must obey, and how older ones are brought up to it.

use super::{AcceptanceState, Integration, PromotionState, SessionState, TemporaryExecutor, WorkspaceState};
use crate::clock::Timestamp;
use crate::error::{Faults, Result};
use crate::model::task::Task;
use crate::model::team::archived_thread;

impl TemporaryExecutor {
    /// Fills in what older versions did not record. What they cannot prove has to be decided again.
    pub fn repair(&mut self, updated_at: &Timestamp) {
        let journal = &mut self.operation.journal;
        if journal.history.is_empty() {
            journal.push(journal.state, updated_at.clone(), "", "legacy-normalize");
        }
        if self.user_acceptance.state.allows_submit() && self.user_acceptance.candidate_digest.is_empty() {
            self.user_acceptance.state = AcceptanceState::Pending;
        }
        if self.is_cleaned() {
            let session = &mut self.temporary_session;
            if session.thread_id.is_empty() && session.state == SessionState::Standby {
                session.state = SessionState::Cancelled;
            }
            return;
        }
        let unproven = |test: &mut Integration| test.test_task_id.is_empty() || test.report.is_empty();
        if let Some(test) = self.integration.take_if(unproven) {
            self.unproven_integration = Some(test);
            if matches!(self.promotion_state, PromotionState::Ready | PromotionState::Integrated) {
                (self.promotion_state, self.promotion_operation) = (PromotionState::Reviewing, None);
            }
        }
    }

    pub fn validate(&self, task: &Task) -> Result<()> {
        let mut faults = Faults::default();
        faults.require(self.schema_version == 1, "the executor's schema_version must be 1");
        faults.require(self.executor_type == "temporary", "executor_type must be temporary");
        faults.require(self.parent_department == task.department, "parent_department is not the task's department");
        faults
            .require(task.impact_declaration.as_ref() == Some(&self.impact), "impact differs from impact_declaration");
        faults.require(self.attempt >= 1 && self.brief_revision >= 1, "attempt and brief_revision count from 1");
        self.check_candidate(&mut faults);
        self.check_journals(&mut faults);
        self.check_session(&mut faults);
        faults.finish()
    }

    fn check_candidate(&self, faults: &mut Faults) {
        let candidate = self.candidate.as_ref();
        let current = candidate.is_none_or(|candidate| candidate.revision == self.candidate_revision);
        faults.require(current, "candidate is not that of candidate_revision");
        let names = |revision: u32, tree: Option<&str>| {
            candidate.is_some_and(|it| it.revision == revision && tree.is_none_or(|tree| tree == it.digest))
        };
        let acceptance = &self.user_acceptance;
        let accepted = names(acceptance.candidate_revision, Some(&acceptance.candidate_digest));
        faults.require(accepted || !acceptance.state.allows_submit(), "user_acceptance is for another candidate");
        let reviewed = self.review.as_ref().is_none_or(|review| names(review.candidate_revision, None));
        faults.require(reviewed, "review is for another candidate");
        let delivered = self.delivery.as_ref().is_none_or(|delivery| {
            names(delivery.candidate_revision, Some(&delivery.digest))
                && candidate.is_some_and(|candidate| candidate.locator == delivery.locator)
        });
        faults.require(delivered, "delivery is for another candidate");
    }

    fn check_journals(&self, faults: &mut Faults) {
        let promotion = self.promotion_operation.as_ref().map(|promotion| &promotion.journal);
        let cleanup = self.cleanup_operation.as_ref().map(|cleanup| &cleanup.journal);
        for journal in [Some(&self.operation.journal), promotion, cleanup].into_iter().flatten() {
            let agrees = journal.history.last().is_some_and(|last| last.state == journal.state);
            faults.require(agrees, format_args!("the history of {} does not end in its state", journal.id));
        }
        let cleaned = self.is_cleaned();
        faults.require(
            cleaned == (self.workspace.state == WorkspaceState::Removed)
                && cleanup.is_none_or(|journal| journal.is_verified() == cleaned),
            "promotion_state archived, a removed workspace and a verified cleanup go together",
        );
        faults.require(
            cleaned
                || self.promotion_state == PromotionState::Integrated
                || promotion.is_none_or(|journal| !journal.is_verified()),
            "a verified promotion goes with integrated or archived",
        );
    }

    fn check_session(&self, faults: &mut Faults) {
        let session = &self.temporary_session;
        let cleaned = self.is_cleaned();
        let fits = match session.state {
            SessionState::Cancelled => cleaned && session.thread_id.is_empty(),
            SessionState::Archived => {
                cleaned && archived_thread(&session.evidence).is_ok_and(|named| named == session.thread_id)
            }
            SessionState::Standby => !cleaned || !session.thread_id.is_empty(),
            _ => !cleaned,
        };
        faults.require(
            fits,
            format_args!("a session that is {} does not fit the cleanup, thread id and receipt", session.state),
        );
    }
}
