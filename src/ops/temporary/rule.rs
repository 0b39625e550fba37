//! The rule file. Its digest is saved first and the file written second, so a retry can always finish the pair.

use std::path::Path;

use super::job::{EvidenceArg, ForTask, OutsourcingJob, TemporaryChanged};
use crate::git::Workspace;
use crate::model::rules::OutsourcingCommand;
use crate::model::temporary::Outsourced;
use crate::ops::prelude::*;
use crate::views::outsourcing::rule_file;

/// How a receipt gives the digest.
pub(super) const PREFIX: &str = "rule_sha256:";

pub(super) fn field(outsourced: &Outsourced) -> String {
    format!("{PREFIX}{}", outsourced.temp.rule.digest)
}

fn text(job: &OutsourcingJob, outsourced: &Outsourced) -> Result<String> {
    Ok(rule_file(job.layer.lang, outsourced, job.team.find(&outsourced.task.department)?.1))
}

/// The digest of the rule as it has to read for this record.
pub(super) fn digest(job: &OutsourcingJob, outsourced: &Outsourced) -> Result<String> {
    text(job, outsourced).map(ids::sha256)
}

/// The digest of the file on disk, if it can be read.
pub(super) fn on_disk(workspace: &Workspace, lang: Lang) -> Option<String> {
    let path = workspace.private_file(lang.names().temporary_rules).ok()?;
    disk::read(&path, disk::RECORD_LIMIT).ok()?.map(ids::sha256)
}

/// The rules as the workspace has them.
pub(super) fn issued_text(job: &OutsourcingJob) -> Result<String> {
    let path = job.workspace()?.private_file(job.layer.names().temporary_rules)?;
    Ok(disk::read_text(&path, disk::RECORD_LIMIT)?.unwrap_or_default())
}

pub(super) fn require_unedited(job: &OutsourcingJob, outsourced: &Outsourced) -> Result<()> {
    let workspace = job.workspace()?;
    match on_disk(&workspace, job.layer.lang) {
        Some(digest) if digest == outsourced.temp.rule.digest => Ok(()),
        Some(_) => Err(job.refusal("has a rule file that is not the one issued", "reconcile-rule --evidence TEXT")),
        None => Err(job.refusal("has lost its rule file", "reconcile")),
    }
}

/// Writes the file and returns its digest. Any other text than the `earlier` rule is somebody's, and is kept.
pub(super) fn write(job: &mut OutsourcingJob, outsourced: &Outsourced, earlier: &str) -> Result<String> {
    let workspace = job.workspace()?;
    let name = job.layer.names().temporary_rules;
    if !workspace.is_marked() {
        return Err(job.refusal("has no workspace to hold its rule", "reconcile"));
    }
    let path = workspace.private_file(name)?;
    let text = text(job, outsourced)?;
    let found = disk::read(&path, disk::RECORD_LIMIT)?;
    if found.as_deref() != Some(text.as_bytes()) {
        if let Some(edited) = found.filter(|found| ids::sha256(found) != earlier) {
            let copy = workspace.kept_files.copy(&edited, Path::new(name))?;
            job.call.warn("TEMP_KEPT", format_args!("the rule file as it was is now {copy}"));
        }
        disk::replace(&path, &text)?;
        job.changed = true;
    }
    Ok(ids::sha256(text))
}

pub fn reconcile_rule(call: &Call, request: ForTask<EvidenceArg>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.evidence)?;
    OutsourcingJob::run(call, Action::Reconcile, &request, |job| {
        let before = job.outsourced()?;
        before.require_unsubmitted(Action::Reconcile)?;
        job.workspace()?.require_owned(&job.repo()?)?;
        job.apply(OutsourcingCommand::ReissueRule { rule_digest: digest(job, &before)?, evidence: Some(evidence) })?;
        let outsourced = job.outsourced()?;
        write(job, &outsourced, &before.temp.rule.digest)?;
        Ok(receipt!("TEMP_RULE_RECONCILE_OK", job.id(), field(&outsourced)))
    })
}
