//! What the supervisor and its workers tell each other.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use super::hosts::HostSetup;
use super::line::Line;
use crate::host::drive::{Failure, FailureKind};
use crate::model::host::Host;
use crate::model::principal::Caller;
use crate::model::run::counters::{SessionNotes, Shift};
use crate::model::run::items::Answer;
use crate::model::run::limits::Limits;
use crate::model::run::records::Doing;
use crate::model::run::schedule::Assignment;
use crate::model::run::tally::{Ending, Report};
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::store::run::RunStore;

/// One turn, with all that a worker needs for it.
pub struct Job {
    pub turn: Assignment,
    pub team: Team,
    pub setup: HostSetup,
    /// What the turn is about, for the user.
    pub about: String,
    /// What the session is told, before any advice and onboarding.
    pub news: String,
    /// Whether an outsourced task's rules are new to its session.
    pub has_new_rules: bool,
    pub notes: Option<SessionNotes>,
    pub shift: Option<Shift>,
}

pub enum Order {
    Take(Box<Job>),
    /// The user has answered the item with this number.
    Answer(u64, Answer),
    /// The turn is no longer wanted.
    Cancel,
    /// A transfer or a takeover has replaced this session of the seat.
    Close(Host, String),
}

pub enum Message {
    Say(Line),
    Doing {
        seat: String,
        doing: Doing,
        detail: String,
    },
    /// The report's `has_progressed` speaks only of the working tree so far.
    Ended {
        seat: String,
        report: Report,
    },
}

/// What every worker of a run has.
#[derive(Clone)]
pub struct Shared {
    pub root: PathBuf,
    /// As it was found at the start. An update may replace the file, after which the system no longer names it.
    pub own_program: PathBuf,
    pub store: RunStore,
    pub limits: Limits,
    pub is_ending: Arc<AtomicBool>,
    /// See [`crate::host::drive::Options::supervision`].
    pub supervision: Arc<File>,
    pub supervisor: Sender<Message>,
}

impl Shared {
    /// The run acts on the user's word, and in the name of no session.
    pub fn call(&self) -> Call {
        Call::new(self.root.clone(), Caller { actor: Some("run".to_owned()), ..Caller::default() })
    }

    pub fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::Relaxed)
    }

    pub fn send(&self, message: Message) {
        // The supervisor outlives its workers.
        let _ = self.supervisor.send(message);
    }
}

/// Why a turn could not go on.
pub struct Setback {
    pub ending: Ending,
    pub message: String,
}

impl From<Ending> for Setback {
    fn from(ending: Ending) -> Self {
        Self { ending, message: String::new() }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self { ending: Ending::Failed, message: error.message }
    }
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        let ending = match failure.kind {
            FailureKind::CannotStart => Ending::CannotStart,
            FailureKind::Login => Ending::Login,
            FailureKind::RateLimit { resets_at } => Ending::RateLimited { resets_at },
            FailureKind::NoSuchSession => Ending::SessionLost,
            FailureKind::OpenElsewhere => Ending::InWindow,
            FailureKind::Crash | FailureKind::Other => Ending::Failed,
        };
        Self { ending, message: failure.message }
    }
}
