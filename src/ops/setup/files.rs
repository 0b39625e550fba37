//! Changing a project's host files, either all or none. Unlike the layer's files they may be links, which are kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::pieces::NewText;
use crate::env;
use crate::model::endings::BOM;
use crate::model::paths::PRIVATE;
use crate::model::words;
use crate::ops::prelude::*;
use crate::store::draft::Draft;

words! {
    FileAction {
        Create = "create",
        Update = "update",
        Delete = "delete",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SetupChange {
    action: FileAction,
    pub path: String,
    /// Where the file really lies, if a link leads there.
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    /// Where the old file is kept, if the change removes text that the user wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    backup: Option<String>,
}

impl SetupChange {
    pub fn line(&self) -> String {
        let notes = [("link to ", &self.target), ("your text is kept in ", &self.backup)];
        let notes = notes.into_iter().filter_map(|(label, path)| Some(receipt!(format!("{label}{}", path.as_ref()?))));
        [receipt!(self.action, self.path)].into_iter().chain(notes).collect::<Vec<_>>().join(" | ")
    }
}

/// Paths are relative to the project.
pub struct HostFiles {
    root: PathBuf,
    /// It starts at the nearest folder that holds the project and every link's target.
    draft: Draft,
    targets: BTreeMap<String, PathBuf>,
    pub changes: Vec<SetupChange>,
}

impl HostFiles {
    pub fn open<'a>(root: &Path, paths: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut faults = Faults::default();
        let targets = faults.each(paths, |path| Ok((path.to_owned(), target(root, path)?)));
        faults.finish()?;
        let base = root.ancestors().find(|base| targets.iter().all(|(_, target)| target.starts_with(base)));
        let base = base.ok_or_else(|| Error::new(Code::UnsafePath, "a settings file is a link to another drive"))?;
        Ok(Self { root: root.into(), draft: Draft::new(base), targets: targets.into_iter().collect(), changes: vec![] })
    }

    /// The text of a file that is only looked at. It is empty if the file cannot be read.
    pub fn peek(root: &Path, path: &str) -> String {
        Self::open(root, [path]).and_then(|files| files.read(path)).ok().flatten().unwrap_or_default()
    }

    /// A file's text, with its byte-order mark.
    fn read(&self, path: &str) -> Result<Option<String>> {
        let bytes = self.draft.read(&self.in_draft(&self.targets[path])?)?;
        let not_text = |_| Error::new(Code::Damaged, format!("{path} is not UTF-8; save it as UTF-8"));
        bytes.map(|bytes| String::from_utf8(bytes).map_err(not_text)).transpose()
    }

    /// Plans the change that `edit` makes to a file's text. A missing file is empty.
    pub fn edit(&mut self, path: &str, edit: impl FnOnce(&str) -> Result<NewText>) -> Result<()> {
        let old = self.read(path)?;
        let old_text = old.as_deref().unwrap_or_default();
        let NewText { mut text, loses_user_text } = edit(old_text).map_err(|error| {
            error.at(path).or_hint(|error| error.hint(format!("repair {path}, then run the same command again")))
        })?;
        if text == old_text {
            return Ok(());
        }
        // Some hosts keep two of our entries in one file.
        let earlier =
            self.changes.iter().position(|change| change.path == path).map(|place| self.changes.remove(place));
        let has_backup = earlier.as_ref().is_some_and(|change| change.backup.is_some());
        let backup = (loses_user_text && !has_backup).then(|| self.keep_copy(path, old_text)).transpose()?;
        let is_empty = text.trim_start_matches(BOM).is_empty();
        let was_created = earlier.as_ref().is_some_and(|change| change.action == FileAction::Create);
        let backup = earlier.and_then(|change| change.backup).or(backup);
        let action = match old {
            _ if was_created => FileAction::Create,
            None => FileAction::Create,
            Some(_) if is_empty && !self.is_linked(path) => FileAction::Delete,
            Some(_) => FileAction::Update,
        };
        if is_empty && path.ends_with(".json") {
            text.push_str("{}\n");
        }
        let target = &self.targets[path];
        self.draft.set(&self.in_draft(target)?, (action != FileAction::Delete).then(|| text.into_bytes()))?;
        let target = (*target != self.root.join(path)).then(|| target.display().to_string());
        self.changes.push(SetupChange { action, path: path.to_owned(), target, backup });
        Ok(())
    }

    pub fn apply(&self) -> Result<()> {
        if self.changes.iter().any(|change| change.backup.is_some()) {
            disk::make_private_folder(&self.root, &backups())?;
        }
        self.draft.apply()?;
        disk::remove_leftovers(&self.root.join(backups()))?;
        self.targets.iter().try_for_each(|(path, target)| self.tidy(path, target))
    }

    /// Removes what a crash left beside a file, and the folders that its removal left empty.
    fn tidy(&self, path: &str, target: &Path) -> Result<()> {
        target.parent().into_iter().try_for_each(disk::remove_leftovers)?;
        let path = self.root.join(path);
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root && !folder.is_symlink());
        folders.try_for_each(disk::remove_if_empty)
    }

    /// Whether a file is a link, or one of the project's top-level links leads to it: deleting it would break that.
    fn is_linked(&self, path: &str) -> bool {
        let leads_here =
            |name: &String| self.root.join(name).is_symlink() && resolved(&self.root, name) == self.targets[path];
        self.root.join(path).is_symlink() || disk::list(&self.root).unwrap_or_default().iter().any(leads_here)
    }

    /// Settings can hold secrets, so their copies are hidden from git and from other users.
    fn keep_copy(&mut self, path: &str, text: &str) -> Result<String> {
        let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches('.');
        let copy = format!("{}/{}-{name}", backups(), ids::short_digest(text));
        self.draft.seed(&self.in_draft(&self.root.join(backups()).join(".gitignore"))?, "*\n")?;
        self.draft.write(&self.in_draft(&self.root.join(&copy))?, text)?;
        Ok(copy)
    }

    fn in_draft(&self, path: &Path) -> Result<String> {
        let parts = path.strip_prefix(self.draft.root()).unwrap_or(path).iter().map(|part| part.to_str());
        let parts = parts.collect::<Option<Vec<_>>>();
        parts.map(|parts| parts.join("/")).ok_or_else(|| Error::invalid(format!("{} is not UTF-8", path.display())))
    }
}

fn backups() -> String {
    format!("{PRIVATE}/setup-backups")
}

/// Where `path` really lies, or would lie.
pub fn resolved(root: &Path, path: &str) -> PathBuf {
    let path = root.join(path);
    let found = path.ancestors().find_map(|known| {
        let mut real = disk::canonical(known).ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    });
    found.unwrap_or(path)
}

/// Whether a host reads this file in every project. The user's own folders and files may be links too.
fn is_user_level(target: &Path) -> bool {
    let usual = [
        "~/.claude",
        "~/.claude.json",
        "~/.codex",
        "~/.agents",
        "~/.codebuddy",
        "~/.codebuddy.json",
        "~/.config/opencode",
        "~/.qwen",
        "~/.gemini",
        "~/.copilot",
    ];
    let moved =
        ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "CODEBUDDY_CONFIG_DIR", "OPENCODE_CONFIG_DIR", "QWEN_HOME", "COPILOT_HOME"]
            .into_iter()
            .filter_map(env::path);
    let places = usual.into_iter().map(PathBuf::from).chain(moved).map(env::expand_home);
    places.filter_map(|place| disk::canonical(place).ok()).any(|place| {
        let leads_there = |name: &String| target.starts_with(resolved(&place, name));
        target.starts_with(&place) || disk::list(&place).unwrap_or_default().iter().any(leads_there)
    })
}

/// The file to edit for `path`. A cloned repository can bring any link, so one that leaves the project is followed only
/// to an existing file with the same extension.
fn target(root: &Path, path: &str) -> Result<PathBuf> {
    let named = root.join(path);
    let target = resolved(root, path);
    let fault = if named.ancestors().any(|part| part.is_symlink() && !part.exists()) {
        "leads through a link to nothing"
    } else if target.starts_with(root) {
        if !target.starts_with(root.join(".git")) {
            return Ok(target);
        }
        "leads into .git"
    } else if is_user_level(&target) {
        "leads to a host's user-level settings, which apply to every project"
    } else if !named.is_symlink() {
        "lies in a linked folder outside the project"
    } else if target.extension() != named.extension() {
        "is a link to another kind of file outside the project"
    } else {
        return Ok(target);
    };
    Err(Error::new(Code::UnsafePath, format!("{path} {fault}"))
        .hint("put a real file or folder in the link's place, then run the same command again"))
}
