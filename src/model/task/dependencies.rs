//! What a task waits for before it can start: other tasks, and the paths that outsourced work holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Decision, Footprint, State, Summary, Tasks};
use crate::model::rules::{Refusal, Result};
use crate::model::{Lang, TaskId, words};

words! {
    /// How far a task that another waits for has come.
    Progress {
        Met = "met",
        Pending = "pending",
        SentBack = "sent_back",
        /// A failed audit or the user's rejection stands against it, or against the work that it audited.
        ObjectedTo = "objected_to",
        Abandoned = "abandoned",
        /// It is an audit that failed, and no pass can lift that any more.
        AuditFailed = "audit_failed",
        /// It is an audit that passed a round which has since been sent back.
        AuditOutOfDate = "audit_out_of_date",
        /// It is missing or damaged, or a verdict on it cannot be read.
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
            Self::ObjectedTo => lang.pick("审核不通过或被用户否决", "audit failed, or rejected by the user"),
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
    /// What `task` waits for: its dependencies, and the task that it audits.
    pub fn waits_for(&self, task: &Summary) -> Vec<Dependency> {
        let reviewed = task.reviews.map(|(id, _)| self.dependency(id, true));
        task.dependencies().map(|id| self.dependency(id, false)).chain(reviewed).collect()
    }

    pub fn unmet(&self, task: &Summary) -> Vec<Dependency> {
        let mut waits = self.waits_for(task);
        waits.retain(|dependency| dependency.progress != Progress::Met);
        waits
    }

    /// An auditor needs only a completed result. A successor needs an acknowledged or promoted one, with no objection.
    pub fn dependency(&self, id: TaskId, to_review: bool) -> Dependency {
        let task_id = self.successor(id);
        let progress = match self.get(task_id) {
            None => Progress::Unknown,
            Some(task) if task.is_unfinished() && task.round > 1 => Progress::SentBack,
            Some(task) if !to_review && task.is_audit() && !task.is_unfinished() => self.progress_of_audit(task),
            Some(task) if task.is_given_up() => Progress::Abandoned,
            Some(task) if task.is_unfinished() => Progress::Pending,
            Some(_) if to_review => Progress::Met,
            Some(task) => self.progress_of_result(task),
        };
        Dependency { task_id, progress }
    }

    fn progress_of_result(&self, work: &Summary) -> Progress {
        if self.is_objected_to(work) {
            Progress::ObjectedTo
        } else if self.unreadable_audit_of(work.task_id).is_some() {
            Progress::Unknown
        } else if work.is_settled() {
            Progress::Met
        } else {
            Progress::Pending
        }
    }

    /// What waits for an audit waits for a pass: this audit's own, or the one that lifted its failure.
    fn progress_of_audit(&self, audit: &Summary) -> Progress {
        let work = self.subject_of(audit);
        let was_lifted =
            audit.failures.last().zip(work).is_some_and(|(last, work)| self.was_lifted_by_pass(last, work));
        match (audit.verdict, work) {
            _ if audit.resolution.is_some() && audit.failures.is_empty() => Progress::Abandoned,
            (_, Some(work)) if self.is_objected_to(work) => Progress::ObjectedTo,
            (Some(Decision::Pass), Some(work)) if audit.reviews != Some((work.task_id, work.round)) => {
                Progress::AuditOutOfDate
            }
            (Some(Decision::Pass), Some(work)) if work.is_given_up() => Progress::Abandoned,
            (Some(Decision::Pass), _) => self.progress_of_result(audit),
            (_, Some(work)) if was_lifted && work.is_given_up() => Progress::Abandoned,
            (_, Some(work)) if was_lifted && work.is_unfinished() => Progress::AuditOutOfDate,
            _ if was_lifted && self.is_objected_to(audit) => Progress::ObjectedTo,
            _ if was_lifted => Progress::Met,
            (None, _) if audit.resolution.is_none() => Progress::Unknown,
            _ => Progress::AuditFailed,
        }
    }

    /// The work that an objection stands against: the dependency `id` itself, or the work which that task audits.
    pub fn objected_work(&self, id: TaskId) -> Option<TaskId> {
        let dependency = self.get(self.successor(id))?;
        let mut works = self.subject_of(dependency).into_iter().chain([dependency]);
        works.find(|work| self.is_objected_to(work)).map(|work| work.task_id)
    }

    /// The first such work among all that `task` depends on.
    pub fn objected_dependency(&self, task: &Summary) -> Option<TaskId> {
        task.dependencies().find_map(|id| self.objected_work(id))
    }

    /// The open tasks that wait for `id`.
    pub fn dependents(&self, id: TaskId) -> impl Iterator<Item = &Summary> {
        self.open().filter(move |task| task.references().any(|other| self.successor(other) == id))
    }

    /// The tasks from which some chain of waiting never ends. It is found in one pass, by striking out each task that
    /// waits for nothing that is left.
    pub fn leading_to_cycles(&self) -> BTreeSet<TaskId> {
        let mut left = BTreeMap::new();
        let mut waiting_for = BTreeMap::<_, Vec<_>>::new();
        for task in self.iter() {
            let awaited: Vec<_> = task.references().filter(|id| self.get(*id).is_some()).collect();
            awaited.iter().for_each(|id| waiting_for.entry(*id).or_default().push(task.task_id));
            left.insert(task.task_id, awaited.len());
        }
        let mut free: Vec<_> = left.iter().filter(|(_, count)| **count == 0).map(|(id, _)| *id).collect();
        while let Some(id) = free.pop() {
            left.remove(&id);
            for waiter in waiting_for.remove(&id).unwrap_or_default() {
                let count = left.get_mut(&waiter).expect("it still waited");
                *count -= 1;
                free.extend((*count == 0).then_some(waiter));
            }
        }
        left.into_keys().collect()
    }

    /// A chain of waiting that leads from `start` back to it.
    pub fn cycle_through(&self, start: &Summary) -> Option<Vec<TaskId>> {
        let next = |id| self.get(id).into_iter().flat_map(Summary::references).collect::<Vec<_>>();
        let mut path = vec![(start.task_id, start.references().collect::<Vec<_>>())];
        let mut seen = BTreeSet::new();
        while let Some((_, untried)) = path.last_mut() {
            match untried.pop() {
                Some(id) if id == start.task_id => return Some(path.iter().map(|(id, _)| *id).chain([id]).collect()),
                Some(id) if seen.insert(id) => path.push((id, next(id))),
                Some(_) => {}
                None => drop(path.pop()),
            }
        }
        None
    }

    /// Beside a live executor, a department works only where it has said it will.
    pub fn require_clear_of_executors(&self, task_id: TaskId, footprint: Option<&Footprint>) -> Result<()> {
        for other in self.live_executors() {
            let outsourced = other.task_id;
            if outsourced == task_id || self.waits_for_paths_of(other, task_id) {
                continue;
            }
            let ours = footprint.ok_or(Refusal::ImpactUndeclared { task_id, outsourced })?;
            if let Some(why) = other.impact.as_ref().and_then(|theirs| ours.clash(theirs)) {
                return Err(Refusal::ImpactClashes { task_id, outsourced, why });
            }
        }
        Ok(())
    }

    /// Every reason, in the other tasks or in the user's word, why `task` cannot be claimed or resumed now.
    pub fn obstacles(&self, task: &Summary) -> Vec<Refusal> {
        let task_id = task.task_id;
        let mut obstacles = Vec::new();
        if task.proposed {
            obstacles.push(Refusal::StillProposed(task_id));
        }
        if !task.authorization_state.allows_work() {
            obstacles.push(Refusal::NotAuthorized { task_id, state: task.authorization_state });
        }
        let unmet = self.unmet(task);
        if !unmet.is_empty() {
            obstacles.push(Refusal::Waits { task_id, unmet });
        }
        if let Some(held) = self.claimed(&task.department).find(|held| held.task_id != task_id) {
            let department = task.department.clone();
            let by = held.claimed_by.clone();
            obstacles.push(Refusal::DepartmentBusy { department, holding: held.task_id, by });
        }
        // An audit that declares nothing writes only its report, which lies in the layer.
        if task.impact.is_some() || !task.is_audit() {
            obstacles.extend(self.require_clear_of_executors(task_id, task.impact.as_ref()).err());
        }
        obstacles
    }
}

impl Summary {
    /// Whether this round is acknowledged or, if outsourced, promoted.
    pub fn is_settled(&self) -> bool {
        self.temporary.as_ref().map_or(self.is(State::Acknowledged), |outsourced| outsourced.promoted)
    }
}
