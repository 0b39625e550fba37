//! What each command does to one task.

use super::{Deciding, Effect, OutsourcingFault, Record, Refusal, Result, TaskCommand, permit, require_unfrozen};
use crate::model::principal::Identity;
use crate::model::task::{
    Admission, Amendment, Ask, Authorization, Closing, Delivery, HistoryEntry, Impact, ObjectionState, ResolutionState,
    State, Subject, Task, TrialState, USER,
};
use crate::model::temporary::{Checkout, Judgement};
use crate::model::{Action, Lang, TaskId, text};

impl Deciding<'_> {
    pub(super) fn task(&mut self, id: TaskId, command: &TaskCommand) -> Result<()> {
        let before = self.state.record(id)?;
        let action = command.action();
        let mut task = before.clone();
        // A claim is a retry only under a name that somebody gave: two nameless callers are not one.
        let is_nameless_claim = action == Action::Claim && self.by.name(self.state.team).is_none();
        let is_retry = match action {
            Action::Lift | Action::AckWithWork | Action::SeeMove | Action::LocateWorkspace => false,
            // A result keeps the runs that it was handed in with, whoever runs the checks afterwards.
            Action::Check => !before.takes_checks(),
            Action::Ack if before.was_closed_with_work() => false,
            Action::AckMerge => before.unseen_merges().next().is_none(),
            _ => before.is_result_of(&self.facts.request) && !is_nameless_claim,
        };
        if !is_retry {
            if task.temporary_executor.is_some() && !command.suits_outsourced() {
                return Err(Refusal::Outsourcing(id, OutsourcingFault::IsOutsourced));
            }
            task.require_more_than_question(action)?;
            require_unfrozen(&self.state, self.effect)?;
            self.rely_on_holds(before, action)?;
            let mut entry = self.entry(action);
            if command.is_users_word() && self.by.identity != Identity::User {
                entry.on_behalf_of = USER.to_owned();
            }
            if [Action::Claim, Action::Amend, Action::Rework, Action::Lift].contains(&action) {
                self.keep_old_verdict(&mut task);
            }
            self.change(&mut task, &mut entry, command)?;
            // Only `ack` can leave its own task as it is, as when it lifts objections that other records hold.
            if ![Action::Ack, Action::Heard].contains(&action) || task != *before || before.was_closed_with_work() {
                self.put_task(Some(before), task.clone(), entry)?;
            }
        }
        self.lift_objections(&task, command);
        self.close_audits(&task, command);
        Ok(())
    }

    fn change(&mut self, task: &mut Task, entry: &mut HistoryEntry, command: &TaskCommand) -> Result<()> {
        let at = self.facts.at();
        match command {
            TaskCommand::Accept => {
                task.require_proposal(Action::Accept)?;
                task.proposed = false;
            }
            TaskCommand::Decline(closing) => {
                task.require_proposal(Action::Decline)?;
                self.close(task, entry, closing, None)?;
            }
            TaskCommand::Claim { fingerprint } => {
                if self.by.name(self.state.team).is_none() {
                    entry.by.clone_from(&task.department);
                }
                task.claim(&entry.by)?;
                self.start_audit(task, fingerprint);
                self.require_startable(task)?;
            }
            TaskCommand::Note { text, artifacts, domain_stage } => {
                task.require_open(Action::Note)?;
                entry.text.clone_from(text);
                entry.artifacts.clone_from(artifacts);
                if let Some(stage) = domain_stage.clone().filter(|stage| *stage != task.domain_stage) {
                    let old = std::mem::replace(&mut task.domain_stage, stage);
                    entry.previous.insert("domain_stage".to_owned(), old.into());
                }
            }
            TaskCommand::Block { reason, on } => {
                entry.text.clone_from(reason);
                task.block(reason, on)?;
            }
            TaskCommand::Wait { reason, question } => {
                entry.text.clone_from(reason);
                task.wait(reason, question.clone())?;
            }
            TaskCommand::Answer { text, .. } if task.summary().is_open_request() => {
                self.answer_request(task, entry, text)?
            }
            TaskCommand::Answer { text, shown } => self.answer(task, entry, text, shown.as_deref())?,
            TaskCommand::Heard => task.hear_answer()?,
            TaskCommand::Resume => {
                task.resume()?;
                self.require_startable(task)?;
            }
            TaskCommand::Release { reason } => {
                entry.text.clone_from(reason);
                entry.previous.insert("claimed_by".to_owned(), task.claimed_by.as_str().into());
                task.release()?;
            }
            TaskCommand::RecordChecks { runs, .. } => {
                entry.text = text::list(runs.iter().map(|run| run.describe(self.state.lang)));
                task.record_check_runs(runs);
            }
            TaskCommand::Complete { delivery, revision } => {
                entry.handed_in = delivery.verdict.iter().flat_map(|it| it.report_sha256.chars().take(16)).collect();
                self.complete(task, delivery, *revision)?;
                self.queue_audits(task, &task.review_by)?;
            }
            TaskCommand::Ack { reason, is_alone } => {
                entry.text.clone_from(reason);
                self.acknowledge(task, reason, *is_alone)?;
            }
            TaskCommand::AckWithWork => task.acknowledge(&entry.by)?,
            TaskCommand::Lift { failures, how, why } => {
                entry.text = format!("{how}: {why}");
                failures.iter().for_each(|failure| task.set_objection(failure, *how));
            }
            TaskCommand::Rework { reason } => {
                entry.text = if reason.is_empty() { self.reason_to_rework(task)? } else { reason.clone() };
                self.rework(task, &entry.text)?;
            }
            TaskCommand::Trial { state, evidence, shown } => {
                entry.text = format!("{state}: {evidence}");
                let asked = task.clone();
                task.record_trial(*state, evidence, at)?;
                self.changes.ends_work &= asked.trial.as_ref().is_none_or(|earlier| earlier.state != *state);
                if *state != TrialState::Requested {
                    asked.require_shown(Ask::Trial, shown.as_deref())?;
                }
            }
            TaskCommand::Amend { amendment, reason, revision } => {
                entry.text.clone_from(reason);
                self.amend(task, entry, amendment, *revision)?;
            }
            TaskCommand::Authorize { state, evidence, shown } => {
                entry.text = format!("{state}: {evidence}");
                task.authorize(*state, evidence, at)?;
                // A "no" needs no guard, since it starts nothing.
                let is_guarded_no = *state == Authorization::UserRejected && shown.is_some();
                if *state == Authorization::UserConfirmed || is_guarded_no {
                    task.require_shown(Ask::Consent, shown.as_deref())?;
                }
            }
            TaskCommand::Close { closing, revision, replacement } => {
                let mut faults = Vec::from_iter(task.require_revision("--expected-revision", *revision).err());
                let other = replacement.map(|(other, _)| self.state.record(other)).transpose()?;
                if let Some((other, (_, revision))) = other.zip(*replacement) {
                    faults.extend(other.require_revision("--expected-replacement-revision", revision).err());
                }
                faults.extend(self.close(task, entry, closing, other).err());
                Refusal::all(faults)?;
            }
            TaskCommand::Stop { reason } => {
                entry.text.clone_from(reason);
                task.stop(reason, at)?;
            }
            TaskCommand::Withdraw { work } => {
                let reason = self
                    .state
                    .lang
                    .pick("它要测试的提交已不再需要", "the commit that it was to test is no longer wanted");
                let closing =
                    Closing { state: ResolutionState::Abandoned, reason: reason.into(), evidence: work.path() };
                entry.action = Action::Resolve.to_string();
                self.close(task, entry, &closing, None)?;
            }
            TaskCommand::AckMerge { reason } => {
                entry.text.clone_from(reason);
                entry.merges_seen = task.unseen_merges().map(|merge| merge.request.clone()).collect();
            }
            // Its entry says all: it names the departments and their numbers.
            TaskCommand::SeeMove => {}
            TaskCommand::LocateWorkspace => {
                task.temporary_executor.iter_mut().for_each(|executor| executor.machine = self.state.here.cloned());
            }
            TaskCommand::DeclareImpact { footprint, base, revision, asks_admission } => {
                let id = task.task_id;
                task.require_open(Action::DeclareImpact)?;
                task.require_revision("--expected-revision", *revision)?;
                self.state.tasks.require_clear_of_executors(id, Some(footprint))?;
                // A department works in the main checkout, so the uncommitted files there are no obstacle to it.
                let judgement = Judgement::of(id, footprint, self.state.tasks, &Checkout::default());
                // Work that has begun may say so even if it overlaps another department's.
                if judgement.verdict == Admission::Unsafe && !task.summary().is_in_hand() {
                    return Err(Refusal::NotAdmitted(judgement));
                }
                entry.text = text::list(&footprint.write_paths);
                // With no executor to compare it with, nothing has been found safe, unless the caller asks just that.
                let is_judged = *asks_admission || self.state.tasks.live_executors().next().is_some();
                let admission = if is_judged { judgement.verdict } else { Admission::Manual };
                task.impact_declaration = Some(Impact::new(id, footprint.clone(), base.clone(), admission));
            }
        }
        Ok(())
    }

    /// The history entry that a change to a task starts with.
    pub(super) fn entry(&self, action: Action) -> HistoryEntry {
        HistoryEntry {
            session: self.by.hidden_session(self.state.team).unwrap_or_default(),
            request: self.facts.request.clone(),
            via: self.by.via(),
            holds: self.holds.clone(),
            ..HistoryEntry::new(action, self.author(), self.facts.at())
        }
    }

    /// Makes the task's next revision, with what every change has to see to.
    pub(super) fn put_task(&mut self, before: Option<&Task>, mut task: Task, mut entry: HistoryEntry) -> Result<()> {
        if let Some(before) = before {
            let reason = &before.block_reason;
            if let Some(asked) = before.question.as_ref().filter(|question| question.answer.is_empty())
                && (entry.is(Action::Wait) || task.question.is_none())
            {
                let token = if entry.is(Action::Wait) { "TASK_QUESTION_REPLACED" } else { "TASK_QUESTION_WITHDRAWN" };
                self.warn(token, format!("{} had not answered: {reason}", asked.to));
            }
            // A reason that the Python scripts stored is in no history entry, and would otherwise be lost.
            let is_dropped = task.temporary_executor.is_none() && !reason.is_empty() && *reason != task.block_reason;
            if is_dropped && !task.history.iter().any(|earlier| earlier.text == *reason) {
                entry.previous.insert("block_reason".to_owned(), reason.as_str().into());
            }
            // Only a new link is refused for closing a ring. One that a merge made must not stop the commands that
            // undo it, and a task can always be sent back: `attention` has the lead break any ring.
            let summary = task.summary();
            let linked: Vec<_> = before.summary().references().collect();
            if !entry.is(Action::Rework)
                && summary.references().any(|id| !linked.contains(&id))
                && let Some(cycle) = self.state.tasks.cycle_through(&summary)
            {
                return Err(Refusal::Cycle(cycle));
            }
            task.note_rewordings(before);
        }
        task.record(entry);
        self.changes.records.push(Record::Task(task.into()));
        Ok(())
    }

    fn amend(
        &mut self,
        task: &mut Task,
        entry: &mut HistoryEntry,
        change: &Amendment,
        revision: Option<u64>,
    ) -> Result<()> {
        task.require_revision("--expected-revision", revision)?;
        let before = task.clone();
        entry.previous = task.amend(change.clone(), &entry.text, self.state.lang, self.facts.at())?;
        self.require_reviewers(task)?;
        if task.department != before.department && change.checks.is_none() {
            self.add_default_checks(task);
            if task.checks != before.checks {
                entry.previous.insert("checks".to_owned(), before.checks.clone().into());
            }
        }
        if change.evidence.is_none() {
            return Ok(());
        }
        if !before.authorization_state.allows_work() {
            require_unfrozen(&self.state, Effect::Starts)?;
        }
        // Consent that comes with new words is for those. Any other is for the words on record, and needs a guard.
        let has_new_words = task.brief_wording() != before.brief_wording();
        match before.require_shown(Ask::Consent, None) {
            Err(Refusal::Reworded { task_id, ask, wording, .. }) if !has_new_words && revision.is_none() => {
                let guard = before.revision.to_string();
                Err(Refusal::Reworded { task_id, ask, wording, flag: "--expected-revision", guard })
            }
            _ => Ok(()),
        }
    }

    /// A question is answered by its addressee or the lead. The user may answer in the asking department's window too.
    fn answer(&mut self, task: &mut Task, entry: &mut HistoryEntry, text: &str, shown: Option<&str>) -> Result<()> {
        let task_id = task.task_id;
        let (lead, _) = self.state.team.lead();
        let unnamed = if task.execution_state == State::Blocked { lead } else { USER };
        let to = task.question.as_ref().map_or(unnamed, |question| &question.to).to_owned();
        let speaks_for = if to == USER { &task.department } else { &to };
        if let Some(other) = self.by.department().filter(|own| *own != lead && own != speaks_for) {
            return Err(Refusal::NotAddressee { task_id, to, department: other.to_owned() });
        }
        if let Identity::Temporary { task_id: own, .. } = self.by.identity
            && own != task_id
        {
            return Err(Refusal::TemporarySession(own));
        }
        task.answer(text, &to)?;
        task.require_shown(Ask::Question, shown)?;
        entry.text = text.to_owned();
        let is_own_word = self.by.identity == Identity::User || (to != USER && self.by.session().is_some());
        if !is_own_word {
            entry.on_behalf_of = to;
        }
        if task.question_only {
            self.close_question(task, text);
        }
        if !task.authorization_state.allows_work() {
            let remedy =
                format!("if the user agreed, the lead records that: agent-team task authorize {task_id} --help");
            self.warn("TASK_NEEDS_USER", format!("an answer is not an authorization | {remedy}"));
        }
        Ok(())
    }

    /// The lead's answer closes the user's request.
    fn answer_request(&mut self, task: &mut Task, entry: &mut HistoryEntry, text: &str) -> Result<()> {
        // It closes a proposal, so it is for whoever may decline one.
        permit(self.state.team, self.by, Action::Decline)?;
        self.changes.ends_work = true;
        let evidence = self.state.lang.pick("统筹的答复", "the lead's answer").to_owned();
        self.close(task, entry, &Closing { state: ResolutionState::Answered, reason: text.to_owned(), evidence }, None)
    }

    fn complete(&mut self, task: &mut Task, delivery: &Delivery, revision: Option<u64>) -> Result<()> {
        task.require_state(Action::Complete, &[State::Claimed])?;
        self.require_fit(task)?;
        task.require_brief_seen(revision)?;
        for unmet in self.state.tasks.unmet(&task.summary()) {
            self.warn("TASK_DEPENDENCY_UNMET", format!("{} rests on {}", task.task_id, unmet.describe(Lang::En)));
        }
        // An audit that was tied to no work when it was claimed has seen none of its objections.
        if task.reviews.is_none() {
            task.reviews = self.work_pointed_at(task).map(|work| Subject::new(work.task_id, work.round));
        }
        self.require_checks_passed(task, &self.facts.working_tree)?;
        task.complete(delivery.clone())?;
        let summary = task.summary();
        if let Some(failure) = summary.failures.iter().find(|failure| failure.audit_round == summary.round)
            && let Some(work) = self.state.tasks.get(failure.work)
            && let Some(verdict) = &mut task.verdict
        {
            verdict.unanswered = work.is_settled() && work.round == failure.work_round;
            let state = if work.is_given_up() { ObjectionState::WorkClosed } else { ObjectionState::Standing };
            task.set_objection(failure, state);
        }
        Ok(())
    }

    fn rework(&mut self, task: &mut Task, reason: &str) -> Result<()> {
        let round = task.rework(reason, self.facts.at())?;
        task.earlier_rounds.push(round);
        self.state.team.find_active(&task.department)?;
        for other in self.state.tasks.dependents(task.task_id) {
            if other.reviews.is_none() && !other.is(State::Queued) {
                let text = format!("{} has begun, and rests on {}", other.task_id, task.task_id);
                self.warn("TASK_DEPENDENCY_UNMET", text);
            }
        }
        Ok(())
    }

    fn close(&mut self, task: &mut Task, entry: &mut HistoryEntry, closing: &Closing, by: Option<&Task>) -> Result<()> {
        entry.text.clone_from(&closing.reason);
        task.resolve(closing, by, &entry.by, self.facts)?;
        if by.is_none() && entry.is(Action::Resolve) {
            for other in self.state.tasks.dependents(task.task_id).map(|other| other.task_id) {
                let text = format!("{other} waits for {} | agent-team task show {other}", task.task_id);
                self.warn("TASK_STRANDED", text);
            }
        }
        Ok(())
    }
}
