//! A second account of objections and wordings, kept from the commands that succeeded. It follows "Verdicts" in
//! `docs/tasks.md`, and reads none of the keys in which the rules keep theirs.

use std::collections::{BTreeMap, BTreeSet};

use agent_team::model::TaskId;
use agent_team::model::rules::{Command, OutsourcingCommand, TaskCommand};
use agent_team::model::task::{Ask, Authorization, Decision, Progress, State, Task, TrialState};
use agent_team::model::temporary::{AcceptanceState, Stage};

use crate::checks::Checked;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Stands,
    Passed,
    Overruled,
    WorkClosed,
}

#[derive(Debug)]
pub struct FailedAudit {
    audit: TaskId,
    work: TaskId,
    department: String,
    pub fate: Fate,
}

/// A guard that was offered, and the words that it stood for.
pub struct Shown {
    pub task_id: TaskId,
    pub ask: Ask,
    pub guard: String,
    words: String,
}

#[derive(Default)]
pub struct Oracle {
    /// In the order in which they came on record.
    pub failures: Vec<FailedAudit>,
    /// For each audit, how many failures were on record when it was last claimed.
    on_record_at_claim: BTreeMap<TaskId, usize>,
    rejected: BTreeSet<TaskId>,
    closed: BTreeSet<TaskId>,
    pub shown: Vec<Shown>,
    /// The asks whose words were replaced before anybody had answered them.
    replaced: BTreeSet<(TaskId, Ask)>,
}

/// The words that an answer would be given to now.
fn words(task: &Task, ask: Ask) -> String {
    match (ask, &task.temporary_executor) {
        (Ask::Consent, _) => format!("{} {} {}", task.title, task.details, task.acceptance_exit),
        (Ask::Question, _) => task.block_reason.clone(),
        (Ask::Trial, Some(executor)) => format!("{:?}", executor.candidate.as_ref().map(|it| &it.locator)),
        (Ask::Trial, None) => {
            let request = task.trial.as_ref().filter(|trial| trial.state == TrialState::Requested);
            format!("{} {:?}", task.earlier_rounds.len(), request.map(|trial| &trial.evidence))
        }
    }
}

fn is_unanswered(task: &Task, ask: Ask) -> bool {
    match (ask, &task.temporary_executor) {
        (Ask::Consent, _) => task.authorization_state == Authorization::UserRequired,
        (Ask::Question, _) => match &task.question {
            Some(question) => question.answer.is_empty(),
            None => task.execution_state == State::WaitingInput && task.history.last().unwrap().action == "wait",
        },
        (Ask::Trial, Some(executor)) => executor.stage() == Stage::Accepting,
        (Ask::Trial, None) => task.trial.as_ref().is_some_and(|trial| trial.state == TrialState::Requested),
    }
}

impl Oracle {
    pub fn stands(&self, work: TaskId) -> bool {
        let has_failed = self.failures.iter().any(|failure| failure.work == work && failure.fate == Fate::Stands);
        has_failed || (self.rejected.contains(&work) && !self.closed.contains(&work))
    }

    fn lift(&mut self, fate: Fate, is_meant: impl Fn(usize, &FailedAudit) -> bool) {
        for (number, failure) in self.failures.iter_mut().enumerate() {
            if failure.fate == Fate::Stands && is_meant(number, failure) {
                failure.fate = fate;
            }
        }
    }

    /// Takes note of one task's change, and judges whether it was allowed.
    pub fn see_change(&mut self, world: &World, before: &Task, after: &Task) -> Checked {
        let id = after.task_id;
        let action = after.history.last().unwrap().action.as_str();
        let is_at_work = |task: &Task| task.execution_state == State::Claimed;
        let restarts = ["temporary-resume", "temporary-rework"].contains(&action) && is_at_work(after);
        if ["claim", "resume", "temporary-provision-started"].contains(&action) || restarts {
            for mut other in after.after.iter().chain(&after.blocked_on).map(|other| &world.records[other]) {
                while let Some(next) = other.resolution.as_ref().and_then(|it| it.replacement_task_id) {
                    other = &world.records[&next];
                }
                for needed in [Some(other.task_id), other.reviews.as_ref().map(|it| it.task_id)].into_iter().flatten() {
                    ensure!(!self.stands(needed), "{action} past an objection: {id} rests on {needed}");
                }
            }
        }
        if action == "temporary-promote-started" {
            ensure!(!self.stands(id), "promoted past an objection: {id}");
        }
        if action == "ack" && after.history.last().unwrap().text.is_empty() {
            ensure!(!self.stands(id), "acknowledged past an objection with no reason: {id}");
        }
        if action == "claim" {
            self.on_record_at_claim.insert(id, self.failures.len());
        }
        if let ("complete", Some(verdict), Some(subject)) = (action, &after.verdict, &after.reviews) {
            let (work, department) = (subject.task_id, after.department.clone());
            if verdict.decision == Decision::Fail {
                let fate = if self.closed.contains(&work) { Fate::WorkClosed } else { Fate::Stands };
                self.failures.push(FailedAudit { audit: id, work, department, fate });
            } else {
                let seen = self.on_record_at_claim[&id];
                self.lift(Fate::Passed, |number, it| number < seen && it.work == work && it.department == department);
            }
        }
        if after.resolution.is_some() || action == "temporary-abandon" {
            self.closed.insert(id);
            self.lift(Fate::WorkClosed, |_, failure| failure.work == id);
        }
        for ask in [Ask::Consent, Ask::Question, Ask::Trial] {
            let is_answer = action == "trial" && !is_unanswered(after, ask);
            if is_unanswered(before, ask) && !is_answer && words(before, ask) != words(after, ask) {
                self.replaced.insert((id, ask));
            }
        }
        Ok(())
    }

    /// Takes note of a command that succeeded. `before` is its task as it was, if the command changed it.
    pub fn see_command(&mut self, world: &World, command: &Command, before: Option<&Task>) -> Checked {
        match command {
            Command::Task(id, command) => match (&**command, before) {
                (TaskCommand::Ack { reason, is_alone }, _) if !reason.is_empty() => {
                    // A reason for an audit alone answers its failure of work that is acknowledged or promoted.
                    let is_settled = |work: TaskId| match &world.records[&work].temporary_executor {
                        Some(executor) => executor.is_promoted(),
                        None => world.records[&work].execution_state == State::Acknowledged,
                    };
                    self.lift(Fate::Overruled, |_, it| {
                        it.work == *id || (*is_alone && it.audit == *id && is_settled(it.work))
                    });
                }
                (TaskCommand::Answer { shown, .. }, Some(task)) => self.see_answer(task, Ask::Question, shown)?,
                (TaskCommand::Authorize { state: Authorization::UserConfirmed, shown, .. }, Some(task)) => {
                    self.see_answer(task, Ask::Consent, shown)?;
                }
                // Consent that comes with new words is for those words.
                (TaskCommand::Amend { amendment, .. }, Some(task))
                    if amendment.evidence.is_some() && task.title == world.records[id].title =>
                {
                    self.see_answer(task, Ask::Consent, &None)?;
                }
                (TaskCommand::Trial { state, shown, .. }, Some(task)) if *state != TrialState::Requested => {
                    self.see_answer(task, Ask::Trial, shown)?;
                    self.see_trial(*id, *state == TrialState::Accepted);
                }
                _ => {}
            },
            Command::Outsourcing(id, _, command) => {
                if let (OutsourcingCommand::Accept { state, candidate, .. }, Some(task)) = (&**command, before) {
                    // `deliver` answers the candidate that the same call has made.
                    let earlier = task.temporary_executor.as_ref().map_or(0, |it| it.candidate_revision);
                    if candidate.is_none_or(|revision| revision <= earlier) {
                        self.see_answer(task, Ask::Trial, &candidate.map(|revision| revision.to_string()))?;
                    }
                    if *state != AcceptanceState::NotApplicable {
                        self.see_trial(*id, *state != AcceptanceState::Rejected);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn see_trial(&mut self, id: TaskId, is_accepted: bool) {
        if is_accepted {
            self.rejected.remove(&id);
        } else {
            self.rejected.insert(id);
        }
    }

    fn see_answer(&self, task: &Task, ask: Ask, guard: &Option<String>) -> Checked {
        let id = task.task_id;
        match guard {
            Some(guard) => {
                let shown = self.shown.iter().find(|it| (it.task_id, it.ask, &it.guard) == (id, ask, guard));
                let shown = shown.ok_or_else(|| {
                    format!("an answer was taken with a guard that was never offered: {id} {ask} {guard}")
                })?;
                ensure!(shown.words == words(task, ask), "an answer landed on other words: {id} {ask}");
            }
            None => ensure!(!self.replaced.contains(&(id, ask)), "an unguarded {ask} landed on new words: {id}"),
        }
        Ok(())
    }

    /// The user may judge a result or take back a "no" unasked, and sees the task as it is then.
    pub fn see_unasked(&mut self, task: &Task) {
        for ask in [Ask::Consent, Ask::Trial].into_iter().filter(|ask| !task.is_asking(*ask)) {
            if task.temporary_executor.is_none() {
                self.shown.push(Shown { task_id: task.task_id, ask, guard: task.guard(ask), words: words(task, ask) });
            }
        }
    }

    /// Remembers the guards that are offered for a task now. Whatever is asked must have one.
    pub fn see_guards(&mut self, world: &World, id: TaskId) -> Checked {
        let task = &world.records[&id];
        for ask in [Ask::Consent, Ask::Question, Ask::Trial] {
            match world.tasks.known()[&id].guard(ask) {
                Some(guard) => {
                    self.shown.push(Shown { task_id: id, ask, guard: guard.to_owned(), words: words(task, ask) });
                }
                None => ensure!(!is_unanswered(task, ask), "no guard is offered: {id} {ask}"),
            }
        }
        Ok(())
    }

    /// The rules must hold up exactly the work that the oracle does.
    pub fn compare(&self, world: &World) -> Checked {
        for (id, task) in world.tasks.known() {
            let expected = self.stands(*id);
            ensure!(world.tasks.is_objected_to(task) == expected, "an objection should stand = {expected}: {id}");
        }
        for failure in self.failures.iter().filter(|failure| failure.fate == Fate::Passed) {
            let (audit, work) = (&world.records[&failure.audit], &world.records[&failure.work]);
            let is_its_last = self.failures.iter().rfind(|it| it.audit == failure.audit).unwrap().fate == Fate::Passed;
            let is_unchanged = audit.verdict.as_ref().is_some_and(|it| it.decision == Decision::Fail) && is_its_last;
            let is_clear = !self.stands(work.task_id) && !self.stands(audit.task_id);
            if is_unchanged && is_clear && work.execution_state.is_finished() && !self.closed.contains(&work.task_id) {
                let progress = world.tasks.dependency(audit.task_id, false).progress;
                ensure!(progress == Progress::Met, "a pass does not free what waits: {} is {progress}", audit.task_id);
            }
        }
        Ok(())
    }
}
