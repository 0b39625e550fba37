//! Binding consent, an answer or a trial's result to the wording that was shown.
//!
//! Every command that we offer for these carries `--shown`, a digest of that wording. A command without it is
//! taken too, unless the wording was replaced before anybody answered it.

use super::{Ask, Authorization, Task, TrialState};
use crate::model::ids;
use crate::model::json::OrUnknown;
use crate::model::rules::{Refusal, Result};
use crate::model::temporary::Stage;

impl Task {
    /// Whether an answer is awaited now.
    pub fn is_asking(&self, ask: Ask) -> bool {
        match (ask, &self.temporary_executor) {
            (Ask::Consent, _) => self.authorization_state == Authorization::UserRequired,
            (Ask::Question, _) => self.question.as_ref().is_some_and(|question| question.answer.is_empty()),
            (Ask::Trial, Some(executor)) => executor.stage() == Stage::Accepting,
            (Ask::Trial, None) => match &self.trial {
                Some(trial) => trial.state == TrialState::Requested,
                // The user rejected an earlier round, so only they can say that this one will do.
                None => self.is_rejected() && self.execution_state.is_finished(),
            },
        }
    }

    /// Whether the user has rejected a result, and has accepted none since.
    pub fn is_rejected(&self) -> bool {
        !self.rejection.is_empty() || self.trial.as_ref().is_some_and(|trial| trial.state == TrialState::Rejected)
    }

    /// The text that an answer is given to.
    pub fn wording(&self, ask: Ask) -> String {
        match (ask, &self.temporary_executor) {
            (Ask::Consent, _) => {
                let asked = self.authorization_history.iter().rfind(|it| it.state == Authorization::UserRequired);
                let why = asked.map(|asked| format!("asked because: {}", asked.evidence));
                self.brief_wording() + &why.unwrap_or_default()
            }
            (Ask::Question, _) => self.block_reason.clone(),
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
        if !is_current {
            let is_candidate = ask == Ask::Trial && self.temporary_executor.is_some();
            let (task_id, wording, guard) = (self.task_id, self.wording(ask), self.guard(ask));
            return Err(Refusal::Reworded { task_id, ask, wording, guard, is_candidate });
        }
        Ok(())
    }

    /// Notes each ask that was open `before` a change, if the change has replaced or withdrawn it.
    /// `answered` is the one that the change itself answered.
    pub fn note_rewordings(&mut self, before: &Self, answered: Option<Ask>) {
        for ask in [Ask::Consent, Ask::Question, Ask::Trial] {
            // A yes to the old brief must not be recorded a second time, for the new one.
            let was_decided = ask == Ask::Consent
                && before.authorization_state != Authorization::None
                && self.brief_wording() != before.brief_wording();
            // Saying what to try, of a result that was offered without that, replaces nothing.
            let is_first_request = ask == Ask::Trial && before.trial.is_none() && self.trial.is_some();
            let is_replaced =
                was_decided || (before.is_asking(ask) && !is_first_request && self.wording(ask) != before.wording(ask));
            if is_replaced || answered == Some(ask) {
                self.reworded.retain(|other| !other.is(ask));
                self.reworded.extend((answered != Some(ask)).then_some(OrUnknown::Known(ask)));
            }
        }
    }
}
