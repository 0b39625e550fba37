//! What the Python scripts left behind: the scripts themselves, and the records that they kept in `.locks/`.

use super::version::LayerVersion;
use super::{Moved, UpgradePlan};
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::dispatch::{Dispatch, WorkMode};
use crate::model::json;
use crate::model::lang::{DISPATCH, LEGACY, LOCKS, in_project};
use crate::store::draft::Draft;
use crate::store::{damaged, disk};

/// The locks of the scripts, in the order in which they took them. The second is also the layer's own.
pub const OLD_LOCKS: [&str; 3] = ["project-control.lock", "tasks.lock", "identity.lock"];
const JOURNALS: [&str; 3] =
    ["slice-enqueue-transaction.json", "gate-verdict-transaction.json", "slice-close-transaction.json"];
/// These say nothing that the tasks do not.
const DERIVED: [&str; 3] = ["hot-state.json", "legacy-closeout-index.json", "task-index-transaction.json"];
pub(super) const SCRIPT_FOLDERS: [&str; 2] = ["scripts/__pycache__", "scripts"];

/// A journal holds a task, a verdict or an acknowledgement that is nowhere else yet.
pub(super) fn require_no_journal(draft: &Draft) -> Result<()> {
    for journal in JOURNALS.map(|name| in_project(&format!("{LOCKS}/{name}"))) {
        if draft.path(&journal)?.exists() {
            return Err(Error::new(
                Code::WrongState,
                format!("{journal} holds a change that the old tool never finished"),
            )
            .hint(format!(
                "let it finish, then upgrade: python3 {} doctor",
                in_project("scripts/agent_team_task.py")
            )));
        }
    }
    Ok(())
}

/// The user's own files in `scripts/` stay.
pub(super) fn remove_scripts(draft: &mut Draft) -> Result<()> {
    for folder in SCRIPT_FOLDERS.map(in_project) {
        for name in disk::list(&draft.path(&folder)?)? {
            if super::mentions::SCRIPTS.iter().any(|script| name.split('.').next() == Some(script))
                && (name.ends_with(".py") || name.ends_with(".pyc"))
            {
                draft.remove(&format!("{folder}/{name}"))?;
            }
        }
    }
    draft.remove(&in_project("读取路由规则.md"))
}

/// Moves every record out of `.locks/`, which from now on may be deleted and is not committed.
pub(super) fn move_records(plan: &mut UpgradePlan) -> Result<()> {
    let locks = plan.draft.path(&in_project(LOCKS))?;
    if !locks.is_dir() {
        return Ok(());
    }
    for entry in walkdir::WalkDir::new(&locks).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::io("list", &locks, error.into()))?;
        let name = entry.path().strip_prefix(&locks).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
        let disposable = name.ends_with(".lock") || disk::is_leftover(&name) || name == ".DS_Store";
        if entry.file_type().is_dir() || disposable || name.starts_with(".git") {
            continue;
        }
        let from = in_project(&format!("{LOCKS}/{name}"));
        if !DERIVED.contains(&name.as_str()) {
            let to = in_project(&if name == DISPATCH { name } else { format!("{LEGACY}/{name}") });
            relocate(&mut plan.draft, &from, &to)?;
            plan.moved.push(Moved { from: from.clone(), to });
        }
        plan.draft.remove(&from)?;
    }
    Ok(())
}

/// Plans a move that keeps the bytes, and never replaces a different file.
pub(super) fn relocate(draft: &mut Draft, from: &str, to: &str) -> Result<()> {
    let bytes = draft.read(from)?;
    if draft.read(to)?.is_some_and(|there| Some(there) != bytes) {
        return Err(Error::new(Code::Conflict, format!("{from} belongs at {to}, where a different file is"))
            .hint("have the user compare the two and move the wrong one away; then upgrade"));
    }
    draft.set(to, bytes)?;
    draft.remove(from)
}

/// Carries the freeze switch over. Only the user may lift a freeze, so a switch that was lost counts as on.
pub(super) fn carry_freeze(plan: &mut UpgradePlan, stored: &LayerVersion, now: Moment) -> Result<()> {
    let path = in_project(DISPATCH);
    if let Some(text) = plan.draft.read_text(&path)? {
        let dispatch = json::parse::<Dispatch>(&text).and_then(|found| found.validate().map(|()| found));
        let place = plan.moved.iter().any(|moved| moved.to == path).then(|| format!("{LOCKS}/{DISPATCH}"));
        plan.frozen = dispatch.map_err(|error| damaged(place.as_deref().unwrap_or(DISPATCH), error))?.is_frozen();
        return Ok(());
    }
    let mut dispatch = Dispatch::default();
    if !stored.is_before("1.4.15") {
        let evidence = format!("{DISPATCH} was missing, so nobody knew whether the user had frozen new work");
        plan.warnings.push(("RECORD_LOST", evidence.clone()));
        dispatch.set(WorkMode::Frozen, now.stamp(), "scaffold/upgrade".to_owned(), evidence);
        plan.frozen = true;
    }
    plan.draft.write(&path, json::render(&dispatch))
}

pub(super) fn note_lost_slices(plan: &mut UpgradePlan, stored: &LayerVersion) -> Result<()> {
    if !stored.is_before("1.5.0") && !plan.draft.exists(&in_project(&format!("{LEGACY}/slice-control.json")))? {
        let lost = "slice-control.json was missing: tasks and verdicts are whole, but not user exits or metrics";
        plan.warnings.push(("RECORD_LOST", lost.to_owned()));
    }
    Ok(())
}
