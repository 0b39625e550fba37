//! The tasks that matter now, and the rules that span them: dependencies, reviews and starting work.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Authorization, Decision, Footprint, State, Summary};
use crate::error::{Code, Error, Faults, Result};
use crate::model::{Lang, TaskId, text, words};

/// Every open task, the closed ones that they refer to or were reviewed by, and the files that cannot be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tasks {
    pub known: BTreeMap<TaskId, Summary>,
    pub damaged: Vec<Damage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    /// The file's name in `tasks/`.
    pub file: String,
    pub cause: String,
}

impl Damage {
    /// `None` for a stray file, whose name is no task id.
    pub fn id(&self) -> Option<TaskId> {
        TaskId::from_bytes(self.file.strip_suffix(".json")?.as_bytes())
    }
}

words! {
    /// How far a task that another waits for has come.
    Progress {
        Met = "met",
        Pending = "pending",
        SentBack = "sent_back",
        Abandoned = "abandoned",
        AuditFailed = "audit_failed",
        /// It is an audit that passed a round which has since been sent back.
        AuditOutOfDate = "audit_out_of_date",
        /// It is missing or damaged, or is an audit whose verdict cannot be read.
        Unknown = "unknown",
    }
}

impl Progress {
    /// Whether waiting longer will not help: the lead has to act.
    pub fn is_dead(self) -> bool {
        matches!(self, Self::Abandoned | Self::AuditFailed | Self::AuditOutOfDate | Self::Unknown)
    }

    pub fn label(self, lang: Lang) -> &'static str {
        match self {
            Self::Met => lang.pick("已满足", "met"),
            Self::Pending => lang.pick("未完成", "not done yet"),
            Self::SentBack => lang.pick("已退回返工", "sent back"),
            Self::Abandoned => lang.pick("已放弃", "abandoned"),
            Self::AuditFailed => lang.pick("审核不通过", "its audit failed"),
            Self::AuditOutOfDate => lang.pick("审核结论已过期", "its verdict is out of date"),
            Self::Unknown => lang.pick("无法读取", "missing or unreadable"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Dependency {
    /// The task waited for, or whichever replaced it last.
    pub task_id: TaskId,
    pub progress: Progress,
}

impl Dependency {
    pub fn describe(&self, lang: Lang) -> String {
        format!("{} ({})", self.task_id, self.progress.label(lang))
    }
}

impl Tasks {
    pub fn get(&self, id: TaskId) -> Option<&Summary> {
        self.known.get(&id)
    }

    pub fn open(&self) -> impl Iterator<Item = &Summary> {
        self.known.values().filter(|task| task.is_open())
    }

    /// The tasks that use up a department's one place. Only a merge can make them two.
    pub fn claimed(&self, department: &str) -> impl Iterator<Item = &Summary> {
        self.open()
            .filter(move |task| task.department == department && task.is(State::Claimed) && task.temporary.is_none())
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

    /// What `task` waits for: its dependencies, and the task that it reviews.
    pub fn waits_for(&self, task: &Summary) -> Vec<Dependency> {
        let reviewed = task.reviews.map(|(id, _)| self.progress(id, true));
        task.dependencies().map(|id| self.progress(id, false)).chain(reviewed).collect()
    }

    pub fn unmet(&self, task: &Summary) -> Vec<Dependency> {
        let mut waits = self.waits_for(task);
        waits.retain(|dependency| dependency.progress != Progress::Met);
        waits
    }

    /// A reviewer needs only a completed result; a successor needs an acknowledged or promoted one.
    fn progress(&self, id: TaskId, to_review: bool) -> Dependency {
        let task_id = self.successor(id);
        let progress = self.get(task_id).map_or(Progress::Unknown, |task| match &task.temporary {
            _ if task.resolution.is_some() => Progress::Abandoned,
            Some(outsourced) if outsourced.promoted => Progress::Met,
            Some(outsourced) if !outsourced.is_live() => Progress::Abandoned,
            _ if to_review && task.execution_state.is_finished() => Progress::Met,
            None if task.is_audit() && task.execution_state.is_finished() && task.verdict != Some(Decision::Pass) => {
                task.verdict.map_or(Progress::Unknown, |_| Progress::AuditFailed)
            }
            None if task.execution_state.is_finished() && self.judged_an_earlier_round(task) => {
                Progress::AuditOutOfDate
            }
            None if task.is(State::Acknowledged) => Progress::Met,
            _ if task.round > 1 && !task.execution_state.is_finished() => Progress::SentBack,
            _ => Progress::Pending,
        });
        Dependency { task_id, progress }
    }

    fn judged_an_earlier_round(&self, audit: &Summary) -> bool {
        audit.reviews.is_some_and(|(id, round)| self.get(id).is_some_and(|subject| subject.round != round))
    }

    /// The open tasks that wait for `id`.
    pub fn dependents(&self, id: TaskId) -> impl Iterator<Item = &Summary> {
        self.open().filter(move |task| task.references().any(|other| self.successor(other) == id))
    }

    /// The audits of `id`, oldest first, but for those that were closed unfinished.
    /// One that had failed it still counts: closing an audit does not take back what it found.
    pub fn reviews_of(&self, id: TaskId) -> Vec<&Summary> {
        let judges = |audit: &Summary, subject: TaskId| match audit.execution_state.is_finished() {
            true => subject == id,
            false => self.successor(subject) == id,
        };
        let mut audits: Vec<_> = (self.known.values())
            .filter(|audit| {
                (audit.resolution.is_none() || audit.failed_before)
                    && audit.reviews.is_some_and(|(subject, _)| judges(audit, subject))
            })
            .collect();
        audits.sort_by_key(|audit| audit.arrival_order());
        audits
    }

    /// A chain of waiting that leads from `start` back to it.
    pub fn cycle_through(&self, start: TaskId) -> Option<Vec<TaskId>> {
        let next = |id| self.get(id).into_iter().flat_map(Summary::references).collect::<Vec<_>>();
        let (mut path, mut seen) = (vec![(start, next(start))], BTreeSet::new());
        while let Some((_, untried)) = path.last_mut() {
            match untried.pop() {
                Some(id) if id == start => return Some(path.iter().map(|(id, _)| *id).chain([start]).collect()),
                Some(id) if seen.insert(id) => path.push((id, next(id))),
                Some(_) => {}
                None => drop(path.pop()),
            }
        }
        None
    }

    pub fn require_no_cycle(&self, start: TaskId) -> Result<()> {
        let Some(cycle) = self.cycle_through(start) else { return Ok(()) };
        let chain = cycle.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" -> ");
        Err(Error::new(
            Code::Conflict,
            format!("that would make a cycle, in which each task waits for the next: {chain}"),
        )
        .hint_command(format!("task show {}", cycle[1])))
    }

    /// Every guard on claiming or resuming `task` that other tasks or the user decide.
    pub fn require_startable(&self, task: &Summary) -> Result<()> {
        let (id, mut faults) = (task.task_id, Faults::default());
        if task.proposed {
            faults.add(
                Error::new(Code::WrongState, format!("{id} is a proposal that the lead has not accepted"))
                    .hint("leave it to the lead, in whose inbox it is"),
            );
        }
        if !task.authorization_state.allows_work() {
            let why = match task.authorization_state {
                Authorization::UserRejected => "was rejected by the user",
                _ => "needs the user's confirmation",
            };
            faults
                .add(Error::new(Code::NeedsUser, format!("{id} {why} ({})", task.authorization_state)).hint(
                    "leave it until the lead has recorded the user's answer; agent-team status shows it to them",
                ));
        }
        if let Some(held) = self.claimed(&task.department).find(|held| held.task_id != id) {
            let message =
                format!("{} is already working on {}, claimed by {}", task.department, held.task_id, held.claimed_by);
            faults.add(Error::new(Code::Conflict, message).hint_command(format!("task show {}", held.task_id)));
        }
        if let unmet @ [first, ..] = self.unmet(task).as_slice() {
            let waits = text::list(unmet.iter().map(|dependency| dependency.describe(Lang::En)));
            let error = Error::new(Code::Conflict, format!("{id} waits for {waits}"));
            faults.add(error.hint_command(format!("task show {}", first.task_id)));
        }
        // An audit that declares nothing writes only its report, which lies in the layer.
        if task.impact.is_some() || !task.is_audit() {
            faults.keep(self.require_clear_of_executors(id, task.impact.as_ref()));
        }
        faults.finish()
    }

    pub fn live_executors(&self) -> impl Iterator<Item = &Summary> {
        self.open().filter(|task| task.temporary.as_ref().is_some_and(|outsourced| outsourced.is_live()))
    }

    /// The parallel rule: beside a live executor, a department works only where it has said it will.
    pub fn require_clear_of_executors(&self, id: TaskId, footprint: Option<&Footprint>) -> Result<()> {
        for other in self.live_executors().filter(|other| other.task_id != id && !self.waits_for_paths_of(other, id)) {
            let outsourced = other.task_id;
            let Some(ours) = footprint else {
                let message = format!("{outsourced} is being outsourced, so {id} must first say what it will change");
                return Err(Error::new(Code::Conflict, message)
                    .hint_command(format!("task declare-impact {id} --write-path PATH")));
            };
            if let Some(why) = other.impact.as_ref().and_then(|theirs| ours.clash(theirs)) {
                return Err(Error::new(
                    Code::Conflict,
                    format!("{id} cannot run beside the outsourced {outsourced}: {why}"),
                )
                .hint_command(format!("temporary show {outsourced}")));
            }
        }
        Ok(())
    }
}
