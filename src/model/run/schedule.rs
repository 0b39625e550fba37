//! Who gets a turn now, and which limit holds the others.

use std::collections::{BTreeMap, BTreeSet};

use super::counters::{Counters, SeatCounters, ShiftStep};
use super::items::{Limit, Question, RunItem};
use super::limits::Limits;
use super::records::{Doing, RunRecords};
use super::seat::{Seat, digest};
use crate::model::TaskId;
use crate::model::attention::{Agenda, Attention, Matter};
use crate::model::host::Host;
use crate::model::rules::LayerState;
use crate::model::task::{Summary, Tasks};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// The first turn of a shift change, in which the old session updates its handover.
    HandOver,
    /// The second, in which a fresh session takes over.
    TakeOver,
    /// An outsourced task has ended. This is no turn: its session is only closed.
    Archive,
}

/// A turn that has begun.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub seat: Seat,
    pub purpose: Purpose,
    pub host: Host,
    /// That of the most pressing matter. The turn counts for it.
    pub task: Option<TaskId>,
    /// A digest of all the seat's matters.
    pub told: u64,
}

#[derive(Debug, Default)]
pub struct Schedule<'a> {
    pub turns: Vec<(Assignment, Vec<&'a Attention<'a>>)>,
    /// Each seat that has work and cannot start on it, with why and until when.
    pub waiting: BTreeMap<String, (Doing, Option<i64>)>,
}

/// All that a schedule is made from, besides the records of the run.
pub struct Scheduler<'a, 's> {
    pub state: LayerState<'a>,
    pub agenda: &'a Agenda<'a>,
    pub seats: &'s [Seat],
    /// The names of the seats that have a turn.
    pub busy: BTreeSet<String>,
    /// Whether the team is shared, and the last exchange with its remote failed.
    pub is_offline: bool,
    /// The audits whose work has not reached this machine, each with what would bring it.
    pub without_files: &'s BTreeMap<TaskId, String>,
    pub limits: Limits,
    pub now: i64,
}

/// A limit that is reached, with the seat and the task that it holds.
type Reached = (String, Option<TaskId>, Limit);

impl<'a> Scheduler<'a, '_> {
    /// Begins the turns that can begin, asks the user about each limit that is reached, and withdraws what no longer
    /// needs their answer.
    pub fn schedule(&self, records: &mut RunRecords) -> Schedule<'a> {
        let mut schedule = Schedule::default();
        if !self.state.dispatch.as_ref().is_ok_and(|dispatch| !dispatch.is_frozen()) {
            return schedule;
        }
        self.forget_the_past(records);
        let mut reached = Vec::new();
        let mut ready = Vec::new();
        for seat in self.seats {
            let mut matters = seat.matters(self.agenda);
            let all = matters.len();
            matters.retain(|it| {
                let limit = it.task.and_then(|task| self.limit_of_task(&records.counters, task));
                let is_free = limit.is_none();
                reached.extend(limit);
                is_free
            });
            if self.busy.contains(&seat.name) {
                continue;
            }
            let Some(assignment) = self.assignment(records.counters.seat(&seat.name), seat, &matters) else {
                records.withdraw_where(|item| item.department == seat.name && holds_seat(item));
                schedule.waiting.extend((matters.len() < all).then(|| (seat.name.clone(), (Doing::Stopped, None))));
                continue;
            };
            match self.obstacle(records, &assignment, &mut reached) {
                Some(why) => drop(schedule.waiting.insert(seat.name.clone(), why)),
                None => ready.push((assignment, matters)),
            }
        }
        // Whoever has waited longest goes first, so that no department starves.
        ready.sort_by_key(|(it, _)| records.costs.departments.get(&it.seat.name).map(|spent| spent.last_turn));
        for (assignment, matters) in ready {
            match self.room(records, &assignment, &mut reached) {
                Some(why) => drop(schedule.waiting.insert(assignment.seat.name, (why, None))),
                None => {
                    if assignment.purpose != Purpose::Archive {
                        records.begin_turn(&assignment.seat.name, assignment.host, assignment.task, self.now);
                    }
                    schedule.turns.push((assignment, matters));
                }
            }
        }
        let ask = |(seat, task, limit): Reached| records.ask(&seat, task, Question::Limit { limit }, self.now);
        let wanted: BTreeSet<_> = reached.into_iter().map(ask).collect();
        records.withdraw_where(|item| is_counted(item) && !wanted.contains(&item.number));
        schedule
    }

    /// Keeps the counters as small as the open work.
    fn forget_the_past(&self, records: &mut RunRecords) {
        let LayerState { team, tasks, .. } = self.state;
        let is_current = |id: TaskId| tasks.is_damaged(id) || tasks.get(id).is_some_and(Summary::is_current);
        let exists = |seat: &str| {
            team.departments.get(seat).map_or_else(|| TaskId::parse(seat).is_ok_and(is_current), |entry| entry.active)
        };
        let counters = &mut records.counters;
        counters.task_turns.retain(|id, _| is_current(*id));
        counters.excused_audits.retain(|id, _| is_current(*id));
        counters.rate_limits.retain(|_, until| *until > self.now);
        counters.seats.retain(|seat, _| exists(seat) || self.busy.contains(seat));
        let mut replaced = Vec::new();
        for (name, seat) in &mut counters.seats {
            let is_on_record =
                |thread: &str| team.departments.get(name).is_some_and(|it| it.threads().any(|own| own == thread));
            if seat.shift.take_if(|shift| !is_on_record(&shift.thread)).is_some() {
                replaced.push(name.clone());
            }
        }
        records.withdraw_where(|item| match item.question {
            Question::Shift { .. } if replaced.contains(&item.department) => true,
            _ if self.state.is_elsewhere(&item.department) && !is_counted(item) => true,
            _ => !item.department.is_empty() && !exists(&item.department),
        });
    }

    fn limit_of_task(&self, counters: &Counters, task: &Summary) -> Option<Reached> {
        let id = task.task_id;
        let audits = failed_audits(self.state.tasks, task);
        let excused = counters.excused_audits.get(&id).copied().unwrap_or(0);
        let turns = counters.task_turns.get(&id).copied().unwrap_or(0);
        // The lead decides on a further round, so only its machine asks.
        let is_lead_here = !self.state.is_elsewhere(self.state.team.lead().0);
        let limit = if is_lead_here && audits.saturating_sub(excused) >= self.limits.failed_audits {
            Limit::FailedAudits { audits }
        } else if turns >= self.limits.task_turns {
            Limit::TaskTurns { turns }
        } else {
            return None;
        };
        Some((task.department.clone(), Some(id), limit))
    }

    /// The turn that the seat needs, if it needs one.
    fn assignment(&self, counters: &mut SeatCounters, seat: &Seat, matters: &[&Attention]) -> Option<Assignment> {
        let lacks_files = |it: &Attention| it.task_id().is_some_and(|id| self.without_files.contains_key(&id));
        let told = digest(matters.iter().map(|it| (it.key(), lacks_files(it))));
        let is_unchanged = told == counters.told && counters.failures == 0;
        // A switch that somebody else began has to end before ours can begin.
        let outgoing = self.state.team.departments.get(&seat.name).map_or("", |entry| &entry.previous_thread_id);
        let shift = counters.shift.as_ref().filter(|shift| outgoing.is_empty() || outgoing == shift.thread);
        let is_old_session = shift.is_some_and(|shift| seat.thread() == Some(&shift.thread));
        // A shift change needs the remote, so the old session works on until that is back.
        let step = shift.filter(|_| !(self.is_offline && is_old_session)).map(|shift| shift.step);
        let purpose = match step {
            Some(ShiftStep::Agreed) if is_old_session => Purpose::HandOver,
            Some(ShiftStep::HandedOver) => Purpose::TakeOver,
            _ if matters.is_empty() || (is_unchanged && seat.awaits_user(self.agenda, matters)) => {
                *counters = SeatCounters { idle_turns: 0, failures: 0, pause: None, ..counters.clone() };
                return None;
            }
            _ if matters[0].matter == Matter::Archive => Purpose::Archive,
            _ => Purpose::Work,
        };
        let host = if purpose == Purpose::TakeOver && is_old_session { seat.next_host } else { seat.host() };
        let task = matters.first().filter(|_| purpose != Purpose::HandOver).and_then(|it| it.task_id());
        Some(Assignment { seat: seat.clone(), purpose, host, task, told })
    }

    /// What holds this seat, whatever the others do.
    fn obstacle(
        &self,
        records: &RunRecords,
        turn: &Assignment,
        reached: &mut Vec<Reached>,
    ) -> Option<(Doing, Option<i64>)> {
        let name = &turn.seat.name;
        let counters = &records.counters.seats[name];
        if self.is_offline && turn.seat.outsourced.is_none() && !self.state.is_here(name) {
            return Some((Doing::Offline, None));
        }
        // The auditor gets one turn, in which it may fetch the files.
        let advice = turn.task.and_then(|id| self.without_files.get(&id));
        if let Some(advice) = advice.filter(|_| counters.idle_turns > 0 && counters.told == turn.told) {
            reached.push((name.clone(), turn.task, Limit::MissingFiles { message: advice.clone() }));
            return Some((Doing::Stopped, None));
        }
        // News is worth one more turn: it may be the user's own word on what is stuck.
        if counters.idle_turns >= self.limits.idle_turns && counters.told == turn.told {
            reached.push((name.clone(), turn.task, Limit::NoProgress { turns: counters.idle_turns }));
            return Some((Doing::Stopped, None));
        }
        let holds_it = |item: &RunItem| match item.question {
            Question::Login { host, .. } => host == turn.host,
            Question::Limit { limit: Limit::Unmeasured { .. } } => true,
            _ => item.department == *name && holds_seat(item),
        };
        if records.open_items().any(holds_it) {
            return Some((Doing::Stopped, None));
        }
        let asleep = records.counters.rate_limits.get(&turn.host).map(|until| (Doing::Sleeping, *until));
        let (doing, until) = asleep.or(counters.pause).filter(|(_, until)| *until > self.now)?;
        Some((doing, Some(until)))
    }

    /// Why the run as a whole has no room for this turn, if it has none.
    fn room(&self, records: &RunRecords, turn: &Assignment, reached: &mut Vec<Reached>) -> Option<Doing> {
        if turn.purpose == Purpose::Archive {
            return None;
        }
        let Counters { turns, cost_usd, tokens, .. } = records.counters;
        let limits = &self.limits;
        let spent = [
            (turns >= limits.run_turns).then_some(Limit::RunTurns { turns }),
            limits
                .budget_usd
                .filter(|budget| cost_usd >= *budget)
                .map(|budget_usd| Limit::Budget { spent_usd: cost_usd, budget_usd }),
            limits
                .budget_tokens
                .filter(|budget| tokens >= *budget)
                .map(|budget| Limit::Tokens { spent: tokens, budget }),
        ];
        if spent.iter().any(Option::is_some) {
            reached.extend(spent.into_iter().flatten().map(|limit| (String::new(), None, limit)));
            return Some(Doing::Stopped);
        }
        // A session that waits for a permission leaves its place to another.
        let asks =
            |seat: &str| records.open_items().any(|item| item.department == seat && item.question.is_permission());
        let at_work = records.running.keys().filter(|seat| !asks(seat)).count();
        let turns_left = (limits.run_turns - turns) as usize;
        (at_work >= limits.at_once as usize || records.running.len() >= turns_left).then_some(Doing::Idle)
    }
}

/// How often one department has failed the work, while a failure stands. Two departments that fail the same result
/// show no loop.
fn failed_audits(tasks: &Tasks, work: &Summary) -> u32 {
    if tasks.objections(work).next().is_none() {
        return 0;
    }
    let failures: Vec<_> =
        tasks.audits_of(work.task_id).flat_map(|audit| &audit.failures).filter(|it| it.work == work.task_id).collect();
    let rounds: BTreeSet<_> = failures.iter().map(|it| it.work_round).collect();
    let of_one = failures.iter().map(|it| failures.iter().filter(|other| other.department == it.department).count());
    of_one.fold(rounds.len(), usize::max) as u32
}

/// Whether the item stands for a count, and so is there for exactly as long as that count holds a turn back.
fn is_counted(item: &RunItem) -> bool {
    use Limit::*;
    matches!(
        item.question,
        Question::Limit {
            limit: NoProgress { .. }
                | MissingFiles { .. }
                | FailedAudits { .. }
                | TaskTurns { .. }
                | RunTurns { .. }
                | Budget { .. }
                | Tokens { .. }
        }
    )
}

/// Whether the item stands for a turn that went wrong, and holds its seat until it is answered.
fn holds_seat(item: &RunItem) -> bool {
    use Limit::*;
    matches!(
        item.question,
        Question::Login { .. } | Question::Limit { limit: Silence { .. } | Failures { .. } | LostSession { .. } }
    )
}
