//! What belongs in each section of the overview, the most pressing first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use crate::clock::{DAY, Moment};
use crate::error::Result;
use crate::model::dispatch::Dispatch;
use crate::model::handover::Flaw;
use crate::model::lang::{DISPATCH, in_project};
use crate::model::task::{Agenda, Key, State, Summary, Tasks, TrialState, USER};
use crate::model::team::{Department, Step};
use crate::model::temporary::Stage;
use crate::model::{Lang, TaskId, text};
use crate::ops::change::Snapshot;
use crate::ops::handover;
use crate::ops::session::PendingArchive;
use crate::store::{Index, damaged_file};
use crate::views::status::{Freeze, Item, Kind, Section, Tone, Topic, age};

/// An open task that has not changed for this long is stale.
const STALE_DAYS: i64 = 7;

/// One look at the team. It reads no closed task but those that open ones refer to, and late failures.
pub struct Survey<'a> {
    pub snapshot: &'a Snapshot,
    pub tasks: &'a Tasks,
    pub lang: Lang,
    pub now: Moment,
    /// The departments that are active or still have open tasks, in display order.
    pub desks: Vec<(&'a str, &'a Department, Agenda<'a>)>,
    /// Acknowledged work that failed an audit which nobody has acted on, each with that audit.
    pub(super) failures: BTreeMap<TaskId, TaskId>,
    dispatch: Result<Dispatch>,
    /// What is wrong with the handover of each department that is changing its session.
    handovers: BTreeMap<String, Vec<Flaw>>,
}

/// Something to list. A task is put into words only if it is shown, since its review may mean reading files.
#[derive(Clone)]
pub enum Entry<'a> {
    Task(Kind, &'a Summary),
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

impl<'a> Survey<'a> {
    pub fn of(snapshot: &'a mut Snapshot) -> Result<Self> {
        let Snapshot { layer, team, index } = snapshot;
        let switching = team.ordered().filter(|(_, department)| department.is_switching());
        let handovers =
            switching.map(|(name, _)| (name.to_owned(), handover::inspect(layer, index, name).flaws)).collect();
        let failures = late_failures(index)?;
        let snapshot = &*snapshot;
        let (layer, team, tasks) = (&snapshot.layer, &snapshot.team, snapshot.tasks());
        let desks = (team.ordered())
            .filter(|(name, department)| department.active || tasks.open().any(|task| task.department == *name))
            .map(|(name, department)| (name, department, tasks.agenda(team, name)))
            .collect();
        let (lang, now, dispatch) = (layer.lang, layer.now()?, layer.dispatch());
        Ok(Self { snapshot, tasks, lang, now, desks, failures, dispatch, handovers })
    }

    pub fn project(&self) -> String {
        project_name(self.snapshot.layer.root())
    }

    pub fn freeze(&self) -> Option<Freeze> {
        let event = self.dispatch.as_ref().ok().filter(|dispatch| dispatch.is_frozen())?.history.last()?;
        Some(Freeze { since: event.at.clone(), age: self.age(event.at.seconds()), reason: event.evidence.clone() })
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
            Topic::Departments => self.desks.iter().map(|desk| self.desk(desk).into()).collect(),
            Topic::Outsourced => self.oldest_first(|task| task.temporary.is_some().then_some(Kind::Outsourced)),
            Topic::Questions => self.oldest_first(|task| match task.asks.as_deref() {
                Some(to) => (to != USER).then_some(Kind::Question),
                None => task.answered.then_some(Kind::Answer),
            }),
            Topic::Proposals => self.oldest_first(|task| task.proposed.then_some(Kind::Proposal)),
            Topic::Results => self.results(),
            Topic::Blocked => self.blocked(),
            Topic::Stale => self.stale(),
            Topic::Switches => self.switches(),
        }
    }

    fn oldest_first(&self, kind: impl Fn(&Summary) -> Option<Kind>) -> Vec<Entry<'a>> {
        let mut found: Vec<_> = self.tasks.open().filter_map(|task| Some((kind(task)?, task))).collect();
        found.sort_by_key(|(_, task)| (task.since, task.arrival_order()));
        found.into_iter().map(|(kind, task)| Entry::Task(kind, task)).collect()
    }

    fn for_user(&self) -> Vec<Entry<'a>> {
        let mut entries = self.oldest_first(|task| (task.asks.as_deref() == Some(USER)).then_some(Kind::Question));
        entries.extend(self.oldest_first(|task| task.needs_authorization().then_some(Kind::Authorization)));
        // A result may be acknowledged, and so closed, before the user has tried it.
        let to_try = |task: &&Summary| {
            let is_offered = task.temporary.as_ref().is_some_and(|outsourced| outsourced.stage == Stage::Accepting);
            (is_offered || task.trial == Some(TrialState::Requested)) && task.resolution.is_none()
        };
        entries.extend(self.tasks.known.values().filter(to_try).map(|task| Entry::Task(Kind::Trial, task)));
        entries.extend(PendingArchive::all(&self.snapshot.team, self.tasks).into_iter().map(|session| {
            let flags = vec![Tone::Warning.flag(self.lang.pick("请归档会话", "archive this session"))];
            let item = Item::new(Kind::Archive, &session.department, &session.thread_id);
            Item { task_id: session.task_id, flags, ..item }.into()
        }));
        entries
    }

    /// An acknowledged result that the user then rejected, or that an audit then failed, stays until that is settled.
    fn results(&self) -> Vec<Entry<'a>> {
        let mut entries = self.oldest_first(|task| task.is(State::Completed).then_some(Kind::Result));
        let is_contested = |task: &&Summary| {
            let is_rejected = task.is(State::Acknowledged) && task.trial == Some(TrialState::Rejected);
            is_rejected || self.failures.contains_key(&task.task_id)
        };
        entries.extend(self.tasks.known.values().filter(is_contested).map(|task| Entry::Task(Kind::Result, task)));
        entries
    }

    fn problems(&self) -> Vec<Entry<'a>> {
        let damaged = |file: &str, cause: &str| Item {
            flags: vec![Tone::Bad.flag(self.lang.pick("已损坏", "damaged"))],
            detail: cause.to_owned(),
            ..Item::new(Kind::Damaged, "", &in_project(file))
        };
        let switch = self.dispatch.as_ref().err().map(|error| damaged(DISPATCH, &error.message));
        let double_claims = self.desks.iter().filter_map(|(name, ..)| {
            let held: Vec<_> = self.tasks.claimed(name).map(|task| task.task_id).collect();
            (held.len() > 1).then(|| Item {
                flags: vec![Tone::Bad.flag(self.lang.pick("重复领取", "double claim"))],
                detail: self.lang.pick("只能留一项：", "keep one: ").to_owned() + "agent-team task release ID",
                ..Item::new(Kind::DoubleClaim, name, &text::list(held))
            })
        });
        let records = self.tasks.damaged.iter().map(|damage| damaged(&damaged_file(damage), &damage.cause));
        switch.into_iter().chain(double_claims).chain(records).map(Entry::from).collect()
    }

    /// Those that need the lead come first, then those that can go on, then the latest: the oldest show as stale.
    fn blocked(&self) -> Vec<Entry<'a>> {
        let mut found = Vec::new();
        for (.., agenda) in &self.desks {
            found.extend(agenda.resumable.iter().map(|task| (Kind::Resumable, *task)));
            let held_up = agenda.paused.iter().chain(&agenda.behind).chain(&agenda.gated);
            found.extend(held_up.map(|task| (Kind::Blocked, *task)));
        }
        found.retain(|(_, task)| task.asks.is_none() && !task.answered && !task.needs_authorization());
        found.sort_by_cached_key(|(kind, task)| {
            let is_dead = self.tasks.unmet(task).iter().any(|dependency| dependency.progress.is_dead());
            (!is_dead, *kind != Kind::Resumable, Reverse(task.since), task.queue_order())
        });
        found.into_iter().map(|(kind, task)| Entry::Task(kind, task)).collect()
    }

    /// Results and what waits on the user never count: their own sections give the wait.
    pub fn is_stale(&self, task: &Summary) -> bool {
        let elsewhere = task.is(State::Completed) || task.needs_authorization() || task.asks.as_deref() == Some(USER);
        task.is_open() && !elsewhere && self.now.seconds() - task.updated_at.seconds() >= STALE_DAYS * DAY
    }

    fn stale(&self) -> Vec<Entry<'a>> {
        let mut found: Vec<_> = self.tasks.open().filter(|task| self.is_stale(task)).collect();
        found.sort_by_key(|task| (!task.is(State::Claimed), task.updated_at.seconds()));
        found.into_iter().map(|task| Entry::Task(Kind::Stale, task)).collect()
    }

    fn switches(&self) -> Vec<Entry<'a>> {
        let unfinished = |department: &Department| {
            department.is_switching() || !matches!(department.step, Step::Pending | Step::Registered)
        };
        let found = self.desks.iter().filter(|(_, department, _)| unfinished(department));
        let flaws = |name: &str| self.handovers.get(name).map_or(&[][..], Vec::as_slice);
        found.map(|(name, department, _)| self.switch(name, department, flaws(name)).into()).collect()
    }
}

/// Until it is acknowledged, an audit is itself among the results.
fn late_failures(index: &mut Index) -> Result<BTreeMap<TaskId, TaskId>> {
    let mut failures = BTreeMap::new();
    for audit in index.with_key(Key::Unanswered)? {
        let failed = |tasks: &Tasks| {
            let audit = tasks.get(audit).filter(|audit| audit.is(State::Acknowledged))?;
            Some(tasks.left_failed_by(audit)?.task_id)
        };
        if let Some(work) = failed(index.tasks()) {
            // A later audit may have overruled it.
            index.with_key(Key::Reviews(work))?;
            failures.extend(failed(index.tasks()).map(|work| (work, audit)));
        }
    }
    Ok(failures)
}
