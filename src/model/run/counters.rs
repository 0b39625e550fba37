//! What the limits count, and what else the scheduler remembers across restarts.
//!
//! A *seat* is a place for one session: a department, or an outsourced task.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::items::{Answer, Limit, Question, RunItem};
use super::records::{Doing, RunRecords};
use crate::model::TaskId;
use crate::model::host::Host;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    /// These three start afresh when the user lets the run go on past them, and when it ends with nothing left to do.
    pub turns: u32,
    pub cost_usd: f64,
    pub tokens: u64,
    pub seats: BTreeMap<String, SeatCounters>,
    pub task_turns: BTreeMap<TaskId, u32>,
    /// How many failed audits a task had when the user last let it go on.
    pub excused_audits: BTreeMap<TaskId, u32>,
    /// When each host's rate limit ends. Its sessions share one account, so all of them wait.
    pub rate_limits: BTreeMap<Host, i64>,
    /// The hosts that the user lets go on although the budget cannot count their turns.
    pub unmeasured: BTreeSet<Host>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeatCounters {
    /// A digest of the matters of the last turn that ran to its end.
    pub told: u64,
    /// These three count turns in a row.
    pub idle_turns: u32,
    pub failures: u32,
    pub rate_limits: u32,
    /// Why it gets no turn for now, and until when.
    pub pause: Option<(Doing, i64)>,
    pub session: Option<SessionNotes>,
    pub shift: Option<Shift>,
}

/// What this machine knows of a seat's session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionNotes {
    pub thread: String,
    pub host: Host,
    /// Whether `run` may replace it once its host has lost it: `run` made it, or the user has said so.
    pub is_ours: bool,
    pub needs_onboarding: bool,
    /// The host's running total.
    pub cost_usd: Option<f64>,
    pub compactions: u32,
}

/// A shift change away from the session `thread`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shift {
    pub thread: String,
    pub step: ShiftStep,
    /// The user's word for it, as it goes on record.
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShiftStep {
    Asked,
    Declined,
    Agreed,
    HandedOver,
}

impl SessionNotes {
    pub fn created(host: Host, thread: &str) -> Self {
        Self { is_ours: true, needs_onboarding: true, cost_usd: Some(0.0), ..Self::found(host, thread) }
    }

    /// For a session that somebody else made.
    pub fn found(host: Host, thread: &str) -> Self {
        Self {
            thread: thread.to_owned(),
            host,
            is_ours: false,
            needs_onboarding: false,
            cost_usd: None,
            compactions: 0,
        }
    }
}

impl Counters {
    pub fn seat(&mut self, name: &str) -> &mut SeatCounters {
        self.seats.entry(name.to_owned()).or_default()
    }

    pub fn notes(&self, seat: &str, thread: &str) -> Option<&SessionNotes> {
        self.seats.get(seat)?.session.as_ref().filter(|notes| notes.thread == thread)
    }

    /// The work is done, so the next run has all its turns and its whole budget.
    pub fn end_run(&mut self) {
        self.turns = 0;
        self.cost_usd = 0.0;
        self.tokens = 0;
        self.unmeasured.clear();
    }

    /// Acts on the user's answer to a limit, a login or a shift change. A limit then allows as much again.
    pub fn take_answer(&mut self, item: &RunItem, answer: Answer) {
        let seat = self.seats.get_mut(&item.department);
        match (&item.question, seat, item.task) {
            (Question::Limit { limit }, seat, task) => match (limit, seat, task) {
                (Limit::RunTurns { .. }, ..) => self.turns = 0,
                (Limit::Budget { .. }, ..) => self.cost_usd = 0.0,
                (Limit::Tokens { .. }, ..) => self.tokens = 0,
                (Limit::Unmeasured { host }, ..) => drop(self.unmeasured.insert(*host)),
                (Limit::TaskTurns { .. }, _, Some(task)) => drop(self.task_turns.remove(&task)),
                (Limit::FailedAudits { audits }, _, Some(task)) => drop(self.excused_audits.insert(task, *audits)),
                (Limit::NoProgress { .. } | Limit::MissingFiles { .. }, Some(seat), _) => seat.idle_turns = 0,
                (Limit::Failures { .. }, Some(seat), _) => seat.failures = 0,
                (Limit::LostSession { .. }, Some(seat), _) => seat.session.iter_mut().for_each(|it| it.is_ours = true),
                _ => {}
            },
            (Question::Shift { .. }, Some(SeatCounters { shift: Some(shift), session, .. }), _) => {
                if answer == Answer::Yes {
                    shift.step = ShiftStep::Agreed;
                    shift.evidence = format!("the user agreed in run:{}", item.number);
                } else {
                    shift.step = ShiftStep::Declined;
                    session.iter_mut().for_each(|it| it.compactions = 0);
                }
            }
            _ => {}
        }
    }
}

impl RunRecords {
    /// The user may have signed in, or mended the host or the flags, before they started again. Finding out costs one
    /// try, and the limits' counts stay. A sleep or a pause after a failure goes on, unless they want a try `at_once`.
    pub fn try_hosts_again(&mut self, at_once: bool) {
        self.withdraw_where(|item| {
            let is_of_host = matches!(
                item.question,
                Question::Login { .. } | Question::Limit { limit: Limit::Failures { .. } | Limit::Unmeasured { .. } }
            );
            is_of_host && item.answer.is_none()
        });
        for seat in self.counters.seats.values_mut() {
            seat.pause.take_if(|(doing, _)| at_once || *doing == Doing::OpenElsewhere);
        }
        if at_once {
            self.counters.rate_limits.clear();
        }
    }
}
