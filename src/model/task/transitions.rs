//! How one task moves. Execution state, authorization and business stage never imply each other.

use std::mem::take;

use super::{
    Authorization, AuthorizationEntry, Question, Resolution, ResolutionState, Round, State, Task, Trial, TrialState,
    Verdict,
};
use crate::clock::{Moment, Timestamp};
use crate::error::{Code, Error, Result};
use crate::model::json::Extra;
use crate::model::{TaskId, ids, text};

const UNFINISHED: &[State] = &[State::Queued, State::Claimed, State::Blocked, State::WaitingInput];
const IDLE: &[State] = &[State::Queued, State::Blocked, State::WaitingInput];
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
}

/// Why, and on whose word, a task is closed unfinished.
#[derive(Clone, Debug)]
pub struct Closing {
    pub state: ResolutionState,
    pub reason: String,
    pub evidence: String,
    pub by: String,
}

impl Task {
    /// Refuses unless the task is unresolved and in one of `states`. `step` completes "cannot be …".
    pub fn require_state(&self, step: &str, states: &[State]) -> Result<()> {
        let (id, state) = (self.task_id, self.execution_state);
        if let Some(resolution) = &self.resolution {
            let by = resolution.replacement_task_id.map(|other| format!(" by {other}")).unwrap_or_default();
            return Err(Error::new(
                Code::WrongState,
                format!("{id} is closed ({}{by}) and cannot be {step}", resolution.state),
            )
            .hint_command(format!("task show {}", resolution.replacement_task_id.unwrap_or(id))));
        }
        if states.contains(&state) {
            return Ok(());
        }
        let holder = if state == State::Claimed { format!(" by {}", self.claimed_by) } else { String::new() };
        let mut words = "";
        let hint = match state {
            State::Queued if states.contains(&State::Claimed) => format!("task claim {id}"),
            _ if state.is_paused() && states.contains(&State::Claimed) => format!("task resume {id}"),
            State::Claimed if states == IDLE => {
                words = "its holder first pauses it, or gives it back: ";
                format!("task release {id}")
            }
            _ => format!("task show {id}"),
        };
        let message = format!("{id} is {state}{holder}; only a task that is {} can be {step}", text::list(states));
        Err(Error::new(Code::WrongState, message).hint(words).and_command(hint))
    }

    pub fn require_unfinished(&self, step: &str) -> Result<()> {
        self.require_state(step, UNFINISHED)
    }

    pub fn require_unresolved(&self, step: &str) -> Result<()> {
        self.require_state(step, &[self.execution_state])
    }

    pub fn require_open(&self, step: &str) -> Result<()> {
        match self.summary().is_open() {
            true => Ok(()),
            false => self.require_state(step, &[UNFINISHED, &[State::Completed]].concat()),
        }
    }

    pub fn require_not_outsourced(&self) -> Result<()> {
        if self.temporary_executor.is_none() {
            return Ok(());
        }
        Err(Error::new(Code::WrongState, format!("{} is outsourced, so `temporary` commands move it", self.task_id))
            .hint_command(format!("temporary show {}", self.task_id)))
    }

    pub fn require_revision(&self, flag: &str, expected: Option<u64>) -> Result<()> {
        let Some(expected) = expected.filter(|expected| *expected != self.revision) else { return Ok(()) };
        let message = format!("{flag} is {expected}, but {} is at revision {}", self.task_id, self.revision);
        Err(Error::new(Code::Conflict, message).hint_command(format!("task show {}", self.task_id)))
    }

    pub fn claim(&mut self, by: &str) -> Result<()> {
        self.require_state("claimed", &[State::Queued])?;
        (self.execution_state, self.claimed_by) = (State::Claimed, by.to_owned());
        Ok(())
    }

    /// Blocking a blocked task gives it a new reason.
    pub fn block(&mut self, reason: &str, on: &[TaskId]) -> Result<()> {
        self.require_state("blocked", &[State::Claimed, State::Blocked])?;
        (self.execution_state, self.block_reason) = (State::Blocked, reason.to_owned());
        extend_unique(&mut self.blocked_on, on);
        Ok(())
    }

    pub fn wait(&mut self, reason: &str, to: Option<String>) -> Result<()> {
        self.require_state("set waiting", &[State::Claimed, State::Blocked, State::WaitingInput])?;
        (self.execution_state, self.block_reason) = (State::WaitingInput, reason.to_owned());
        self.question = to.map(|to| Question { to, answer: String::new(), extra: Extra::default() });
        Ok(())
    }

    /// The task stays paused: only its department knows when it is free to go on.
    pub fn answer(&mut self, answer: &str) -> Result<()> {
        self.require_state("answered", &[State::WaitingInput])?;
        let asked = || Question { to: super::USER.to_owned(), answer: String::new(), extra: Extra::default() };
        self.question.get_or_insert_with(asked).answer = answer.to_owned();
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        self.require_state("resumed", &[State::Blocked, State::WaitingInput])?;
        self.unpause(State::Claimed);
        Ok(())
    }

    pub fn release(&mut self) -> Result<()> {
        self.require_state("released", &[State::Claimed, State::Blocked, State::WaitingInput])?;
        self.unpause(State::Queued);
        self.claimed_by.clear();
        Ok(())
    }

    /// What it was blocked on stays a dependency, so `show` still gives those tasks' results.
    fn unpause(&mut self, state: State) {
        extend_unique(&mut self.after, &take(&mut self.blocked_on));
        (self.execution_state, self.block_reason, self.question) = (state, String::new(), None);
    }

    pub fn authorize(&mut self, state: Authorization, evidence: &str, at: Timestamp) -> Result<()> {
        self.require_state("authorized", IDLE)?;
        self.set_authorization(state, evidence, at);
        Ok(())
    }

    pub(super) fn set_authorization(&mut self, state: Authorization, evidence: &str, at: Timestamp) {
        (self.authorization_state, self.authorization_evidence) = (state, evidence.to_owned());
        let (at, evidence) = (self.not_before_last(at), evidence.to_owned());
        self.authorization_history.push(AuthorizationEntry { at, state, evidence, extra: Extra::default() });
    }

    pub fn complete(&mut self, delivery: Delivery) -> Result<()> {
        self.require_state("completed", &[State::Claimed])?;
        self.execution_state = State::Completed;
        self.swap_delivery(delivery);
        Ok(())
    }

    /// Puts `delivery` in the record and returns what was there.
    pub fn swap_delivery(&mut self, delivery: Delivery) -> Delivery {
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
        }
    }

    /// It means "received", not "passed".
    pub fn acknowledge(&mut self, by: &str) -> Result<()> {
        self.require_state("acknowledged", &[State::Completed])?;
        (self.execution_state, self.acknowledged_by) = (State::Acknowledged, by.to_owned());
        Ok(())
    }

    pub fn rework(&mut self, reason: &str, at: Timestamp) -> Result<()> {
        self.require_state("sent back", FINISHED)?;
        let (round, sent_back_at) = (self.round(), self.not_before_last(at));
        let Delivery {
            artifacts,
            external_artifacts,
            verified,
            unverified,
            mistake_check,
            report,
            event_receipts,
            verdict,
        } = self.swap_delivery(Delivery::default());
        self.earlier_rounds.push(Round {
            round,
            sent_back_at,
            reason: reason.to_owned(),
            claimed_by: take(&mut self.claimed_by),
            artifacts,
            external_artifacts,
            verified,
            unverified,
            mistake_check,
            report,
            event_receipts,
            acknowledged_by: take(&mut self.acknowledged_by),
            verdict,
            trial: self.trial.take(),
            extra: Extra::default(),
        });
        self.execution_state = State::Queued;
        Ok(())
    }

    pub fn record_trial(&mut self, state: TrialState, evidence: &str, at: Timestamp) -> Result<()> {
        self.require_state("tried by the user", FINISHED)?;
        self.trial = Some(Trial { state, evidence: evidence.to_owned(), at, extra: Extra::default() });
        Ok(())
    }

    pub fn require_proposal(&self, step: &str) -> Result<()> {
        self.require_state(step, &[State::Queued])?;
        if self.proposed {
            return Ok(());
        }
        Err(Error::new(Code::WrongState, format!("{} is not a proposal", self.task_id))
            .hint_command(format!("task show {}", self.task_id)))
    }

    pub fn resolve(&mut self, closing: &Closing, replacement: Option<&Task>, now: Moment) -> Result<()> {
        self.require_state("closed", IDLE)?;
        if let Some(replacement) = replacement {
            if replacement.task_id == self.task_id {
                return Err(Error::invalid("a task cannot replace itself"));
            }
            replacement.require_unresolved("a replacement")?;
        }
        if closing.state == ResolutionState::RejectedByUser && self.authorization_state != Authorization::UserRejected {
            self.set_authorization(Authorization::UserRejected, &closing.evidence, now.stamp());
        }
        self.resolution = Some(Resolution {
            state: closing.state,
            reason: closing.reason.clone(),
            evidence: closing.evidence.clone(),
            resolved_by: closing.by.clone(),
            resolved_at: self.not_before_last(now.stamp()),
            target_revision_before: self.revision,
            receipt_id: ids::operation_id("RES", now),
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
