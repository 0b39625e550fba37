//! How one task moves. Execution state, authorization and business stage never imply each other.

use std::mem::take;

use super::{
    Authorization, AuthorizationEntry, Origin, Question, Resolution, ResolutionState, Round, State, Task, Trial,
    TrialState, Verdict,
};
use crate::clock::Timestamp;
use crate::model::json::Extra;
use crate::model::rules::{Facts, Refusal, Result};
use crate::model::{Action, TaskId};

pub const UNFINISHED: &[State] = &[State::Queued, State::Claimed, State::Blocked, State::WaitingInput];
pub const IDLE: &[State] = &[State::Queued, State::Blocked, State::WaitingInput];
const BEGUN: &[State] = &[State::Claimed, State::Blocked, State::WaitingInput];
const PAUSED: &[State] = &[State::Blocked, State::WaitingInput];
const FINISHED: &[State] = &[State::Completed, State::Acknowledged];

/// What a finished task hands in.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    pub artifacts: Vec<String>,
    pub external_artifacts: Vec<String>,
    pub verified: Vec<String>,
    pub unverified: Vec<String>,
    pub mistake_check: String,
    pub report: String,
    pub event_receipts: Vec<String>,
    pub verdict: Option<Verdict>,
    pub delivered_in: String,
    pub origin: Option<Box<Origin>>,
}

/// Why a task is closed unfinished.
#[derive(Clone, Debug)]
pub struct Closing {
    pub state: ResolutionState,
    pub reason: String,
    pub evidence: String,
}

impl Task {
    /// Refuses `action` unless the task is unresolved and in one of the `allowed` states.
    pub fn require_state(&self, action: Action, allowed: &'static [State]) -> Result<()> {
        let task_id = self.task_id;
        let state = self.execution_state;
        self.require_unresolved(action)?;
        if allowed.contains(&state) {
            return Ok(());
        }
        Err(Refusal::WrongState { task_id, action, state, allowed, holder: self.claimed_by.clone() })
    }

    pub fn require_unresolved(&self, action: Action) -> Result<()> {
        let Some(closed) = &self.resolution else { return Ok(()) };
        let state = closed.state;
        let replacement = closed.replacement_task_id;
        Err(Refusal::Closed { task_id: self.task_id, action, state, replacement })
    }

    pub fn require_open(&self, action: Action) -> Result<()> {
        use State::*;
        if self.summary().is_open() {
            return Ok(());
        }
        self.require_state(action, &[Queued, Claimed, Blocked, WaitingInput, Completed])
    }

    pub fn require_revision(&self, flag: &'static str, expected: Option<u64>) -> Result<()> {
        let Some(expected) = expected.filter(|expected| *expected != self.revision) else { return Ok(()) };
        // Running the checks, or a sync's own entry, changes nothing that the caller could have relied on.
        let asides = self.history.iter().rev().take_while(|entry| entry.is(Action::Check) || entry.is_of_sync());
        if (self.revision.saturating_sub(asides.count() as u64)..self.revision).contains(&expected) {
            return Ok(());
        }
        Err(Refusal::OtherRevision { task_id: self.task_id, flag, expected, found: self.revision })
    }

    pub fn claim(&mut self, by: &str) -> Result<()> {
        self.require_state(Action::Claim, &[State::Queued])?;
        self.execution_state = State::Claimed;
        self.claimed_by = by.to_owned();
        Ok(())
    }

    /// Blocking a blocked task gives it a new reason. With none `on`, finishing a task no longer frees it.
    pub fn block(&mut self, reason: &str, on: &[TaskId]) -> Result<()> {
        self.require_state(Action::Block, &[State::Claimed, State::Blocked])?;
        if on.is_empty() {
            self.unpause(State::Claimed);
        }
        self.execution_state = State::Blocked;
        self.block_reason = reason.to_owned();
        extend_unique(&mut self.blocked_on, on);
        Ok(())
    }

    pub fn wait(&mut self, reason: &str, question: Option<Question>) -> Result<()> {
        self.require_state(Action::Wait, BEGUN)?;
        self.execution_state = State::WaitingInput;
        self.block_reason = reason.to_owned();
        self.question = question;
        Ok(())
    }

    /// The task stays paused: only its department knows when it is free to go on.
    /// `to` is who is taken to have been asked, if the task named nobody.
    pub fn answer(&mut self, answer: &str, to: &str) -> Result<()> {
        self.require_state(Action::Answer, PAUSED)?;
        self.execution_state = State::WaitingInput;
        self.question.get_or_insert_with(|| Question::to(to)).answer = answer.to_owned();
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        self.require_state(Action::Resume, PAUSED)?;
        self.unpause(State::Claimed);
        Ok(())
    }

    pub fn release(&mut self) -> Result<()> {
        self.require_state(Action::Release, BEGUN)?;
        self.unpause(State::Queued);
        self.claimed_by.clear();
        Ok(())
    }

    /// What it was blocked on stays a dependency, so `show` still gives those tasks' results.
    fn unpause(&mut self, state: State) {
        extend_unique(&mut self.after, &take(&mut self.blocked_on));
        self.execution_state = state;
        self.block_reason.clear();
        self.question = None;
    }

    pub fn authorize(&mut self, state: Authorization, evidence: &str, at: Timestamp) -> Result<()> {
        self.require_state(Action::Authorize, IDLE)?;
        self.set_authorization(state, evidence, at);
        Ok(())
    }

    /// The user's "no" to work that has begun. It stands until they approve the task, or the lead closes it.
    pub fn stop(&mut self, reason: &str, at: Timestamp) -> Result<()> {
        self.require_state(Action::Stop, BEGUN)?;
        self.set_authorization(Authorization::UserRejected, reason, at);
        self.pause_for_consent(reason.to_owned());
        Ok(())
    }

    pub(in crate::model) fn set_authorization(&mut self, state: Authorization, evidence: &str, at: Timestamp) {
        self.authorization_state = state;
        self.authorization_evidence = evidence.to_owned();
        let at = self.not_before_last(at);
        let evidence = evidence.to_owned();
        self.authorization_history.push(AuthorizationEntry { at, state, evidence, extra: Extra::default() });
    }

    pub fn complete(&mut self, delivery: Delivery) -> Result<()> {
        self.require_state(Action::Complete, &[State::Claimed])?;
        self.execution_state = State::Completed;
        self.swap_delivery(delivery);
        Ok(())
    }

    /// Puts `delivery` in the record and returns what was there.
    fn swap_delivery(&mut self, delivery: Delivery) -> Delivery {
        use std::mem::replace;
        Delivery {
            artifacts: replace(&mut self.artifacts, delivery.artifacts),
            external_artifacts: replace(&mut self.external_artifacts, delivery.external_artifacts),
            verified: replace(&mut self.verified, delivery.verified),
            unverified: replace(&mut self.unverified, delivery.unverified),
            mistake_check: replace(&mut self.mistake_check, delivery.mistake_check),
            report: replace(&mut self.report, delivery.report),
            event_receipts: replace(&mut self.event_receipts, delivery.event_receipts),
            verdict: replace(&mut self.verdict, delivery.verdict),
            delivered_in: replace(&mut self.delivered_in, delivery.delivered_in),
            origin: replace(&mut self.origin, delivery.origin),
        }
    }

    /// It means "received", not "passed".
    pub fn acknowledge(&mut self, by: &str) -> Result<()> {
        self.require_state(Action::Ack, &[State::Completed])?;
        self.execution_state = State::Acknowledged;
        self.acknowledged_by = by.to_owned();
        Ok(())
    }

    /// Whether it is an audit that was acknowledged along with its work. It can still be acknowledged by name.
    pub fn was_closed_with_work(&self) -> bool {
        self.history.iter().rfind(|entry| entry.is_move()).is_some_and(|entry| entry.is(Action::AckWithWork))
    }

    /// Puts a finished task back in the queue, and returns the round that this ends.
    pub fn rework(&mut self, reason: &str, at: Timestamp) -> Result<Round> {
        self.require_state(Action::Rework, FINISHED)?;
        self.keep_rejection();
        self.execution_state = State::Queued;
        let delivery = self.swap_delivery(Delivery::default());
        Ok(Round {
            round: self.round(),
            sent_back_at: self.not_before_last(at),
            reason: reason.to_owned(),
            claimed_by: take(&mut self.claimed_by),
            artifacts: delivery.artifacts,
            external_artifacts: delivery.external_artifacts,
            verified: delivery.verified,
            unverified: delivery.unverified,
            mistake_check: delivery.mistake_check,
            report: delivery.report,
            event_receipts: delivery.event_receipts,
            acknowledged_by: take(&mut self.acknowledged_by),
            verdict: delivery.verdict,
            trial: self.trial.take(),
            origin: delivery.origin,
            extra: Extra::default(),
        })
    }

    /// Undoes [`Self::rework`].
    pub(in crate::model) fn restore(&mut self, round: Round) {
        self.execution_state = if round.acknowledged_by.is_empty() { State::Completed } else { State::Acknowledged };
        self.claimed_by = round.claimed_by;
        self.acknowledged_by = round.acknowledged_by;
        self.trial = round.trial;
        self.swap_delivery(Delivery {
            artifacts: round.artifacts,
            external_artifacts: round.external_artifacts,
            verified: round.verified,
            unverified: round.unverified,
            mistake_check: round.mistake_check,
            report: round.report,
            event_receipts: round.event_receipts,
            verdict: round.verdict,
            delivered_in: String::new(),
            origin: round.origin,
        });
    }

    pub fn record_trial(&mut self, state: TrialState, evidence: &str, at: Timestamp) -> Result<()> {
        self.require_state(Action::Trial, FINISHED)?;
        self.keep_rejection();
        if state == TrialState::Accepted {
            self.rejection.clear();
        }
        self.trial = Some(Trial { state, evidence: evidence.to_owned(), at, extra: Extra::default() });
        Ok(())
    }

    /// Called before the trial is replaced, so that the user's "no" outlives it.
    fn keep_rejection(&mut self) {
        if let Some(trial) = self.trial.as_ref().filter(|trial| trial.state == TrialState::Rejected) {
            self.rejection.clone_from(&trial.evidence);
        }
    }

    pub fn require_proposal(&self, action: Action) -> Result<()> {
        self.require_state(action, &[State::Queued])?;
        if self.proposed { Ok(()) } else { Err(Refusal::NoProposal(self.task_id)) }
    }

    pub fn resolve(&mut self, closing: &Closing, replacement: Option<&Task>, by: &str, facts: &Facts) -> Result<()> {
        self.require_state(Action::Resolve, IDLE)?;
        if let Some(replacement) = replacement {
            if replacement.task_id == self.task_id {
                return Err(Refusal::ReplacesItself);
            }
            replacement.require_unresolved(Action::Supersede)?;
        }
        if closing.state == ResolutionState::RejectedByUser && self.authorization_state != Authorization::UserRejected {
            self.set_authorization(Authorization::UserRejected, &closing.evidence, facts.at());
        }
        self.resolution = Some(Resolution {
            state: closing.state,
            reason: closing.reason.clone(),
            evidence: closing.evidence.clone(),
            resolved_by: by.to_owned(),
            resolved_at: self.not_before_last(facts.at()),
            target_revision_before: self.revision,
            receipt_id: facts.operation_id("RES"),
            replacement_task_id: replacement.map(|task| task.task_id),
            replacement_revision: replacement.map(|task| task.revision),
            replacement_state: replacement.map(|task| task.execution_state),
            extra: Extra::default(),
        });
        Ok(())
    }
}

pub fn extend_unique(list: &mut Vec<TaskId>, more: &[TaskId]) {
    for id in more {
        if !list.contains(id) {
            list.push(*id);
        }
    }
}
