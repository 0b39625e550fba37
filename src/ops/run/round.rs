//! One look at the layer: ended turns go on record, the user's answers are taken, and the turns that are due begin.

use std::collections::{BTreeMap, BTreeSet};

use super::job::{Job, Message, Order};
use super::line::Line;
use super::standing::{Rest, item_name, rest, standing_lines};
use super::supervisor::Supervisor;
use super::worker;
use crate::model::attention::{Agenda, Attention, NextStep, Who, attention};
use crate::model::lang::TASKS;
use crate::model::rules::LayerState;
use crate::model::run::counters::SessionNotes;
use crate::model::run::records::{Doing, RunRecords};
use crate::model::run::schedule::{Assignment, Purpose, Scheduler};
use crate::model::run::seat::Seats;
use crate::model::run::tally::{Ending, Report};
use crate::model::task::{State, Summary};
use crate::model::team::Team;
use crate::model::temporary::workspace_path;
use crate::ops::handover;
use crate::ops::prelude::*;
use crate::ops::task::missing_files;
use crate::store::{LAYER_LOCK, Stamp};
use crate::views::prompts;

/// In seconds.
const LOOK_AGAIN: i64 = 5;

pub enum Round {
    /// A command is writing. It may change several records, and no turn should start on half of that.
    Postponed,
    /// `Some` if no turn is under way, and none will start unless somebody else acts.
    Done(Option<Rest>),
}

pub struct Running {
    turn: Assignment,
    /// The digest of the seat's tasks when the turn began.
    tasks_before: u64,
    /// Those that the user had stopped by then. The turn may be the one that tells the session so.
    stopped_before: BTreeSet<TaskId>,
    /// Set once the turn has ended.
    pub report: Option<Report>,
}

impl Supervisor {
    pub(super) fn round(&mut self, may_postpone: bool) -> Result<Round> {
        let call = self.shared.call();
        let layer = call.layer()?;
        let tasks_stamp = || Stamp::at(&layer.folder().join(TASKS));
        let stamp_before = tasks_stamp();
        if may_postpone && layer.lock_if_free(LAYER_LOCK)?.is_none() {
            return Ok(Round::Postponed);
        }
        let team = layer.team()?;
        let mut snapshot = Snapshot::of(&call, layer.clone(), team, Check::OpenTasks)?;
        if may_postpone && tasks_stamp() != stamp_before {
            return Ok(Round::Postponed);
        }
        self.end_turns(&mut snapshot)?;
        let lead = snapshot.team.lead().0.to_owned();
        snapshot.check_passes_for(&lead);
        let state = snapshot.state();
        self.cancel_unwanted_turns(&state);
        let agenda = attention(&state);
        let is_offline = state.here.is_some() && layer.last_exchange().fault.is_some();
        let without_files = audits_without_files(&snapshot, &agenda);
        let (answers, seats, schedule, records) = self.shared.store.update(|records| {
            let answers = records.take_answers();
            answers.iter().for_each(|(item, answer)| records.counters.take_answer(item, *answer));
            let seats = Seats::of(&state, &records.counters, |name, host| self.hosts.next_host(state.team, name, host));
            let busy = self.running.keys().cloned().collect();
            let scheduler = Scheduler {
                state,
                agenda: &agenda,
                seats: &seats.driven,
                busy,
                is_offline,
                without_files: &without_files,
                limits: self.shared.limits,
                now: super::now(),
            };
            let schedule = scheduler.schedule(records);
            (answers, seats, schedule, records.clone())
        })?;
        for (item, answer) in answers {
            self.roll.say(Line::Answered { item: item_name(&item), answer });
            if let Some(worker) = self.workers.get(&item.department) {
                let _ = worker.orders.send(Order::Answer(item.number, answer));
            }
        }
        self.roll.list(&seats.driven);
        self.close_taken_over(state.team, &records);
        for (turn, matters) in &schedule.turns {
            self.begin(&snapshot, &records, turn, matters);
        }
        let is_needed = |name: &String| {
            self.running.contains_key(name)
                || self.closed.contains_key(name)
                || seats.driven.iter().any(|it| it.name == *name)
        };
        self.workers.retain(|name, _| is_needed(name));
        // No record changes when the remote comes back, or when git brings the files.
        let look_again = (is_offline || !without_files.is_empty()).then(|| super::now() + LOOK_AGAIN);
        self.wake_at = schedule.waiting.values().filter_map(|(_, until)| *until).chain(look_again).min();
        for seat in seats.driven.iter().filter(|seat| !self.running.contains_key(&seat.name)) {
            let (doing, until) = schedule.waiting.get(&seat.name).copied().unwrap_or((Doing::Idle, None));
            self.roll.assign(&seat.name, seat.host(), None);
            self.roll.set(&seat.name, doing, until.filter(|_| doing != Doing::OpenElsewhere), String::new());
        }
        self.roll.say_if_new(standing_lines(&call, &snapshot, &agenda, &seats, &records));
        Ok(Round::Done(if self.running.is_empty() { rest(&snapshot, &schedule, &records) } else { None }))
    }

    /// A session must not work on at a task that the user has stopped, or for a department that has moved away.
    fn cancel_unwanted_turns(&self, state: &LayerState) {
        for (name, Running { turn, stopped_before, .. }) in &self.running {
            let is_unwanted =
                turn.seat.is_elsewhere(state) || !turn.seat.stopped_tasks(state).is_subset(stopped_before);
            if let Some(worker) = self.workers.get(name).filter(|_| is_unwanted) {
                let _ = worker.orders.send(Order::Cancel);
            }
        }
    }

    /// The user has never seen a session that a run made, and so should not be the one to archive it.
    fn close_taken_over(&mut self, team: &Team, records: &RunRecords) {
        for (name, entry) in team.ordered().filter(|(name, _)| !self.running.contains_key(*name)) {
            let notes = entry.pending_archives.iter().find_map(|thread| records.counters.notes(name, thread));
            let Some(SessionNotes { thread, host, is_ours: true, .. }) = notes else { continue };
            if self.closed.insert(name.to_owned(), thread.clone()).as_ref() != Some(thread) {
                let worker = self.workers.entry(name.to_owned()).or_insert_with(|| worker::spawn(name, &self.shared));
                let _ = worker.orders.send(Order::Close(*host, thread.clone()));
            }
        }
    }

    /// Progress is judged by what has changed, and never by what the agent says.
    pub(super) fn end_turns(&mut self, snapshot: &mut Snapshot) -> Result<()> {
        while let Some((seat, running, mut report)) =
            self.running.iter().find_map(|(seat, running)| Some((seat.clone(), running, running.report.clone()?)))
        {
            let turn = &running.turn;
            report.has_progressed = match turn.purpose {
                Purpose::HandOver => !handover::inspect(&snapshot.layer, &mut snapshot.index, &seat).is_outdated(),
                Purpose::TakeOver | Purpose::Archive => true,
                Purpose::Work => {
                    report.has_progressed || turn.seat.digest_of_tasks(&snapshot.state()) != running.tasks_before
                }
            };
            let count = |records: &mut RunRecords| records.count(turn, &report, &self.shared.limits, super::now());
            match report.turn_end() {
                Some(end) => {
                    self.roll.say_ended(self.shared.store.end_turn(&seat, end, snapshot.layer.now()?, count)?.0)
                }
                None => self.shared.store.update(count)?,
            }
            self.running.remove(&seat);
        }
        Ok(())
    }

    fn begin(&mut self, snapshot: &Snapshot, records: &RunRecords, turn: &Assignment, matters: &[&Attention]) {
        let seat = turn.seat.name.clone();
        let tasks_before = turn.seat.digest_of_tasks(&snapshot.state());
        let stopped_before = turn.seat.stopped_tasks(&snapshot.state());
        self.running.insert(seat.clone(), Running { turn: turn.clone(), tasks_before, stopped_before, report: None });
        self.roll.assign(&seat, turn.host, turn.task);
        match self.job(snapshot, records, turn, matters) {
            Ok(job) => {
                let worker = self.workers.entry(seat.clone()).or_insert_with(|| worker::spawn(&seat, &self.shared));
                // The loop notices a worker that has died.
                let _ = worker.orders.send(Order::Take(job.into()));
            }
            Err(error) => {
                let report = Report { message: error.message, ..Report::new(Ending::CannotStart) };
                self.shared.send(Message::Ended { seat, report });
            }
        }
    }

    fn job(&self, snapshot: &Snapshot, records: &RunRecords, turn: &Assignment, matters: &[&Attention]) -> Result<Job> {
        let Snapshot { layer, team, .. } = snapshot;
        let (seat, lang) = (&turn.seat, layer.lang);
        let folder = seat.outsourced.map_or(layer.root().to_owned(), |id| layer.root().join(workspace_path(id)));
        let news = match (turn.purpose, seat.outsourced) {
            (Purpose::HandOver, _) => {
                let handover = handover::read(layer, &seat.name).judge(&seat.name, snapshot.tasks());
                prompts::hand_over(&handover.path, &handover.flaws, lang)
            }
            (_, Some(id)) => prompts::outsourced_work(id, matters[0], snapshot.tasks(), lang),
            (_, None) => prompts::work(&seat.name, matters, lang),
        };
        let about = match turn.purpose {
            Purpose::HandOver => lang.pick("换班：更新交接班文档", "shift change: updating the handover").to_owned(),
            Purpose::TakeOver => lang.pick("换班：新会话接手", "shift change: a fresh session takes over").to_owned(),
            Purpose::Work | Purpose::Archive => prompts::headline(matters[0], lang),
        };
        let is_to_confirm = |it: &&Attention| matches!(it.steps.first(), Some(NextStep::ConfirmRule(_)));
        Ok(Job {
            turn: turn.clone(),
            team: team.clone(),
            setup: self.hosts.setup(team, &seat.department, turn.host, &folder)?,
            about,
            news,
            has_new_rules: matters.iter().any(is_to_confirm),
            notes: seat.thread().and_then(|thread| records.counters.notes(&seat.name, thread)).cloned(),
            shift: records.counters.seats.get(&seat.name).and_then(|counters| counters.shift.clone()),
        })
    }
}

/// The audits that cannot be claimed, because the work's files are on another machine. Each has the cause and the remedy.
fn audits_without_files(snapshot: &Snapshot, agenda: &Agenda) -> BTreeMap<TaskId, String> {
    let state = snapshot.state();
    let is_due_here = |it: &&Attention| matches!(it.who, Who::Department(name) if !state.is_elsewhere(name));
    let due = agenda.matters.iter().filter(|_| state.here.is_some()).filter(is_due_here).filter_map(|it| it.task);
    let advice = |audit: &Summary| {
        let work = snapshot.index.files().read(state.tasks.subject_of(audit)?.task_id)?.ok()?;
        let missing = missing_files(&snapshot.layer, &work)?;
        Some((audit.task_id, format!("{}\n{}", missing.cause(), missing.remedy())))
    };
    due.filter(|task| task.is(State::Queued)).filter_map(advice).collect()
}
