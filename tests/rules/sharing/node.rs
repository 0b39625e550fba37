//! One machine: its files, the records that they hold, and what `ops` does around an exchange.

use std::collections::{BTreeMap, BTreeSet};

use agent_team::error::Result;
use agent_team::model::lang::DISPATCH;
use agent_team::model::log::{Event, Week};
use agent_team::model::merge::RecordFile;
use agent_team::model::principal::Principal;
use agent_team::model::rules::{Command, Record, Refusal, SessionCommand, TaskCommand};
use agent_team::model::sharing::{Checkout, Decided, Exchange, Header, Plan, Progress};
use agent_team::model::task::Task;
use agent_team::model::team::Machine;
use agent_team::model::{Lang, json};

use super::network::{Life, Link};
use crate::calls;
use crate::world::{Call, World};

pub struct Node {
    pub world: World,
    pub files: BTreeMap<String, Vec<u8>>,
    pub is_online: bool,
    /// The files that changed here since they were last merged with the remote's.
    unsent: BTreeSet<String>,
    progress: Progress,
    header: Header,
}

pub fn file_of(record: &Record, lang: Lang) -> (String, Vec<u8>) {
    let (file, text) = match record {
        Record::Task(task) => (task.task_id.file(), json::render(task)),
        Record::Team(team) => (lang.names().sessions.to_owned(), json::render(team)),
        Record::Dispatch(dispatch) => (DISPATCH.to_owned(), json::render(dispatch)),
        Record::Event { .. } | Record::Mistake(_) => unreachable!("no call logs anything"),
    };
    (file, text.into_bytes())
}

/// `None` for a log.
pub fn record_in(file: &str, bytes: &[u8], lang: Lang) -> Option<Record> {
    let text = str::from_utf8(bytes).unwrap();
    match RecordFile::of(file, lang)? {
        RecordFile::Task(id) => Some(Record::Task(Task::parse(id, text).unwrap().into())),
        RecordFile::Sessions => Some(Record::Team(json::parse(text).unwrap())),
        RecordFile::Freeze => Some(Record::Dispatch(json::parse(text).unwrap())),
        RecordFile::Week | RecordFile::Mistakes => None,
    }
}

impl Node {
    /// A fresh clone. The world's team stands in until the first exchange has brought the real one.
    pub fn new(mut world: World, number: usize) -> Self {
        world.here = Some(Machine { id: format!("m{number}"), name: format!("machine {number}") });
        let header = Header::new(None, world.lang, 1);
        Self {
            world,
            files: BTreeMap::new(),
            is_online: true,
            unsent: BTreeSet::new(),
            progress: Progress::default(),
            header,
        }
    }

    pub fn write(&mut self, (file, bytes): (String, Vec<u8>)) {
        self.unsent.insert(file.clone());
        self.files.insert(file, bytes);
    }

    /// Runs a call that needs no network, and returns the records that it wrote. It is killed once they are `limit`.
    pub fn run(&mut self, call: &Call, limit: usize) -> Result<Vec<Record>, Refusal> {
        let mut writes = Vec::new();
        if let Err(refusal) = self.world.execute(call, limit, &mut writes) {
            self.world.undo(writes);
            return Err(refusal);
        }
        let records: Vec<_> = writes.into_iter().map(|write| write.new).collect();
        records.iter().for_each(|record| self.write(file_of(record, self.world.lang)));
        Ok(records)
    }

    /// Adds an event to this week's log of a department.
    pub fn log(&mut self, department: &str, event: &Event) {
        let World { lang, now, .. } = self.world;
        let file = format!("{}/{}.md", lang.names().of(department, lang.names().logs), now.week());
        let known = self.files.get(&file).map(|bytes| String::from_utf8(bytes.clone()).unwrap());
        let mut week = known.map_or_else(|| Week::new(lang, department, now), |text| Week::parse(text, lang).unwrap());
        week.insert(event, None);
        self.write((file, week.into_text().into_bytes()));
    }

    /// One exchange. A `call` is decided on what was fetched, and its records are returned once the remote has them.
    pub fn exchange(&mut self, link: &Link, call: Option<&Call>) -> Result<Vec<Record>> {
        let mut decided = Vec::new();
        let may_start = link.server.borrow().length() == 0;
        let mut process = Process { node: self, life: link.life };
        let mut exchange = Exchange::new(&mut process, link);
        exchange.may_start = may_start;
        let exchanged = exchange.run(|Process { node, life }, _| {
            life.step()?;
            let moved = node.world.state().moves_to_see();
            let nobody = calls::session(&node.world, None);
            let has_written = !node.run(&calls::on_tasks(nobody, &moved, TaskCommand::SeeMove), usize::MAX)?.is_empty();
            decided = call.map(|call| node.stage(call)).transpose()?.unwrap_or_default();
            let staged: BTreeMap<_, _> = decided.iter().map(|record| file_of(record, node.world.lang)).collect();
            Ok(Decided { staged: staged.into_iter().collect(), has_written })
        })?;
        assert_eq!(exchanged.stuck, 0, "{:?}", exchanged.notices);
        Ok(decided)
    }

    fn stage(&mut self, call: &Call) -> Result<Vec<Record>, Refusal> {
        let mut writes = Vec::new();
        let ran = self.world.execute(call, usize::MAX, &mut writes);
        let records = writes.iter().map(|write| write.new.clone()).collect();
        self.world.undo(writes);
        ran.map(|()| records)
    }

    pub fn needs_accepted_push(&self, call: &Call) -> bool {
        let Some(Command::Session(department, command)) = call.commands.first() else { return false };
        let is_here = self.world.team.find(department).is_ok_and(|(name, _)| self.world.state().is_here(name));
        command.needs_accepted_push(is_here)
    }

    pub fn user_call(department: &str, command: SessionCommand) -> Call {
        calls::single(Principal::user(), Command::Session(department.to_owned(), command))
    }
}

/// A machine for as long as one process lives on it.
struct Process<'a> {
    node: &'a mut Node,
    life: &'a Life,
}

impl Checkout for Process<'_> {
    fn machine(&self) -> &Machine {
        self.node.world.here.as_ref().unwrap()
    }

    fn header(&self) -> &Header {
        &self.node.header
    }

    fn now(&self) -> i64 {
        self.node.world.now.seconds()
    }

    fn progress(&self) -> Progress {
        self.node.progress.clone()
    }

    fn save(&mut self, progress: &Progress) -> Result<()> {
        self.life.step().map(|()| self.node.progress = progress.clone())
    }

    fn knows(&mut self, _: &str) -> bool {
        true
    }

    fn begin(&mut self, mut files: BTreeSet<String>, is_whole: bool) -> Result<BTreeSet<String>> {
        self.life.step()?;
        files.extend(self.node.unsent.iter().chain(self.node.files.keys().filter(|_| is_whole)).cloned());
        Ok(files)
    }

    fn read(&self, file: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.node.files.get(file).cloned())
    }

    fn has_had(&self, _: &str, _: &[u8]) -> bool {
        false
    }

    fn came_with_code(&self, _: &str, _: &[u8]) -> bool {
        false
    }

    fn end(&mut self, plan: &Plan, _: Option<&str>) -> Result<()> {
        for (file, bytes) in &plan.bring {
            self.life.step()?;
            self.node.write((file.clone(), bytes.clone()));
            record_in(file, bytes, self.node.world.lang).map(|record| self.node.world.put(record));
        }
        self.life.step()?;
        self.node.unsent = plan.send.iter().map(|(file, _)| file.clone()).collect();
        Ok(())
    }
}
