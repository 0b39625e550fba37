//! From provision to the candidate: the workspace, the session and its rule, pauses and new attempts.

use std::mem::take;

use serde_json::{Map, Value, json};

use super::{
    Acceptance, Journal, JournalState, Judgement, Outsourced, PromotionState, Provision, Rule, SessionState,
    TemporaryExecutor, TemporarySession, Via, WorkspaceRecord, WorkspaceState, workspace_path,
};
use crate::clock::Timestamp;
use crate::error::Error;
use crate::model::json::{Extra, to_value};
use crate::model::rules::{Facts, OutsourcingFault, Result};
use crate::model::task::{Admission, Footprint, Impact, Question, State, Task, USER};
use crate::model::team::require_archive_receipt;
use crate::model::{Action, Lang, ids, protocol, text};

/// Checked values for a new executor.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub executor_id: String,
    pub display_name: String,
    pub brief: String,
    pub client_key: String,
    pub scan_boundary_evidence: String,
    pub footprint: Footprint,
    /// As it was given, so that a retry is still one after `HEAD` has moved.
    pub base_revision: String,
}

impl Assignment {
    pub fn digest(&self, task: &Task, base_revision: &str) -> String {
        let mut request = json!({
            "task_id": task.task_id,
            "parent_department": task.department,
            "executor_id": self.executor_id,
            "display_name": self.display_name,
            "current_brief": self.brief,
            "base_revision": base_revision,
            "write_paths": self.footprint.write_paths,
            "shared_contracts": self.footprint.shared_contracts,
            "external_effects": self.footprint.external_effects,
            "scan_boundary_evidence": self.scan_boundary_evidence,
        });
        request.sort_all_objects();
        ids::sha256(request.to_string())
    }
}

impl WorkspaceRecord {
    pub fn planned(task: &Task, branch: String, base_revision: String, main_branch: String) -> Self {
        let path = workspace_path(task.task_id);
        let state = WorkspaceState::Planned;
        Self { path, branch, base_revision, state, main_branch, extra: Extra::default() }
    }
}

impl Outsourced {
    /// The task is blocked until its workspace is verified.
    pub fn new(
        mut task: Task,
        given: &Assignment,
        workspace: WorkspaceRecord,
        lang: Lang,
        facts: &Facts,
    ) -> Result<Self> {
        let base = workspace.base_revision.clone();
        let temp = TemporaryExecutor {
            schema_version: 1,
            executor_type: "temporary".to_owned(),
            executor_id: given.executor_id.clone(),
            display_name: given.display_name.clone(),
            parent_department: task.department.clone(),
            current_brief: given.brief.clone(),
            brief_revision: 1,
            attempt: 1,
            candidate_revision: 0,
            impact: Impact::new(task.task_id, given.footprint.clone(), base, Admission::Manual),
            workspace,
            rule: Rule::default(),
            temporary_session: TemporarySession {
                state: SessionState::Provisioning,
                thread_id: String::new(),
                evidence: String::new(),
                extra: Extra::default(),
            },
            user_acceptance: Acceptance::default(),
            promotion_state: PromotionState::NotSubmitted,
            candidate: None,
            review: None,
            delivery: None,
            integration: None,
            absorption: Default::default(),
            operation: Provision {
                journal: Journal::start("TEMP", facts),
                client_key: given.client_key.clone(),
                request_digest: given.digest(&task, &given.base_revision),
                scan_boundary_evidence: given.scan_boundary_evidence.clone(),
                resources: Vec::new(),
                abandon_evidence: String::new(),
                cleanup_evidence: String::new(),
                extra: Extra::default(),
            },
            promotion_operation: None,
            cleanup_operation: None,
            test_plan: None,
            failed_reviews: Vec::new(),
            manual_decisions: Vec::new(),
            unproven_integration: None,
            machine: None,
            extra: Extra::default(),
        };
        task.claim(&given.executor_id)?;
        task.block(lang.pick("正在创建工作区", "its workspace is being made"), &[])?;
        let mut new = Self { task, temp };
        new.set_rule(String::new());
        Ok(new)
    }

    /// Resumes the task if it is paused.
    pub(super) fn go_on(&mut self) -> Result<()> {
        if self.task.execution_state.is_paused() { self.task.resume() } else { Ok(()) }
    }

    fn set_rule(&mut self, digest: String) {
        // The rule file has not changed since that version, and its digest must not either.
        let version = protocol::OLDEST.to_owned();
        let source_protocol = protocol::VERSION.to_owned();
        let extra = take(&mut self.temp.rule.extra);
        self.temp.rule = Rule { version, digest, source_protocol, confirmed_at: String::new(), extra };
    }

    pub fn finish_provision(&mut self, rule_path: String, rule_digest: String, via: Via, at: Timestamp) -> Result<()> {
        let TemporaryExecutor { workspace, operation, .. } = &mut self.temp;
        workspace.state = WorkspaceState::Ready;
        operation.resources = vec![workspace.path.clone(), workspace.branch.clone(), rule_path];
        operation.journal.verify(via, at);
        self.set_rule(rule_digest);
        self.go_on()
    }

    pub fn fail_provision(&mut self, reason: &str, at: Timestamp) -> Result<()> {
        let reason = self.temp.operation.journal.fail(reason, Via::Itself, at);
        self.temp.workspace.state = WorkspaceState::Failed;
        self.go_on()?;
        self.task.block(&reason, &[])
    }

    pub fn require_resettable(&self) -> Result<()> {
        match self.temp.operation.journal.state {
            JournalState::Failed if self.temp.candidate.is_none() && self.thread().is_none() => Ok(()),
            JournalState::Verified => Err(self.refusal(OutsourcingFault::NothingToReset)),
            _ => Err(self.refusal(OutsourcingFault::ProvisionInDoubt)),
        }
    }

    /// The task as it was before the provision, with a trace of it.
    pub fn reset(self, evidence: &str, at: Timestamp) -> Result<Task> {
        self.require_resettable()?;
        let Self { mut task, temp } = self;
        task.release()?;
        let trace = json!({
            "operation_id": temp.operation.journal.id,
            "client_key": temp.operation.client_key,
            "result": "reset_after_verified_absence",
            "evidence": evidence,
            "at": at,
        });
        match task.extra.entry("temporary_operation_history").or_insert(json!([])) {
            Value::Array(earlier) => earlier.push(trace),
            other => *other = json!([other.take(), trace]),
        }
        Ok(task)
    }

    pub fn thread(&self) -> Option<&str> {
        Some(self.temp.temporary_session.thread_id.as_str()).filter(|thread| !thread.is_empty())
    }

    /// The session must read the rule again before it goes on.
    pub fn reissue_rule(&mut self, digest: String, evidence: Option<&str>) {
        self.set_rule(digest);
        self.set_session(SessionState::AwaitingRuleConfirmation, evidence);
    }

    pub(super) fn set_session(&mut self, state: SessionState, evidence: Option<&str>) {
        let session = &mut self.temp.temporary_session;
        session.state = state;
        if let Some(evidence) = evidence {
            evidence.clone_into(&mut session.evidence);
        }
    }

    pub fn mark_session(&mut self, to: SessionState, evidence: &str, at: Timestamp) -> Result<()> {
        use SessionState::*;
        let from = self.temp.temporary_session.state;
        if to == Archived {
            match self.thread() {
                Some(thread) if self.temp.is_cleaned() => require_archive_receipt(evidence, thread)?,
                _ => return Err(self.refusal(OutsourcingFault::NoSessionToArchive)),
            }
            // The first receipt stays.
            self.set_session(Archived, (from != Archived).then_some(evidence));
            return Ok(());
        }
        self.require_unsubmitted(Action::MarkSession)?;
        let allowed = match to {
            Active => from != Standby || self.task.execution_state == State::Claimed,
            Standby => matches!(from, Active | Standby),
            Failed => from != Standby,
            _ => return Err(Error::flag("--state", "must be active, standby, failed or archived").into()),
        };
        if !allowed {
            return Err(self.refusal(OutsourcingFault::SessionCannotBecome { from, to }));
        }
        if to == Active && (from != Active || self.temp.rule.confirmed_at.is_empty()) {
            self.temp.rule.confirmed_at = at.to_string();
        }
        self.set_session(to, Some(evidence));
        Ok(())
    }

    /// What a task `waiting_input` waits for is a question to the user.
    pub fn pause(&mut self, state: State, reason: &str) -> Result<()> {
        self.require_working(Action::PauseOutsourced)?;
        self.rest();
        if state == State::Blocked {
            self.task.block(reason, &[])
        } else {
            self.task.wait(reason, Some(Question::to(USER)))
        }
    }

    /// Pauses the task, or keeps it paused, because admission said no.
    pub fn hold(&mut self, judgement: &Judgement) -> Result<()> {
        let reason = text::one_line(&judgement.verdict_and_reasons()).into_owned();
        self.rest();
        if self.task.execution_state == State::WaitingInput {
            self.task.wait(&reason, None)
        } else {
            self.task.block(&reason, &[])
        }
    }

    fn rest(&mut self) {
        if self.temp.temporary_session.state == SessionState::Active {
            self.set_session(SessionState::Standby, None);
        }
    }

    pub fn require_resumable(&self) -> Result<()> {
        self.require_unsubmitted(Action::ResumeOutsourced)?;
        let resting = self.temp.temporary_session.state == SessionState::Standby;
        self.require(self.task.execution_state.is_paused() || resting, Action::ResumeOutsourced)
    }

    pub fn resume(&mut self, evidence: &str) -> Result<()> {
        let confirmed = !self.temp.rule.confirmed_at.is_empty();
        let session = if confirmed { SessionState::Active } else { SessionState::AwaitingRuleConfirmation };
        self.set_session(session, Some(evidence));
        self.go_on()
    }

    /// Returns what it replaced.
    pub fn amend(&mut self, brief: String, footprint: Footprint) -> Map<String, Value> {
        let mut previous = self.new_attempt();
        let temp = &mut self.temp;
        previous.insert("current_brief".to_owned(), std::mem::replace(&mut temp.current_brief, brief).into());
        previous.insert("impact".to_owned(), to_value(&temp.impact.footprint()));
        temp.impact.write_paths = footprint.write_paths;
        temp.impact.shared_contracts = footprint.shared_contracts;
        temp.brief_revision += 1;
        previous
    }

    /// Voids all evidence about the old candidate, and returns it. Files and commits stay.
    pub(super) fn new_attempt(&mut self) -> Map<String, Value> {
        let temp = &mut self.temp;
        temp.remember_failed_review();
        let voided = [
            ("candidate", to_value(&temp.candidate.take())),
            ("review", to_value(&temp.review.take())),
            ("delivery", to_value(&temp.delivery.take())),
            ("integration", to_value(&temp.integration.take())),
        ];
        temp.test_plan = None;
        temp.promotion_operation = None;
        temp.cleanup_operation = None;
        temp.attempt += 1;
        temp.candidate_revision += 1;
        temp.promotion_state = PromotionState::NotSubmitted;
        temp.await_acceptance(String::new());
        voided.into_iter().filter(|(_, old)| !old.is_null()).map(|(key, old)| (key.to_owned(), old)).collect()
    }
}
