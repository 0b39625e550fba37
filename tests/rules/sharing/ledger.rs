//! What the machines were told, and what the remote has accepted. Every promise of a shared team is checked against it.

use std::collections::{BTreeMap, BTreeSet};

use agent_team::model::rules::Record;
use agent_team::model::task::{HistoryEntry, State, Task};
use agent_team::model::team::Team;
use agent_team::model::{Action, Lang, TaskId};

use super::network::Server;
use super::node::{Node, record_in};
use crate::Counts;
use crate::checks::Checked;

/// The steps that only a department's holder takes.
const WORK: [Action; 3] = [Action::Claim, Action::Resume, Action::Complete];

pub struct Ledger {
    pub counts: Counts,
    lang: Lang,
    /// How many commits of the branch have been read, and the records as they leave them.
    read: usize,
    team: Team,
    tasks: BTreeMap<TaskId, Task>,
    /// The machine that the remote has accepted for each number of each department.
    holders: BTreeMap<(String, u32), Option<String>>,
    /// Each history entry that a command has written, with its text.
    entries: BTreeMap<(TaskId, String), String>,
    /// Of those that are work: the department, and its number as that machine knew it.
    work: BTreeMap<(TaskId, String), (String, u32)>,
    /// Other words that were given a receipt, each with the start of its file's name.
    words: BTreeSet<(String, String)>,
}

impl Ledger {
    pub fn new(team: Team, lang: Lang) -> Self {
        Self {
            counts: Counts::new(),
            lang,
            read: 0,
            team,
            tasks: BTreeMap::new(),
            holders: BTreeMap::new(),
            entries: BTreeMap::new(),
            work: BTreeMap::new(),
            words: BTreeSet::new(),
        }
    }

    pub fn count(&mut self, name: &str) {
        *self.counts.entry(name.to_owned()).or_default() += 1;
    }

    pub fn expect_words(&mut self, file: &str, words: &str) {
        self.words.insert((file.to_owned(), words.to_owned()));
    }

    /// Notes the records that a command on `node` has written.
    pub fn note(&mut self, node: &Node, records: &[Record]) -> Checked {
        for record in records {
            let Record::Task(task) = record else { continue };
            let entry = task.history.last().unwrap();
            let key = (task.task_id, entry.name());
            self.entries.insert(key.clone(), entry.text.clone());
            if entry.is(Action::Complete) {
                self.expect_words(&task.task_id.file(), &task.verified[0]);
            }
            if WORK.iter().any(|action| entry.is(*action)) || entry.action == "temporary-provision-started" {
                let department = &node.world.team.departments[&task.department];
                let is_free = entry.is(Action::Complete) && department.machine().is_none();
                let is_held = department.is_held_by(node.world.here.as_ref().unwrap());
                ensure!(is_held || is_free, "a machine works for a department that it does not hold: {entry:?}");
                self.work.insert(key, (task.department.clone(), department.holder_number()));
                self.count(&entry.action);
            }
        }
        Ok(())
    }

    /// Reads the commits that are new on the branch.
    pub fn follow(&mut self, server: &Server) -> Checked {
        while self.read < server.length() {
            let mut team = None;
            for (file, bytes) in server.files_at(self.read) {
                match record_in(file, bytes, self.lang) {
                    Some(Record::Task(task)) => self.accept_task(*task)?,
                    Some(Record::Team(new)) => team = Some(new),
                    _ => {}
                }
            }
            team.map(|team| self.accept_team(*team)).transpose()?;
            self.read += 1;
        }
        Ok(())
    }

    fn accept_team(&mut self, team: Team) -> Checked {
        for (name, department) in &team.departments {
            let number = department.holder_number();
            ensure!(number >= self.team.hold(name).number, "a number went back: {name}");
            let machine = department.machine().map(|machine| machine.id.clone());
            let known = self.holders.entry((name.clone(), number)).or_insert(machine.clone());
            ensure!(*known == machine, "two holders: {name} under number {number} has {known:?} and {machine:?}");
        }
        self.team = team;
        Ok(())
    }

    fn accept_task(&mut self, task: Task) -> Checked {
        let id = task.task_id;
        let known: BTreeSet<_> =
            self.tasks.get(&id).iter().flat_map(|old| &old.history).map(HistoryEntry::name).collect();
        for entry in task.history.iter().filter(|entry| !known.contains(&entry.name())) {
            if self.is_late(id, entry) {
                ensure!(entry.set_aside, "late work is in force: {entry:?} in {task:#?}");
                let is_closed = task.resolution.is_some();
                ensure!(!entry.overridden.is_empty() || is_closed, "late work keeps its state: {task:#?}");
                ensure!(
                    task.unseen_merges().next().is_some() || task.history.iter().any(|it| it.is(Action::AckMerge)),
                    "the lead is not told: {task:#?}"
                );
            }
            if entry.set_aside {
                self.count(&format!("set aside: {}", entry.action));
            }
            if entry.is(Action::SeeMove) {
                self.count(&entry.action);
            }
        }
        self.tasks.insert(id, task);
        Ok(())
    }

    /// Whether it is work whose department has changed hands on the remote.
    fn is_late(&self, id: TaskId, entry: &HistoryEntry) -> bool {
        self.work.get(&(id, entry.name())).is_some_and(|(name, number)| *number < self.team.hold(name).number)
    }

    /// No department has two holders in force, and no task two claims.
    pub fn check(&self, nodes: &[Node]) -> Checked {
        let mut claims = BTreeMap::new();
        for node in nodes {
            let here = node.world.here.as_ref().unwrap();
            let mut held = BTreeSet::new();
            for (name, department) in &node.world.team.departments {
                let number = department.holder_number();
                let accepted = self.holders.get(&(name.clone(), number)).cloned().flatten();
                let believed = department.machine().map(|machine| machine.id.clone());
                ensure!(believed == accepted, "a holder that the remote never accepted: {name} on {}", here.id);
                if department.is_held_by(here) && number == self.team.hold(name).number {
                    held.insert(name);
                }
            }
            for task in node.world.tasks.iter().filter(|task| task.is(State::Claimed) && !task.is_given_up()) {
                let is_its_own = match &task.temporary {
                    Some(outsourced) => outsourced.machine.as_ref() == Some(here),
                    None => held.contains(&task.department),
                };
                let record = &node.world.records[&task.task_id];
                if is_its_own
                    && !self.rests_on_ended_hold(record)
                    && let Some(other) = claims.insert(task.task_id, record)
                {
                    return Err(format!("two claims in force: {record:#?} and {other:#?}"));
                }
            }
        }
        Ok(())
    }

    /// Whether a step that the remote lacks relied on a department that has since changed hands there.
    fn rests_on_ended_hold(&self, task: &Task) -> bool {
        let sent = self.tasks.get(&task.task_id).map_or(&[][..], |sent| &sent.history);
        let ended =
            task.history.iter().filter(|it| !it.set_aside && it.holds.iter().any(|hold| self.team.has_ended(hold)));
        let mut moves = ended.filter(|entry| entry.is_move() || entry.previous.contains_key("department"));
        moves.any(|entry| sent.iter().all(|other| other.version != entry.version))
    }

    /// Once everything is exchanged, the remote has the words of every receipt.
    pub fn check_words(&self, server: &Server) -> Checked {
        for ((id, name), text) in &self.entries {
            let kept = self.tasks.get(id).and_then(|task| task.history.iter().find(|entry| entry.name() == *name));
            ensure!(kept.is_some_and(|entry| entry.text == *text), "an entry is lost: {name} of {id}");
        }
        for (start, words) in &self.words {
            let mut files = server.latest().filter(|(file, _)| file.starts_with(start));
            let is_kept = files.any(|(_, bytes)| str::from_utf8(bytes).unwrap().contains(words));
            ensure!(is_kept, "words are lost: {words} in {start}");
        }
        Ok(())
    }
}
