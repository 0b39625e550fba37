//! Who must act on a task that is not finished yet.

use super::{Attention, Matter, NextStep, Outlook, Rules, WORKING_STEPS, Who};
use crate::model::rules::{Refusal, made_the_work};
use crate::model::task::{Ask, Authorization, Dependency, Progress, State, Summary, USER};
use crate::model::{Action, TaskId};

impl<'a> Rules<'a> {
    pub(super) fn of_unfinished(&self, task: &'a Summary) -> Outlook<'a> {
        let tasks = self.0.tasks;
        let steps = |actions: &[Action]| actions.iter().map(|action| NextStep::Do(*action, task.task_id)).collect();
        let own = |matter, actions: &[Action]| {
            Attention::new(Who::Department(&task.department), matter, task, steps(actions))
        };
        if task.is_open_request() {
            let id = task.task_id;
            return self.lead_must(
                Matter::Request,
                task,
                vec![NextStep::Do(Action::Answer, id), NextStep::TaskFromRequest(id)],
            );
        }
        if task.proposed {
            return self.lead_must(Matter::Proposal, task, steps(&[Action::Accept, Action::Decline]));
        }
        if task.authorization_state == Authorization::UserRejected {
            let mut matters = vec![self.for_lead(Matter::Refused, task, steps(&[Action::Resolve]))];
            // Its holder may be at work on it still.
            let is_held = task.execution_state.is_paused() && self.can_do(&task.department, None);
            if is_held && task.department != self.0.team.lead().0 {
                matters.push(own(Matter::Refused, &[Action::Release]));
            }
            return Outlook::Act(matters);
        }
        if !self.can_do(&task.department, tasks.subject_of(task)) {
            let way_out = if task.is(State::Claimed) { Action::Release } else { Action::Resolve };
            return self.lead_must(Matter::Stranded, task, steps(&[way_out]));
        }
        let unmet = tasks.unmet(task);
        let is_stranded = unmet.iter().any(|other| other.progress.is_dead());
        if task.is(State::Claimed) {
            let matter = if is_stranded {
                own(Matter::Stranded, &[Action::Release, Action::Complete])
            } else if task.brief_changed {
                own(Matter::BriefChanged, &[Action::Complete, Action::Release])
            } else if self.0.checks.has_freed(task.task_id, task.revision) {
                own(Matter::Resume, &WORKING_STEPS)
            } else {
                own(Matter::InHand, &WORKING_STEPS)
            };
            return Outlook::Act(vec![matter]);
        }
        let mut matters = Vec::from_iter(self.question(task));
        if task.needs_authorization() {
            matters.push(self.ask_user(Matter::Consent, Ask::Consent, task));
        }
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
            let (lead, _) = self.0.team.lead();
            let can_resume = tasks.obstacles(task).is_empty()
                && self.can_do(lead, tasks.subject_of(task))
                && self.0.holder(lead).map(|it| &it.id) == self.0.holder(&task.department).map(|it| &it.id);
            let resume: &[_] = if can_resume { &[Action::Resume] } else { &[] };
            let actions = [&[Action::Answer, Action::Wait], resume, &[Action::Release]].concat();
            return self.lead_must(Matter::Blocked, task, steps(&actions));
        }
        if let Some(department) = self.0.awaited_department(task) {
            return Outlook::Act(vec![Attention::new(
                Who::Department(department),
                Matter::Moved,
                task,
                vec![NextStep::Sync],
            )]);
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

    /// The questions are closed, so these hold nothing up. The lead hears for a department that is gone.
    pub(super) fn unheard_answers(&self) -> impl Iterator<Item = Attention<'a>> {
        self.0.tasks.iter().filter(|task| task.unheard_answer.is_some()).map(|task| {
            let asker = if self.can_do(&task.department, None) { &task.department } else { self.0.team.lead().0 };
            let steps = vec![NextStep::Do(Action::Heard, task.task_id)];
            Attention::new(Who::Department(asker), Matter::Answered, task, steps)
        })
    }

    /// Whether a department is active and, for an audit of `work`, has a session that had no part in that.
    pub(super) fn can_do(&self, department: &str, work: Option<&Summary>) -> bool {
        let team = self.0.team;
        let Some(entry) = team.departments.get(department).filter(|entry| entry.active) else { return false };
        let Some(work) = work else { return true };
        let session = entry.acting_thread().and_then(|thread| team.session(thread));
        !session.is_some_and(|session| made_the_work(team, &session, work))
    }

    /// The task that has to move for a dependency to be met. For an audit, that may be the work which it judged.
    fn holder_of(&self, dependency: Dependency) -> TaskId {
        match dependency.progress {
            Progress::ObjectedTo => self.0.tasks.objected_work(dependency.task_id).unwrap_or(dependency.task_id),
            _ => dependency.task_id,
        }
    }

    /// What the lead can do for a task that waits for something dead.
    fn unstrand(&self, task: &Summary, unmet: &[Dependency]) -> Vec<NextStep> {
        let tasks = self.0.tasks;
        let mut steps = Vec::new();
        for Dependency { task_id, progress } in unmet.iter().copied() {
            if tasks.is_damaged(task_id) || tasks.unreadable_audit_of(task_id).is_some() {
                return vec![NextStep::Doctor];
            }
            // The task was meant to wait for a pass, so a new one is better than none.
            if let (Progress::AuditOutOfDate, Some(audit)) = (progress, tasks.get(task_id))
                && let Some(work) = tasks.subject_of(audit).and_then(|work| tasks.get(tasks.successor(work.task_id)))
                && audit.execution_state.is_finished()
                && !work.is_given_up()
                && self.can_do(&audit.department, Some(work))
            {
                steps.push(NextStep::Do(Action::Rework, task_id));
            }
        }
        steps.extend(self.drop_dependencies(task, |dependency| dependency.progress.is_dead()));
        steps.push(NextStep::Do(Action::Resolve, task.task_id));
        steps
    }

    /// The step that drops the dependencies which `is_unwanted`, if the task has any.
    fn drop_dependencies(&self, task: &Summary, is_unwanted: impl Fn(Dependency) -> bool) -> Option<NextStep> {
        let kept: Vec<_> = task.dependencies().filter(|id| !is_unwanted(self.0.tasks.dependency(*id, false))).collect();
        (kept.len() < task.dependencies().count()).then_some(NextStep::WaitOnlyFor(task.task_id, kept))
    }

    /// The lead's way out of a ring: to drop a dependency, or else to give a task other write paths or close it.
    pub(super) fn break_ring(&self, ring: &[(TaskId, TaskId)]) -> Option<Attention<'a>> {
        let mut last_resort = None;
        for &(id, awaited) in ring {
            let task = self.0.tasks.get(id)?;
            if task.temporary.is_some() || !task.is_unfinished() {
                continue;
            }
            if let Some(step) =
                self.drop_dependencies(task, |it| it.progress != Progress::Met && self.holder_of(it) == awaited)
            {
                return Some(self.for_lead(Matter::Stranded, task, vec![step]));
            }
            let close = NextStep::Do(Action::Resolve, id);
            if let Some(Refusal::ImpactClashes { .. }) = self.0.tasks.obstacles(task).first() {
                last_resort = Some((task, vec![NextStep::Do(Action::DeclareImpact, id), close]));
            } else {
                last_resort.get_or_insert((task, vec![close]));
            }
        }
        last_resort.map(|(task, steps)| self.for_lead(Matter::Stranded, task, steps))
    }
}
