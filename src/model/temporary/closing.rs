//! The end of an outsourcing: absorption, abandonment and cleanup.

use super::{Absorbed, AbsorptionReceipt, Outsourced, PromotionState, Scope, SessionState, Via, WorkspaceState};
use crate::clock::Timestamp;
use crate::model::json::Extra;
use crate::model::rules::{OutsourcingFault, Result};
use crate::model::task::State;
use crate::model::{Action, Lang};

impl Outsourced {
    /// Scopes take their turn in the order of [`Scope`], so `final` can be given with those that it waits for.
    pub fn absorb(&mut self, scopes: &[Scope], state: Absorbed, evidence: &str, at: Timestamp) -> Result<()> {
        use PromotionState::{Integrated, Ready, Reviewing, WaitingBase};
        self.require_settled()?;
        if self.temp.cleanup_operation.is_some() {
            return Err(self.refusal(OutsourcingFault::UnfinishedCleanup));
        }
        for &scope in scopes {
            let promotion = self.temp.promotion_state;
            let early = scope == Scope::Preflight && matches!(promotion, Reviewing | WaitingBase | Ready);
            let taken_over = self.task.execution_state == State::Acknowledged;
            self.require(taken_over && (early || promotion == Integrated), Action::Absorb)?;
            let absorption = &mut self.temp.absorption;
            *absorption.state_mut(scope) = state;
            let evidence = evidence.to_owned();
            let at = at.clone();
            absorption.receipts.push(AbsorptionReceipt { scope, state, evidence, at, extra: Extra::default() });
        }
        if scopes.contains(&Scope::Final) { self.require_absorbed() } else { Ok(()) }
    }

    fn require_absorbed(&self) -> Result<()> {
        let pending = self.temp.absorption.pending();
        if pending.is_empty() { Ok(()) } else { Err(self.refusal(OutsourcingFault::Unabsorbed(pending))) }
    }

    /// It deletes nothing, but frees the write paths.
    pub fn abandon(&mut self, evidence: &str) -> Result<()> {
        self.require_settled()?;
        self.require(self.temp.is_undecided(), Action::Abandon)?;
        self.temp.promotion_state = PromotionState::Abandoned;
        evidence.clone_into(&mut self.temp.operation.abandon_evidence);
        self.set_session(SessionState::Standby, None);
        Ok(())
    }

    pub fn require_cleanable(&self) -> Result<()> {
        self.require_provisioned()?;
        match self.temp.promotion_state {
            PromotionState::Integrated => self.require_absorbed(),
            state => self.require(state == PromotionState::Abandoned, Action::Cleanup),
        }
    }

    /// The workspace and its branch are gone. `delivered` holds the write paths that are now in the project.
    pub fn close(&mut self, delivered: Vec<String>, via: Via, lang: Lang, at: Timestamp) -> Result<()> {
        let promoted = self.temp.is_promoted();
        let record = self.id().path();
        if let Some(cleanup) = &mut self.temp.cleanup_operation {
            cleanup.journal.verify(via, at);
            self.temp.operation.cleanup_evidence = cleanup.evidence.clone();
        }
        self.temp.promotion_state = PromotionState::Archived;
        self.temp.workspace.state = WorkspaceState::Removed;
        self.set_session(if self.thread().is_some() { SessionState::Standby } else { SessionState::Cancelled }, None);
        let untested =
            lang.pick("用户已放弃，没有任何内容并入主分支", "the user abandoned it; nothing entered the main branch");
        if !self.task.execution_state.is_finished() {
            let verified = lang.pick("工作区和分支已清理", "its workspace and branch are gone");
            self.hand_in(record, verified.to_owned(), untested, lang)?;
        } else if promoted {
            self.task.artifacts = if delivered.is_empty() { vec![record] } else { delivered };
        } else {
            self.task.artifacts = vec![record];
            self.task.unverified = vec![untested.to_owned()];
        }
        Ok(())
    }
}
