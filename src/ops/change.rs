//! How an operation changes the layer: it takes the lock, has `decide` judge each command, and publishes the records.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashSet;

use super::handoff::{self, Handoff};
use super::snapshot::warn_of_damage;
use super::{Call, derived, handover, log};
use crate::error::Result;
use crate::model::attention::{Attention, attention};
use crate::model::lang::in_project;
use crate::model::principal::Principal;
use crate::model::rules::{self, Changeset, Command, Facts, LayerState, OutsourcingCommand, Record};
use crate::model::task::{Key, Task, Tasks};
use crate::model::temporary::Judgement;
use crate::model::{Action, TaskId, text};
use crate::random;
use crate::store::{Check, Layer, Restored, Transaction};

/// One change to the layer, which holds its lock. Dropping it without [`Self::commit`] changes no record.
#[must_use]
pub struct Change<'a> {
    pub call: &'a Call,
    pub by: Principal,
    /// The digest by which a retry of this call is known.
    pub request: String,
    /// The audits whose files were found to have changed, before the lock was taken.
    pub outdated: BTreeSet<TaskId>,
    /// The fingerprint of the caller's working tree, if it was taken before the lock.
    pub working_tree: String,
    /// A task for which the operation prints the next steps itself, so that `commit` leaves them out.
    pub explained: Option<TaskId>,
    transaction: Transaction,
    /// The tasks that were read or staged, so that none is parsed twice.
    records: BTreeMap<TaskId, Task>,
    /// The keys of the matters that stood before the first record was staged.
    earlier_matters: Option<FxHashSet<u64>>,
    /// The departments whose tasks or sessions are changed.
    departments: BTreeSet<String>,
    warnings: Vec<(&'static str, String)>,
}

/// What became of a command and its follow-ups.
#[derive(Debug, Default)]
pub struct Applied {
    /// Empty if there was nothing to write.
    pub records: Vec<Record>,
    /// Set if admission said "not now".
    pub postponed: Option<Judgement>,
}

/// A change that was decided but not written, because the remote must accept its records first.
pub(super) struct Unwritten {
    pub files: Vec<(String, String)>,
    by: Principal,
    explained: Option<TaskId>,
    earlier_matters: Option<FxHashSet<u64>>,
    departments: BTreeSet<String>,
    warnings: Vec<(&'static str, String)>,
}

impl<'a> Change<'a> {
    pub fn begin(call: &'a Call) -> Result<Self> {
        Self::begin_at(call, call.layer()?, Check::OpenTasks)
    }

    pub fn begin_at(call: &'a Call, layer: Layer, check: Check) -> Result<Self> {
        let transaction = Transaction::begin(layer, check)?;
        let by = call.principal(&transaction.team, transaction.index.tasks())?;
        Ok(Self {
            call,
            by,
            request: String::new(),
            outdated: BTreeSet::new(),
            working_tree: String::new(),
            explained: None,
            transaction,
            records: BTreeMap::new(),
            earlier_matters: None,
            departments: BTreeSet::new(),
            warnings: Vec::new(),
        })
    }

    /// Takes the caller's name from `flag`, and refuses at once a caller who may not do `action`.
    pub fn permit(&mut self, action: Action, flag: &'static str, given: Option<&str>) -> Result<()> {
        let given = given.or(self.call.actor.as_deref());
        self.by = Principal::identify(&self.team, self.tasks(), &self.call.caller, flag, given)?;
        Ok(rules::permit(&self.team, &self.by, action)?)
    }

    pub fn tasks(&self) -> &Tasks {
        self.index.tasks()
    }

    /// The record that an id, or a unique ending of one, names.
    pub fn task(&mut self, given: &str) -> Result<Task> {
        let id = self.index.resolve(given)?;
        self.record(id).cloned()
    }

    pub fn record(&mut self, id: TaskId) -> Result<&Task> {
        if !self.records.contains_key(&id) {
            let task = self.transaction.index.read(id)?;
            self.records.insert(id, task);
        }
        Ok(&self.records[&id])
    }

    /// Decides a command without staging its records.
    pub fn decide(&mut self, command: &Command) -> Result<Changeset> {
        for id in command.named_tasks() {
            self.record(id)?;
        }
        let new_thread = match command {
            Command::Session(_, command) => command.thread(),
            Command::Outsourcing(_, _, command) => match &**command {
                OutsourcingCommand::MarkSession { thread, .. } => thread.as_deref(),
                _ => None,
            },
            _ => None,
        };
        if let Some(thread) = new_thread {
            // The rules must know of any closed task that used this thread id.
            self.index.with_key(Key::Thread(thread))?;
        }
        let state = LayerState { records: &self.records, outdated: &self.outdated, ..self.state() };
        Ok(rules::decide(&state, &self.by, command, &self.facts())?)
    }

    pub fn facts(&self) -> Facts {
        Facts {
            now: self.now,
            random: random::hex(10),
            request: self.request.clone(),
            hosts: self.call.hosts.clone(),
            working_tree: self.working_tree.clone(),
        }
    }

    /// Decides a command and whatever follows from it, and stages their records in that order.
    pub fn apply(&mut self, command: Command) -> Result<Applied> {
        let Changeset { mut records, follow_ups, warnings, postponed, ends_work } = self.decide(&command)?;
        for record in &records {
            if let Record::Event { event, client_key: Some(key) } = record
                && log::event_with_key(&self.layer, &event.parent_department, key, self.now)?.is_some()
            {
                continue;
            }
            if self.earlier_matters.is_none() && matches!(record, Record::Task(_) | Record::Dispatch(_)) {
                self.earlier_matters = Some(attention(&self.state()).matters.iter().map(Attention::key).collect());
            }
            self.note_departments(record);
            self.transaction.stage(record, ends_work)?;
            if let Record::Task(task) = record {
                self.records.insert(task.task_id, *task.clone());
            }
        }
        self.warnings.extend(warnings);
        for follow_up in follow_ups {
            records.extend(self.apply(follow_up)?.records);
        }
        Ok(Applied { records, postponed })
    }

    fn note_departments(&mut self, record: &Record) {
        match record {
            Record::Task(task) => drop(self.departments.insert(task.department.clone())),
            Record::Team(team) => {
                let before = &self.transaction.team.departments;
                let changed = team.departments.iter().filter(|(name, entry)| before.get(*name) != Some(entry));
                self.departments.extend(changed.map(|(name, _)| name.clone()));
            }
            _ => {}
        }
    }

    /// Frees the lock and writes nothing.
    pub(super) fn into_unwritten(mut self) -> Unwritten {
        let Self { by, explained, earlier_matters, departments, warnings, .. } = self;
        Unwritten { files: self.transaction.unstage(), by, explained, earlier_matters, departments, warnings }
    }

    /// Does the rest of such a change, once its records have come back from the remote.
    pub(super) fn finish_unwritten(self, unwritten: Unwritten) -> Result<Vec<Handoff>> {
        let Unwritten { files, by, explained, earlier_matters, departments, warnings } = unwritten;
        let mut change = Self { by, explained, earlier_matters, departments, warnings, ..self };
        for (file, text) in files {
            change.stage_text(file, text);
        }
        change.commit()
    }

    /// Saves the records alone, for a change that no inbox shows or that has more to do under the lock.
    pub fn commit_records(&mut self) -> Result<()> {
        self.bring_handovers()?;
        self.transaction.commit()?;
        self.warn_of_keeping();
        Ok(())
    }

    /// A session in a linked worktree writes its handover there, and its successor may start anywhere.
    fn bring_handovers(&mut self) -> Result<()> {
        let mut departments = std::mem::take(&mut self.departments);
        if departments.is_empty() {
            return Ok(());
        }
        departments.extend(self.by.department().map(str::to_owned));
        departments.iter().try_for_each(|name| handover::bring_from_worktree(self.call, &mut self.transaction, name))
    }

    fn warn_of_keeping(&mut self) {
        const NAMED: usize = 3;
        if let Some(error) = self.transaction.uncopied.take() {
            self.call.warn(
                "NO_SAFE_COPY",
                format_args!("{error} | the change is saved, but commit it before git can take it back"),
            );
        }
        let restored = std::mem::take(&mut self.transaction.restored);
        if !restored.files.is_empty() {
            let mut files = text::list(restored.files.iter().take(NAMED).map(|file| in_project(file)));
            if restored.files.len() > NAMED {
                files += &format!(" and {} more", restored.files.len() - NAMED);
            }
            self.call.warn("FILES_RESTORED", format_args!("{files} | written back from their safe copies"));
        }
        warn_of_backups(self.call, &restored);
    }

    /// Once the records are saved the command has succeeded; a derived file that cannot follow is a warning.
    pub fn commit(mut self) -> Result<Vec<Handoff>> {
        self.bring_handovers()?;
        let by = &self.by;
        let explained = self.explained;
        let earlier = self.earlier_matters.as_ref();
        let (outdated, news) = self.transaction.commit_while(|layer, state| {
            let agenda = attention(state);
            let news = earlier.map(|earlier| handoff::news(state, &agenda, earlier, by, explained, layer.root()));
            (derived::outdated(layer, state, &agenda), news.unwrap_or_default())
        })?;
        self.warn_of_keeping();
        for (file, error) in derived::rewrite(self.call, &self.layer, self.tasks(), outdated) {
            let is_roster = file == self.layer.names().roster;
            let token = if is_roster { "SESSION_INDEX_STALE" } else { "TASK_INDEX_STALE" };
            let remedy = if is_roster { "session rebuild-registry" } else { "task rebuild-index" };
            self.call.warn(token, format_args!("{error} | once that is mended: agent-team {remedy}"));
        }
        self.call.derived_files_are_unchecked.set(false);
        warn_of_damage(self.call, &self.tasks().damaged);
        self.warnings.iter().chain(&news.lines).for_each(|(token, text)| self.call.warn(token, text));
        Ok(news.handoffs)
    }
}

pub fn warn_of_backups(call: &Call, restored: &Restored) {
    for backup in &restored.backups {
        call.warn("EDIT_KEPT", format_args!("what was in the way of the safe copies is now in {backup}"));
    }
}

/// Begins a change that needs facts which are too slow to gather under the lock, such as fingerprints.
///
/// Under the lock, `wanted` lists what facts are needed about. The lock is freed while `gather` runs for each. Then it
/// is taken again, and if `wanted` now gives another list, all this is repeated.
pub fn begin_with<'a, Subject: PartialEq, Fact>(
    begin: impl Fn() -> Result<Change<'a>>,
    wanted: impl Fn(&mut Change) -> Result<Vec<Subject>>,
    gather: impl Fn(&Layer, &Subject) -> Fact,
) -> Result<(Change<'a>, Vec<(Subject, Fact)>)> {
    let mut gathered: Vec<(Subject, Fact)> = Vec::new();
    loop {
        let mut change = begin()?;
        let subjects = wanted(&mut change)?;
        if subjects.iter().eq(gathered.iter().map(|(subject, _)| subject)) {
            return Ok((change, gathered));
        }
        let layer = change.layer.clone();
        drop(change);
        let facts: Vec<_> = subjects.iter().map(|subject| gather(&layer, subject)).collect();
        gathered = subjects.into_iter().zip(facts).collect();
    }
}

impl Deref for Change<'_> {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        &self.transaction
    }
}

impl DerefMut for Change<'_> {
    fn deref_mut(&mut self) -> &mut Transaction {
        &mut self.transaction
    }
}
