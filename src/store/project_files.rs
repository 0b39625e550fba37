//! The project's own files, as tasks and events point at them: artifacts, reports and pointers.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::{Layer, disk, repository};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::task::{AuditReport, Summary};
use crate::model::{paths, text};

/// An existing file or folder of the project, as records store it: relative, with `/`, and `.` for the root.
/// Links are resolved, and what exists only in the caller's linked worktree counts too.
pub fn existing(layer: &Layer, flag: &str, given: &str) -> Result<String> {
    let given = text::line(flag, given, paths::LIMIT)?;
    let path = env::expand_home(&given);
    let fault = |code, what: &str| Error::new(code, format!("{flag} {given:?} {what}")).about(flag);
    let base = layer.base_of(&given);
    let real = disk::canonical(base.join(&path))
        .or_else(|error| layer.place.worktree.as_ref().map_or(Err(error), |top| disk::canonical(top.join(&path))))
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                fault(Code::NotFound, "does not exist (a relative path starts at the project's root)")
            }
            _ => fault(Code::Io, &format!("cannot be reached: {error}")),
        })?;
    // The worktree first: it may itself lie inside the project.
    let mut tops = layer.place.worktree.as_deref().into_iter().chain([base]);
    let inside = tops.find_map(|top| real.strip_prefix(top).ok());
    let inside = inside.ok_or_else(|| fault(Code::UnsafePath, "lies outside the project"))?;
    let parts: Option<Vec<_>> = inside.iter().map(|part| part.to_str()).collect();
    let parts = parts.ok_or_else(|| fault(Code::Invalid, "has a name that is not UTF-8"))?;
    Ok(if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

/// The caller's linked worktree as a path from the project's root, unless these paths all lead to the main checkout.
pub fn delivered_in(layer: &Layer, given: &[String]) -> String {
    let is_in = |top: &&PathBuf| given.iter().any(|path| top.join(env::expand_home(path)).starts_with(top));
    let worktree = layer.place.worktree.as_ref().filter(is_in).and_then(|top| pathdiff::diff_paths(top, layer.root()));
    worktree.map(|path| path.to_string_lossy().replace('\\', "/")).unwrap_or_default()
}

/// The text of a stored path, such as a report's. `None` if it is gone; no link is followed.
pub fn read(layer: &Layer, stored: &str) -> Result<Option<String>> {
    let stored = paths::relative(stored)?;
    disk::read_text_as_saved(&disk::real_path(layer.base_of(&stored), &stored)?, disk::RECORD_LIMIT)
}

/// Gives an audit that was completed before verdicts were recorded the one in its report, if that can be read.
pub fn fill_old_verdict(layer: &Layer, task: &mut Summary) {
    if task.verdict_in_report {
        let report = read(layer, &task.report).ok().flatten().and_then(|text| AuditReport::parse(&text).ok());
        task.set_old_verdict(report.and_then(|report| report.verdict(task.task_id)));
    }
}

/// Those of these stored paths that exist no longer.
pub fn missing<'a>(layer: &Layer, delivered_in: &str, stored: &'a [String]) -> Vec<&'a str> {
    let tops = Vec::from_iter(
        [layer.root().to_owned(), layer.root().join(delivered_in)].into_iter().chain(layer.place.worktree.clone()),
    );
    let exists = |path: &str| tops.iter().any(|top| top.join(path).exists()) || layer.base_of(path).join(path).exists();
    stored.iter().filter(|path| !exists(path)).map(String::as_str).collect()
}

/// The full id of the commit that `abbreviated` names in the project's repository.
pub fn commit(layer: &Layer, abbreviated: &str) -> Result<String> {
    let found = repository::objects_around(layer.root())
        .and_then(|objects| Ok(objects.find_commit_by_prefix(abbreviated)?.id().to_string()));
    found.map_err(|error| {
        Error::new(Code::NotFound, format!("{abbreviated} is neither a file nor a commit of the project ({error})"))
    })
}
