//! Making a fresh checkout ready for work, as `[workspace]` in `checks.toml` says.

use std::collections::BTreeSet;
use std::path::Path;

use super::run::FinishedRun;
use crate::model::checks::{ProjectChecks, SETUP};
use crate::model::rules::require_approved;
use crate::model::task::Task;
use crate::ops::prelude::*;
use crate::store::repository;

/// Copies the ignored files into `folder`, the project's folder in that checkout, and runs the setup command there.
pub fn set_up(call: &Call, layer: &Layer, checks: &ProjectChecks, task: &Task, folder: &Path) -> Result<()> {
    require_approved(checks, task, &[SETUP])?;
    for path in &checks.workspace.copy {
        copy_ignored(call, layer.root(), folder, path)?;
    }
    let Some(command) = &checks.workspace.command else { return Ok(()) };
    let finished = FinishedRun::of(layer, task.task_id, (SETUP, command), folder, "")?;
    FinishedRun::require_passed(&[finished]).map_err(|error| Error { code: Code::External, ..error })
}

/// Only what git ignores in the new checkout is copied, so no tracked file changes and no secret can be committed.
fn copy_ignored(call: &Call, from: &Path, to: &Path, path: &str) -> Result<()> {
    let source = from.join(path);
    if !source.exists() {
        call.warn("SETUP_NOT_COPIED", format_args!("{path} is not in the main checkout"));
        return Ok(());
    }
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&source) {
        let entry = entry.map_err(|error| Error::io("read", &source, error.into()))?;
        if !entry.file_type().is_dir() {
            files.push(to.join(entry.path().strip_prefix(from).expect("the walk began below it")));
        }
    }
    let count = files.len();
    let ignored = repository::unseen_by_git(to, files);
    if ignored.len() < count {
        let left = count - ignored.len();
        call.warn("SETUP_NOT_COPIED", format_args!("{left} file(s) of {path} are not ignored by the committed rules"));
    }
    let mut made = BTreeSet::new();
    for copy in &ignored {
        let within = copy.strip_prefix(to).expect("it was joined to that");
        let folder = within.parent().unwrap_or(Path::new(""));
        if made.insert(folder) {
            disk::make_folders(to, &folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))?;
        }
        // A link that was named stands for its file. One within a folder stays a link, as in `node_modules/.bin`.
        disk::copy_unsynced(&from.join(within), copy, within == Path::new(path))?;
    }
    Ok(())
}
