//! Who must act on an outsourced task: its temporary session, the user or the lead.

use super::{Attention, Matter, NextStep, Outlook, Rules, Who};
use crate::model::Action;
use crate::model::task::{Decision, State, Summary};
use crate::model::temporary::{Outsourcing, PromotionState, SessionState, Stage};

impl<'a> Rules<'a> {
    pub(super) fn of_outsourced(&self, task: &'a Summary, outsourcing: &'a Outsourcing) -> Outlook<'a> {
        let id = task.task_id;
        let step = |action| vec![NextStep::Do(action, id)];
        let lead = |action| self.lead_must(Matter::Outsourcing, task, step(action));
        // Until it has a session, it is the user's to open one.
        let executor = if outsourcing.thread_id.is_empty() { Who::User } else { Who::Executor(id) };
        let session = |step| Outlook::Act(vec![Attention::new(executor, Matter::Outsourcing, task, vec![step])]);
        let is_at_work = outsourcing.promotion_state == PromotionState::NotSubmitted;
        match outsourcing.stage {
            _ if outsourcing.needs_reconcile => lead(Action::Reconcile),
            _ if is_at_work && task.execution_state.is_paused() => match self.question(task) {
                Some(question) => Outlook::Act(vec![question]),
                None if task.answered => session(NextStep::Do(Action::ResumeOutsourced, id)),
                None => self.of_blocked_executor(task),
            },
            _ if is_at_work && outsourcing.session_state == SessionState::Standby => lead(Action::ResumeOutsourced),
            _ if is_at_work && outsourcing.session_state != SessionState::Active => session(NextStep::ConfirmRule(id)),
            Stage::Provisioning | Stage::Confirming => session(NextStep::ConfirmRule(id)),
            Stage::Working => session(NextStep::Do(Action::Candidate, id)),
            Stage::Accepting => {
                Outlook::Act(vec![Attention::new(Who::User, Matter::Trial, task, step(Action::AcceptCandidate))])
            }
            Stage::Submitting => session(NextStep::Do(Action::Submit, id)),
            Stage::Submitted => lead(Action::ReceiveDelivery),
            Stage::Testing | Stage::Promoting => self.of_delivery(task, outsourcing),
            Stage::Absorbing | Stage::Cleaning | Stage::Archiving | Stage::Done => self.of_ending(task, outsourcing),
        }
    }

    /// One that wanted another task's paths waits for that task. Any other obstacle is the lead's.
    fn of_blocked_executor(&self, task: &'a Summary) -> Outlook<'a> {
        let tasks = self.0.tasks;
        let holder =
            tasks.open().find(|other| other.task_id != task.task_id && tasks.waits_for_paths_of(task, other.task_id));
        let steps = [Action::ResumeOutsourced, Action::Abandon].map(|action| NextStep::Do(action, task.task_id));
        holder.map_or_else(
            || self.lead_must(Matter::Blocked, task, steps.into()),
            |holder| Outlook::WaitsFor(holder.task_id),
        )
    }

    /// From the lead's acknowledgement to the promotion.
    fn of_delivery(&self, task: &'a Summary, outsourcing: &Outsourcing) -> Outlook<'a> {
        let (id, tasks, test) = (task.task_id, self.0.tasks, outsourcing.test.as_ref());
        let lead = |step| self.lead_must(Matter::Outsourcing, task, vec![step]);
        let rework = NextStep::Do(Action::ReworkOutsourced, id);
        let named = outsourcing.planned_audit.into_iter().chain(test.and_then(|test| test.audit));
        let audit = named.filter_map(|audit| tasks.get(audit)).find(|audit| audit.resolution.is_none());
        let is_recorded = audit.zip(test).is_some_and(|(audit, test)| {
            test.audit == Some(audit.task_id) && ["", &*audit.verdict_digest].contains(&test.verdict_digest.as_str())
        });
        let record =
            audit.filter(|_| !is_recorded).map(|audit| NextStep::RecordTest { work: id, audit: audit.task_id });
        let has_failed = test.is_some_and(|test| test.result == Decision::Fail);
        // A test that the Python scripts recorded stands without its audit.
        let is_untested = test.is_none_or(|test| !test.verdict_digest.is_empty());
        let failed_as_it_is = tasks.objections(task).any(|failure| failure.work_round == task.round);
        match audit {
            Some(audit) if !audit.is(State::Acknowledged) => return Outlook::WaitsFor(audit.task_id),
            Some(audit) if audit.verdict == Some(Decision::Fail) => return lead(record.unwrap_or(rework)),
            None if has_failed => return lead(rework),
            None if is_untested && !failed_as_it_is => return lead(NextStep::Do(Action::Integrate, id)),
            _ => {}
        }
        if let Some(outlook) = self.settle_objections(task, &[rework]) {
            return outlook;
        }
        match (tasks.holding_review(task), audit) {
            (Some(review), _) if tasks.is_damaged(review.task_id) => lead(NextStep::Doctor),
            (Some(review), _) => Outlook::WaitsFor(review.task_id),
            (None, Some(audit)) if audit.reviews.is_some_and(|(_, round)| round != task.round) => {
                lead(NextStep::Do(Action::Rework, audit.task_id))
            }
            (None, _) => lead(record.unwrap_or(NextStep::Do(Action::Promote, id))),
        }
    }

    /// After the promotion or the abandonment. An audit can still fail what was promoted.
    fn of_ending(&self, task: &'a Summary, outsourcing: &'a Outsourcing) -> Outlook<'a> {
        let step = |action| vec![NextStep::Do(action, task.task_id)];
        let mut matters = Vec::new();
        match outsourcing.stage {
            Stage::Absorbing => matters.push(self.for_lead(Matter::Outsourcing, task, step(Action::Absorb))),
            Stage::Cleaning => matters.push(self.for_lead(Matter::Outsourcing, task, step(Action::Cleanup))),
            Stage::Archiving => {
                let archive = Attention::new(Who::User, Matter::Archive, task, step(Action::MarkSession));
                matters.push(Attention { thread: &outsourcing.thread_id, ..archive });
            }
            _ => {}
        }
        if outsourcing.is_cleaned() && task.is(State::Completed) {
            matters.push(self.for_lead(Matter::Acknowledge, task, step(Action::ReceiveDelivery)));
        }
        match self.settle_objections(task, &[]) {
            Some(Outlook::Act(objections)) => Outlook::Act([matters, objections].concat()),
            Some(waiting) if matters.is_empty() => waiting,
            _ => Outlook::Act(matters),
        }
    }
}
