//! One look at the layer: ended turns go on record, the user's answers are taken, and the turns that are due begin.

use super::job::{Job, Message, Order};
use super::line::Line;
use super::supervisor::Supervisor;
use super::worker;
use crate::model::attention::{Agenda, Attention, NextStep, Who, attention};
use crate::model::run::items::{Question, RunItem};
use crate::model::run::records::{Doing, RunRecords};
use crate::model::run::schedule::{Assignment, Purpose, Schedule, Scheduler};
use crate::model::run::seat::Seats;
use crate::model::run::tally::{Ending, Report};
use crate::model::temporary::workspace_path;
use crate::ops::handover;
use crate::ops::prelude::*;
use crate::store::LAYER_LOCK;
use crate::views::prompts;
use crate::views::run::item_line;

pub enum Round {
    /// A command is writing. It may change several records, and no turn should start on half of that.
    Postponed,
    /// It holds the run's last line if no turn is under way, and none will start unless somebody else acts.
    Done(Option<Line>),
}

pub struct Running {
    turn: Assignment,
    /// The digest of the seat's tasks when the turn began.
    tasks_before: u64,
    /// Set once the turn has ended.
    pub report: Option<Report>,
}

impl Supervisor {
    pub(super) fn round(&mut self) -> Result<Round> {
        let call = self.shared.call();
        let layer = call.layer()?;
        if layer.lock_if_free(LAYER_LOCK)?.is_none() {
            return Ok(Round::Postponed);
        }
        let team = layer.team()?;
        let mut snapshot = Snapshot::of(&call, layer, team, Check::OpenTasks)?;
        self.end_turns(&mut snapshot)?;
        let lead = snapshot.team.lead().0.to_owned();
        snapshot.check_passes_for(&lead);
        let state = snapshot.state();
        let agenda = attention(&state);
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
        for (turn, matters) in &schedule.turns {
            self.begin(&snapshot, &records, turn, matters);
        }
        let is_needed =
            |name: &String| self.running.contains_key(name) || seats.driven.iter().any(|it| it.name == *name);
        self.workers.retain(|name, _| is_needed(name));
        self.wake_at = schedule.waiting.values().filter_map(|(_, until)| *until).min();
        for seat in seats.driven.iter().filter(|seat| !self.running.contains_key(&seat.name)) {
            let (doing, until) = schedule.waiting.get(&seat.name).copied().unwrap_or((Doing::Idle, None));
            self.roll.assign(&seat.name, seat.host(), None);
            self.roll.set(&seat.name, doing, until.filter(|_| doing != Doing::OpenElsewhere), String::new());
        }
        self.roll.say_if_new(standing_lines(&call, &snapshot, &agenda, &seats, &records));
        Ok(Round::Done(if self.running.is_empty() { last_line(&snapshot, &schedule, &records) } else { None }))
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
        self.running.insert(seat.clone(), Running { turn: turn.clone(), tasks_before, report: None });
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

fn item_name(item: &RunItem) -> String {
    format!("run:{}", item.number)
}

/// What is true now, and is said once.
fn standing_lines(call: &Call, snapshot: &Snapshot, agenda: &Agenda, seats: &Seats, records: &RunRecords) -> Vec<Line> {
    let asks = records.open_items().map(|item| Line::Asks {
        item: item_name(item),
        department: item.department.clone(),
        task_id: item.task.filter(|id| id.as_str() != item.department),
        question: item_line(item, snapshot.layer.lang),
    });
    let mut lines = Vec::from_iter(asks);
    for name in &seats.left_alone {
        let is_its = |it: &Attention| match it.who {
            Who::Department(department) => department == name,
            Who::Executor(id) => id.as_str() == name,
            Who::User => false,
        };
        let why = "it has work, but its session is one that a person opened";
        lines.extend(agenda.matters.iter().any(is_its).then(|| Line::LeftAlone { department: name.clone(), why }));
    }
    lines.extend(match &snapshot.dispatch {
        Ok(dispatch) => dispatch.is_frozen().then_some(Line::Frozen),
        Err(error) => Some(Line::Warning { message: error.message.clone() }),
    });
    lines.extend(call.take_warnings().into_iter().map(|message| Line::Warning { message }));
    lines
}

/// How a run with no turn under way would end, unless it is waiting to try again.
fn last_line(snapshot: &Snapshot, schedule: &Schedule, records: &RunRecords) -> Option<Line> {
    let waits = |wanted: Doing| schedule.waiting.values().any(|(doing, _)| *doing == wanted);
    if waits(Doing::Sleeping) || waits(Doing::Retrying) {
        return None;
    }
    let mut reasons = Vec::new();
    if waits(Doing::Stopped) {
        let holds = records.open_items().filter(|item| !matches!(item.question, Question::Shift { .. }));
        reasons.extend(holds.map(|item| format!("{} ({})", item_line(item, snapshot.layer.lang), item_name(item))));
    }
    // What cannot be read may be work.
    reasons.extend(snapshot.dispatch.as_ref().err().map(|error| error.message.clone()));
    reasons.extend((!snapshot.tasks().damaged.is_empty()).then(|| "a task is damaged (agent-team doctor)".to_owned()));
    Some(if reasons.is_empty() { Line::Idle } else { Line::Stopped { reason: text::some_of(&reasons, "; ") } })
}
