//! Who may start a task and when, and what an audit notes as it starts.

use super::{Deciding, Refusal, Result};
use crate::model::principal::Identity;
use crate::model::role::Tier;
use crate::model::task::{Failure, Subject, Summary, Task};
use crate::model::team::{Session, Team};

/// Whether this session claimed or completed any round of `work`, however its name was spelt.
pub fn made_the_work(team: &Team, session: &Session, work: &Summary) -> bool {
    let mut names = work.makers.iter().chain([&work.claimed_by]);
    names.any(|name| team.session_named(name).is_some_and(|maker| maker.thread == session.thread))
}

impl Deciding<'_> {
    pub(super) fn require_startable(&mut self, task: &Task) -> Result<()> {
        let mut faults = Vec::from_iter(self.require_fit(task).err());
        faults.extend(self.state.holding_faults(self.state.record(task.task_id)?));
        faults.extend(self.state.team.find_active(&task.department).err().map(Refusal::from));
        faults.extend(self.state.tasks.obstacles(&task.summary()));
        Refusal::all(faults)
    }

    /// Makers do not audit, and a temporary session does only the task that it was made for.
    /// Helping another department out is allowed, with a warning.
    pub(super) fn require_fit(&mut self, task: &Task) -> Result<()> {
        let task_id = task.task_id;
        let department = task.department.clone();
        let whose = format!("{task_id} is a task of {department}");
        let session = match (&self.by.identity, &self.by.host_session) {
            (Identity::Session(session), _) => session,
            (Identity::Temporary { task_id, .. }, _) => return Err(Refusal::TemporarySession(*task_id)),
            (_, Some(id)) => {
                self.warn("SESSION_UNREGISTERED", format!("{whose}, and session {id} holds no department"));
                return Ok(());
            }
            (_, None) => return Ok(()),
        };
        let actor = session.actor();
        if task.is_audit() && session.tier == Tier::Execution {
            return Err(Refusal::AuditByMaker { task_id, department, actor });
        }
        let work = self.state.tasks.subject_of(&task.summary());
        if let Some(work) = work.filter(|work| made_the_work(self.state.team, session, work)) {
            return Err(Refusal::AuditOfOwnWork { work: work.task_id, actor });
        }
        if session.department != department {
            self.warn("TASK_OF_ANOTHER_DEPARTMENT", format!("{whose}, and the caller is {actor}"));
        }
        Ok(())
    }

    /// Ties an audit to the round, the bytes and the objections that it is about to judge.
    pub(super) fn start_audit(&self, audit: &mut Task, fingerprint: &str) {
        let tasks = self.state.tasks;
        let work = match &audit.reviews {
            Some(subject) => tasks.get(tasks.successor(subject.task_id)),
            None => self.work_pointed_at(audit),
        };
        let Some(work) = work else { return };
        audit.reviews = Some(Subject {
            artifacts_sha256: fingerprint.to_owned(),
            objections_seen: tasks.objections(work).map(Failure::name).collect(),
            extra: audit.reviews.take().map(|subject| subject.extra).unwrap_or_default(),
            ..Subject::new(work.task_id, work.round)
        });
    }

    /// The Python scripts tied an audit to an outsourced delivery by a pointer alone.
    pub(super) fn work_pointed_at(&self, audit: &Task) -> Option<&Summary> {
        let mut delivered = self.state.tasks.live_executors().filter(|work| work.execution_state.is_finished());
        delivered.find(|work| audit.is_audit() && audit.pointers.contains(&work.task_id.path()))
    }
}
