//! Telling the caller whom a change concerns, where the user has to carry the message.

use serde::Serialize;

use crate::model::TaskId;
use crate::model::task::{Action, Notice};
use crate::model::team::{Identity, Mode};
use crate::model::text::receipt;
use crate::ops::Call;
use crate::ops::change::Change;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Handoff {
    pub department: String,
    pub role_id: String,
    /// `None` if the department has no session.
    pub session: Option<String>,
    /// A task id and a short status: the task's own text is never passed on.
    pub message: String,
}

impl Handoff {
    /// On standard error, so that standard output stays the one receipt line that scripts read.
    pub fn announce(&self, call: &Call) {
        let Self { department, role_id, session, message } = self;
        match session {
            Some(session) => {
                call.warn("HANDOFF", receipt!(format!("to:{department}"), format!("session:{session}"), message))
            }
            None => call.warn(
                "NO_SESSION",
                format_args!(
                    "{department} has no session, so nobody will see this yet | once the user has opened one: \
                     agent-team session register --department {role_id} --thread-id ID"
                ),
            ),
        }
    }
}

/// The messages that follow from `action` on these tasks, which are staged in `change`.
pub fn after(change: &Change, caller: &Identity, action: Action, ids: impl Iterator<Item = TaskId>) -> Vec<Handoff> {
    let (tasks, lang, lead) = (change.tasks(), change.layer.lang, change.team.lead().0);
    let news = ids.filter_map(|id| tasks.get(id)).flat_map(|task| tasks.notices(action, task, lead, lang));
    let handoffs = news.filter_map(|Notice { department, task_id: id, status }| {
        let entry = change.team.departments.get(department)?;
        let session = entry.acting_thread().map(str::to_owned);
        let is_caller = caller.session.as_ref().is_some_and(|session| session.department == department);
        let needs_user = session.is_none() || (entry.notification_mode == Mode::Manual && !is_caller);
        let message = format!("{id} {status}: agent-team task show {id}");
        needs_user.then(|| Handoff {
            department: department.to_owned(),
            role_id: entry.role_id.clone(),
            session,
            message,
        })
    });
    handoffs.collect()
}
