//! The rule file. Its digest is saved first and the file written second, so a retry can always finish the pair.

use std::path::Path;

use super::job::{Job, TemporaryChanged, WithEvidence};
use crate::error::Result;
use crate::git::Workspace;
use crate::model::evidence;
use crate::model::team::Team;
use crate::model::temporary::Outsourced;
use crate::model::text::receipt;
use crate::model::{Lang, ids};
use crate::ops::Call;
use crate::store::disk;
use crate::views::outsourcing::rule_file;

/// How a receipt gives the digest.
pub(super) const PREFIX: &str = "rule_sha256:";

pub(super) fn field(outsourced: &Outsourced) -> String {
    format!("{PREFIX}{}", outsourced.temp.rule.digest)
}

fn text(lang: Lang, team: &Team, outsourced: &Outsourced) -> Result<String> {
    Ok(rule_file(lang, outsourced, team.find(&outsourced.task.department)?.1))
}

/// Records the digest of the rule as it now has to read, for the session to confirm.
pub(super) fn reissue(outsourced: &mut Outsourced, edit: &super::job::Edit, evidence: Option<&str>) -> Result<()> {
    let digest = ids::sha256(text(edit.lang(), &edit.change.team, outsourced)?);
    outsourced.reissue_rule(digest, evidence);
    Ok(())
}

/// The digest of the file on disk, if it can be read.
pub(super) fn on_disk(workspace: &Workspace, lang: Lang) -> Option<String> {
    let path = workspace.private_file(lang.names().temporary_rules).ok()?;
    disk::read(&path, disk::RECORD_LIMIT).ok()?.map(ids::sha256)
}

pub(super) fn require_unedited(job: &Job, outsourced: &Outsourced) -> Result<()> {
    let workspace = job.workspace()?;
    match on_disk(&workspace, job.layer.lang) {
        Some(digest) if digest == outsourced.temp.rule.digest => Ok(()),
        Some(_) => {
            Err(outsourced.refusal("has a rule file that is not the one issued", "reconcile-rule --evidence TEXT"))
        }
        None => Err(outsourced.refusal("has lost its rule file", "reconcile")),
    }
}

/// Writes the file and returns its digest. Any other text than the `earlier` rule is somebody's, and is kept.
pub(super) fn write(job: &mut Job, outsourced: &Outsourced, earlier: &str) -> Result<String> {
    let (workspace, name) = (job.workspace()?, job.layer.names().temporary_rules);
    if !workspace.is_marked() {
        return Err(outsourced.refusal("has no workspace to hold its rule", "reconcile"));
    }
    let (path, text) = (workspace.private_file(name)?, text(job.layer.lang, &job.team, outsourced)?);
    let found = disk::read(&path, disk::RECORD_LIMIT)?;
    if found.as_deref() != Some(text.as_bytes()) {
        if let Some(edited) = found.filter(|found| ids::sha256(found) != earlier) {
            let copy = workspace.keeper.copy(&edited, Path::new(name))?;
            job.call.warn("TEMP_KEPT", format_args!("the rule file as it was is now {copy}"));
        }
        disk::replace(&path, &text)?;
        job.changed = true;
    }
    Ok(ids::sha256(text))
}

pub fn reconcile_rule(call: &Call, request: WithEvidence) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.evidence)?;
    Job::run(call, ("reconcile-rule", &request), &request.task, |job| {
        let before = job.outsourced()?;
        before.require_unsubmitted("given its rule again")?;
        job.workspace()?.require_owned(&job.repo()?)?;
        let outsourced = job.step(&evidence, |outsourced, edit| reissue(outsourced, edit, Some(&evidence)))?;
        write(job, &outsourced, &before.temp.rule.digest)?;
        Ok(receipt!("TEMP_RULE_RECONCILE_OK", job.id(), field(&outsourced)))
    })
}
