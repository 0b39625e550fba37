//! Whether a verdict still speaks for what is on disk.

use crate::model::task::{Decision, Summary, Task};
use crate::model::{TaskId, ids};
use crate::store::{Index, Layer, fingerprint, project_files};

/// An audit's pass of the present round of some work, with the fingerprint that it was given for.
#[derive(Debug, PartialEq)]
pub struct Pass {
    pub audit: TaskId,
    work: Task,
    fingerprint: String,
}

impl Pass {
    /// This reads the work's files, so the caller holds no lock.
    pub fn holds(&self, layer: &Layer) -> bool {
        fingerprint::holds(layer, &self.work, &self.fingerprint)
    }
}

pub fn passes(index: &Index, work: &Summary) -> Vec<Pass> {
    let read = |id| index.files().read(id)?.ok();
    let passed = index
        .tasks()
        .audits_of(work.task_id)
        .filter(|audit| audit.verdict == Some(Decision::Pass) && audit.reviews == Some((work.task_id, work.round)));
    let pass = |audit: &Summary| {
        let fingerprint = Some(read(audit.task_id)?.reviews?.artifacts_sha256).filter(|taken| !taken.is_empty())?;
        Some(Pass { audit: audit.task_id, work: read(work.task_id)?, fingerprint })
    };
    passed.filter_map(pass).collect()
}

/// Whether an audit's report is there but is no longer the one that its verdict came from.
pub fn report_changed(layer: &Layer, audit: &Task) -> bool {
    let digest = audit.verdict.as_ref().map(|verdict| &verdict.report_sha256).filter(|digest| !digest.is_empty());
    digest.is_some_and(|digest| match project_files::read(layer, &audit.report) {
        Ok(text) => text.is_some_and(|text| ids::text_digest(&text) != *digest),
        Err(_) => true,
    })
}
