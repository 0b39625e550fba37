//! Findings in a layer whose records `share` has taken off the code branches.

use std::collections::BTreeSet;

use super::FindingKind::{DamagedRecord, DeadDependency, MissingDocument, TrackedRecord};
use super::FindingList;
use crate::model::sharing::{SharedFile, place_of};
use crate::ops::prelude::*;

/// A merge of an older branch can bring them back. `git pull` and a sync would then write the same files.
pub(super) fn tracked_records(layer: &Layer, tracked: &BTreeSet<String>, findings: &mut FindingList) {
    let files: Vec<_> = tracked.iter().filter(|file| layer.is_off_code(file)).collect();
    // A branch from before the move is meant to have them. Its version file is behind too.
    let is_older_branch = || layer.behind_besides_tasks().iter().any(|it| it.file == layer.names().protocol);
    if let Some(first) = files.first().filter(|_| !is_older_branch()) {
        let message = format!("git tracks {} of the files that were moved off the code branches", files.len());
        findings.add(TrackedRecord, first, message, "have the user run agent-team share, and commit what it says");
    }
}

/// The history of the code has no current version of a shared file, so the remedies that name it are replaced.
pub(super) fn restore_from_branch(layer: &Layer, findings: &mut FindingList) {
    let Some(base) = layer.sharing().and_then(|_| layer.last_exchange().base) else { return };
    for finding in &mut findings.0 {
        let file = finding.file.strip_prefix(&in_project("")).filter(|file| SharedFile::of(file, layer.lang).is_some());
        let Some(file) = file else { continue };
        let path = layer.root().join(&finding.file);
        if finding.kind == DamagedRecord && path.exists() {
            let version = format!("{base}:{}", place_of(file));
            finding.remedy = format!(
                "have the user mend it, or keep a copy and put back what was last synced: git show {} > {}",
                text::shell_word(&version),
                text::shell_word(&path.to_string_lossy())
            );
        } else if [DamagedRecord, MissingDocument].contains(&finding.kind)
            || (finding.kind == DeadDependency && finding.remedy.contains("git log"))
        {
            finding.remedy = "agent-team sync".to_owned();
        }
    }
}
