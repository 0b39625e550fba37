//! Which departments a step concerns, and what they need to hear of it.

use super::{Action, State, Summary, Tasks, USER};
use crate::model::{Lang, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notice<'a> {
    pub department: &'a str,
    pub task_id: TaskId,
    /// Completes a sentence that starts with the task's id.
    pub status: &'static str,
}

impl Tasks {
    /// What follows from `action`, which has just made `task` what it is.
    pub fn notices<'a>(&'a self, action: Action, task: &'a Summary, lead: &'a str, lang: Lang) -> Vec<Notice<'a>> {
        let own = task.department.as_str();
        let direct = addressee(action, task, lead, lang);
        // Whoever held a task that somebody else gave back must stop working on it.
        let holder = direct.filter(|_| action == Action::Release && own != lead).map(|(_, status)| (own, status));
        let told = direct.into_iter().chain(holder);
        let told = told.map(|(department, status)| Notice { department, task_id: task.task_id, status });
        let freed = self.freed_by(action, task.task_id).map(|other| Notice {
            department: &other.department,
            task_id: other.task_id,
            status: lang.pick("可以开始了", "can go ahead"),
        });
        told.chain(freed).collect()
    }

    /// The tasks that waited for this step and for nothing else.
    fn freed_by(&self, action: Action, id: TaskId) -> impl Iterator<Item = &Summary> {
        let was_waiting = move |other: &Summary| match action {
            Action::Complete => other.reviews.is_some() && other.is(State::Queued),
            Action::Ack => {
                other.dependencies().next().is_some() && (other.is(State::Queued) || other.is(State::Blocked))
            }
            _ => false,
        };
        self.dependents(id).filter(move |other| was_waiting(other) && !other.proposed && self.unmet(other).is_empty())
    }
}

fn addressee<'a>(action: Action, task: &'a Summary, lead: &'a str, lang: Lang) -> Option<(&'a str, &'static str)> {
    let own = task.department.as_str();
    let (department, zh, en) = match action {
        Action::Decline => (task.from_department.as_str(), "提案未被采纳", "was declined"),
        _ if task.resolution.is_some() => return None,
        Action::Enqueue | Action::Accept => (own, "有新任务", "is new"),
        Action::Rework => (own, "退回返工", "was sent back"),
        Action::Amend => (own, "有改动", "was amended"),
        Action::Authorize if task.authorization_state.allows_work() => (own, "用户已确认", "was confirmed by the user"),
        Action::Answer => (own, "已有答复", "has its answer"),
        Action::Propose => (lead, "有新提案", "is proposed"),
        Action::Complete => (lead, "已完成", "is done"),
        Action::Block => (lead, "受阻", "is blocked"),
        Action::Release => (lead, "已退回队列", "was given back"),
        Action::Wait => {
            (task.asks.as_deref().filter(|to| *to != USER).unwrap_or(lead), "有问题待答复", "has a question")
        }
        _ => return None,
    };
    Some((department, lang.pick(zh, en)))
}
