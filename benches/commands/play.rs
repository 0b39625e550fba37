//! Playing a scenario on one layer, checking each answer and filling one column of a table.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use regex::Regex;

use crate::layer::Layer;
use crate::meter::{self, Pass, Ran};
use crate::sample::Sample;
use crate::scenarios::{Scenario, values};
use crate::servers::{Board, Mcp};
use crate::step::{Action, Step};
use crate::table::Table;
use crate::taskwarrior::Taskwarrior;

#[derive(Clone, Copy, PartialEq)]
pub enum Cache {
    Warm,
    /// Removed before each timed step, as after a clone.
    Cold,
}

impl Cache {
    pub fn heading(self, layer: Layer) -> String {
        layer.heading() + if self == Self::Cold { " cold" } else { "" }
    }
}

pub struct Play<'a> {
    sample: &'a Sample,
    cache: Cache,
    table: &'a mut Table,
    pass: Pass,
    values: HashMap<String, String>,
    /// Each task's record after the last receipt that named it.
    records: HashMap<String, String>,
    last_row: String,
    total: Duration,
    only_sums: bool,
    peer: Option<Taskwarrior>,
    mcp: Option<Mcp>,
    board: Option<Board>,
}

impl<'a> Play<'a> {
    pub fn new(sample: &'a Sample, cache: Cache, table: &'a mut Table) -> Self {
        Self {
            sample,
            cache,
            table,
            pass: Pass::Memory,
            values: values(),
            records: HashMap::new(),
            last_row: String::new(),
            total: Duration::ZERO,
            only_sums: false,
            peer: None,
            mcp: None,
            board: None,
        }
    }

    /// A round for memory, which also warms up; `rounds` for the clock; and in a table's first column one for syncs.
    pub fn measure(mut self, scenario: Scenario, rounds: usize) {
        let steps = scenario.concat();
        if steps.iter().any(|step| matches!(step.action, Action::Peer(..))) {
            self.peer = Taskwarrior::new(self.sample.layer.shape());
        }
        self.sample.settle();
        let counts_syncs = self.table.is_at_first_column() && meter::can_count_syncs();
        for (pass, count) in [(Pass::Memory, 1), (Pass::Time, rounds), (Pass::Syncs, counts_syncs.into())] {
            self.pass = pass;
            for _ in 0..count {
                self.values.insert("n".to_owned(), self.sample.next_round().to_string());
                steps.iter().for_each(|step| self.take(step));
            }
        }
        self.sample.restore();
    }

    fn take(&mut self, step: &Step) {
        let (sample, pass) = (self.sample, if step.is_timed { self.pass } else { Pass::Time });
        let answer = |(output, time)| Ran { output, time, ..Ran::default() };
        let is_ours = !matches!(step.action, Action::Peer(..));
        if step.is_timed && is_ours && self.cache == Cache::Cold {
            sample.drop_cache();
        }
        let ran = match step.action {
            Action::Command(line) => meter::measure(pass, sample.command(&self.fill(line)), "", step.exit_codes),
            Action::Hook(event, members) => {
                let input = format!(r#"{{"hook_event_name": "{event}", {}}}"#, self.fill(members));
                meter::measure(pass, sample.command("hook"), &input, step.exit_codes)
            }
            Action::Tool(name, members) => {
                let arguments = serde_json::from_str(&format!("{{{}}}", self.fill(members))).unwrap();
                answer(self.mcp.get_or_insert_with(|| Mcp::start(sample)).call(name, &arguments))
            }
            Action::Page(path) => {
                let path = self.fill(path);
                answer(self.board.get_or_insert_with(|| Board::start(sample)).get(&path))
            }
            Action::Act(form) => {
                let form = self.fill(form);
                answer(self.board.get_or_insert_with(|| Board::start(sample)).act(&form))
            }
            Action::StartMcp => time_start(|| Mcp::start(sample)),
            Action::StartBoard => time_start(|| Board::start(sample)),
            Action::Shell(script) => sample.shell(&self.fill(script)),
            Action::Peer(name, line) => return self.take_peer(step, name, line),
            Action::Git(name, script) => return self.record_peer(name, sample.shell(&self.fill(script)).time),
            Action::TotalBesideGit(name, lines) => return self.take_total(name, lines),
            Action::OnlySum => return self.only_sums = true,
            Action::Restore => return sample.restore(),
        };
        self.check_answer(step, &ran.output);
        self.require_work(step, &ran.output);
        if step.is_timed {
            self.record(step.name(), &ran);
        }
    }

    fn record(&mut self, name: String, ran: &Ran) {
        self.total += ran.time;
        if self.only_sums {
            return;
        }
        let row = self.table.row(&name);
        (row.peak_kib, row.syncs) = (row.peak_kib.max(ran.peak_kib), row.syncs.max(ran.syncs));
        if self.pass == Pass::Time {
            self.table.cell(&name).ours.push(ran.time);
        }
        self.last_row = name;
    }

    /// The peer's runs alternate with ours, so both meet the same noise.
    fn take_peer(&mut self, step: &Step, name: &'static str, line: &str) {
        let Some(peer) = &self.peer else { return };
        let ran = meter::ok(peer.command(&self.fill(line)));
        self.check_answer(step, &ran.output);
        if step.is_timed {
            self.record_peer(name, ran.time);
        }
    }

    fn take_total(&mut self, name: &str, lines: &[&str]) {
        self.only_sums = false;
        self.record(name.to_owned(), &Ran { time: self.total, ..Ran::default() });
        self.record_peer("git worktree", lines.iter().map(|line| meter::ok(self.sample.git(line)).time).sum());
        self.total = Duration::ZERO;
    }

    fn record_peer(&mut self, name: &'static str, time: Duration) {
        self.table.row(&self.last_row).peer = Some(name);
        if self.pass == Pass::Time {
            self.table.cell(&self.last_row).peers.push(time);
        }
    }

    fn check_answer(&mut self, step: &Step, output: &str) {
        let pattern = Regex::new(&self.fill(step.answer)).unwrap();
        let found = pattern.captures(output).unwrap_or_else(|| panic!("{} lacks {pattern}:\n{output}", step.name()));
        for name in pattern.capture_names().flatten() {
            self.values.insert(name.to_owned(), found[name].to_owned());
        }
    }

    /// A retry succeeds too, and is quicker. Most say so in their receipt; that of a task only leaves its record alone.
    fn require_work(&mut self, step: &Step, output: &str) {
        let receipt = output.lines().next().unwrap_or_default();
        assert!(!receipt.to_lowercase().contains("idempotent"), "{} did nothing: {receipt}", step.name());
        let id = receipt.split([' ', ':']).find(|word| word.starts_with("TASK-"));
        if let Some(id) = id.filter(|_| step.changes && receipt.starts_with("TASK_")) {
            let record = std::fs::read_to_string(self.sample.record(id)).unwrap();
            let before = self.records.insert(id.to_owned(), record.clone());
            assert!(before != Some(record), "{} did nothing: {receipt}", step.name());
        }
    }

    fn fill(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
    }
}

fn time_start<Server>(start: impl FnOnce() -> Server) -> Ran {
    let started = Instant::now();
    let _server = start();
    Ran { time: started.elapsed(), ..Ran::default() }
}
