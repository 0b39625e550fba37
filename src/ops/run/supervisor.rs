//! The life of a run: its start, the loop that watches the layer and hears the workers, and its end.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::hosts::Hosts;
use super::job::{Message, Shared};
use super::line::Line;
use super::request::Request;
use super::roll::Roll;
use super::round::{Round, Running};
use super::standing::Rest;
use super::worker::WorkerHandle;
use crate::model::host::PermissionMode;
use crate::model::run::limits::Limits;
use crate::model::run::seat::Seats;
use crate::model::run::tally::{Ending, Report};
use crate::ops::prelude::*;
use crate::process;
use crate::store::lock::{Lock, PATIENCE};
use crate::store::run::RunStore;
use crate::store::{Watcher, settings};

/// How often the layer's stamps are looked at.
const POLL: Duration = Duration::from_millis(25);
/// How long a round is put off for a command that is writing, and how long `--until-idle` waits for a layer that cannot
/// be read, as during a checkout.
const ROUND_PATIENCE: Duration = Duration::from_secs(10);

pub struct Supervisor {
    pub(super) shared: Shared,
    pub(super) hosts: Hosts,
    pub(super) roll: Roll,
    pub(super) workers: BTreeMap<String, WorkerHandle>,
    /// By seat, from the start of a turn until its end is on record.
    pub(super) running: BTreeMap<String, Running>,
    /// By seat, the last replaced session that its worker was told to close. Each is tried once.
    pub(super) closed: BTreeMap<String, String>,
    /// When a sleep or a pause ends.
    pub(super) wake_at: Option<i64>,
    messages: Receiver<Message>,
    watcher: Watcher,
    until_idle: bool,
    guidance: String,
    _locks: [Lock; 2],
}

impl Supervisor {
    /// Checks the flags and takes the checkout. No host is started yet.
    pub fn start(call: &Call, request: Request) -> Result<Self> {
        if call.caller.is_unattended {
            return Err(Error::new(Code::NeedsUser, "only the user starts a run, and no user speaks in this session")
                .hint("ask them to: ")
                .and_command("ask QUESTION"));
        }
        let snapshot = Snapshot::take(call, Check::OpenTasks)?;
        let Snapshot { layer, team, .. } = &snapshot;
        let settings = settings::load()?.run;
        let limits = Limits::new(request.limits, settings.limits, request.auto_shift || settings.auto_shift);
        let store = RunStore::of(layer.root())?;
        let run_lock = store.start()?.ok_or_else(|| {
            Error::new(Code::Locked, "another run is at work in this checkout")
                .hint("end it with Ctrl-C, or see what it does: ")
                .and_command("status")
        })?;
        let hosts = Hosts::new(&request, settings, team)?;
        let seats =
            Seats::of(&snapshot.state(), &store.read()?.counters, |name, host| hosts.next_host(team, name, host));
        hosts.check(team, &seats.driven, &limits)?;

        // The hosts of a run that was killed hold this until they are gone, so no session has two turns at once.
        let hosts_lock = Lock::take(&store.folder().join("hosts.lock"), PATIENCE)?;
        let cannot = |error| Error::new(Code::Io, format!("cannot set up the run: {error}"));
        let (supervisor, messages) = mpsc::channel();
        let shared = Shared {
            root: layer.root().to_owned(),
            own_program: std::env::current_exe().map_err(cannot)?,
            store,
            limits,
            is_ending: process::catch_interrupts().map_err(cannot)?,
            supervision: hosts_lock.share().map_err(cannot)?.into(),
            supervisor,
        };
        let mut supervisor = Self {
            guidance: guidance(&hosts, &snapshot, &seats, &limits),
            shared,
            hosts,
            roll: Roll::default(),
            workers: BTreeMap::new(),
            running: BTreeMap::new(),
            closed: BTreeMap::new(),
            wake_at: None,
            messages,
            watcher: Watcher::for_user(layer, []),
            until_idle: request.until_idle,
            _locks: [hosts_lock, run_lock],
        };
        supervisor.recover(layer)?;
        supervisor.shared.store.update(|records| records.try_hosts_again(request.retry_now))?;
        supervisor.roll.list(&seats.driven);
        supervisor.roll.save(&supervisor.shared.store)?;
        Ok(supervisor)
    }

    /// The first line.
    pub fn greeting(&self, url: &str) -> Line {
        Line::Started { url: url.to_owned(), guidance: self.guidance.clone() }
    }

    /// Whether the user has pressed Ctrl-C.
    pub fn is_ending(&self) -> bool {
        self.shared.is_ending()
    }

    /// Ends the turns of a run that was killed. They count, or a run that keeps being killed would have no limit.
    fn recover(&mut self, layer: &Layer) -> Result<()> {
        let store = &self.shared.store;
        let end = Report::new(Ending::Interrupted).turn_end().expect("it is the end of a turn");
        for (seat, cut) in store.read()?.running {
            let (turn, ()) =
                store.end_turn(&seat, end.clone(), layer.now()?, |records| records.count_turn(cut.task))?;
            self.roll.say_ended(turn);
        }
        Ok(())
    }

    /// Works until it is interrupted or, with `--until-idle`, has no more to do. Returns the last line.
    pub fn run(mut self, print: impl Fn(&Line)) -> Result<Line> {
        let last = self.work(&print);
        self.shared.is_ending.store(true, Ordering::Relaxed);
        let threads = Vec::from_iter(std::mem::take(&mut self.workers).into_values().map(|worker| worker.thread));
        threads.into_iter().for_each(|thread| drop(thread.join()));
        while let Ok(message) = self.messages.try_recv() {
            self.hear(message);
        }
        let recorded = Snapshot::take(&self.shared.call(), Check::OpenTasks).and_then(|mut it| self.end_turns(&mut it));
        self.roll.take_lines().iter().for_each(print);
        let Rest { last_line, is_done } = last?;
        recorded?;
        if is_done {
            self.shared.store.update(|records| records.counters.end_run())?;
        }
        Ok(last_line)
    }

    fn work(&mut self, print: &impl Fn(&Line)) -> Result<Rest> {
        // Set from when a round is due until one has succeeded.
        let mut due_since = Some(Instant::now());
        let mut is_due = true;
        let mut at_rest = None;
        while !self.shared.is_ending() {
            is_due |= self.watcher.is_due() || self.wake_at.is_some_and(|time| time <= super::now());
            if std::mem::take(&mut is_due) {
                let is_patient = due_since.get_or_insert_with(Instant::now).elapsed() < ROUND_PATIENCE;
                match self.round(is_patient) {
                    Ok(Round::Postponed) => is_due = true,
                    Ok(Round::Done(rest)) => {
                        at_rest = rest;
                        due_since = None;
                    }
                    Err(error) if self.until_idle && !is_patient => return Err(error),
                    Err(error) => {
                        self.roll.say_if_new(vec![Line::Warning { message: error.message }]);
                        self.wake_at = Some(super::now() + 1);
                    }
                }
            }
            // What the sessions are shown to be doing is no reason to stop them.
            let _ = self.roll.save(&self.shared.store);
            self.roll.take_lines().iter().for_each(print);
            if let Some(rest) = at_rest.take_if(|_| self.until_idle) {
                return Ok(rest);
            }
            if let Some((seat, _)) = self.workers.iter().find(|(_, worker)| worker.thread.is_finished()) {
                return Err(Error::new(Code::Io, format!("the thread of {seat} has failed")).hint_command("run"));
            }
            if let Ok(message) = self.messages.recv_timeout(POLL) {
                is_due |= self.hear(message);
            }
        }
        Ok(Rest { last_line: Line::Interrupted, is_done: at_rest.is_some_and(|rest| rest.is_done) })
    }

    /// Returns whether a turn has ended.
    fn hear(&mut self, message: Message) -> bool {
        match message {
            Message::Say(line) => self.roll.say(line),
            Message::Doing { seat, doing, detail } => self.roll.set(&seat, doing, None, detail),
            Message::Ended { seat, report } => {
                self.running.entry(seat).and_modify(|running| running.report = Some(report));
                return true;
            }
        }
        false
    }
}

/// What the user should know before they leave the run alone.
fn guidance(hosts: &Hosts, snapshot: &Snapshot, seats: &Seats, limits: &Limits) -> String {
    let mut lines = Vec::new();
    // In a shared team, the first exchange may bring some.
    if snapshot.state().here.is_none() && snapshot.tasks().open().next().is_none() {
        lines.push("There is no work yet. To give the team some: agent-team tell 'WHAT YOU WANT'".to_owned());
    }
    for seat in seats.driven.iter().filter(|seat| seat.host() != seat.next_host) {
        let (name, host, next) = (&seat.name, seat.host(), seat.next_host);
        lines.push(format!("{name} keeps its session in {host}. It moves to {next} at its next shift change."));
    }
    let mut setups = seats
        .driven
        .iter()
        .flat_map(|it| hosts.setup(&snapshot.team, &it.department, it.host(), snapshot.layer.root()));
    if setups.any(|setup| setup.mode == PermissionMode::Ask) {
        lines.push(
            "Each edit and command waits for your permission. To allow edits: --permission-mode edits".to_owned(),
        );
    }
    if limits.budget_usd.is_some() || limits.budget_tokens.is_some() {
        lines.push(format!(
            "The budget is checked before each turn. It can be overshot by the turns under way: up to {} at work, of at most {} s each.",
            limits.at_once, limits.turn_seconds
        ));
    }
    lines.join("\n")
}
