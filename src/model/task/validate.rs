//! What every task file must obey. It is checked on reading and before every write.
//!
//! Length limits and the order of times are not among these: limits belong to flags, and clocks differ.

use super::{Authorization, ResolutionState, State, Task};
use crate::error::{Code, Error, Faults, Result};
use crate::model::{TaskId, json, paths};

impl Task {
    /// Reads the text of `tasks/<id>.json`.
    pub fn parse(id: TaskId, text: &str) -> Result<Self> {
        let mut task: Self = json::parse(text)?;
        if task.task_id != id {
            return Err(Error::new(Code::Damaged, format!("its task_id is {}", task.task_id)));
        }
        if let Some(executor) = &mut task.temporary_executor {
            executor.repair(&task.updated_at);
        }
        task.validate()?;
        Ok(task)
    }

    pub fn validate(&self) -> Result<()> {
        let mut faults = Faults::default();
        faults.require(matches!(self.schema_version, 1 | 2), "schema_version must be 1 or 2");
        faults.require(self.revision >= 1, "revision must be at least 1");
        faults.require(self.priority.is_none_or(|priority| priority <= 3), "priority must be 0 to 3");
        for (key, value) in
            [("title", &self.title), ("details", &self.details), ("acceptance_exit", &self.acceptance_exit)]
        {
            faults.require(!value.trim().is_empty(), format_args!("{key} is blank"));
        }
        faults.require((1..=3).contains(&self.failure_paths.len()), "failure_paths must hold 1 to 3 items");
        faults.require(self.origin.as_ref().is_none_or(|it| it.has_valid_commit()), "origin.commit is no commit id");
        self.check_state(&mut faults);
        self.check_authorization(&mut faults);
        self.check_resolution(&mut faults);
        if let Some(impact) = &self.impact_declaration {
            faults.keep(impact.validate(self.task_id));
        }
        if let Some(executor) = &self.temporary_executor {
            faults.keep(executor.validate(self));
        }
        faults.finish().map_err(|error| Error { code: Code::Damaged, ..error })
    }

    fn check_state(&self, faults: &mut Faults) {
        let state = self.execution_state;
        let delivered = !self.artifacts.is_empty() || !self.external_artifacts.is_empty();
        let has_result = state.is_finished() && !self.question_only;
        for (key, is_set, belongs) in [
            ("claimed_by", !self.claimed_by.is_empty(), state != State::Queued),
            ("block_reason", !self.block_reason.is_empty(), state.is_paused()),
            ("acknowledged_by", !self.acknowledged_by.is_empty(), state == State::Acknowledged),
            ("artifacts", delivered, has_result),
            ("verified", !self.verified.is_empty(), has_result),
            ("unverified", !self.unverified.is_empty(), has_result),
            ("mistake_check", !self.mistake_check.is_empty(), has_result),
            ("report", !self.report.is_empty(), has_result),
        ] {
            let fault = if is_set { "set" } else { "empty" };
            faults.require(is_set == belongs, format_args!("{key} is {fault} although the task is {state}"));
        }
        faults.require(self.verdict.is_none() || state.is_finished(), "an unfinished task has no verdict");
        faults.require(!self.proposed || state == State::Queued, "only a queued task can be a proposal");
        let may_have_question = state == State::WaitingInput || self.question_only;
        faults.require(self.question.is_none() || may_have_question, "a question goes with waiting_input");
        faults.require(
            !(self.is_audit() && state.is_finished()) || self.artifacts.contains(&self.report),
            "an audit's report must be among its artifacts",
        );
        faults.each(&self.artifacts, |artifact| paths::relative(artifact).map_err(|error| error.at("artifacts")));
    }

    fn check_authorization(&self, faults: &mut Faults) {
        let state = self.authorization_state;
        let evidence = &self.authorization_evidence;
        let started = self.execution_state == State::Claimed || self.execution_state.is_finished();
        faults.require(
            state.allows_work() || !started,
            format_args!("a task that is {state} cannot be {}", self.execution_state),
        );
        let decided = matches!(state, Authorization::UserConfirmed | Authorization::UserRejected);
        faults.require(!decided || !evidence.is_empty(), format_args!("{state} needs authorization_evidence"));
        let agrees = match self.authorization_history.last() {
            Some(last) => last.state == state && last.evidence == *evidence,
            None => evidence.is_empty(),
        };
        faults.require(agrees, "authorization_history does not end in the current state and evidence");
    }

    fn check_resolution(&self, faults: &mut Faults) {
        let Some(resolution) = &self.resolution else { return };
        let idle = self.execution_state == State::Queued || self.execution_state.is_paused();
        faults.require(
            idle && self.temporary_executor.is_none(),
            "only an idle task of a department can have a resolution",
        );
        faults.require(
            (resolution.state == ResolutionState::Superseded) == resolution.replacement_task_id.is_some(),
            "replacement_task_id goes with the resolution superseded",
        );
        faults.require(
            resolution.state != ResolutionState::RejectedByUser
                || self.authorization_state == Authorization::UserRejected,
            "rejected_by_user goes with user_rejected",
        );
    }
}
