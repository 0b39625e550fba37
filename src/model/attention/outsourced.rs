//! Who must act on an outsourced task: its temporary session, the user or the lead.

use super::{Attention, Matter, NextStep, Outlook, Rules, Who};
use crate::model::task::{Decision, State, Summary};
use crate::model::temporary::{Outsourcing, PromotionState, SessionState, Stage};
use crate::model::{Action, TaskId};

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
            _ if is_at_work
                && (task.execution_state.is_paused() || outsourcing.session_state == SessionState::Standby) =>
            {
                self.of_resting(task, outsourcing)
            }
            _ if is_at_work && outsourcing.session_state != SessionState::Active => session(NextStep::ConfirmRule(id)),
            Stage::Provisioning | Stage::Confirming => session(NextStep::ConfirmRule(id)),
            Stage::Working => {
                // A candidate alone puts the question to a user who is not in the session's window.
                let steps = vec![NextStep::Deliver(id), NextStep::Do(Action::Candidate, id)];
                Outlook::Act(vec![Attention::new(executor, Matter::Outsourcing, task, steps)])
            }
            Stage::Accepting => {
                Outlook::Act(vec![Attention::new(Who::User, Matter::Trial, task, step(Action::AcceptCandidate))])
            }
            Stage::Submitting => session(NextStep::Do(Action::Submit, id)),
            Stage::Submitted => self.integrate(task),
            Stage::Testing | Stage::Promoting => self.of_delivery(task, outsourcing),
            Stage::Absorbing | Stage::Cleaning | Stage::Archiving | Stage::Done => self.of_ending(task, outsourcing),
        }
    }

    /// A lead that was transferred away from the workspace can give the work up, and take no step that needs git.
    pub(super) fn with_workspace_in_reach(&self, task: &'a Summary, outlook: Outlook<'a>) -> Outlook<'a> {
        let (lead, _) = self.0.team.lead();
        let is_apart = self.is_apart_from_lead(task);
        let Outlook::Act(mut matters) = outlook else { return outlook };
        let is_out_of_reach =
            |it: &&mut Attention| it.who == Who::Department(lead) && it.steps.first().is_some_and(needs_workspace);
        for it in matters.iter_mut().filter(|_| is_apart && !task.is_given_up()).filter(is_out_of_reach) {
            *it = if task.is_settled() {
                // Only the user can bring the lead back to that machine.
                Attention::new(Who::User, Matter::Stranded, task, vec![NextStep::Show(task.task_id)])
            } else {
                self.for_lead(Matter::Stranded, task, vec![NextStep::Do(Action::Abandon, task.task_id)])
            };
        }
        Outlook::Act(matters)
    }

    fn is_apart_from_lead(&self, task: &Summary) -> bool {
        let workspace = task.temporary.as_ref().and_then(|it| it.machine.as_ref());
        workspace.zip(self.0.holder(self.0.team.lead().0)).is_some_and(|(workspace, lead)| !workspace.is(lead))
    }

    /// The task is paused, or its session is on standby.
    fn of_resting(&self, task: &'a Summary, outsourcing: &Outsourcing) -> Outlook<'a> {
        let id = task.task_id;
        let tasks = self.0.tasks;
        if let Some(question) = self.question(task) {
            return Outlook::Act(vec![question]);
        }
        let holds_its_paths = |other: &&Summary| {
            other.task_id != id && tasks.waits_for_paths_of(task, other.task_id) && !tasks.waits_for_paths_of(other, id)
        };
        let holder = tasks.open().find(holds_its_paths).map(|holder| holder.task_id);
        if let Some(other) = tasks.objected_dependency(task).or(holder) {
            return Outlook::WaitsFor(other);
        }
        let resume = NextStep::Do(Action::ResumeOutsourced, id);
        if task.answered && !outsourcing.thread_id.is_empty() {
            Outlook::Act(vec![Attention::new(Who::Executor(id), Matter::Outsourcing, task, vec![resume])])
        } else if task.answered || !task.execution_state.is_paused() {
            self.lead_must(Matter::Outsourcing, task, vec![resume])
        } else {
            self.lead_must(Matter::Blocked, task, vec![resume, NextStep::Do(Action::Abandon, id)])
        }
    }

    /// From the lead's acknowledgement to the promotion.
    fn of_delivery(&self, task: &'a Summary, outsourcing: &Outsourcing) -> Outlook<'a> {
        let id = task.task_id;
        let tasks = self.0.tasks;
        let test = outsourcing.test.as_ref();
        let lead = |step| self.lead_must(Matter::Outsourcing, task, vec![step]);
        let rework = NextStep::Do(Action::ReworkOutsourced, id);
        let named = outsourcing.planned_audit.into_iter().chain(test.and_then(|test| test.audit));
        let audit = named.filter_map(|audit| tasks.get(audit)).find(|audit| audit.resolution.is_none());
        let unrecorded = audit.filter(|audit| !test.is_some_and(|test| test.is_verdict_of(audit)));
        let record = unrecorded.map(|audit| NextStep::RecordTest { work: id, audit: audit.task_id });
        // A test that the Python scripts recorded stands without its audit.
        let is_old_test = test.is_some_and(|test| test.verdict_digest.is_empty());
        let has_failed_as_it_is = tasks.objections(task).any(|failure| failure.work_round == task.round);
        match audit {
            Some(audit) if !audit.is(State::Acknowledged) => return Outlook::WaitsFor(audit.task_id),
            Some(audit) if audit.verdict == Some(Decision::Fail) => return lead(record.unwrap_or(rework)),
            None if test.is_some_and(|test| test.result == Decision::Fail) => return lead(rework),
            None if !is_old_test && !has_failed_as_it_is => return self.integrate(task),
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
            (None, _) => self.lead_must_check(task, NextStep::Land(id)),
        }
    }

    /// The delivery that can land as soon as this audit is acknowledged.
    pub(super) fn landing_after(&self, audit: &Summary) -> Option<TaskId> {
        let (id, round) = audit.reviews?;
        let work = self.0.tasks.get(id)?;
        let outsourcing = work.temporary.as_ref()?;
        let is_its_test = outsourcing.planned_audit == Some(audit.task_id) && round == work.round;
        let is_in_test = matches!(outsourcing.stage, Stage::Testing | Stage::Promoting) && !outsourcing.needs_reconcile;
        let has_passed = audit.verdict == Some(Decision::Pass) && self.0.tasks.holding_review(work).is_none();
        (is_its_test && is_in_test && has_passed && !self.is_apart_from_lead(work)).then_some(id)
    }

    /// The usual department cannot test the work if its session made an earlier round of it.
    fn integrate(&self, task: &'a Summary) -> Outlook<'a> {
        let id = task.task_id;
        let testers = self.0.team.testers();
        let step = match testers.iter().position(|department| self.can_do(department, Some(task))) {
            Some(0) => NextStep::Do(Action::Integrate, id),
            Some(other) => NextStep::IntegrateIn { work: id, department: testers[other].to_owned() },
            None => return self.lead_must(Matter::Stranded, task, vec![NextStep::Do(Action::Abandon, id)]),
        };
        self.lead_must_check(task, step)
    }

    /// `step` runs the task's checks. Once one has failed, it helps only if the main branch was at fault and is mended.
    fn lead_must_check(&self, task: &'a Summary, step: NextStep) -> Outlook<'a> {
        let rework = task.has_failed_check.then_some(NextStep::Do(Action::ReworkOutsourced, task.task_id));
        self.lead_must(Matter::Outsourcing, task, rework.into_iter().chain([step]).collect())
    }

    /// After the promotion or the abandonment. An audit can still fail what was promoted.
    fn of_ending(&self, task: &'a Summary, outsourcing: &'a Outsourcing) -> Outlook<'a> {
        let step = |action| vec![NextStep::Do(action, task.task_id)];
        let mut matters = Vec::new();
        match outsourcing.stage {
            Stage::Absorbing | Stage::Cleaning if outsourcing.promoted => {
                matters.push(self.for_lead(Matter::Outsourcing, task, vec![NextStep::Land(task.task_id)]));
            }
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

fn needs_workspace(step: &NextStep) -> bool {
    match step {
        NextStep::Do(action, _) => action.needs_workspace(),
        NextStep::Land(_) | NextStep::IntegrateIn { .. } | NextStep::RecordTest { .. } => true,
        _ => false,
    }
}
