//! Acknowledging a result, and the three ways in which a failed audit is lifted.

use super::{Deciding, OutsourcingFault, Refusal, Result, TaskCommand};
use crate::model::task::{Decision, Failure, ObjectionState, ReviewState, State, Summary, Task, TrialState};

impl<'a> Deciding<'a> {
    /// It means "received", not "passed". Past an objection, or a review that has not passed, it needs a reason.
    /// A reason that was given for several tasks may be meant for another, so it does more if this one `is_alone`.
    pub(super) fn acknowledge(&mut self, task: &mut Task, reason: &str, is_alone: bool) -> Result<()> {
        let (task_id, tasks) = (task.task_id, self.state.tasks);
        let summary = tasks.get(task_id).ok_or(Refusal::NoTask(task_id))?;
        // A failure can come after the acknowledgement, and then the reason does too.
        let has_reason = !reason.is_empty() && is_alone;
        let was_overruled =
            |audit: &Summary| audit.failures.iter().any(|it| it.state == Some(ObjectionState::Overruled));
        let only_overrules = has_reason
            && (!self.overruled_by_ack(summary, is_alone).is_empty()
                || tasks.audits_of(task_id).chain([summary]).any(was_overruled));
        if task.temporary_executor.is_some() && !only_overrules {
            return Err(Refusal::Outsourcing(task_id, OutsourcingFault::IsOutsourced));
        }
        if only_overrules && (task.temporary_executor.is_some() || task.execution_state == State::Acknowledged) {
            return Ok(());
        }
        task.acknowledge(&self.author())?;
        let review = tasks.deciding_review(summary, self.state.outdated).filter(|it| it.state != ReviewState::Passed);
        if reason.is_empty() && (review.is_some() || summary.rejected) {
            return Err(Refusal::NeedsReason { task_id, review });
        }
        if let Some(work) = tasks.subject_of(summary).filter(|work| work.is_settled() && !has_reason)
            && tasks.objections(work).any(|failure| failure.audit == task_id)
        {
            let remedy = format!("to keep the work as it is: agent-team task ack {task_id} --reason TEXT");
            let until = format!("it stays in status until it is sent back or passes another audit; {remedy}");
            self.warn("TASK_FAILURE_STANDS", format!("{} | {until}", work.task_id));
        }
        if summary.rejected || summary.trial == Some(TrialState::Requested) {
            let state = if summary.rejected { TrialState::Rejected } else { TrialState::Requested };
            self.warn("TASK_TRIAL", format!("{task_id} | the user's trial is {state}"));
        }
        Ok(())
    }

    /// The failures that `ack --reason` of this task answers: those against it and, for an audit that is named
    /// alone, its own against work that is acknowledged already.
    fn overruled_by_ack(&self, task: &'a Summary, is_alone: bool) -> Vec<&'a Failure> {
        let tasks = self.state.tasks;
        let settled = tasks.subject_of(task).filter(|work| is_alone && work.is_settled());
        let own = settled.into_iter().flat_map(|work| tasks.objections(work)).filter(|it| it.audit == task.task_id);
        tasks.objections(task).chain(own).collect()
    }

    /// Has each audit record that its failure is lifted, if `command` lifts it. `task` is as the command left it.
    pub(super) fn lift_objections(&mut self, task: &Task, command: &TaskCommand) {
        let tasks = self.state.tasks;
        let Some(summary) = tasks.get(task.task_id) else { return };
        match command {
            TaskCommand::Ack { reason, is_alone } if !reason.is_empty() => {
                self.lift(self.overruled_by_ack(summary, *is_alone), ObjectionState::Overruled, reason);
            }
            TaskCommand::Complete { .. } if task.verdict.as_ref().is_some_and(|it| it.decision == Decision::Pass) => {
                let Some(subject) = &task.reviews else { return };
                let standing = tasks.get(subject.task_id).into_iter().flat_map(|work| tasks.objections(work));
                let seen = standing
                    .filter(|it| it.department == task.department && subject.objections_seen.contains(&it.name()));
                self.lift(seen.collect(), ObjectionState::Passed, task.task_id.as_str());
            }
            TaskCommand::Close { .. } => self.lift_for_closed_work(task),
            _ => {}
        }
    }

    pub(super) fn lift_for_closed_work(&mut self, work: &Task) {
        let failures = self.state.tasks.audits_of(work.task_id).flat_map(|audit| &audit.failures);
        let standing = failures.filter(|failure| failure.state == Some(ObjectionState::Standing));
        self.lift(standing.collect(), ObjectionState::WorkClosed, work.task_id.as_str());
    }

    fn lift(&mut self, failures: Vec<&Failure>, how: ObjectionState, why: &str) {
        for of_one_audit in failures.chunk_by(|one, other| one.audit == other.audit) {
            let failures = of_one_audit.iter().copied().cloned().collect();
            self.follow_up(of_one_audit[0].audit, TaskCommand::Lift { failures, how, why: why.to_owned() });
        }
    }
}
