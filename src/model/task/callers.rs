//! Which callers a task is not for. Like every identity check, this stops mistakes, not liars.

use super::{Task, Tasks, USER};
use crate::error::{Code, Error, Result};
use crate::model::role::Tier;
use crate::model::team::{Caller, Identity, Session};

impl Tasks {
    /// Makers do not audit, and a temporary session does only the task that it was made for.
    pub fn require_fit(&self, task: &Task, identity: &Identity, caller: &Caller) -> Result<()> {
        if let Some(session) = &identity.session {
            return self.require_independent(task, session);
        }
        let is_caller = |thread| identity.label.as_ref() == Some(thread) || caller.session_ids.contains(thread);
        let own = self.open().find(|other| other.temporary.as_ref().is_some_and(|it| is_caller(&it.thread_id)));
        let Some(own) = own.map(|own| own.task_id) else { return Ok(()) };
        Err(Error::new(Code::WrongActor, format!("the temporary session of {own} takes no other task"))
            .hint_command(format!("temporary show {own}")))
    }

    fn require_independent(&self, task: &Task, session: &Session) -> Result<()> {
        let actor = session.actor();
        if task.is_audit() && session.tier == Tier::Execution {
            let message = format!("{} is an audit, and {actor} is an execution department's session", task.task_id);
            return Err(
                Error::new(Code::WrongActor, message).hint(format!("leave it to the session of {}", task.department))
            );
        }
        let subject = task.reviews.as_ref().and_then(|subject| self.get(self.successor(subject.task_id)));
        let Some(own) = subject.filter(|subject| subject.claimed_by == actor) else { return Ok(()) };
        Err(Error::new(Code::WrongActor, format!("{actor} made {}, so it cannot audit it", own.task_id))
            .hint("leave it to a session that had no part in the work"))
    }
}

impl Task {
    /// A question is answered by its addressee or the lead. The user may answer in the asking department's window too.
    pub fn require_addressee(&self, identity: &Identity) -> Result<()> {
        let to = self.question.as_ref().map_or(USER, |question| &question.to);
        let speaks_for = if to == USER { &self.department } else { to };
        let stranger =
            identity.session.as_ref().filter(|it| it.tier != Tier::Management && it.department != speaks_for);
        let Some(stranger) = stranger else { return Ok(()) };
        Err(Error::new(Code::WrongActor, format!("the question is for {to}, not for {}", stranger.department))
            .hint("add what you know instead: ")
            .and_command(format!("task note {} --text TEXT", self.task_id)))
    }
}
