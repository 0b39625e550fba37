//! Files that git has taken back: naming them, restoring them, or accepting them on the user's word.

use super::FindingKind::{Behind, DeletedRecord, MissingDocument};
use super::{FIX, FindingList};
use crate::model::paths;
use crate::ops::change::warn_of_backups;
use crate::ops::prelude::*;
use crate::store::{Kind, Source, locate};

/// What `--accept-files` did.
#[derive(Debug, Default, Serialize)]
pub struct Accepted {
    /// Within the project.
    pub files: Vec<String>,
    /// The folder of the project that holds their safe copies now.
    pub backup: Option<String>,
}

impl Accepted {
    pub(super) fn line(&self) -> String {
        let count = format!("files={}", self.files.len());
        receipt!("FILES_ACCEPTED", count, format!("backup:{}", self.backup.as_deref().unwrap_or("none")))
    }
}

/// This comes after the other findings, because it replaces those that call such a file lost.
pub(super) fn examine(layer: &Layer, findings: &mut FindingList) {
    let behind = layer.behind();
    let paths: Vec<_> = behind.iter().map(|it| in_project(&it.file)).collect();
    findings.0.retain(|finding| {
        ![DeletedRecord, MissingDocument].contains(&finding.kind)
            || !paths.iter().any(|path| paths::within_exactly(path, &finding.file))
    });
    let remedy = if !behind.is_empty() && layer.is_git_busy() {
        format!("none is needed; once git's merge, rebase or bisection has ended, {FIX} writes it back")
    } else {
        FIX.to_owned()
    };
    for it in behind {
        let message = match it.source {
            _ if layer.has_foreign_files() => "git brought back the team that was deleted; the safe copy is in force",
            Source::Merge | Source::CutMerge => {
                "it and its safe copy each have changes of their own; their merge is in force"
            }
            _ if layer.folder().join(&it.file).exists() => "it is an earlier version; its safe copy is in force",
            _ => "it is missing; its safe copy is in force",
        };
        if it.kind == Kind::Version && layer.is_taken_back_before_upgrade() {
            findings.add(Behind, &it.file, message, format!("agent-team {}", layer.place.upgrade_arguments()));
        } else {
            findings.add(Behind, &it.file, message, &remedy);
        }
    }
}

/// Writes back every file that is behind, and returns the layer as it is then.
pub(super) fn restore(call: &Call, mut layer: Layer) -> Result<Layer> {
    // A file that changes now would keep git from going on.
    if layer.behind().is_empty() || layer.is_git_busy() {
        return Ok(layer);
    }
    let _lock = layer.lock_records()?;
    warn_of_backups(call, &layer.restore_all()?);
    call.layer()
}

pub(super) fn accept(call: &Call, evidence: Option<&str>) -> Result<Accepted> {
    let evidence = evidence::line_or("--evidence", evidence, "")?;
    if evidence.is_empty() {
        let message = "--evidence is missing: giving up the newer records is the user's decision";
        return Err(Error::new(Code::NeedsUser, message)
            .hint("show the user what ")
            .and_command("doctor lists as behind, ask them, and give their words as --evidence"));
    }
    // This also works where the version file is gone, or belongs to another branch.
    let mut layer = Layer::open_any_version(locate::project(&call.start)?)?;
    layer.protocol.require_current(|| layer.place.upgrade_arguments())?;
    let Some((files, backup)) = layer.accept_files(&evidence)? else { return Ok(Accepted::default()) };
    Ok(Accepted { files: files.iter().map(|file| in_project(file)).collect(), backup: Some(backup) })
}
