//! A layer in memory, and an executor that does for it what `ops` and `store` do for one on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use agent_team::clock::{DAY, Moment};
use agent_team::error::Error;
use agent_team::model::checks::{Approval, ProjectChecks};
use agent_team::model::dispatch::DispatchControl;
use agent_team::model::principal::Principal;
use agent_team::model::rules::{Command, Facts, LayerState, Record, Refusal, TaskCommand, decide};
use agent_team::model::staffing::DepartmentSpec;
use agent_team::model::task::{Decision, Key, Task, Tasks};
use agent_team::model::team::{Machine, Mode, SessionStep, Team};
use agent_team::model::{Lang, TaskId};

pub const ROLES: [&str; 5] = ["lead", "dev", "design", "test", "security"];

/// The tree that every result and every merge has.
pub const TREE: &str = "tree";
const CHECKS_FILE: &str = "retest = 'checks'\n[checks.tests]\nrun = 'true'\ndefault_for = ['dev', 'test']";

/// SplitMix64, so that a seed means the same sequence everywhere.
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// There are few of these, so that two commands often have the same arguments.
    pub fn words(&mut self) -> String {
        (*self.pick(&["as agreed", "再看一次 | \"引号\"", "why not"])).to_owned()
    }

    pub fn unique(&mut self, prefix: &str) -> String {
        format!("{prefix}-{:08x}", self.below(1 << 31))
    }

    /// The order of ids says nothing about the order of arrival.
    pub fn task_id(&mut self) -> TaskId {
        TaskId::parse(&format!("TASK-{:08}-{:06X}", 20_270_101 + self.below(28), self.below(1 << 24))).unwrap()
    }
}

/// One run of the program.
#[derive(Clone, Debug)]
pub struct Call {
    pub by: Principal,
    pub commands: Vec<Command>,
    /// Its arguments but for the tasks that it names, as in `ops::request_digest`.
    pub arguments: String,
    /// Whether git steps lie between its commands. Each is then saved by itself, and `ops` finds where a retry goes on.
    pub has_git_steps: bool,
}

/// A record that was written, with the one that it replaced.
pub struct Write {
    pub old: Option<Record>,
    pub new: Record,
}

#[derive(Clone)]
pub struct World {
    pub lang: Lang,
    pub team: Team,
    pub dispatch: Result<DispatchControl, Error>,
    pub records: BTreeMap<TaskId, Task>,
    pub tasks: Tasks,
    pub outdated: BTreeSet<TaskId>,
    pub checks: ProjectChecks,
    /// The tasks in the order in which they were made.
    pub ids: Vec<TaskId>,
    pub now: Moment,
    /// Set in a shared team.
    pub here: Option<Machine>,
}

impl World {
    pub fn new(dice: &mut Dice) -> Self {
        let lang = *dice.pick(&[Lang::En, Lang::Zh]);
        let now = Moment::now(Some(*dice.pick(&["Asia/Shanghai", "UTC"]))).unwrap().at(1_799_000_000);
        let mut team = Team::new("software".to_owned(), *dice.pick(&[Mode::Auto, Mode::Manual]), &now.date());
        team.staff(&ROLES.map(DepartmentSpec::named), lang, now).unwrap();
        for department in team.departments.values_mut() {
            let thread = format!("{}-1", department.role_id);
            department.advance(&thread, SessionStep::Registered, |_| "opened".to_owned()).unwrap();
        }
        Self {
            lang,
            team,
            dispatch: Ok(DispatchControl::default()),
            records: BTreeMap::new(),
            tasks: Tasks::default(),
            outdated: BTreeSet::new(),
            checks: ProjectChecks::default(),
            ids: Vec::new(),
            now,
            here: None,
        }
    }

    pub fn state(&self) -> LayerState<'_> {
        let state = LayerState::new(self.lang, &self.team, &self.tasks, &self.dispatch);
        LayerState {
            records: &self.records,
            outdated: &self.outdated,
            checks: &self.checks,
            here: self.here.as_ref(),
            ..state
        }
    }

    pub fn define_checks(&mut self) {
        self.checks = ProjectChecks::parse(CHECKS_FILE).unwrap();
    }

    pub fn approve(&mut self, name: &str) {
        let sha256 = self.checks.approvable(name).unwrap().guard;
        self.checks.approvals.insert(
            name.to_owned(),
            Approval { via: String::new(), sha256, approved_at: self.now.stamp(), freed: vec![] },
        );
    }

    /// The name of the department that has this role.
    pub fn name(&self, role: &str) -> String {
        self.team.by_role(role).unwrap().0.to_owned()
    }

    pub fn move_clock(&mut self, dice: &mut Dice) {
        let jump = *dice.pick(&[0, 0, 1, 90, -90, 3 * DAY, -3 * DAY, -400 * DAY, 400 * DAY]);
        self.now = self.now.at(self.now.seconds() + jump);
    }

    /// Somebody changes the files that an audit has passed.
    pub fn edit_audited_files(&mut self, dice: &mut Dice) {
        let is_of_files = |id| self.records[&id].temporary_executor.is_none();
        let passed = self.tasks.known().values().filter(|audit| audit.verdict == Some(Decision::Pass));
        let passed: Vec<_> = passed.filter(|audit| audit.reviews.is_some_and(|(work, _)| is_of_files(work))).collect();
        if !passed.is_empty() {
            self.outdated.insert(dice.pick(&passed).task_id);
        }
    }

    /// Runs a call, and adds what it writes to `writes`. The program dies once they are `limit`.
    /// After a refusal the caller undoes them, as a transaction that is dropped would.
    pub fn execute(&mut self, call: &Call, limit: usize, writes: &mut Vec<Write>) -> Result<(), Refusal> {
        let mut hasher = DefaultHasher::new();
        call.arguments.hash(&mut hasher);
        // As in `ops`, only a `task` command has its caller's name in its digest.
        if let Some(Command::Task(..) | Command::Create(_)) = call.commands.first() {
            call.by.name(&self.team).hash(&mut hasher);
        }
        let digest = format!("{:016X}", hasher.finish());
        let facts = Facts {
            now: self.now,
            random: digest.clone(),
            request: digest,
            hosts: Vec::new(),
            working_tree: TREE.to_owned(),
        };
        let mut to_do: Vec<_> = call.commands.iter().rev().cloned().collect();
        while let Some(mut command) = to_do.pop() {
            if let Command::Create(new) = &mut command {
                let has_key =
                    |id: &TaskId| self.tasks.known()[id].keys().any(|key| key == Key::Client(&new.client_key));
                new.made_before = self.ids.iter().copied().find(has_key);
            }
            // `ops` knows the retry of a question.
            if matches!(&command, Command::Ask(new) if self.records.contains_key(&new.task_id)) {
                continue;
            }
            // Nor does it run a check that has passed.
            if let Command::Task(id, it) = &command
                && let TaskCommand::RecordChecks { runs, is_for_completion: true } = &**it
                && self.records[id].check_runs == *runs
            {
                continue;
            }
            // Each part of a command that takes several steps has a digest of its own.
            let mut facts = facts.clone();
            if call.has_git_steps && call.commands.last().is_some_and(|last| last.action() != command.action()) {
                facts.request += command.action().as_str();
            }
            let changes = decide(&self.state(), &call.by, &command, &facts)?;
            // No rule reads the log, and its events are kept apart by their keys.
            for new in changes.records.into_iter().filter(|record| !matches!(record, Record::Event { .. })) {
                if writes.len() == limit {
                    return Ok(());
                }
                writes.push(Write { old: self.put(new.clone()), new });
            }
            to_do.extend(changes.follow_ups.into_iter().rev());
        }
        Ok(())
    }

    pub fn undo(&mut self, writes: Vec<Write>) {
        for write in writes.into_iter().rev() {
            if let Some(old) = write.old {
                self.put(old);
            } else {
                let id = self.ids.pop().unwrap();
                self.records.remove(&id);
                self.tasks.known_mut().remove(&id);
            }
        }
    }

    /// Returns the record that it replaces.
    pub fn put(&mut self, record: Record) -> Option<Record> {
        match record {
            Record::Task(task) => {
                let id = task.task_id;
                self.tasks.known_mut().insert(id, task.summary().into());
                let old = self.records.insert(id, *task);
                if old.is_none() {
                    self.ids.push(id);
                }
                old.map(|old| Record::Task(old.into()))
            }
            Record::Team(team) => Some(Record::Team(std::mem::replace(&mut self.team, *team).into())),
            Record::Dispatch(new) => std::mem::replace(&mut self.dispatch, Ok(new)).ok().map(Record::Dispatch),
            Record::Event { .. } | Record::Mistake(_) => unreachable!("no call logs anything"),
        }
    }
}
