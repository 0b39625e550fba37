//! Telling the caller whom a change concerns, where the user has to carry the message.

use serde::Serialize;

use crate::model::task::{State, Summary, Tasks, USER};
use crate::model::team::{Identity, Mode};
use crate::model::text::receipt;
use crate::model::{Lang, TaskId};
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
pub fn after(change: &Change, caller: &Identity, action: &str, ids: impl Iterator<Item = TaskId>) -> Vec<Handoff> {
    let (tasks, lang, lead) = (change.tasks(), change.layer.lang, change.team.lead().0);
    let news = ids.filter_map(|id| tasks.get(id)).flat_map(|task| news(action, task, tasks, lead, lang));
    let handoffs = news.filter_map(|(department, id, status)| {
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

fn news<'a>(
    action: &str,
    task: &'a Summary,
    tasks: &'a Tasks,
    lead: &'a str,
    lang: Lang,
) -> Vec<(&'a str, TaskId, &'static str)> {
    let own = task.department.as_str();
    let direct = match action {
        "decline" => Some((task.from_department.as_str(), lang.pick("提案未被采纳", "was declined"))),
        _ if task.resolution.is_some() => None,
        "enqueue" | "accept" => Some((own, lang.pick("有新任务", "is new"))),
        "rework" => Some((own, lang.pick("退回返工", "was sent back"))),
        "amend" => Some((own, lang.pick("有改动", "was amended"))),
        "authorize" if task.authorization_state.allows_work() => {
            Some((own, lang.pick("用户已确认", "was confirmed by the user")))
        }
        "answer" => Some((own, lang.pick("已有答复", "has its answer"))),
        "propose" => Some((lead, lang.pick("有新提案", "is proposed"))),
        "complete" => Some((lead, lang.pick("已完成", "is done"))),
        "block" => Some((lead, lang.pick("受阻", "is blocked"))),
        "release" => Some((lead, lang.pick("已退回队列", "was given back"))),
        "wait" => Some((
            task.asks.as_deref().filter(|to| *to != USER).unwrap_or(lead),
            lang.pick("有问题待答复", "has a question"),
        )),
        _ => None,
    };
    let was_waiting = |other: &Summary| match action {
        "complete" => other.reviews.is_some() && other.is(State::Queued),
        _ => {
            action == "ack"
                && other.dependencies().next().is_some()
                && (other.is(State::Queued) || other.is(State::Blocked))
        }
    };
    let freed = tasks.open().filter(|other| was_waiting(other)).filter(|other| {
        let waited_for_this = |id| tasks.successor(id) == task.task_id;
        other.references().any(waited_for_this) && !other.proposed && tasks.unmet(other).is_empty()
    });
    let freed = freed.map(|other| (other.department.as_str(), other.task_id, lang.pick("可以开始了", "can go ahead")));
    // Whoever held a task that somebody else gave back must stop working on it.
    let holder = direct.filter(|_| action == "release" && own != lead).map(|(_, status)| (own, status));
    direct.into_iter().chain(holder).map(|(to, status)| (to, task.task_id, status)).chain(freed).collect()
}
