//! New tasks: dispatched by the lead, or proposed by anybody.

use super::{Deciding, Refusal, Result, TaskCommand, require_unfrozen};
use crate::model::task::{Authorization, Brief, Closing, Progress, ResolutionState, Subject, Task};
use crate::model::{Action, Lang, TaskId, text};

#[derive(Clone, Debug)]
pub struct NewTask {
    /// An id that no task has.
    pub task_id: TaskId,
    pub brief: Brief,
    pub department: String,
    pub from_department: String,
    pub is_proposal: bool,
    /// Whether it is the user's request to the lead.
    pub is_request: bool,
    pub reviews: Option<TaskId>,
    pub replaces: Option<TaskId>,
    pub authorization: Option<Authorization>,
    pub authorization_evidence: String,
    pub client_key: String,
    /// The task that has this client key, or else the one that this very command made as a replacement.
    pub made_before: Option<TaskId>,
}

impl NewTask {
    pub(super) fn action(&self) -> Action {
        if self.is_request {
            return Action::Tell;
        }
        if self.is_proposal { Action::Propose } else { Action::Enqueue }
    }
}

impl Deciding<'_> {
    pub(super) fn create(&mut self, new: &NewTask) -> Result<()> {
        let task_id = match new.made_before {
            Some(id) => {
                let first = self.state.record(id)?.history.first();
                if first.is_none_or(|first| first.request != self.facts.request) {
                    return Err(Refusal::ClientKeyUsed(id));
                }
                id
            }
            None => self.make(new)?,
        };
        // The new task is written first, so a crash between the two leaves nothing that a retry cannot finish.
        if let Some(old) = new.replaces {
            let reason = format!("{}{}", self.state.lang.pick("由新任务取代:", "replaced by: "), new.brief.title);
            let closing = Closing { state: ResolutionState::Superseded, reason, evidence: task_id.path() };
            self.follow_up(old, TaskCommand::close(closing, Some(task_id)));
        }
        Ok(())
    }

    fn make(&mut self, new: &NewTask) -> Result<TaskId> {
        require_unfrozen(&self.state, self.effect)?;
        let (name, department) = self.state.team.find_active(&new.department)?;
        let to = (name, department.tier());
        let mut task =
            Task::new(new.task_id, new.brief.clone(), to, &new.from_department, self.state.lang, self.facts.at());
        task.proposed = new.is_proposal;
        task.client_key.clone_from(&new.client_key);
        task.arrival = self.next_arrival();
        if let Some(subject) = new.reviews {
            let subject = self.state.record(subject)?;
            subject.require_unresolved(Action::Enqueue)?;
            subject.require_more_than_question(Action::Enqueue)?;
            if !task.is_audit() {
                return Err(Refusal::NoAuditDepartment { flag: "--reviews", department: name.to_owned() });
            }
            task.reviews = Some(Subject::new(subject.task_id, subject.round()));
        }
        task.start_authorization(new.authorization.unwrap_or_default(), &new.authorization_evidence)?;
        if let Some(old) = new.replaces {
            self.inherit(&mut task, self.state.record(old)?, new.authorization);
        }
        self.require_reviewers(&task)?;
        self.add_default_checks(&mut task);
        for dead in self.state.tasks.unmet(&task.summary()).iter().filter(|it| it.progress.is_dead()) {
            self.warn("TASK_STRANDED", format!("{} waits for {}", task.task_id, dead.describe(Lang::En)));
        }
        let entry = self.entry(new.action());
        self.put_task(None, task, entry)?;
        Ok(new.task_id)
    }

    /// A clock that runs behind must not put a new task before those that are there.
    pub(super) fn next_arrival(&self) -> i64 {
        let arrivals = self.state.tasks.known().values().map(|other| other.arrival.saturating_add(1));
        arrivals.fold(self.facts.now.micros(), i64::max)
    }

    /// A replacement is no way around the user's word, a dependency or an audit: what was left unsaid carries over.
    fn inherit(&mut self, task: &mut Task, old: &Task, given: Option<Authorization>) {
        let mut kept = Vec::new();
        task.replaces = Some(old.task_id);
        let needs_user = match given {
            None => old.authorization_state != Authorization::None,
            Some(Authorization::None) => !old.authorization_state.allows_work(),
            Some(_) => false,
        };
        if needs_user {
            task.ask_again(old.task_id.as_str(), self.state.lang, self.facts.at());
            kept.push("the need for the user's confirmation".to_owned());
        }
        if task.after.is_empty() {
            let old = old.summary();
            let waits = old.dependencies().map(|id| self.state.tasks.dependency(id, false));
            let live = waits.filter(|it| it.progress != Progress::Met && !it.progress.is_dead());
            task.after = live.map(|it| it.task_id).collect();
            kept.extend(task.after.iter().map(|id| format!("the dependency on {id}")));
        }
        if task.checks.is_empty() {
            task.checks = old.checks.iter().filter(|name| self.state.checks.find(name).is_ok()).cloned().collect();
            kept.extend(task.checks.iter().map(|name| format!("the check {name}")));
        }
        if task.reviews.is_none() && task.is_audit() {
            task.reviews = old.reviews.as_ref().map(|subject| Subject::new(subject.task_id, subject.round));
            kept.extend(task.reviews.iter().map(|subject| format!("the audit of {}", subject.task_id)));
        }
        if task.review_by.is_empty() {
            task.review_by = old.review_by.iter().filter(|name| **name != task.department).cloned().collect();
            kept.extend(task.review_by.iter().map(|name| format!("the audit by {name}")));
        }
        if !kept.is_empty() {
            self.warn("TASK_INHERITED", format!("from {}: {}", old.task_id, text::list(kept)));
        }
    }
}
