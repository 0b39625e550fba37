//! Which department a thread id belongs to, and whether it still speaks for it.

use super::{Department, Lifecycle, Team, archived_thread};
use crate::model::role::Tier;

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

impl Department {
    fn standing(&self, thread: &str) -> Option<Standing> {
        let left = |event: &super::LifecycleEvent| event.thread_id == thread && !event.event.is(Lifecycle::Reactivated);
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
        if thread.is_empty() {
            return None;
        }
        let found = self.departments.iter().filter_map(|(name, department)| {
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
}
