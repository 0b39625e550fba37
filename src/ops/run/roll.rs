//! What the user is shown of a run: what each session is doing, and each event once.

use std::collections::{BTreeMap, BTreeSet};

use super::line::Line;
use crate::model::host::Host;
use crate::model::run::records::{Activity, Doing, Turn, TurnEnd};
use crate::model::run::seat::Seat;
use crate::ops::prelude::*;
use crate::store::run::RunStore;

#[derive(Default)]
pub struct Roll {
    activities: BTreeMap<String, Activity>,
    saved: BTreeMap<String, Activity>,
    /// What is still to be printed.
    lines: Vec<Line>,
    /// The texts of the lines that were true in the last round.
    standing: BTreeSet<String>,
}

impl Roll {
    pub fn say(&mut self, line: Line) {
        self.lines.push(line);
    }

    pub fn say_ended(&mut self, turn: Option<Turn>) {
        let Some(Turn { department, started_at, ended_at: Some(ended_at), end: Some(end), .. }) = turn else { return };
        let TurnEnd { outcome, note, tokens, cost_usd } = end;
        self.say(Line::TurnEnd {
            department,
            outcome,
            seconds: (ended_at - started_at).max(0),
            tokens,
            cost_usd,
            note,
        });
    }

    /// Says those of the lines that were not true in the round before.
    pub fn say_if_new(&mut self, lines: Vec<Line>) {
        let before = std::mem::replace(&mut self.standing, lines.iter().map(Line::text).collect());
        self.lines.extend(lines.into_iter().filter(|line| !before.contains(&line.text())));
    }

    pub fn take_lines(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.lines)
    }

    /// Lists exactly these seats. A new one is idle.
    pub fn list(&mut self, seats: &[Seat]) {
        self.activities.retain(|name, _| seats.iter().any(|seat| seat.name == *name));
        for seat in seats {
            let idle = || Activity {
                host: seat.host(),
                doing: Doing::Idle,
                task: None,
                since: super::now(),
                until: None,
                detail: String::new(),
            };
            self.activities.entry(seat.name.clone()).or_insert_with(idle);
        }
    }

    pub fn assign(&mut self, seat: &str, host: Host, task: Option<TaskId>) {
        if let Some(activity) = self.activities.get_mut(seat) {
            activity.host = host;
            activity.task = task;
        }
    }

    pub fn set(&mut self, seat: &str, doing: Doing, until: Option<i64>, detail: String) {
        let Some(activity) = self.activities.get_mut(seat) else { return };
        let before = (activity.doing, activity.until);
        if activity.doing != doing {
            activity.since = super::now();
        }
        activity.doing = doing;
        activity.until = until;
        activity.detail = detail;
        let department = seat.to_owned();
        match (doing, until) {
            (Doing::OpenElsewhere, _) if before.0 != doing => {
                self.say(Line::LeftAlone { department, why: "its session is open in a window" })
            }
            (Doing::Sleeping | Doing::Retrying, Some(time)) if before != (doing, until) => {
                self.say(Line::Waits { department, why: doing, seconds: time - super::now() });
            }
            _ => {}
        }
    }

    pub fn save(&mut self, store: &RunStore) -> Result<()> {
        if self.saved != self.activities {
            self.saved.clone_from(&self.activities);
            store.set_activities(&self.activities)?;
        }
        Ok(())
    }
}
