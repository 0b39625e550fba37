//! The tasks that matter now, and finding those that belong together.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{State, Summary};
use crate::model::TaskId;

/// Every task that somebody may still have to act on, the closed ones that they refer to or were reviewed by, and
/// the files that cannot be read.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    /// Boxed, because a map leaves half of its room empty, and touching that memory shows in a change's time.
    known: BTreeMap<TaskId, Box<Summary>>,
    pub damaged: Vec<Damage>,
    /// Made on first use, so that a rule about one task need not go through them all.
    links: OnceLock<Links>,
}

#[derive(Clone, Debug, Default)]
struct Links {
    /// The audits of each task, oldest first.
    audits: BTreeMap<TaskId, Vec<TaskId>>,
    claimed: Vec<TaskId>,
    live_executors: Vec<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    /// The file's name in `tasks/`.
    pub file: String,
    pub cause: String,
    /// If what is left of it looks like an audit, the tasks that it names.
    #[serde(skip)]
    pub may_review: Vec<TaskId>,
}

impl Damage {
    /// The cause for a file whose permissions shut this user out. Its content may well be sound.
    pub const FORBIDDEN: &str = "this user has no permission to read it";

    /// `None` for a stray file, whose name is no task id.
    pub fn id(&self) -> Option<TaskId> {
        TaskId::from_bytes(self.file.strip_suffix(".json")?.as_bytes())
    }
}

impl Tasks {
    pub fn new(known: BTreeMap<TaskId, Box<Summary>>, damaged: Vec<Damage>) -> Self {
        Self { known, damaged, links: OnceLock::new() }
    }

    pub fn known(&self) -> &BTreeMap<TaskId, Box<Summary>> {
        &self.known
    }

    pub fn known_mut(&mut self) -> &mut BTreeMap<TaskId, Box<Summary>> {
        self.links.take();
        &mut self.known
    }

    pub fn iter(&self) -> impl Iterator<Item = &Summary> {
        self.known.values().map(Box::as_ref)
    }

    pub fn get(&self, id: TaskId) -> Option<&Summary> {
        self.known.get(&id).map(Box::as_ref)
    }

    pub fn is_damaged(&self, id: TaskId) -> bool {
        self.damaged.iter().any(|damage| damage.id() == Some(id))
    }

    pub fn open(&self) -> impl Iterator<Item = &Summary> {
        self.iter().filter(|task| task.is_open())
    }

    /// The open tasks, and the closed ones that wait for the user's trial or have an objection against them.
    pub fn unsettled(&self) -> impl Iterator<Item = &Summary> {
        self.iter().filter(|task| task.is_open() || task.awaits_trial() || self.is_objected_to(task))
    }

    /// The tasks that use up a department's one place. Only a merge can make them two.
    pub fn claimed(&self, department: &str) -> impl Iterator<Item = &Summary> {
        self.each(&self.links().claimed).filter(move |task| task.department == department)
    }

    /// The outsourced tasks that hold their write paths.
    pub fn live_executors(&self) -> impl Iterator<Item = &Summary> {
        self.each(&self.links().live_executors)
    }

    /// The audits of a task, oldest first. One that was closed unfinished counts only if it had failed the task.
    pub fn audits_of(&self, id: TaskId) -> impl Iterator<Item = &Summary> {
        self.each(self.links().audits.get(&id).map_or(&[], Vec::as_slice))
    }

    /// The work that an audit judges. Until it has a verdict, it follows that work's replacement.
    pub fn subject_of(&self, audit: &Summary) -> Option<&Summary> {
        let (id, _) = audit.reviews?;
        self.get(if audit.is_unfinished() { self.successor(id) } else { id })
    }

    /// The last task in the chain of replacements that starts at `id`.
    pub fn successor(&self, mut id: TaskId) -> TaskId {
        // Bounded, because a merge can tie a chain into a ring.
        for _ in 0..self.known.len() {
            match self.get(id).and_then(Summary::replacement) {
                Some(next) => id = next,
                None => break,
            }
        }
        id
    }

    fn each(&self, ids: &[TaskId]) -> impl Iterator<Item = &Summary> {
        ids.iter().map(|id| &*self.known[id])
    }

    fn links(&self) -> &Links {
        self.links.get_or_init(|| {
            let mut links = Links::default();
            for task in self.known.values() {
                match &task.temporary {
                    Some(outsourced) => links.live_executors.extend(outsourced.is_live().then_some(task.task_id)),
                    None => links.claimed.extend(task.is(State::Claimed).then_some(task.task_id)),
                }
                if let Some(work) = self.subject_of(task)
                    && (task.resolution.is_none() || !task.failures.is_empty())
                {
                    links.audits.entry(work.task_id).or_default().push(task.task_id);
                }
            }
            links.audits.values_mut().for_each(|audits| audits.sort_by_key(|id| self.known[id].arrival_order()));
            links
        })
    }
}
