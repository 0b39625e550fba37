//! Who is calling. This is an audit trail, not authentication: it stops mistakes, not liars.

use super::{Department, Lifecycle, Team, archived_thread};
use crate::error::{Code, Error, Result};
use crate::model::role::Tier;
use crate::model::text;

/// Long enough for a department's name, a slash and the longest thread id.
const ACTOR_LIMIT: usize = 400;

/// What the surroundings say about the caller, before any flag.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// `AGENT_TEAM_ACTOR`
    pub actor: Option<String>,
    /// The host's session id. A host started from another's shell can leave two.
    pub session_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It speaks for its department.
    Acting,
    /// It is on record but not registered yet.
    Incoming,
    Replaced,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub department: String,
    pub tier: Tier,
    pub thread: String,
    pub standing: Standing,
}

impl Session {
    pub fn actor(&self) -> String {
        format!("{}/{}", self.department, self.thread)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// What goes on record: the label given, or the host's session. `None` if nobody said.
    pub label: Option<String>,
    /// The session on record that the caller is known to be. A free label does not hide it.
    pub session: Option<Session>,
}

impl Identity {
    pub fn label_or(&self, default: &str) -> String {
        self.label.clone().unwrap_or_else(|| default.to_owned())
    }

    pub fn require_not_replaced(&self) -> Result<()> {
        let Some(session) = self.session.as_ref().filter(|session| session.standing == Standing::Replaced) else {
            return Ok(());
        };
        let message = format!("{} was replaced and no longer works for {}", session.actor(), session.department);
        Err(Error::new(Code::WrongActor, message)
            .hint("stop and tell the user; ")
            .and_command("session show names the successor"))
    }
}

impl Department {
    fn standing(&self, thread: &str) -> Option<Standing> {
        let left = |event: &super::LifecycleEvent| event.thread_id == thread && event.event != Lifecycle::Reactivated;
        if self.acting_thread() == Some(thread) {
            Some(Standing::Acting)
        } else if self.thread_id == thread {
            Some(Standing::Incoming)
        } else {
            // Before protocol 2, a finished switch left only its receipt in `evidence`.
            let replaced = self.previous_thread_id == thread
                || self.lifecycle_history.iter().any(left)
                || archived_thread(&self.evidence).is_ok_and(|archived| archived == thread);
            replaced.then_some(Standing::Replaced)
        }
    }
}

impl Team {
    /// The session, present or past, that has this thread id.
    pub fn session(&self, thread: &str) -> Option<Session> {
        let found = self.departments.iter().filter(|_| !thread.is_empty()).filter_map(|(name, department)| {
            let standing = department.standing(thread)?;
            Some(Session { department: name.clone(), tier: department.tier(), thread: thread.to_owned(), standing })
        });
        found.min_by_key(|session| session.standing == Standing::Replaced)
    }

    /// The session that `department/thread`, `role/thread` or a bare thread id names.
    pub fn session_named(&self, label: &str) -> Option<Session> {
        let qualified = label.split_once('/').and_then(|(department, thread)| {
            let session = self.session(thread)?;
            (self.find(department).ok()?.0 == session.department).then_some(session)
        });
        qualified.or_else(|| self.session(label))
    }

    /// A flag wins, then `AGENT_TEAM_ACTOR`, then the session that the host's id names.
    pub fn identify(&self, flag: &str, given: Option<&str>, caller: &Caller) -> Result<Identity> {
        let labels = [given, caller.actor.as_deref()];
        let label = labels.iter().flatten().next().map(|label| text::line(flag, label, ACTOR_LIMIT)).transpose()?;
        let mut hosted: Vec<_> = caller.session_ids.iter().filter_map(|id| self.session(id)).collect();
        hosted.dedup();
        // Two hosts that name different sessions: there is no telling which is the inner one.
        let hosted = hosted.pop().filter(|_| hosted.is_empty());
        let session = labels.iter().flatten().find_map(|label| self.session_named(label.trim())).or(hosted);
        Ok(Identity { label: label.or_else(|| session.as_ref().map(Session::actor)), session })
    }

    /// The lead's actor name, if the caller is the lead. Nobody is taken for the lead by default.
    pub fn require_lead(&self, flag: &str, given: Option<&str>, caller: &Caller) -> Result<String> {
        let label = self.identify(flag, given, caller)?.label;
        let (name, lead) = self.lead();
        let Some(thread) = lead.acting_thread() else {
            return Err(Error::new(
                Code::WrongActor,
                format!("only the lead may do this, and {name} has no registered session"),
            )
            .hint("once the user has opened it: ")
            .and_command("session register --department lead --thread-id ID"));
        };
        let actor = format!("{name}/{thread}");
        let named = label.as_deref().and_then(|label| self.session_named(label));
        if named.is_some_and(|session| session.actor() == actor) {
            return Ok(actor);
        }
        let takeover = "Replacing that session needs the user's word (agent-team session takeover --help)";
        let (caller, hint) = match label {
            Some(label) => (format!("{flag} is {label}"), "leave this step to the lead's session".to_owned()),
            None => (
                format!("{flag} is missing"),
                format!("only if you are that session, give {flag} or set AGENT_TEAM_ACTOR"),
            ),
        };
        Err(Error::new(Code::WrongActor, format!("only the lead may do this: {actor} is registered, and {caller}"))
            .about(flag)
            .hint(format!("{hint}. {takeover}")))
    }
}
