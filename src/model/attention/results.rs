//! Who must act on a result: its auditor, the user or the lead.

use super::{Matter, NextStep, Outlook, Rules};
use crate::model::task::{Ask, Review, ReviewState, State, Summary, TrialState};
use crate::model::{Action, TaskId};

impl<'a> Rules<'a> {
    pub(super) fn of_result(&self, task: &'a Summary) -> Outlook<'a> {
        let id = task.task_id;
        let rework = Vec::from_iter(self.can_rework(task).then_some(NextStep::Do(Action::Rework, id)));
        // The lead's reason cannot overrule the user, so they are asked again if the work cannot be sent back.
        if task.trial == Some(TrialState::Rejected) {
            return self.lead_must(Matter::Objection, task, [rework, vec![NextStep::Do(Action::Trial, id)]].concat());
        }
        let trial = task.awaits_trial().then(|| self.ask_user(Matter::Trial, Ask::Trial, task));
        // What the user was asked to try stays with them. Unasked, they get a new round only after its audits.
        let asked = trial.clone().filter(|_| task.trial.is_some());
        let with_user = |outlook| match (outlook, asked) {
            (Outlook::Act(matters), Some(trial)) => Outlook::Act([matters, vec![trial]].concat()),
            (Outlook::WaitsFor(_), Some(trial)) => Outlook::Act(vec![trial]),
            (outlook, None) => outlook,
        };
        if let Some(outlook) = self.settle_objections(task, &rework) {
            return with_user(outlook);
        }
        let review = self.0.tasks.deciding_review(task, self.0.outdated).filter(|_| task.is(State::Completed));
        let with_reason = |first: Vec<NextStep>| [first, vec![NextStep::AckWithReason(id)]].concat();
        match (review, trial) {
            (Some(Review { state: ReviewState::Pending, task_id, .. }), _) => with_user(Outlook::WaitsFor(task_id)),
            (Some(Review { state: ReviewState::OutOfDate, task_id, department, .. }), _) => {
                let steps = with_reason(self.audit_again(task, task_id, &department));
                with_user(self.lead_must(Matter::AuditAgain, task, steps))
            }
            (_, Some(trial)) => Outlook::Act(vec![trial]),
            (Some(review), None) if self.0.tasks.is_damaged(review.task_id) => {
                self.lead_must(Matter::Stranded, task, vec![NextStep::Doctor])
            }
            (Some(review), None) if review.state != ReviewState::Passed => {
                self.lead_must(Matter::Acknowledge, task, [with_reason(Vec::new()), rework].concat())
            }
            _ => self.lead_must(Matter::Acknowledge, task, [vec![NextStep::Do(Action::Ack, id)], rework].concat()),
        }
    }

    /// While a failed audit stands, the work is the lead's to settle, unless that department is looking at it again.
    /// `rework` is the step that sends the work back, if there is one.
    pub(super) fn settle_objections(&self, work: &'a Summary, rework: &[NextStep]) -> Option<Outlook<'a>> {
        let tasks = self.0.tasks;
        let retrial = |department: &str| {
            tasks.audits_of(work.task_id).find(|audit| audit.is_unfinished() && audit.department == department)
        };
        let unattended = tasks.objections(work).filter(|failure| retrial(&failure.department).is_none());
        let Some(failure) = unattended.max_by_key(|failure| failure.work_round) else {
            let audit = tasks.objections(work).find_map(|failure| retrial(&failure.department))?;
            return Some(Outlook::WaitsFor(audit.task_id));
        };
        let (matter, mut steps) = if failure.work_round == work.round {
            (Matter::Objection, rework.to_vec())
        } else {
            (Matter::AuditAgain, self.audit_again(work, failure.audit, &failure.department))
        };
        steps.push(NextStep::AckWithReason(work.task_id));
        Some(self.lead_must(matter, work, steps))
    }

    /// The step that has `department` judge `work` once more: the same audit again if that can be, else a new one.
    pub(super) fn audit_again(&self, work: &Summary, audit: TaskId, department: &str) -> Vec<NextStep> {
        let is_reusable = |audit: &Summary| audit.execution_state.is_finished() && audit.department == department;
        match self.0.tasks.get(audit) {
            _ if !self.can_do(department, Some(work)) => Vec::new(),
            Some(summary) if is_reusable(summary) => vec![NextStep::Do(Action::Rework, audit)],
            _ => vec![NextStep::NewAudit { work: work.task_id, department: department.to_owned() }],
        }
    }

    fn can_rework(&self, task: &Summary) -> bool {
        self.can_do(&task.department, self.0.tasks.subject_of(task))
    }
}
