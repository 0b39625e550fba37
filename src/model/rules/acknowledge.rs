//! Acknowledging a result, and the three ways in which a failed audit is lifted.

use super::{Deciding, OutsourcingFault, Refusal, Result, TaskCommand};
use crate::model::TaskId;
use crate::model::task::{Decision, Failure, ObjectionState, ReviewState, Summary, Task, TrialState, Verdict};

impl<'a> Deciding<'a> {
    /// It means "received", not "passed". Past an objection, or an audit that has not passed, it needs a reason.
    ///
    /// `is_alone` says that the command names no other task. The reason is then surely meant for this one, and it
    /// also overrules the audits of work that is acknowledged already or outsourced.
    pub(super) fn acknowledge(&mut self, task: &mut Task, reason: &str, is_alone: bool) -> Result<()> {
        let task_id = task.task_id;
        let tasks = self.state.tasks;
        let summary = tasks.get(task_id).ok_or(Refusal::NoTask(task_id))?;
        let has_own_reason = !reason.is_empty() && is_alone;
        let is_outsourced = task.temporary_executor.is_some();
        if has_own_reason && (is_outsourced || summary.is_settled()) && self.has_failure_to_overrule(summary) {
            return Ok(());
        }
        if is_outsourced {
            return Err(Refusal::Outsourcing(task_id, OutsourcingFault::IsOutsourced));
        }
        if !task.was_closed_with_work() {
            task.acknowledge(&self.author())?;
        }
        let review = tasks.deciding_review(summary, self.state.outdated).filter(|it| it.state != ReviewState::Passed);
        if reason.is_empty() && (review.is_some() || summary.rejected) {
            return Err(Refusal::NeedsReason { task_id, review });
        }
        if !has_own_reason && let Some(failure) = self.failures_of_settled_work(summary).first() {
            let remedy = format!("to keep the work as it is: agent-team task ack {task_id} --reason TEXT");
            let until = format!("it stays in status until it is sent back or passes another audit; {remedy}");
            self.warn("TASK_FAILURE_STANDS", format!("{} | {until}", failure.work));
        }
        if summary.rejected || summary.trial == Some(TrialState::Requested) {
            let state = if summary.rejected { TrialState::Rejected } else { TrialState::Requested };
            self.warn("TASK_TRIAL", format!("{task_id} | the user's trial is {state}"));
        }
        Ok(())
    }

    /// One that is overruled already counts too, so that the command can be repeated.
    fn has_failure_to_overrule(&self, task: &'a Summary) -> bool {
        let audits = self.state.tasks.audits_of(task.task_id).chain([task]);
        let mut failures = audits.flat_map(|audit| &audit.failures);
        !self.overruled_by_ack(task, true).is_empty() || failures.any(|it| it.state == Some(ObjectionState::Overruled))
    }

    /// The failures that `ack --reason` of this task answers.
    fn overruled_by_ack(&self, task: &'a Summary, is_alone: bool) -> Vec<&'a Failure> {
        let mut failures: Vec<_> = self.state.tasks.objections(task).collect();
        if is_alone {
            failures.extend(self.failures_of_settled_work(task));
        }
        failures
    }

    /// This audit's standing failures, if the work is acknowledged or promoted.
    fn failures_of_settled_work(&self, audit: &Summary) -> Vec<&'a Failure> {
        let tasks = self.state.tasks;
        let Some(work) = tasks.subject_of(audit).filter(|work| work.is_settled()) else { return Vec::new() };
        tasks.objections(work).filter(|failure| failure.audit == audit.task_id).collect()
    }

    /// Has each audit record that its failure is lifted, if `command` lifts it. `task` is as the command left it.
    pub(super) fn lift_objections(&mut self, task: &Task, command: &TaskCommand) {
        match command {
            TaskCommand::Complete { .. } => self.lift_by_pass(task),
            TaskCommand::Ack { reason, is_alone } => {
                // The audit's own `complete` may have been killed before it got that far.
                self.lift_by_pass(task);
                if !reason.is_empty() {
                    let failures = self.overruled_by_ack(&self.state.tasks.known()[&task.task_id], *is_alone);
                    self.lift(&failures, ObjectionState::Overruled, reason);
                }
            }
            TaskCommand::Close { .. } => self.lift_for_closed_work(task.task_id),
            _ => {}
        }
    }

    fn lift_by_pass(&mut self, audit: &Task) {
        let tasks = self.state.tasks;
        if let (Some(Verdict { decision: Decision::Pass, .. }), Some(subject)) = (&audit.verdict, &audit.reviews)
            && let Some(work) = tasks.get(subject.task_id)
        {
            let own = tasks.objections(work).filter(|failure| failure.department == audit.department);
            let seen: Vec<_> = own.filter(|failure| subject.objections_seen.contains(&failure.name())).collect();
            self.lift(&seen, ObjectionState::Passed, audit.task_id.as_str());
        }
    }

    pub(super) fn lift_for_closed_work(&mut self, work: TaskId) {
        // Not only the work's own audits: one that was sent back may have moved on to the work's replacement.
        let failures = self.state.tasks.known().values().flat_map(|audit| &audit.failures);
        let standing: Vec<_> =
            failures.filter(|it| it.work == work && it.state == Some(ObjectionState::Standing)).collect();
        self.lift(&standing, ObjectionState::WorkClosed, work.as_str());
    }

    fn lift(&mut self, failures: &[&Failure], how: ObjectionState, why: &str) {
        for of_one_audit in failures.chunk_by(|one, other| one.audit == other.audit) {
            let failures = of_one_audit.iter().copied().cloned().collect();
            self.follow_up(of_one_audit[0].audit, TaskCommand::Lift { failures, how, why: why.to_owned() });
        }
    }

    /// Writes down what an earlier version left unsaid, before the audit changes and it can no longer be told.
    /// The Python scripts kept a verdict only in the report, and 2.0.0 did not record whether a failure stands.
    pub(super) fn keep_old_verdict(&self, audit: &mut Task) {
        let tasks = self.state.tasks;
        let Some(summary) = tasks.get(audit.task_id) else { return };
        if let (None, Some(decision)) = (&audit.verdict, summary.verdict) {
            audit.verdict = Some(Verdict { report_sha256: String::new(), ..Verdict::new(decision, "") });
        }
        for failure in summary.failures.iter().filter(|failure| failure.state.is_none()) {
            let Some(work) = tasks.get(failure.work) else { continue };
            if work.is_given_up() {
                audit.set_objection(failure, ObjectionState::WorkClosed);
            } else if tasks.stands(failure, work) {
                audit.set_objection(failure, ObjectionState::Standing);
            }
        }
    }
}
