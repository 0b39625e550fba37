//! What belongs in each section of the overview, the most pressing first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::run::is_errand_of;
use crate::clock::{DAY, Moment};
use crate::error::{Error, Result};
use crate::model::attention::{Agenda, Attention, Matter, Who, attention};
use crate::model::handover::Flaw;
use crate::model::lang::{CHECKS, DISPATCH, in_project};
use crate::model::task::{Key, Progress, State, Summary, Tasks, USER};
use crate::model::team::{Department, SessionStep};
use crate::model::{Lang, TaskId, text};
use crate::ops::handover;
use crate::ops::snapshot::Snapshot;
use crate::store::run::RunView;
use crate::store::{damaged_file, notices};
use crate::views::status::{FreezeNotice, Item, ItemKind, Section, Tone, Topic, age};

/// An open task that has not changed for this long is stale.
const STALE_DAYS: i64 = 7;
/// For how long the answer to a request of the user's stays in view.
const ANSWER_DAYS: i64 = 7;

/// One look at the team. It reads no closed task but those that open ones refer to.
pub struct StatusSurvey<'a> {
    pub snapshot: &'a Snapshot,
    pub tasks: &'a Tasks,
    pub lang: Lang,
    pub now: Moment,
    pub agenda: Agenda<'a>,
    /// The departments that are active or still have open tasks, in display order.
    pub departments: Vec<(&'a str, &'a Department)>,
    /// This machine's records of `run`.
    pub run: RunView,
    /// Why those cannot be read.
    run_fault: Option<Error>,
    /// What is wrong with the handover of each department that is changing its session.
    handovers: BTreeMap<String, Vec<Flaw>>,
}

/// Something to list. A task is put into words only if it is shown, since its review may mean reading files.
#[derive(Clone)]
pub enum Entry<'a> {
    Task(ItemKind, &'a Summary),
    Other(Box<Item>),
}

impl From<Item> for Entry<'_> {
    fn from(item: Item) -> Self {
        Self::Other(item.into())
    }
}

impl Entry<'_> {
    pub fn department(&self) -> &str {
        match self {
            Self::Task(_, task) => &task.department,
            Self::Other(item) => &item.department,
        }
    }

    pub fn task_id(&self) -> Option<TaskId> {
        match self {
            Self::Task(_, task) => Some(task.task_id),
            Self::Other(item) => item.task_id,
        }
    }
}

/// A project goes by the name of its folder.
pub fn project_name(root: &Path) -> String {
    root.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl<'a> StatusSurvey<'a> {
    pub fn of(snapshot: &'a mut Snapshot) -> Result<Self> {
        let run = RunView::of(snapshot.layer.root());
        let run_fault = run.as_ref().err().cloned();
        let mut survey = Self { run: run.unwrap_or_default(), run_fault, ..Self::of_layer(snapshot)? };
        survey.agenda.matters.retain(|it| !is_errand_of(&survey.run, it));
        Ok(survey)
    }

    /// Without what only this machine knows, for a file that may be sent to others.
    pub fn of_layer(snapshot: &'a mut Snapshot) -> Result<Self> {
        snapshot.check_passes(Summary::is_current);
        snapshot.index.with_key(Key::Request)?;
        let Snapshot { layer, team, index, .. } = snapshot;
        let switching = team.ordered().filter(|(_, department)| department.is_switching());
        let handovers =
            switching.map(|(name, _)| (name.to_owned(), handover::inspect(layer, index, name).flaws)).collect();
        let snapshot = &*snapshot;
        let layer = &snapshot.layer;
        let team = &snapshot.team;
        let tasks = snapshot.tasks();
        let departments = (team.ordered())
            .filter(|(name, department)| department.active || tasks.open().any(|task| task.department == *name))
            .collect();
        Ok(Self {
            snapshot,
            tasks,
            lang: layer.lang,
            now: layer.now()?,
            agenda: attention(&snapshot.state()),
            departments,
            run: RunView::default(),
            run_fault: None,
            handovers,
        })
    }

    pub fn project(&self) -> String {
        project_name(self.snapshot.layer.root())
    }

    pub fn freeze(&self) -> Option<FreezeNotice> {
        let event = self.snapshot.dispatch.as_ref().ok().filter(|dispatch| dispatch.is_frozen())?.history.last()?;
        Some(FreezeNotice {
            since: event.at.clone(),
            age: self.age(event.at.seconds()),
            reason: event.evidence.clone(),
        })
    }

    pub fn age(&self, since: i64) -> String {
        age(self.lang, self.now.seconds() - since)
    }

    /// The first `limit` of a topic's entries, in words.
    pub fn section(&self, topic: Topic, entries: Vec<Entry<'_>>, limit: usize) -> Section {
        let total = entries.len();
        let items = entries.into_iter().take(limit).map(|entry| self.item(entry)).collect();
        Section { topic, total, items, more: (limit < total).then(|| format!("agent-team status --section {topic}")) }
    }

    pub fn entries(&self, topic: Topic) -> Vec<Entry<'a>> {
        match topic {
            Topic::User => self.for_user(),
            Topic::Problems => self.problems(),
            Topic::Departments => {
                self.departments.iter().map(|(name, entry)| self.department_item(name, entry).into()).collect()
            }
            Topic::Outsourced => {
                self.oldest_first(|task| (task.temporary.is_some() && task.is_open()).then_some(ItemKind::Outsourced))
            }
            Topic::Questions => self.oldest_first(|task| match task.asks.as_deref() {
                Some(to) => (to != USER).then_some(ItemKind::Question),
                None => task.answered.then_some(ItemKind::Answer),
            }),
            Topic::Proposals => {
                self.oldest_first(|task| (task.proposed && !task.is_request).then_some(ItemKind::Proposal))
            }
            Topic::Requests => self.requests(),
            Topic::Results => self.oldest_first(|task| {
                (task.is(State::Completed) || (task.is(State::Acknowledged) && self.tasks.is_objected_to(task)))
                    .then_some(ItemKind::Result)
            }),
            Topic::Blocked => self.held_up(false),
            Topic::Planned => self.held_up(true),
            Topic::Stale => self.stale(),
            Topic::Switches => self.switches(),
            Topic::Sessions => self.sessions().into_iter().map(Entry::from).collect(),
            Topic::Costs => self.costs().into_iter().map(Entry::from).collect(),
            Topic::Allowed => self.grants().into_iter().map(Entry::from).collect(),
        }
    }

    fn oldest_first(&self, kind: impl Fn(&Summary) -> Option<ItemKind>) -> Vec<Entry<'a>> {
        let mut found: Vec<_> = self.tasks.unsettled().filter_map(|task| Some((kind(task)?, task))).collect();
        found.sort_by_key(|(_, task)| (task.since, task.arrival_order()));
        found.into_iter().map(|(kind, task)| Entry::Task(kind, task)).collect()
    }

    fn for_user(&self) -> Vec<Entry<'a>> {
        let asks = self.agenda.all().filter(|it| it.who == Who::User);
        let mut entries: Vec<_> = asks.map(|it| self.ask(it)).collect();
        // What is urgent comes first, whatever its kind.
        entries.sort_by_key(|entry| {
            entry.task_id().and_then(|id| self.tasks.get(id)).map_or(u8::MAX, |task| task.priority)
        });
        self.run_asks().into_iter().map(Entry::from).chain(entries).collect()
    }

    /// One of the user's matters.
    pub fn ask(&self, it: &Attention<'a>) -> Entry<'a> {
        match (it.matter, it.task) {
            (Matter::Question, Some(task)) => Entry::Task(ItemKind::Question, task),
            (Matter::Consent, Some(task)) => Entry::Task(ItemKind::Authorization, task),
            (Matter::Trial, Some(task)) => Entry::Task(ItemKind::Trial, task),
            (Matter::CheckApproval, _) => self.approval_item(it).into(),
            _ => self.errand(it).into(),
        }
    }

    /// The user's open requests and those that were lately closed, the latest news first.
    fn requests(&self) -> Vec<Entry<'a>> {
        let is_recent = |task: &Summary| self.now.seconds() - task.updated_at.seconds() < ANSWER_DAYS * DAY;
        let is_listed = |task: &&Summary| task.is_open_request() || (task.is_request && is_recent(task));
        let mut found: Vec<_> = self.tasks.iter().filter(is_listed).collect();
        found.sort_by_key(|task| Reverse((task.updated_at.seconds(), task.arrival_order())));
        found.into_iter().map(|task| Entry::Task(ItemKind::Request, task)).collect()
    }

    /// The queued tasks that a department can claim now, or as soon as it is free.
    pub fn ready(&self, department: &str) -> Vec<&'a Summary> {
        let is_ready = |task: &&Summary| {
            task.is(State::Queued)
                && !task.proposed
                && task.authorization_state.allows_work()
                && self.tasks.unmet(task).is_empty()
        };
        let mut ready: Vec<_> =
            self.tasks.open().filter(|task| task.department == department).filter(is_ready).collect();
        ready.sort_by_key(|task| task.queue_order());
        ready
    }

    fn problems(&self) -> Vec<Entry<'a>> {
        let damaged = |file: &str, cause: &str| Item {
            flags: vec![Tone::Bad.flag(self.lang.pick("已损坏", "damaged"))],
            detail: cause.to_owned(),
            ..Item::new(ItemKind::Damaged, "", &in_project(file))
        };
        let switch = self.snapshot.dispatch.as_ref().err().map(|error| damaged(DISPATCH, &error.message));
        let checks = self.snapshot.checks.fault.as_ref().map(|fault| damaged(CHECKS, fault));
        let double_claims = self.departments.iter().filter_map(|(name, ..)| {
            let held: Vec<_> = self.tasks.claimed(name).map(|task| task.task_id).collect();
            (held.len() > 1).then(|| Item {
                flags: vec![Tone::Bad.flag(self.lang.pick("重复领取", "double claim"))],
                detail: self.lang.pick("只能留一项：", "keep one: ").to_owned() + "agent-team task release ID",
                ..Item::new(ItemKind::DoubleClaim, name, &text::list(held))
            })
        });
        let records = self.tasks.damaged.iter().map(|damage| damaged(&damaged_file(damage), &damage.cause));
        let merges = self.agenda.all().filter(|it| it.matter == Matter::Merged).map(|it| self.merge_item(it));
        let notifier = notices::last_failure(self.snapshot.layer.root()).map(|cause| Item {
            flags: vec![Tone::Warning.flag(self.lang.pick("通知失败", "notifier failed"))],
            detail: cause,
            ..Item::new(ItemKind::Notifier, "", "settings.toml")
        });
        let run = self.run_fault.as_ref().map(|error| {
            let hint = error.hint.as_ref().map(|hint| format!(" · {hint}")).unwrap_or_default();
            Item { title: "agent-team run".to_owned(), ..damaged("", &format!("{}{hint}", error.message)) }
        });
        let damage = switch.into_iter().chain(checks).chain(double_claims).chain(records).chain(run);
        damage.chain(merges).chain(notifier).map(Entry::from).collect()
    }

    /// The unfinished tasks that can neither start nor go on by themselves. One that `is_planned` only waits its turn
    /// behind others. Those that need the lead come first, then those that can go on, then the latest.
    fn held_up(&self, is_planned: bool) -> Vec<Entry<'a>> {
        let matters: BTreeMap<_, &Attention> = self.agenda.all().filter_map(|it| Some((it.task_id()?, it))).collect();
        let mut found = Vec::new();
        for task in self.tasks.open().filter(|task| task.is_unfinished() && !task.is(State::Claimed)) {
            let unmet = self.tasks.unmet(task);
            let kind = match matters.get(&task.task_id).map(|it| it.matter) {
                _ if task.proposed || task.asks.is_some() || task.answered || task.needs_authorization() => continue,
                Some(Matter::Resume) => ItemKind::Resumable,
                Some(Matter::Stranded | Matter::Refused) => ItemKind::Blocked,
                _ if task.execution_state.is_paused() => ItemKind::Blocked,
                _ if unmet.is_empty() => continue,
                _ if unmet.iter().any(|other| other.progress == Progress::ObjectedTo) => ItemKind::Blocked,
                _ => ItemKind::Planned,
            };
            let is_dead = unmet.iter().any(|dependency| dependency.progress.is_dead());
            let since = if is_planned { 0 } else { task.since };
            if (kind == ItemKind::Planned) == is_planned {
                found.push(((!is_dead, kind != ItemKind::Resumable, Reverse(since), task.queue_order()), kind, task));
            }
        }
        found.sort_by_key(|(order, ..)| *order);
        found.into_iter().map(|(_, kind, task)| Entry::Task(kind, task)).collect()
    }

    /// Results and what waits on the user never count: their own sections give the wait.
    pub fn is_stale(&self, task: &Summary) -> bool {
        let elsewhere = task.is(State::Completed) || task.needs_authorization() || task.asks.as_deref() == Some(USER);
        task.is_open() && !elsewhere && self.now.seconds() - task.updated_at.seconds() >= STALE_DAYS * DAY
    }

    fn stale(&self) -> Vec<Entry<'a>> {
        let mut found: Vec<_> = self.tasks.open().filter(|task| self.is_stale(task)).collect();
        found.sort_by_key(|task| (!task.is(State::Claimed), task.updated_at.seconds()));
        found.into_iter().map(|task| Entry::Task(ItemKind::Stale, task)).collect()
    }

    fn switches(&self) -> Vec<Entry<'a>> {
        let unfinished = |department: &Department| {
            department.is_switching() || !matches!(department.step, SessionStep::Pending | SessionStep::Registered)
        };
        let found = self.departments.iter().filter(|(_, department)| unfinished(department));
        let flaws = |name: &str| self.handovers.get(name).map_or(&[][..], Vec::as_slice);
        found.map(|(name, department)| self.switch(name, department, flaws(name)).into()).collect()
    }
}
