//! The audits that follow the work by themselves: queued when it is completed, and closed when the lead settles it.

use super::{Deciding, Refusal, Result, TaskCommand};
use crate::model::role::Tier;
use crate::model::task::{Brief, Decision, State, Subject, Summary, Task};
use crate::model::{Action, TaskId, ids};

impl Deciding<'_> {
    /// Refuses a department in `review_by` that cannot judge this task.
    pub(super) fn require_reviewers(&self, task: &Task) -> Result<()> {
        let mut faults = Vec::new();
        for name in &task.review_by {
            let department = name.clone();
            if self.state.team.find(name)?.1.tier() != Tier::Audit {
                faults.push(Refusal::NoAuditDepartment { flag: "--review-by", department });
            } else if *name == task.department {
                faults.push(Refusal::ReviewsItself { department });
            }
        }
        Refusal::all(faults)
    }

    /// Gives each of these departments an audit of `work`, unless one that has not begun is waiting for it.
    ///
    /// The audits are written before the work is, so no result is ever on record without them.
    pub(super) fn queue_audits(&mut self, work: &Task, departments: &[String]) -> Result<()> {
        let lang = self.state.lang;
        let id = work.task_id;
        let round = work.round();
        for name in departments {
            let is_waiting = |audit: &Summary| audit.department == *name && audit.is(State::Queued) && !audit.proposed;
            if self.state.tasks.audits_of(id).any(is_waiting) {
                continue;
            }
            let brief = Brief {
                title: lang.pick("审核：", "Audit: ").chars().chain(work.title.chars()).take(200).collect(),
                details: lang.pick(
                    format!("对照验收出口和每条失败路径，亲自检查 {id} 的交付。只给结论和证据，不要修改。"),
                    format!(
                        "Check for yourself what {id} delivered, against the acceptance exit and every failure path. \
                         Give a verdict and evidence, and fix nothing."
                    ),
                ),
                acceptance_exit: work.acceptance_exit.clone(),
                failure_paths: work.failure_paths.clone(),
                priority: work.priority,
                ..Brief::default()
            };
            let digits = ids::sha256(format!("{} {id} {round} {name}", self.facts.random))[..6].to_uppercase();
            let (lead, _) = self.state.team.lead();
            let audit_id = TaskId::new(self.facts.now, &digits);
            let mut audit = Task::new(audit_id, brief, (name, Tier::Audit), lead, lang, self.facts.at());
            audit.reviews = Some(Subject::new(id, round));
            // The state does not hold the audits that this decision has made so far.
            audit.arrival = self.next_arrival().saturating_add(self.changes.records.len() as i64);
            self.put_task(None, audit, self.entry(Action::Enqueue))?;
        }
        Ok(())
    }

    /// Closes the audits whose verdict this command has acted on. That lifts no failure.
    pub(super) fn close_audits(&mut self, work: &Task, command: &TaskCommand) {
        let tasks = self.state.tasks;
        let Some(summary) = tasks.get(work.task_id).filter(|it| it.temporary.is_none()) else { return };
        for audit in tasks.audits_of(work.task_id).filter(|audit| tasks.closes_with_work(audit)) {
            let stands = tasks.objections(summary).any(|failure| failure.audit == audit.task_id);
            let is_acted_on = match command {
                TaskCommand::Ack { reason, .. } => !stands || !reason.is_empty(),
                TaskCommand::Rework { .. } => audit.verdict == Some(Decision::Fail),
                _ => false,
            };
            if is_acted_on {
                self.follow_up(audit.task_id, TaskCommand::AckWithWork);
            }
        }
    }

    /// Why work is sent back if the lead gives no reason: the objections that stand against it.
    pub(super) fn reason_to_rework(&self, work: &Task) -> Result<String> {
        let lang = self.state.lang;
        let summary = work.summary();
        let failures = self.state.tasks.objections(&summary);
        let mut reasons: Vec<_> =
            failures.map(|it| format!("{}{}", lang.pick("审核不通过:", "it failed the audit "), it.audit)).collect();
        reasons.dedup();
        if let Some(words) = work.words_of_rejection() {
            reasons.push(format!("{}{words}", lang.pick("用户否决:", "the user rejected it: ")));
        }
        if reasons.is_empty() {
            return Err(Refusal::NothingToRework(work.task_id));
        }
        Ok(reasons.join("\n"))
    }
}
