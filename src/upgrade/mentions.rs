//! The user's files that still tell an agent to run the Python scripts.

use std::path::Path;

use memchr::memmem;
use walkdir::{DirEntry, WalkDir};

use super::documents::BEFORE_UPGRADE;
use crate::model::Lang;
use crate::model::lang::{LEGACY, LOCKS, TASKS, in_project};
use crate::model::paths::{self, PRIVATE};
use crate::store::disk;
use crate::store::draft::Draft;

pub(super) const SCRIPTS: [&str; 5] =
    ["agent_team_task", "agent_team_log", "agent_team_session", "agent_team_temporary", "agent_team_read"];
/// Instructions are short; a larger file is data.
const SIZE_LIMIT: u64 = 1 << 20;
const NEVER_ENTERED: [&str; 5] = [".git", PRIVATE, "node_modules", "__pycache__", ".venv"];

/// Their paths in the project, as they will be once `draft` is applied. Tasks, logs and copies are history,
/// which nobody should edit, and are left out. So is whatever cannot be read: this is advice.
pub(super) fn find(draft: &Draft, lang: Lang) -> Vec<String> {
    let (root, names) = (draft.root(), lang.names());
    let history = [TASKS, LOCKS, LEGACY, names.backups, names.sessions, names.protocol].map(in_project);
    let departments = in_project(names.departments);
    let repository = git2::Repository::discover(root).ok();
    let is_ignored = |folder: &Path| {
        let repository = repository.as_ref()?;
        repository.is_path_ignored(folder.strip_prefix(repository.workdir()?).ok()?).ok()
    };
    let wanted = |entry: &DirEntry| {
        let (path, name) = (relative(root, entry), entry.file_name().to_string_lossy());
        let is_log = name == names.logs && paths::within_exactly(&path, &departments);
        // An ignored folder is build output, unless it is the layer or a host's settings such as `.claude`.
        let may_be_output = entry.file_type().is_dir() && !path.starts_with('.') && !paths::overlap(&path, "docs");
        let skipped = NEVER_ENTERED.contains(&&*name) || history.contains(&path) || is_log;
        entry.depth() == 0 || !(skipped || (may_be_output && is_ignored(entry.path()) == Some(true)))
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
