//! What the overview says of `run`: its questions, its sessions, its costs and what is allowed for good.

use std::cmp::Reverse;

use super::survey::StatusSurvey;
use crate::model::TaskId;
use crate::model::attention::{Attention, Matter, Who};
use crate::model::run::costs::Spent;
use crate::model::run::items::RunItem;
use crate::model::run::records::{Activity, Doing};
use crate::model::user;
use crate::store::run::RunView;
use crate::views::run::{self, Wording};
use crate::views::status::{Item, ItemFlag, ItemKind, RunAsk, Tone};
use crate::views::user::command;

/// Whether a live `run` does what would otherwise be asked of the user: carry a message, or open or archive a session.
pub(super) fn is_errand_of(run: &RunView, it: &Attention) -> bool {
    match (it.who, it.matter, it.task) {
        (Who::User, Matter::Relay, _) => run.drives(it.department),
        (Who::User, Matter::Outsourcing | Matter::Archive, Some(task)) => {
            let has_no_session = task.temporary.as_ref().is_some_and(|it| it.thread_id.is_empty());
            run.drives(if has_no_session { it.department } else { task.task_id.as_str() })
        }
        (Who::User, Matter::Archive, None) => {
            let shift = run.records.counters.seats.get(it.department).and_then(|seat| seat.shift.as_ref());
            run.drives(it.department) && shift.is_some_and(|shift| shift.thread == it.thread)
        }
        _ => false,
    }
}

impl StatusSurvey<'_> {
    /// A request for permission comes first, because a turn stands still for it.
    pub fn run_asks(&self) -> Vec<Item> {
        let mut open: Vec<_> = self.run.records.open_items().collect();
        open.sort_by_key(|item| !item.question.is_permission());
        open.into_iter().map(|item| self.run_ask(item)).collect()
    }

    pub fn run_ask(&self, asked: &RunItem) -> Item {
        let Wording { kind, wanted, title, exact, advice, claim } = Wording::of(asked, self.lang);
        let subject = user::Item::Run(asked.number);
        let task_title = asked.task.map(|id| self.title_of(id)).unwrap_or_default();
        let item = Item {
            task_id: asked.task,
            flags: vec![Tone::Warning.flag(wanted)],
            detail: exact,
            next: self.run.records.offers(&subject, self.lang).iter().map(command).collect(),
            run_ask: Some(RunAsk { item: subject, advice, claim, task_title }),
            ..Item::new(kind, self.owner(&asked.department), &title)
        };
        self.dated(item, asked.asked_at)
    }

    /// An outsourced task's session is on record under the task's id, and is shown under the task's department.
    fn owner<'a>(&'a self, name: &'a str) -> &'a str {
        TaskId::parse(name).ok().and_then(|id| self.tasks.get(id)).map_or(name, |task| &task.department)
    }

    fn title_of(&self, id: TaskId) -> String {
        let known = self.tasks.get(id).map(|task| task.title.clone());
        known.or_else(|| Some(self.snapshot.index.files().read(id)?.ok()?.title)).unwrap_or_default()
    }

    pub fn sessions(&self) -> Vec<Item> {
        let place = |name: &str| self.departments.iter().position(|(other, _)| *other == name).unwrap_or(usize::MAX);
        let mut all: Vec<_> = self.run.activities.iter().collect();
        all.sort_by_key(|(name, activity)| (activity.doing == Doing::Idle, place(name)));
        let describe = |(name, activity): (&String, &Activity)| {
            let title = activity.task.map(|id| self.title_of(id)).unwrap_or_default();
            let item = Item {
                task_id: activity.task,
                flags: vec![self.doing(activity), Tone::Plain.flag(activity.host.title())],
                detail: activity.detail.clone(),
                ..Item::new(ItemKind::Session, self.owner(name), &title)
            };
            self.dated(item, activity.since)
        };
        all.into_iter().map(describe).collect()
    }

    pub(super) fn doing(&self, activity: &Activity) -> ItemFlag {
        run::doing(activity.doing, activity.until.map(|until| until.saturating_sub(self.now.seconds())), self.lang)
    }

    /// The latest day and the total, then the departments, the latest tasks and the earlier days.
    pub(super) fn costs(&self) -> Vec<Item> {
        let mut days = self.cost_by_day().into_iter();
        let first = days.next().into_iter().chain(self.total_cost());
        first.chain(self.cost_by_department()).chain(self.cost_by_task(usize::MAX)).chain(days).collect()
    }

    pub fn total_cost(&self) -> Option<Item> {
        let total = &self.run.records.costs.total;
        (total.turns > 0).then(|| self.cost(ItemKind::TotalCost, self.lang.pick("累计", "in all"), total))
    }

    /// The latest first.
    pub fn cost_by_day(&self) -> Vec<Item> {
        self.run.records.costs.days.iter().rev().map(|(day, spent)| self.cost(ItemKind::DayCost, day, spent)).collect()
    }

    pub fn cost_by_department(&self) -> Vec<Item> {
        let departments = &self.run.records.costs.departments;
        let own = self.snapshot.team.ordered().filter_map(|(name, _)| Some((name, departments.get(name)?)));
        own.map(|(name, spent)| self.cost(ItemKind::DepartmentCost, name, spent)).collect()
    }

    /// The `limit` tasks that had a turn most lately.
    pub fn cost_by_task(&self, limit: usize) -> Vec<Item> {
        let mut tasks: Vec<_> = self.run.records.costs.tasks.iter().collect();
        tasks.sort_by_key(|(_, spent)| Reverse(spent.last_turn));
        let describe =
            |(id, spent): (&TaskId, &Spent)| Item { task_id: Some(*id), ..self.cost(ItemKind::TaskCost, "", spent) };
        tasks.into_iter().take(limit).map(describe).collect()
    }

    /// A task's cost gets its title only if it is shown, since that may mean reading the task's file.
    pub fn with_task_title(&self, item: Item) -> Item {
        match item.task_id {
            Some(id) if item.kind == ItemKind::TaskCost => Item { title: self.title_of(id), ..item },
            _ => item,
        }
    }

    fn cost(&self, kind: ItemKind, title: &str, spent: &Spent) -> Item {
        let flags = run::spent(spent, self.lang).map(|words| Tone::Plain.flag(words)).into();
        Item { flags, spent: Some(*spent), ..Item::new(kind, "", title) }
    }

    pub fn grants(&self) -> Vec<Item> {
        let grants = self.run.records.grants.iter().rev().map(|it| {
            let subject = user::Item::Grant(it.number);
            Item {
                detail: run::visible(&it.grant.command),
                next: self.run.records.offers(&subject, self.lang).iter().map(command).collect(),
                run_ask: Some(RunAsk::about(subject)),
                ..Item::new(ItemKind::Grant, self.owner(&it.department), &it.grant.tool)
            }
        });
        grants.collect()
    }
}
