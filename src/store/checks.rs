//! The files of checks: `checks.toml` in the layer, the approvals in the user's own folder, and the output of runs.

use std::path::PathBuf;

use super::{Layer, disk, home};
use crate::error::{Error, Result};
use crate::model::checks::{Approval, ProjectChecks};
use crate::model::lang::{CHECKS, LOCKS, in_project};
use crate::model::{TaskId, json};

const FILE_LIMIT: u64 = 256 << 10;
const OUTPUT_PREFIX: &str = "check-";
/// How many runs' output a project keeps.
const OUTPUTS_KEPT: usize = 100;

/// A project without the file has no checks. An approval that cannot be read is none.
pub fn load(layer: &Layer) -> ProjectChecks {
    let mut checks = match parse(layer) {
        Ok(checks) => checks,
        Err(error) => return ProjectChecks { fault: Some(error.message), ..ProjectChecks::default() },
    };
    for name in checks.approvables().into_iter().map(|it| it.name) {
        let text = approval_path(layer, &name).and_then(|path| disk::read_text(&path, FILE_LIMIT));
        if let Some(approval) = text.ok().flatten().and_then(|text| json::parse(&text).ok()) {
            checks.approvals.insert(name, approval);
        }
    }
    checks
}

fn parse(layer: &Layer) -> Result<ProjectChecks> {
    let bytes = disk::read_bytes(&layer.folder().join(CHECKS), FILE_LIMIT);
    match bytes.map_err(|error| Error::invalid(format!("it cannot be read: {error}")))? {
        Some(bytes) => ProjectChecks::parse(&crate::model::endings::without_lone_cr(disk::decode(bytes)?)),
        None => Ok(ProjectChecks::default()),
    }
}

/// Each approval has a file of its own, so that writing one needs no lock. A digest names it, because names may
/// differ in letter case alone.
fn approval_path(layer: &Layer, name: &str) -> Result<PathBuf> {
    let file = format!("approval-{}.json", crate::model::ids::short_digest(name));
    Ok(home::project_folder(layer.root())?.join(file))
}

pub fn save_approval(layer: &Layer, name: &str, approval: &Approval) -> Result<()> {
    home::make_project_folder(layer.root())?;
    disk::replace(&approval_path(layer, name)?, json::render(approval))
}

/// Says whether there was one.
pub fn remove_approval(layer: &Layer, name: &str) -> Result<bool> {
    let path = approval_path(layer, name)?;
    if !path.exists() {
        return Ok(false);
    }
    disk::remove(&path)?;
    disk::sync_folder(&home::project_folder(layer.root())?).map(|()| true)
}

/// Keeps a run's output in place of that of the run before, and returns the file's path within the project.
pub fn save_output(layer: &Layer, id: TaskId, name: &str, output: &str) -> Result<String> {
    let file = format!("{LOCKS}/{OUTPUT_PREFIX}{id}-{name}.log");
    disk::replace_unsynced(&layer.path_for_writing(&file)?, output)?;
    let folder = layer.path(LOCKS)?;
    let names = disk::list(&folder)?.into_iter().filter(|it| it.starts_with(OUTPUT_PREFIX) && it.ends_with(".log"));
    let mut outputs: Vec<_> = names.map(|name| folder.join(name)).collect();
    outputs.sort_by_cached_key(|path| path.metadata().and_then(|found| found.modified()).ok());
    for oldest in &outputs[..outputs.len().saturating_sub(OUTPUTS_KEPT)] {
        disk::remove(oldest)?;
    }
    Ok(in_project(&file))
}
