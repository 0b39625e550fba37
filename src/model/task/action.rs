//! The steps that a task's history names.

use clap::ValueEnum;

use super::Event;
use crate::model::words;

words! {
    /// A `task` command. The history also holds other words: outsourcing's steps, and those of later versions.
    Action {
        Enqueue = "enqueue",
        Propose = "propose",
        Accept = "accept",
        Decline = "decline",
        Claim = "claim",
        Note = "note",
        Block = "block",
        Wait = "wait",
        Answer = "answer",
        Resume = "resume",
        Release = "release",
        Complete = "complete",
        Ack = "ack",
        Rework = "rework",
        Trial = "trial",
        Amend = "amend",
        Authorize = "authorize",
        Resolve = "resolve",
        Supersede = "supersede",
        DeclareImpact = "declare-impact",
    }
}

impl Event {
    pub fn is(&self, action: Action) -> bool {
        self.action == action.as_str()
    }

    pub fn known_action(&self) -> Option<Action> {
        Action::value_variants().iter().copied().find(|action| self.is(*action))
    }

    /// Whether it put the task in its next state, rather than adding to it where it stood.
    pub(super) fn is_move(&self) -> bool {
        use Action::*;
        ![Note, Amend, Authorize, Answer, DeclareImpact, Trial].into_iter().any(|action| self.is(action))
    }
}
