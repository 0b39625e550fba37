//! Deciding the steps of an outsourced task.

use super::{
    AdmissionFacts, Deciding, HoldFault, LayerState, OutsourcingCommand, OutsourcingFault, Refusal, Result,
    TaskCommand, require_unfrozen,
};
use crate::model::json::{Extra, to_value};
use crate::model::role::Tier;
use crate::model::task::{Authorization, Decision, Dependency, Footprint, HistoryEntry, Progress, State, Task, USER};
use crate::model::temporary::{AcceptanceState, Cleanup, Journal, Judgement, Outsourced, Promotion, Via, rule_path};
use crate::model::{Action, TaskId, text};

/// Refuses a task that cannot be given a temporary executor, admission aside.
pub fn require_outsourceable(state: &LayerState, task: &Task) -> Result<()> {
    let task_id = task.task_id;
    let mut faults = Vec::new();
    match state.team.find_active(&task.department) {
        Ok((_, parent)) if parent.tier() == Tier::Execution => {}
        Ok((name, _)) => {
            faults.push(Refusal::Outsourcing(task_id, OutsourcingFault::NoExecutionDepartment(name.into())))
        }
        Err(error) => faults.push(error.into()),
    }
    if task.authorization_state != Authorization::UserConfirmed {
        faults.push(Refusal::Outsourcing(task_id, OutsourcingFault::NotAskedFor));
    }
    faults.extend(task.require_state(Action::Provision, &[State::Queued]).err());
    faults.extend(state.holding_faults(task));
    // The lead's steps, from `integrate` on, need the workspace too.
    let (lead, _) = state.team.lead();
    if let Some(holder) = state.holder(lead).filter(|_| state.is_elsewhere(lead)) {
        faults.push(Refusal::Hold(HoldFault::LeadElsewhere { holder: holder.name.clone() }));
    }
    let obstacles = state.tasks.obstacles(&task.summary()).into_iter();
    faults.extend(obstacles.filter(|it| matches!(it, Refusal::StillProposed(_) | Refusal::Waits { .. })));
    Refusal::all(faults)
}

impl Deciding<'_> {
    pub(super) fn outsourcing(&mut self, id: TaskId, action: Action, command: &OutsourcingCommand) -> Result<()> {
        let before = self.state.record(id)?;
        self.state.require_workspace_here(before, action)?;
        let is_retry = before.is_result_of(&self.facts.request);
        if !is_retry {
            require_unfrozen(&self.state, self.effect)?;
        }
        if before.temporary_executor.is_none() {
            self.rely_on_holds(before, action)?;
        }
        let mut task = before.clone();
        let mut entry = self.entry(action);
        if !(is_retry && command.is_skipped_on_retry()) {
            task = self.outsourced(task, &mut entry, command)?;
        }
        let is_postponed = self.changes.postponed.is_some() && action != Action::AmendOutsourced;
        if let Some(word) = command.interim_word().or(is_postponed.then_some("blocked")) {
            // The same command again is then no retry.
            entry.request.clear();
            entry.action = format!("{action}-{word}");
        }
        self.close_unwanted_tests(&task);
        let summary = task.summary();
        if summary.is_given_up() {
            self.lift_for_closed_work(id);
        }
        if [Action::Absorb, Action::MarkSession].contains(&action) {
            self.changes.ends_work &= summary.temporary != before.summary().temporary;
        }
        if task == *before {
            return Ok(());
        }
        self.put_task(Some(before), task, entry)
    }

    fn outsourced(&mut self, task: Task, entry: &mut HistoryEntry, command: &OutsourcingCommand) -> Result<Task> {
        use OutsourcingCommand::*;
        let at = self.facts.at();
        let lang = self.state.lang;
        let mut work = match command {
            StartProvision { assignment, workspace, .. } => {
                require_outsourceable(&self.state, &task)?;
                let mut work = Outsourced::new(task, assignment, workspace.clone(), lang, self.facts)?;
                work.temp.machine = self.state.here.cloned();
                work
            }
            _ => Outsourced::try_from(task)?,
        };
        match command {
            StartProvision { assignment, admission, .. } => {
                if let Some(judgement) = self.refuse_admission(&mut work, &assignment.footprint, admission) {
                    return Err(Refusal::NotAdmitted(judgement));
                }
            }
            FinishProvision { rule_digest, via } => {
                work.finish_provision(rule_path(work.id(), lang), rule_digest.clone(), *via, at)?;
            }
            FailProvision { reason } => work.fail_provision(reason, at)?,
            Reset { evidence } => {
                entry.text.clone_from(evidence);
                return work.reset(evidence, at);
            }
            MarkSession { state, evidence, thread } => {
                entry.text = format!("{state}: {evidence}");
                work.mark_session(*state, evidence, at)?;
                if let Some(thread) = thread {
                    self.set_thread(&mut work, thread)?;
                }
            }
            ReplaceSession { thread } => {
                work.require_unsubmitted(Action::MarkSession)?;
                let lost = std::mem::take(&mut work.temp.temporary_session.thread_id);
                entry.previous.insert("thread_id".to_owned(), lost.into());
                self.set_thread(&mut work, thread)?;
            }
            ReissueRule { rule_digest, evidence } => {
                entry.text = evidence.clone().unwrap_or_default();
                work.reissue_rule(rule_digest.clone(), evidence.as_deref());
            }
            Amend { brief, footprint, rule_digest, admission } => {
                work.require_unsubmitted(Action::AmendOutsourced)?;
                let refused = self.refuse_admission(&mut work, footprint, admission);
                if *brief != work.temp.current_brief || *footprint != work.temp.impact.footprint() {
                    entry.previous = work.amend(brief.clone(), footprint.clone());
                    work.reissue_rule(rule_digest.clone(), None);
                }
                if let Some(judgement) = refused {
                    self.postpone(&mut work, judgement)?;
                }
            }
            Pause { state, reason } => {
                entry.text.clone_from(reason);
                work.pause(*state, reason)?;
            }
            Resume { evidence, admission } => {
                work.require_resumable()?;
                if let Some(task_id) = self.state.tasks.objected_dependency(&work.task.summary()) {
                    let unmet = vec![Dependency { task_id, progress: Progress::ObjectedTo }];
                    return Err(Refusal::Waits { task_id: work.id(), unmet });
                }
                entry.text.clone_from(evidence);
                let footprint = work.temp.impact.footprint();
                match self.refuse_admission(&mut work, &footprint, admission) {
                    Some(judgement) => self.postpone(&mut work, judgement)?,
                    None => work.resume(evidence)?,
                }
            }
            Candidate { commit, tree, base } => {
                work.require_working(Action::Candidate)?;
                work.require_confirmed()?;
                entry.text.clone_from(commit);
                entry.handed_in = commit.chars().take(16).collect();
                work.temp.set_candidate(commit, tree, base, at);
            }
            Accept { state, evidence, candidate } => {
                entry.text = format!("{state}: {evidence}");
                if *state != AcceptanceState::NotApplicable && entry.by != USER {
                    entry.on_behalf_of = USER.to_owned();
                }
                work.accept(*state, evidence, *candidate)?;
            }
            Review { decision, evidence, candidate } => {
                entry.text = format!("{decision}: {evidence}");
                work.review(*decision, evidence, *candidate, at)?;
            }
            Submit { evidence, candidate } => {
                entry.text.clone_from(evidence);
                work.submit(work.submission(evidence, *candidate, at)?, lang)?;
                // The first reviewer is the one that `integrate` asks for its test.
                self.queue_audits(&work.task, work.task.review_by.get(1..).unwrap_or_default())?;
            }
            Acknowledge => work.acknowledge(&entry.by)?,
            Rework { evidence, rule_digest, admission } => {
                work.require_reworkable()?;
                entry.text.clone_from(evidence);
                let footprint = work.temp.impact.footprint();
                match self.refuse_admission(&mut work, &footprint, admission) {
                    Some(judgement) => self.postpone(&mut work, judgement)?,
                    None => {
                        entry.previous = work.rework(at)?;
                        work.reissue_rule(rule_digest.clone(), Some(evidence));
                        // A department's task would wait in the queue. This one has none to wait in.
                        if let Some(other) = self.state.tasks.objected_dependency(&work.task.summary()) {
                            work.pause(State::Blocked, &format!("{}{other}", lang.pick("等待 ", "waits for ")))?;
                        }
                    }
                }
            }
            PlanTest(plan) => {
                work.delivery_to_test()?;
                entry.text = plan.test_task_id.map(|audit| format!("{} ({audit})", plan.commit)).unwrap_or_default();
                work.temp.test_plan = Some(plan.clone());
            }
            RecordTest(test) => {
                work.delivery_to_test()?;
                let audit = self.state.record(TaskId::parse(&test.test_task_id)?)?;
                audit.require_state(Action::RecordTest, &[State::Acknowledged])?;
                if test.result == Decision::Pass {
                    self.require_pass_counts(&work, Some(audit))?;
                }
                entry.text = format!("{}: {} ({})", test.result, test.tested_commit, audit.task_id);
                if let Some(plan) = work.temp.test_plan.as_mut().filter(|plan| plan.commit == test.tested_commit) {
                    plan.test_task_id = Some(audit.task_id);
                    plan.department.clone_from(&audit.department);
                }
                let replaced = work.record_test(test.clone());
                entry.previous.extend(replaced.map(|old| ("integration".to_owned(), to_value(&old))));
            }
            Retest { commit, tree, base } => {
                if !self.state.checks.may_retest() || work.task.checks.is_empty() {
                    return Err(work.refusal(OutsourcingFault::NeedsAudit));
                }
                work.retest(commit, tree, base, at)?;
                self.require_checks_passed(&work.task, tree)?;
                entry.text.clone_from(commit);
            }
            StartPromotion { main_branch, old, target, tree, test } => {
                let recorded = work.passed_test()?;
                let audit = test.map(|id| self.state.record(id)).transpose()?;
                if let Some(audit) = audit
                    && recorded.has_digest()
                {
                    audit.require_state(Action::RecordTest, &[State::Acknowledged])?;
                    if !recorded.is_verdict_of(audit) {
                        return Err(work.refusal(OutsourcingFault::TestedAgain(audit.task_id)));
                    }
                }
                self.require_pass_counts(&work, audit)?;
                self.require_checks_passed(&work.task, &recorded.tree_oid)?;
                work.temp.promotion_operation = Some(Promotion {
                    journal: Journal::start("PROMOTE", self.facts),
                    main_branch: main_branch.clone(),
                    expected_old: old.clone(),
                    candidate_commit: target.clone(),
                    tree_oid: tree.clone(),
                    extra: Extra::default(),
                });
            }
            FinishPromotion { via } => {
                entry.text.extend(work.temp.promotion_operation.iter().map(|it| it.candidate_commit.as_str()));
                work.finish_promotion(*via, lang, at);
            }
            FailPromotion { reason } => {
                if let Some(promotion) = &mut work.temp.promotion_operation {
                    entry.text = promotion.journal.fail(reason, Via::Reconcile, at);
                }
            }
            UndoPromotion => entry.text = work.undo_promotion(lang, at)?,
            Absorb { scopes, state, evidence } => {
                entry.text = format!("{}: {evidence}", text::list(scopes));
                work.absorb(scopes, *state, evidence, at)?;
            }
            Abandon { evidence } => {
                entry.text.clone_from(evidence);
                work.abandon(evidence)?;
            }
            StartCleanup { head, evidence, discard_ignored, kept_refs, via } => {
                work.require_cleanable()?;
                let (journal, extra) = match work.temp.cleanup_operation.take() {
                    Some(begun) if *via == Via::Reconcile => (begun.journal, begun.extra),
                    begun => (Journal::start("CLEANUP", self.facts), begun.map(|it| it.extra).unwrap_or_default()),
                };
                work.temp.cleanup_operation = Some(Cleanup {
                    journal,
                    workspace: work.temp.workspace.path.clone(),
                    branch: work.temp.workspace.branch.clone(),
                    workspace_head: head.clone(),
                    evidence: evidence.clone(),
                    discard_ignored: *discard_ignored,
                    kept_refs: kept_refs.clone(),
                    kept_files: String::new(),
                    extra,
                });
            }
            FinishCleanup { kept_files, delivered, via } => {
                if let Some(cleanup) = &mut work.temp.cleanup_operation {
                    cleanup.kept_files.clone_from(kept_files);
                    entry.text.clone_from(&cleanup.evidence);
                }
                work.close(delivered.clone(), *via, lang, at)?;
            }
            FailCleanup { reason, via } => {
                if let Some(cleanup) = &mut work.temp.cleanup_operation {
                    entry.text = cleanup.journal.fail(reason, *via, at);
                }
            }
        }
        Ok(work.into())
    }

    /// Judges `footprint` afresh and stores the verdict. Returns the judgement if it is "not now".
    fn refuse_admission(
        &self,
        work: &mut Outsourced,
        footprint: &Footprint,
        given: &AdmissionFacts,
    ) -> Option<Judgement> {
        let judgement = Judgement::of(work.id(), footprint, self.state.tasks, &given.checkout);
        let is_admitted = work.temp.admit(&judgement, given.manual_decision.as_deref(), self.facts.at());
        (!is_admitted).then_some(judgement)
    }

    /// A finished task stays finished.
    fn postpone(&mut self, work: &mut Outsourced, judgement: Judgement) -> Result<()> {
        if !work.task.execution_state.is_finished() {
            work.hold(&judgement)?;
        }
        self.changes.postponed = Some(judgement);
        Ok(())
    }

    fn set_thread(&self, work: &mut Outsourced, given: &str) -> Result<()> {
        match work.thread() {
            Some(recorded) if recorded == given => Ok(()),
            Some(recorded) => {
                Err(work.refusal(OutsourcingFault::OtherSession { recorded: recorded.into(), given: given.into() }))
            }
            None => {
                given.clone_into(&mut work.temp.temporary_session.thread_id);
                self.require_unused_thread(given)
            }
        }
    }

    /// A pass is for one attempt, and counts only while no other audit holds the work.
    fn require_pass_counts(&self, work: &Outsourced, audit: Option<&Task>) -> Result<()> {
        let summary = self.state.tasks.get(work.id()).ok_or(Refusal::NoTask(work.id()))?;
        match (self.state.tasks.holding_review(summary), audit) {
            (Some(review), _) => Err(work.refusal(OutsourcingFault::HeldByAudit(review))),
            (None, Some(audit)) if work.outdates(audit) => {
                Err(work.refusal(OutsourcingFault::EarlierAttempt(audit.task_id)))
            }
            (None, _) => Ok(()),
        }
    }

    /// Of the audits that `integrate` queued and nobody has begun, only that of the present plan is still wanted.
    fn close_unwanted_tests(&mut self, task: &Task) {
        let undecided = task.temporary_executor.as_ref().filter(|executor| executor.is_undecided());
        let wanted = undecided.and_then(|executor| executor.test_plan.as_ref()).map(|plan| &plan.id);
        for audit in self.state.tasks.audits_of(task.task_id) {
            if audit.is_queued_test() && Some(&audit.client_key) != wanted {
                self.follow_up(audit.task_id, TaskCommand::Withdraw { work: task.task_id });
            }
        }
    }
}
