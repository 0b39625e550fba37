//! Whether a verdict still speaks for what is on disk.

use crate::model::task::{AuditReport, Decision, Lack, Summary, Task};
use crate::model::team::Machine;
use crate::model::{TaskId, ids};
use crate::store::origin::{self, Reach};
use crate::store::{Index, Layer, fingerprint, project_files};

/// An audit's pass of the present round of some work, with the fingerprint that it was given for.
#[derive(Debug, PartialEq)]
pub struct Pass {
    pub audit: TaskId,
    work: Task,
    fingerprint: String,
    /// The machine of a shared team on which the audit was done.
    auditor: Option<Machine>,
}

impl Pass {
    /// This reads the work's files, so the caller holds no lock.
    pub fn holds(&self, layer: &Layer) -> bool {
        // The auditor had the bytes that were handed in. That they have not come here says nothing against them.
        match origin::reach(layer, &self.work) {
            Reach::Lacking(Lack::NotFetched | Lack::NotCheckedOut) => true,
            Reach::Lacking(Lack::Uncommitted) => layer.is_elsewhere(self.auditor.as_ref()),
            Reach::Lacking(Lack::Changed) => false,
            Reach::In(place) => fingerprint::digest(layer, &self.work, &place) == self.fingerprint,
            Reach::Local => fingerprint::holds(layer, &self.work, &self.fingerprint),
        }
    }
}

pub fn passes(index: &Index, work: &Summary) -> Vec<Pass> {
    let read = |id| index.files().read(id)?.ok();
    let mut passes = Vec::new();
    for audit in index.tasks().audits_of(work.task_id) {
        if audit.verdict == Some(Decision::Pass)
            && audit.reviews == Some((work.task_id, work.round))
            && let Some(Task { reviews: Some(subject), origin, .. }) = read(audit.task_id)
            && !subject.artifacts_sha256.is_empty()
            && let Some(work) = read(work.task_id)
        {
            let auditor = origin.map(|origin| origin.machine);
            passes.push(Pass { audit: audit.task_id, work, fingerprint: subject.artifacts_sha256, auditor });
        }
    }
    passes
}

/// Whether an audit's report is there but is no longer the one that its verdict came from.
pub fn report_changed(layer: &Layer, audit: &Task) -> bool {
    let digest = audit.verdict.as_ref().map(|verdict| &verdict.report_sha256).filter(|digest| !digest.is_empty());
    digest.is_some_and(|digest| match project_files::read(layer, &audit.report) {
        Ok(text) => text.is_some_and(|text| ids::text_digest(&text) != *digest),
        Err(_) => true,
    })
}

/// What a finished audit found, in its report's one line.
pub fn report_summary(layer: &Layer, audit: &Task) -> Option<String> {
    AuditReport::parse(&project_files::read(layer, &audit.report).ok()??).ok()?.summary
}
