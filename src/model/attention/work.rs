//! Who must act on a task that is not finished yet.

use super::{Attention, Matter, NextStep, Outlook, Rules, WORKING_STEPS, Who};
use crate::model::rules::{Refusal, made_the_work};
use crate::model::task::{Ask, Authorization, Dependency, Progress, State, Summary, USER};
use crate::model::{Action, TaskId};

impl<'a> Rules<'a> {
    pub(super) fn of_unfinished(&self, task: &'a Summary) -> Outlook<'a> {
        let (id, tasks) = (task.task_id, self.0.tasks);
        let steps = |actions: &[Action]| actions.iter().map(|action| NextStep::Do(*action, id)).collect();
        let own = |matter, actions: &[Action]| {
            Attention::new(Who::Department(&task.department), matter, task, steps(actions))
        };
        if task.proposed {
            return self.lead_must(Matter::Proposal, task, steps(&[Action::Accept, Action::Decline]));
        }
        if task.authorization_state == Authorization::UserRejected {
            return self.lead_must(Matter::Refused, task, steps(&[Action::Resolve]));
        }
        if !self.can_do(&task.department, tasks.subject_of(task)) {
            let way_out = if task.is(State::Claimed) { Action::Release } else { Action::Resolve };
            return self.lead_must(Matter::Stranded, task, steps(&[way_out]));
        }
        let unmet = tasks.unmet(task);
        let is_stranded = unmet.iter().any(|other| other.progress.is_dead());
        if task.is(State::Claimed) {
            return Outlook::Act(vec![match (task.brief_changed, is_stranded) {
                (_, true) => own(Matter::Stranded, &[Action::Release, Action::Complete]),
                (true, _) => own(Matter::BriefChanged, &[Action::Complete, Action::Release]),
                _ => own(Matter::InHand, &WORKING_STEPS),
            }]);
        }
        let mut matters = Vec::from_iter(self.question(task));
        matters.extend(task.needs_authorization().then(|| self.ask_user(Matter::Consent, Ask::Consent, task)));
        if is_stranded {
            matters.push(self.for_lead(Matter::Stranded, task, self.unstrand(task, &unmet)));
            // Its holder would otherwise go on waiting for what will never come.
            if task.execution_state.is_paused() && task.department != self.0.team.lead().0 {
                matters.push(own(Matter::Stranded, &[Action::Release]));
            }
        }
        if !matters.is_empty() {
            return Outlook::Act(matters);
        }
        // A reason in prose is never guessed at: somebody has to say that the task can go on.
        let is_freed = task.answered || task.replanned || (task.is(State::Blocked) && !task.blocked_on.is_empty());
        if task.execution_state.is_paused() && !is_freed {
            let resume = if tasks.obstacles(task).is_empty() { &[Action::Resume][..] } else { &[] };
            let actions = [&[Action::Answer, Action::Wait], resume, &[Action::Release]].concat();
            return self.lead_must(Matter::Blocked, task, steps(&actions));
        }
        let matter = if task.is(State::Queued) { Matter::Claim } else { Matter::Resume };
        match tasks.obstacles(task).first() {
            Some(Refusal::Waits { unmet, .. }) => Outlook::WaitsFor(self.holder_of(unmet[0])),
            Some(Refusal::DepartmentBusy { holding: other, .. } | Refusal::ImpactClashes { outsourced: other, .. }) => {
                Outlook::WaitsFor(*other)
            }
            Some(_) => Outlook::Act(vec![own(matter, &[Action::DeclareImpact])]),
            None if matter == Matter::Claim => Outlook::Act(vec![own(matter, &[Action::Claim])]),
            None => Outlook::Act(vec![own(matter, &[Action::Resume, Action::Release])]),
        }
    }

    /// The task's open question. One for a department that has since been deactivated goes to the lead.
    pub(super) fn question(&self, task: &'a Summary) -> Option<Attention<'a>> {
        let who = match task.asks.as_deref()? {
            USER => Who::User,
            to if self.can_do(to, None) => Who::Department(to),
            _ => Who::Department(self.0.team.lead().0),
        };
        Some(Attention::new(who, Matter::Question, task, vec![NextStep::Do(Action::Answer, task.task_id)]))
    }

    /// Whether a department is active and, for an audit of `work`, has a session that had no part in that.
    pub(super) fn can_do(&self, department: &str, work: Option<&Summary>) -> bool {
        let team = self.0.team;
        team.departments.get(department).is_some_and(|entry| {
            let is_maker =
                |work| team.session(entry.acting_thread()?).filter(|session| made_the_work(team, session, work));
            entry.active && work.and_then(is_maker).is_none()
        })
    }

    /// The task that has to move for a dependency to be met. For an audit, that may be the work which it judged.
    fn holder_of(&self, dependency: Dependency) -> TaskId {
        let work = self.0.tasks.get(dependency.task_id).and_then(|audit| self.0.tasks.subject_of(audit));
        let objected =
            work.filter(|work| dependency.progress == Progress::ObjectedTo && self.0.tasks.is_objected_to(work));
        objected.map_or(dependency.task_id, |work| work.task_id)
    }

    /// What the lead can do for a task that waits for something dead.
    fn unstrand(&self, task: &Summary, unmet: &[Dependency]) -> Vec<NextStep> {
        let (id, tasks) = (task.task_id, self.0.tasks);
        let is_unreadable =
            |other: &Dependency| tasks.is_damaged(other.task_id) || tasks.unreadable_audit_of(other.task_id).is_some();
        if unmet.iter().any(is_unreadable) {
            return vec![NextStep::Doctor];
        }
        let live: Vec<_> = task.dependencies().filter(|id| !tasks.dependency(*id, false).progress.is_dead()).collect();
        let drop_dead = (live.len() < task.dependencies().count()).then_some(NextStep::WaitOnlyFor(id, live));
        drop_dead.into_iter().chain([NextStep::Do(Action::Resolve, id)]).collect()
    }
}
