//! What the Python scripts left behind: the scripts, their records in `.locks/`, and the user's files that name them.

use std::path::Path;

use memchr::memmem;
use walkdir::{DirEntry, WalkDir};

use super::documents::BEFORE_UPGRADE;
use super::version::LayerVersion;
use super::{Moved, UpgradePlan};
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::dispatch::{DispatchControl, WorkMode};
use crate::model::lang::{DISPATCH, LEGACY, LOCKS, TASKS, in_project};
use crate::model::paths::{self, PRIVATE};
use crate::model::{Lang, json};
use crate::store::draft::Draft;
use crate::store::repository::IgnoreRules;
use crate::store::{damaged, disk};

const SCRIPTS: [&str; 5] =
    ["agent_team_task", "agent_team_log", "agent_team_session", "agent_team_temporary", "agent_team_read"];
/// Instructions are short; a larger file is data.
const SIZE_LIMIT: u64 = 1 << 20;
const NEVER_ENTERED: [&str; 5] = [".git", PRIVATE, "node_modules", "__pycache__", ".venv"];
/// The locks of the scripts, in the order in which they took them. The second is also the layer's own.
pub const OLD_LOCKS: [&str; 3] = ["project-control.lock", "tasks.lock", "identity.lock"];
const JOURNALS: [&str; 3] =
    ["slice-enqueue-transaction.json", "gate-verdict-transaction.json", "slice-close-transaction.json"];
/// These can be worked out from the tasks, so they are not kept.
const DERIVED: [&str; 3] = ["hot-state.json", "legacy-closeout-index.json", "task-index-transaction.json"];
pub(super) const SCRIPT_FOLDERS: [&str; 2] = ["scripts/__pycache__", "scripts"];

/// A journal holds a task, a verdict or an acknowledgement that is nowhere else yet.
pub(super) fn require_no_journal(draft: &Draft) -> Result<()> {
    for journal in JOURNALS.map(|name| in_project(&format!("{LOCKS}/{name}"))) {
        if draft.path(&journal)?.exists() {
            let message = format!("{journal} holds a change that the old tool never finished");
            let doctor = format!("python3 {} doctor", in_project("scripts/agent_team_task.py"));
            return Err(Error::new(Code::WrongState, message).hint(format!("let it finish, then upgrade: {doctor}")));
        }
    }
    Ok(())
}

/// The user's own files in `scripts/` stay.
pub(super) fn remove_scripts(draft: &mut Draft) -> Result<()> {
    for folder in SCRIPT_FOLDERS.map(in_project) {
        for name in disk::list(&draft.path(&folder)?)? {
            if SCRIPTS.iter().any(|script| name.split('.').next() == Some(script))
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
    for entry in WalkDir::new(&locks).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::io("list", &locks, error.into()))?;
        let name = relative(&locks, &entry);
        let disposable = name.ends_with(".lock") || disk::is_leftover(&name) || disk::is_desktop_litter(&name);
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
        let dispatch = json::parse::<DispatchControl>(&text).and_then(|found| found.validate().map(|()| found));
        let place = plan.moved.iter().any(|moved| moved.to == path).then(|| format!("{LOCKS}/{DISPATCH}"));
        plan.frozen = dispatch.map_err(|error| damaged(place.as_deref().unwrap_or(DISPATCH), error))?.is_frozen();
        return Ok(());
    }
    let mut dispatch = DispatchControl::default();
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

/// The user's files that will still name a script once `draft` is applied. Tasks, logs and copies are history, which
/// nobody should edit, and are left out. So are unreadable files, since the list is only advice.
pub(super) fn find_mentions(draft: &Draft, lang: Lang) -> Vec<String> {
    let root = draft.root();
    let names = lang.names();
    let history = [TASKS, LOCKS, LEGACY, names.backups, names.sessions, names.protocol].map(in_project);
    let departments = in_project(names.departments);
    let mut rules = IgnoreRules::around(root);
    let mut is_ignored = |folder: &Path| rules.as_mut().is_some_and(|rules| rules.cover(folder, true));
    let wanted = |entry: &DirEntry| {
        let path = relative(root, entry);
        let name = entry.file_name().to_string_lossy();
        let is_log = name == names.logs && paths::within_exactly(&path, &departments);
        // An ignored folder is build output, unless it is the layer or a host's settings such as `.claude`.
        let may_be_output = entry.file_type().is_dir() && !path.starts_with('.') && !paths::overlap(&path, "docs");
        let skipped = NEVER_ENTERED.contains(&&*name) || history.contains(&path) || is_log;
        entry.depth() == 0 || !(skipped || (may_be_output && is_ignored(entry.path())))
    };
    let needles = SCRIPTS.map(|script| format!("{script}.py"));
    let files = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(wanted).flatten();
    files
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| {
            let path = Some(relative(root, &entry)).filter(|path| !path.contains(BEFORE_UPGRADE))?;
            let bytes = if draft.is_planned(&path) { draft.read(&path) } else { disk::read(entry.path(), SIZE_LIMIT) };
            let bytes = bytes.ok()??;
            needles.iter().any(|needle| memmem::find(&bytes, needle.as_bytes()).is_some()).then_some(path)
        })
        .collect()
}

fn relative(root: &Path, entry: &DirEntry) -> String {
    entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/")
}
