//! Who must act on a result: its auditor, the user or the lead.

use super::{Matter, NextStep, Outlook, Rules};
use crate::model::task::{Ask, ReviewState, State, Summary, TrialState};
use crate::model::{Action, TaskId};

impl<'a> Rules<'a> {
    pub(super) fn of_result(&self, task: &'a Summary) -> Outlook<'a> {
        let id = task.task_id;
        if let Some(work) = self.work_that_closes(task) {
            return Outlook::WaitsFor(work);
        }
        let can_rework = self.can_do(&task.department, self.0.tasks.subject_of(task));
        let rework: &[_] = if can_rework { &[NextStep::Do(Action::Rework, id)] } else { &[] };
        // The lead's reason cannot overrule the user, so they are asked again if the work cannot be sent back.
        if task.trial == Some(TrialState::Rejected) {
            return self.lead_must(Matter::Objection, task, [rework, &[NextStep::Do(Action::Trial, id)]].concat());
        }
        let of_audits = self.settle_objections(task, rework).or_else(|| self.await_review(task));
        let trial = || vec![self.ask_user(Matter::Trial, Ask::Trial, task)];
        // What the user was asked to try stays with them. Unasked, they get a new round only after its audits.
        let was_asked = task.trial == Some(TrialState::Requested);
        match of_audits {
            Some(Outlook::Act(matters)) if was_asked => Outlook::Act([matters, trial()].concat()),
            Some(outlook) if !was_asked => outlook,
            _ if task.awaits_trial() => Outlook::Act(trial()),
            _ => self.acknowledge(task, rework),
        }
    }

    /// The lead hears only of the work that queued an audit, since settling that closes the audit too.
    /// An audit that another task waits for is a matter of its own.
    fn work_that_closes(&self, audit: &Summary) -> Option<TaskId> {
        let tasks = self.0.tasks;
        let work = tasks.subject_of(audit).filter(|work| work.queues_audits && work.temporary.is_none())?;
        let waits = work.is_open() && tasks.closes_with_work(audit) && tasks.dependents(audit.task_id).next().is_none();
        waits.then_some(work.task_id)
    }

    /// A result that is not acknowledged yet waits for an audit that is pending or out of date.
    fn await_review(&self, task: &'a Summary) -> Option<Outlook<'a>> {
        if !task.is(State::Completed) {
            return None;
        }
        let review = self.0.tasks.deciding_review(task, self.0.outdated)?;
        match review.state {
            ReviewState::Pending => Some(Outlook::WaitsFor(review.task_id)),
            ReviewState::OutOfDate => Some(self.audit_again(task, review.task_id, &review.department)),
            _ => None,
        }
    }

    fn acknowledge(&self, task: &'a Summary, rework: &[NextStep]) -> Outlook<'a> {
        let review = self.0.tasks.deciding_review(task, self.0.outdated);
        let ack = match &review {
            Some(review) if self.0.tasks.is_damaged(review.task_id) => {
                return self.lead_must(Matter::Stranded, task, vec![NextStep::Doctor]);
            }
            Some(review) if review.state != ReviewState::Passed => NextStep::AckWithReason(task.task_id),
            _ => self.landing_after(task).map_or(NextStep::Do(Action::Ack, task.task_id), NextStep::Land),
        };
        let has_passed = review.is_some_and(|review| review.state == ReviewState::Passed);
        let mut outlook = self.lead_must(Matter::Acknowledge, task, [&[ack], rework].concat());
        if let Outlook::Act(matters) = &mut outlook {
            matters.iter_mut().for_each(|it| it.has_passed = has_passed);
        }
        outlook
    }

    /// While a failed audit stands, the work is the lead's to settle, unless that department is looking at it again.
    /// `rework` is the step that sends the work back, if there is one.
    pub(super) fn settle_objections(&self, work: &'a Summary, rework: &[NextStep]) -> Option<Outlook<'a>> {
        let tasks = self.0.tasks;
        let next_audit = |department: &str| {
            tasks.audits_of(work.task_id).find(|audit| audit.is_unfinished() && audit.department == department)
        };
        let unattended = tasks.objections(work).filter(|failure| next_audit(&failure.department).is_none());
        let Some(failure) = unattended.max_by_key(|failure| failure.work_round) else {
            let audit = tasks.objections(work).find_map(|failure| next_audit(&failure.department))?;
            return Some(Outlook::WaitsFor(audit.task_id));
        };
        if failure.work_round != work.round {
            return Some(self.audit_again(work, failure.audit, &failure.department));
        }
        Some(self.lead_must(Matter::Objection, work, [rework, &[NextStep::AckWithReason(work.task_id)]].concat()))
    }

    /// The lead has `department` judge `work` once more, in the same audit if that can be, or gives a reason not to.
    fn audit_again(&self, work: &'a Summary, audit: TaskId, department: &str) -> Outlook<'a> {
        let is_reusable = |audit: &Summary| audit.execution_state.is_finished() && audit.department == department;
        let mut steps = Vec::new();
        if self.can_do(department, Some(work)) {
            steps.push(if self.0.tasks.get(audit).is_some_and(is_reusable) {
                NextStep::Do(Action::Rework, audit)
            } else {
                NextStep::NewAudit { work: work.task_id, department: department.to_owned() }
            });
        }
        steps.push(NextStep::AckWithReason(work.task_id));
        self.lead_must(Matter::AuditAgain, work, steps)
    }
}
