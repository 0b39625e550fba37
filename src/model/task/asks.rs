//! Binding consent, an answer or a trial's result to the wording that was shown.
//!
//! Every command that we offer for these carries `--shown`, a digest of that wording. A command without it is
//! taken too, unless the wording was replaced before anybody answered it.

use super::{Ask, Authorization, State, Task, TrialState};
use crate::model::json::OrUnknown;
use crate::model::rules::{Refusal, Result};
use crate::model::temporary::Stage;
use crate::model::{Action, ids};

const ASKS: [Ask; 3] = [Ask::Consent, Ask::Question, Ask::Trial];

impl Task {
    /// Whether an answer is awaited now.
    pub fn is_asking(&self, ask: Ask) -> bool {
        match (ask, &self.temporary_executor) {
            (Ask::Consent, _) => self.authorization_state == Authorization::UserRequired,
            (Ask::Question, _) => self.execution_state == State::WaitingInput && !self.is_answered(),
            (Ask::Trial, Some(executor)) => executor.stage() == Stage::Accepting,
            (Ask::Trial, None) => match &self.trial {
                Some(trial) => trial.state == TrialState::Requested,
                // The user rejected an earlier round, so only they can say that this one will do.
                None => self.is_rejected() && self.execution_state.is_finished(),
            },
        }
    }

    /// Whether the answer or the authorization that it waits for has come.
    pub(super) fn is_answered(&self) -> bool {
        if let Some(question) = &self.question {
            return !question.answer.is_empty();
        }
        self.execution_state == State::WaitingInput
            && self.authorization_state == Authorization::UserConfirmed
            && self.since_last_move().iter().any(|entry| entry.is(Action::Authorize))
    }

    /// The guard of each ask that awaits an answer. An obstacle in prose asks nobody, but the lead may answer it.
    pub(super) fn guards(&self) -> Vec<(Ask, String)> {
        let is_open = |ask: &Ask| {
            self.is_asking(*ask)
                || (*ask == Ask::Question && self.execution_state.is_paused() && self.question.is_none())
        };
        ASKS.into_iter().filter(is_open).map(|ask| (ask, self.guard(ask))).collect()
    }

    /// Whether the user has rejected a result, and has accepted none since.
    pub fn is_rejected(&self) -> bool {
        !self.rejection.is_empty() || self.trial.as_ref().is_some_and(|trial| trial.state == TrialState::Rejected)
    }

    /// What the user said in the rejection that stands.
    pub fn words_of_rejection(&self) -> Option<&str> {
        let latest = self.trial.as_ref().filter(|trial| trial.state == TrialState::Rejected);
        Some(latest.map_or(&self.rejection, |trial| &trial.evidence).as_str()).filter(|words| !words.is_empty())
    }

    /// The text that an answer is given to.
    pub fn wording(&self, ask: Ask) -> String {
        match (ask, &self.temporary_executor) {
            (Ask::Consent, _) => {
                let asked = self.authorization_history.iter().rfind(|it| it.state == Authorization::UserRequired);
                let why = asked.map(|asked| format!("asked because: {}", asked.evidence));
                self.brief_wording() + &why.unwrap_or_default()
            }
            (Ask::Question, _) => {
                let options = self.question.iter().flat_map(|question| &question.options);
                options.fold(self.block_reason.clone(), |text, option| format!("{text}\n- {option}"))
            }
            (Ask::Trial, Some(executor)) => executor.candidate.as_ref().map_or_else(String::new, |candidate| {
                format!("candidate revision {}: commit {}", candidate.revision, candidate.locator)
            }),
            (Ask::Trial, None) => {
                let requested = self.trial.as_ref().filter(|trial| trial.state == TrialState::Requested);
                format!("round {}: {}", self.round(), requested.map_or(&self.acceptance_exit, |trial| &trial.evidence))
            }
        }
    }

    /// The value of `--shown` for the present wording.
    pub fn guard(&self, ask: Ask) -> String {
        match (ask, &self.temporary_executor) {
            (Ask::Trial, Some(executor)) => executor.candidate_revision.to_string(),
            _ => ids::sha256(self.wording(ask))[..8].to_owned(),
        }
    }

    /// Refuses an answer that may be meant for another wording than the present one.
    pub fn require_shown(&self, ask: Ask, shown: Option<&str>) -> Result<()> {
        let is_current = match shown {
            Some(shown) => shown.trim().eq_ignore_ascii_case(&self.guard(ask)),
            None => !self.reworded.contains(&OrUnknown::Known(ask)),
        };
        if is_current {
            return Ok(());
        }
        let is_candidate = ask == Ask::Trial && self.temporary_executor.is_some();
        let flag = if is_candidate { "--candidate-revision" } else { "--shown" };
        Err(Refusal::Reworded { task_id: self.task_id, ask, wording: self.wording(ask), flag, guard: self.guard(ask) })
    }

    /// Notes each ask that was open `before` a change, if the change has replaced or withdrawn it.
    /// The note stays, because an answer to the old words can come at any time, even after one to the new.
    pub fn note_rewordings(&mut self, before: &Self) {
        for ask in ASKS {
            let is_replaced = match ask {
                // A yes to the old brief must not be recorded a second time, for the new one.
                Ask::Consent if before.authorization_state != Authorization::None && !before.is_asking(ask) => {
                    self.brief_wording() != before.brief_wording()
                }
                // Neither the user's verdict nor the first request to try a result replaces anything.
                Ask::Trial if self.trial.as_ref().is_some_and(|it| it.state != TrialState::Requested) => false,
                Ask::Trial if self.trial.is_some() && before.trial.is_none() => false,
                _ => before.is_asking(ask) && self.wording(ask) != before.wording(ask),
            };
            if is_replaced && !self.reworded.contains(&OrUnknown::Known(ask)) {
                self.reworded.push(OrUnknown::Known(ask));
            }
        }
    }
}
