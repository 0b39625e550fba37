//! What the turns have used, by day, department and task.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::records::Turn;
use crate::model::TaskId;

const DAYS_KEPT: usize = 31;
const DEPARTMENTS_KEPT: usize = 50;
const TASKS_KEPT: usize = 100;

/// The sums are over the turns whose host gave a figure. Each is `None` if no turn's did, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub turns: u64,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub turns_without_tokens: u64,
    pub turns_without_cost: u64,
    /// The number of its latest turn among all turns.
    pub last_turn: u64,
}

/// The total is of all time. The other three keep the entries that had a turn most lately.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Costs {
    pub total: Spent,
    /// By the date on which the turn ended, in the layer's zone.
    pub days: BTreeMap<String, Spent>,
    pub departments: BTreeMap<String, Spent>,
    pub tasks: BTreeMap<TaskId, Spent>,
}

impl Spent {
    fn add(&mut self, turn: &Turn, number: u64) {
        self.turns += 1;
        self.last_turn = number;
        match turn.end.as_ref().and_then(|end| end.tokens) {
            Some(tokens) => self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(tokens)),
            None => self.turns_without_tokens += 1,
        }
        match turn.end.as_ref().and_then(|end| end.cost_usd) {
            Some(cost) => self.cost_usd = Some((self.cost_usd.unwrap_or(0.0) + cost).min(f64::MAX)),
            None => self.turns_without_cost += 1,
        }
    }
}

impl Costs {
    pub(super) fn add(&mut self, turn: &Turn, date: String) {
        let number = self.total.turns + 1;
        self.total.add(turn, number);
        add_to(&mut self.days, date, DAYS_KEPT, turn, number);
        add_to(&mut self.departments, turn.department.clone(), DEPARTMENTS_KEPT, turn, number);
        if let Some(task) = turn.task {
            add_to(&mut self.tasks, task, TASKS_KEPT, turn, number);
        }
    }
}

fn add_to<K: Ord>(sums: &mut BTreeMap<K, Spent>, key: K, kept: usize, turn: &Turn, number: u64) {
    sums.entry(key).or_default().add(turn, number);
    if sums.len() > kept {
        let oldest = sums.values().map(|spent| spent.last_turn).min();
        sums.retain(|_, spent| Some(spent.last_turn) != oldest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::Moment;
    use crate::model::host::Host;
    use crate::model::run::records::{Outcome, RunRecords, TurnEnd};

    fn take_turn(records: &mut RunRecords, department: &str, task: u32, cost_usd: Option<f64>, day: i64) {
        let now = Moment::now(Some("UTC")).unwrap().at(day * crate::clock::DAY);
        let task = TaskId::parse(&format!("TASK-20270104-{task:06}")).ok();
        records.begin_turn(department, Host::Claude, task, now.seconds());
        let end = TurnEnd { outcome: Outcome::Progress, note: String::new(), tokens: Some(10), cost_usd };
        assert!(records.end_turn(department, end.clone(), now).is_some());
        assert!(records.end_turn(department, end, now).is_none(), "a turn is counted once");
    }

    #[test]
    fn a_cost_that_is_unknown_or_impossible_is_never_counted_as_zero() {
        let mut records = RunRecords::default();
        take_turn(&mut records, "do", 1, None, 0);
        take_turn(&mut records, "do", 1, Some(-1.0), 0);
        take_turn(&mut records, "lead", 1, Some(0.25), 1);
        let figures = |spent: &Spent| (spent.turns, spent.tokens, spent.cost_usd, spent.turns_without_cost);
        assert_eq!(figures(&records.costs.departments["do"]), (2, Some(20), None, 2));
        assert_eq!(figures(&records.costs.days["1970-01-02"]), (1, Some(10), Some(0.25), 0));
        assert_eq!(figures(&records.costs.total), (3, Some(30), Some(0.25), 2));
    }

    #[test]
    fn five_thousand_turns_keep_the_total_and_only_the_latest_entries() {
        let mut records = RunRecords::default();
        for turn in 0..5000 {
            take_turn(&mut records, &format!("department {turn}"), turn, Some(0.5), turn.into());
        }
        let Costs { total, days, departments, tasks } = &records.costs;
        assert_eq!((total.turns, total.cost_usd), (5000, Some(2500.0)));
        assert_eq!((days.len(), departments.len(), tasks.len()), (DAYS_KEPT, DEPARTMENTS_KEPT, TASKS_KEPT));
        assert_eq!(tasks.keys().next().unwrap().as_str(), "TASK-20270104-004900");
    }
}
