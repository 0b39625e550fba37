//! What must hold after every call.

use std::collections::BTreeMap;

use agent_team::error::Error;
use agent_team::model::attention::{Agenda, Attention, Matter, NextStep, Who, attention};
use agent_team::model::principal::{Identity, UNNAMED};
use agent_team::model::rules::{Command, Record, Refusal, TaskCommand};
use agent_team::model::task::{State, Task};
use agent_team::model::{TaskId, json};
use agent_team::views;

use crate::Counts;
use crate::calls::{self, Mood};
use crate::oracle::Oracle;
use crate::world::{Call, Dice, World, Write};

/// The error says which property is broken.
pub type Checked<T = ()> = Result<T, String>;

/// History entries and other events that the sequences must reach, or they would prove nothing about them.
pub const MUST_HAPPEN: [&str; 19] = [
    "temporary-retest",
    "ask",
    "ack-with-work",
    "check",
    "refused: checks",
    "tell",
    "stop",
    "lift",
    "supersede",
    "temporary-promote",
    "temporary-rework",
    "temporary-abandon",
    "temporary-reconcile",
    "failure: Passed",
    "failure: Overruled",
    "failure: WorkClosed",
    "refused: reworded",
    "refused: needs a reason",
    "retried prefix",
];

pub struct Run {
    pub world: World,
    pub oracle: Oracle,
    /// A thorough run is longer. It also renders and parses every record, repeats every call, compares keys and tries
    /// every offered step. A record that is rendered costs as much as ten that are decided.
    pub is_thorough: bool,
    pub story: Vec<String>,
    pub counts: Counts,
    /// For each key that was seen, what the matter then was.
    keys: BTreeMap<u64, String>,
}

fn task_of(record: &Record) -> Option<&Task> {
    match record {
        Record::Task(task) => Some(task),
        _ => None,
    }
}

impl Run {
    pub fn new(dice: &mut Dice, is_thorough: bool) -> Self {
        let world = World::new(dice);
        Self { world, oracle: Oracle::default(), is_thorough, story: vec![], counts: Counts::new(), keys: [].into() }
    }

    pub fn count(&mut self, name: &str) {
        *self.counts.entry(name.to_owned()).or_default() += 1;
    }

    /// Makes a call and checks every property. The inner result says whether the call was refused.
    pub fn attempt(&mut self, call: &Call) -> Checked<Result<(), Refusal>> {
        let is_note = matches!(&call.commands[..], [Command::Task(_, it)] if matches!(**it, TaskCommand::Note { .. }));
        let keys_before_note = is_note.then(|| self.keys_now());
        let line = self.describe(call);
        let mut writes = Vec::new();
        if let Err(refusal) = self.world.execute(call, usize::MAX, &mut writes) {
            self.world.undo(writes);
            match refusal {
                Refusal::Reworded { .. } => self.count("refused: reworded"),
                Refusal::Checks(..) => self.count("refused: checks"),
                Refusal::NeedsReason { .. } => self.count("refused: needs a reason"),
                _ => {}
            }
            ensure!(call.by.place.is_none(), "an act that was offered to the user is refused: {line}: {refusal:?}");
            ensure!(!Error::from(refusal.clone()).message.is_empty(), "a refusal has no words: {refusal:?}");
            return Ok(Err(refusal));
        }
        self.story.push(line);
        self.check_records(call, &writes)?;
        self.check_effect(call)?;
        self.consult_oracle(call, &writes)?;
        if !call.has_git_steps {
            if self.is_thorough || writes.len() > 1 {
                self.check_repeat(call)?;
            }
            if writes.len() > 1 {
                self.check_prefixes(call, writes)?;
            }
        }
        if let Some(keys) = keys_before_note {
            ensure!(keys == self.keys_now(), "a note changed a key");
        }
        if self.is_thorough {
            self.check_keys()?;
            self.check_every_offered_step()?;
        }
        self.check_somebody_must_act().map(Ok)
    }

    pub fn describe(&self, call: &Call) -> String {
        let ids: Vec<_> = call.commands.iter().filter_map(target).collect();
        format!("{} {ids:?} {}", call.by.author(&self.world.team), call.arguments)
    }

    fn check_records(&mut self, call: &Call, writes: &[Write]) -> Checked {
        for write in writes {
            let validity = match &write.new {
                Record::Task(task) => task.validate(),
                Record::Team(team) => team.validate(self.world.lang),
                Record::Dispatch(dispatch) => dispatch.validate(),
                _ => Ok(()),
            };
            ensure!(validity.is_ok(), "a record is invalid: {validity:?}");
            if self.is_thorough {
                let survives = match &write.new {
                    Record::Task(task) => Task::parse(task.task_id, &json::render(task)).as_ref() == Ok(task),
                    Record::Team(team) => json::parse(&json::render(team)).as_ref() == Ok(team),
                    Record::Dispatch(dispatch) => json::parse(&json::render(dispatch)).as_ref() == Ok(dispatch),
                    _ => true,
                };
                ensure!(survives, "a record does not survive its file: {:?}", write.new);
            }
            if let Some(task) = task_of(&write.new) {
                let entry = task.history.last().unwrap();
                ensure!(task.history.len() as u64 == task.revision, "a change has no history entry: {}", task.task_id);
                if entry.action == "complete" || entry.action == "temporary-promote-started" {
                    let has_passed = |name: &String| {
                        task.check_runs
                            .iter()
                            .any(|it| it.name == *name && it.passed() && it.tree == crate::world::TREE)
                    };
                    ensure!(task.checks.iter().all(has_passed), "work went on without its checks: {}", task.task_id);
                }
                let is_known = call.by.identity != Identity::Unknown || call.by.label.is_some();
                let lacks_author = entry.by.is_empty() || (is_known && entry.by == UNNAMED);
                ensure!(!lacks_author, "no author: {entry:?}");
                let names_host = call.by.host_session.as_ref().is_none_or(|id| entry.author().contains(id));
                ensure!(names_host, "the caller's session is not on record: {entry:?}");
                let passes_as_user = entry.by == "user" && call.by.identity != Identity::User;
                ensure!(!passes_as_user, "an agent is on record as the user: {entry:?}");
                self.count(&entry.action);
            }
        }
        Ok(())
    }

    /// A command that succeeds has done what it says, even if it was taken for a retry.
    fn check_effect(&self, call: &Call) -> Checked {
        for command in &call.commands {
            let Command::Task(id, command) = command else { continue };
            let task = &self.world.records[id];
            let is_done = match **command {
                TaskCommand::Ack { .. } if task.temporary_executor.is_none() => {
                    task.execution_state == State::Acknowledged
                }
                TaskCommand::Close { .. } => task.resolution.is_some(),
                _ => true,
            };
            ensure!(is_done, "a command succeeded and did nothing: {id} {command:?}");
        }
        Ok(())
    }

    fn consult_oracle(&mut self, call: &Call, writes: &[Write]) -> Checked {
        let fates: Vec<_> = self.oracle.failures.iter().map(|failure| failure.fate).collect();
        let changes: Vec<_> = writes
            .iter()
            .filter_map(|write| Some((write.old.as_ref().and_then(task_of), task_of(&write.new)?)))
            .collect();
        for command in &call.commands {
            let before = changes.iter().find(|(_, after)| Some(after.task_id) == target(command));
            let before = before.and_then(|(before, _)| *before);
            if let Some(task) = before.filter(|_| call.by.place.is_some()) {
                self.oracle.see_unasked(task);
            }
            self.oracle.see_command(&self.world, command, before)?;
        }
        for (before, after) in &changes {
            if let Some(before) = before {
                self.oracle.see_change(&self.world, before, after)?;
            }
            if after.verdict.is_none() {
                self.world.outdated.remove(&after.task_id);
            }
            self.oracle.see_guards(&self.world, after.task_id)?;
        }
        for (number, fate) in fates.into_iter().enumerate() {
            if self.oracle.failures[number].fate != fate {
                self.count(&format!("failure: {:?}", self.oracle.failures[number].fate));
            }
        }
        self.oracle.compare(&self.world)
    }

    fn check_repeat(&mut self, call: &Call) -> Checked {
        // Two nameless callers are not one, so a nameless claim is never taken for a retry.
        let is_claim =
            matches!(&call.commands[..], [Command::Task(_, it)] if matches!(**it, TaskCommand::Claim { .. }));
        if is_claim && call.by.name(&self.world.team).is_none() {
            return Ok(());
        }
        let mut again = Vec::new();
        let repeated = self.world.execute(call, usize::MAX, &mut again);
        ensure!(repeated.is_ok(), "a repeat is refused: {repeated:?}");
        ensure!(again.is_empty(), "a repeat writes: {:?}", task_of(&again[0].new).map(|task| task.history.last()));
        Ok(())
    }

    /// Has the program die after each record in turn. The retry must come to the same records.
    fn check_prefixes(&mut self, call: &Call, mut writes: Vec<Write>) -> Checked {
        let whole = self.world.records.clone();
        for limit in 1..writes.len() {
            self.world.undo(std::mem::take(&mut writes));
            self.world.execute(call, limit, &mut writes).unwrap();
            self.check_somebody_must_act().map_err(|fault| format!("after {limit} record(s), {fault}"))?;
            let retried = self.world.execute(call, usize::MAX, &mut writes);
            ensure!(retried.is_ok(), "a retry is refused: after {limit} record(s), {retried:?}");
            ensure!(self.world.records == whole, "a retry comes to other records: after {limit} record(s)");
            self.count("retried prefix");
        }
        Ok(())
    }

    fn check_somebody_must_act(&self) -> Checked {
        let agenda = attention(&self.world.state());
        for task in self.world.tasks.known().values() {
            // After a crash, the oracle may know of a failure that has not been written yet.
            let stands = self.oracle.stands(task.task_id) && self.world.tasks.is_objected_to(task);
            if !task.is_open() && !stands && !task.awaits_trial() {
                continue;
            }
            let chain = std::iter::successors(Some(task.task_id), |id| agenda.waiting.get(id).copied());
            let chain: Vec<_> = chain.take(self.world.ids.len() + 1).collect();
            let has_actor = agenda.all().any(|it| it.task_id() == chain.last().copied() && !it.steps.is_empty());
            ensure!(has_actor, "nobody must act: {chain:?}");
        }
        let can_unfreeze = agenda.of(Who::User).any(|it| it.matter == Matter::Unfreeze);
        ensure!(agenda.frozen.is_empty() || can_unfreeze, "frozen work waits on nobody");
        Ok(())
    }

    fn keys_now(&self) -> Vec<u64> {
        attention(&self.world.state()).all().map(Attention::key).collect()
    }

    /// One key never stands for two matters that their reader would tell apart.
    fn check_keys(&mut self) -> Checked {
        let agenda = attention(&self.world.state());
        for matter in agenda.all() {
            let substance = self.substance(&agenda, matter);
            let earlier = self.keys.entry(matter.key()).or_insert_with(|| substance.clone());
            ensure!(*earlier == substance, "one key for two matters of {}: {earlier} / {substance}", matter.matter);
        }
        Ok(())
    }

    fn substance(&self, agenda: &Agenda, matter: &Attention) -> String {
        let details = match (matter.task, matter.matter) {
            (Some(task), Matter::Objection | Matter::AuditAgain) => {
                format!("{} {:?}", task.round, Vec::from_iter(self.world.tasks.objections(task).map(|it| it.name())))
            }
            (Some(task), _) => {
                format!(
                    "{} {} {} {} {:?}",
                    task.execution_state, task.round, task.title, task.block_reason, task.guards
                )
            }
            (None, Matter::Relay) => {
                let first = agenda.of(Who::Department(matter.department)).next().unwrap();
                format!("{} {:?}", first.matter, first.task_id())
            }
            (None, _) => matter.thread.to_owned(),
        };
        format!("{:?} {} {:?} {details}", matter.who, matter.matter, matter.task_id())
    }

    fn check_every_offered_step(&mut self) -> Checked {
        let mut dice = Dice::new(self.story.len() as u64);
        let mut offered: Vec<(NextStep, Call)> = Vec::new();
        for matter in &attention(&self.world.state()).matters {
            for (number, step) in matter.steps.iter().enumerate() {
                let printed = views::attention::command(step, &self.world.tasks);
                ensure!(printed.starts_with("agent-team "), "a step is no command: {printed}");
                offered.push((step.clone(), calls::offered(&self.world, matter, number, &mut dice, Mood::Agreeable)));
            }
        }
        for (step, call) in offered {
            let mut writes = Vec::new();
            let tried = self.world.execute(&call, usize::MAX, &mut writes);
            self.world.undo(writes);
            ensure!(tried.is_ok(), "an offered step would be refused: {step:?} {tried:?}");
        }
        Ok(())
    }
}

fn target(command: &Command) -> Option<TaskId> {
    match command {
        Command::Task(id, _) | Command::Outsourcing(id, ..) => Some(*id),
        _ => None,
    }
}
