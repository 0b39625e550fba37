//! What operations do with the safe copies, beyond reading and writing records: see [`super::copies`].

use std::path::{Path, PathBuf};

use super::copies::{Behind, Copies, Kind, Source};
use super::draft::Draft;
use super::git_objects::GitObjects;
use super::{Layer, disk};
use crate::error::Result;
use crate::model::lang::{LAYER, LOCKS, in_project};
use crate::model::paths::{self, PRIVATE};
use crate::model::team::PinnedExpert;

/// The files that were restored, and the copies that were made of what they replaced.
#[derive(Debug, Default)]
pub struct Restored {
    /// Within the layer.
    pub files: Vec<String>,
    /// Within the project.
    pub backups: Vec<String>,
}

impl Layer {
    /// The files that are not the version in force.
    pub fn behind(&self) -> Vec<Behind> {
        self.in_use(self.copies.behind(true))
    }

    /// The same without the tasks, of which the index knows.
    pub fn behind_besides_tasks(&self) -> Vec<Behind> {
        self.in_use(self.copies.behind(false))
    }

    /// An expert that no department works as any more is not missed, as after a pull that replaced it.
    fn in_use(&self, mut behind: Vec<Behind>) -> Vec<Behind> {
        if behind.iter().any(|it| it.kind == Kind::PinnedExpert)
            && let Ok(team) = self.team()
        {
            let used: Vec<_> = team.departments.values().flat_map(|it| &it.experts).map(PinnedExpert::folder).collect();
            let is_used = |file: &str| used.iter().any(|folder| paths::within_exactly(file, folder));
            behind.retain(|it| it.kind != Kind::PinnedExpert || is_used(&it.file));
        }
        behind
    }

    /// Whether git has brought back the files of a team that was deleted before this one was scaffolded.
    pub fn has_foreign_files(&self) -> bool {
        self.copies.has_foreign_files()
    }

    /// Whether git may be changing the working tree at this instant.
    pub fn is_git_writing(&self) -> bool {
        GitObjects::of(self.root()).is_writing()
    }

    /// As [`Self::is_git_writing`], or git has stopped in a merge, a rebase, a bisection or the like.
    pub fn is_git_busy(&self) -> bool {
        GitObjects::of(self.root()).is_busy()
    }

    /// Restores the files of which we hold the only copy, unless git is in the middle of something. A file whose
    /// newest version git has is left alone, so that `git stash pop` and `git switch` still go through.
    pub(super) fn restore_only_copies(&self) -> Result<Restored> {
        if self.has_foreign_files() || !self.copies.is_check_due() {
            return Ok(Restored::default());
        }
        let git = GitObjects::of(self.root());
        if git.is_busy() {
            return Ok(Restored::default());
        }
        let behind = self.behind();
        let is_lost: Vec<_> = behind.iter().map(|it| self.copies.is_only_copy(&it.file, &git)).collect();
        let mut lost = Vec::new();
        let mut left = Vec::new();
        for (it, is_only_copy) in behind.into_iter().zip(&is_lost) {
            // No record comes back without the version that it needs.
            if *is_only_copy || (it.kind == Kind::Version && is_lost.contains(&true)) {
                lost.push(it);
            } else {
                left.push(it);
            }
        }
        let restored = self.restore(&lost)?;
        self.copies.note_checked(&left);
        Ok(restored)
    }

    /// Restores every file that is behind. The caller holds the layer's lock.
    pub fn restore_all(&self) -> Result<Restored> {
        let mut backups = Vec::new();
        let foreign = self.copies.foreign_files();
        if !foreign.is_empty() {
            let backup = self.new_backup("EDIT")?;
            for file in foreign {
                disk::rename(&self.path(&file)?, &self.path_for_writing(&format!("{backup}/{file}"))?)?;
            }
            backups.push(in_project(&backup));
        }
        let mut behind = self.behind();
        if self.has_foreign_files() {
            // The version file says whose the other files are, so it comes last.
            behind.reverse();
        }
        let mut restored = self.restore(&behind)?;
        restored.backups.extend(backups);
        Ok(restored)
    }

    /// Writes these files back from their safe copies. The caller holds the layer's lock.
    pub(super) fn restore_files(&self, files: &[&String]) -> Result<Restored> {
        let behind = |file: &&String| {
            Some(Behind { file: file.to_string(), kind: Kind::of(file, self.lang)?, source: Source::Copy })
        };
        self.restore(&files.iter().filter_map(behind).collect::<Vec<_>>())
    }

    fn restore(&self, behind: &[Behind]) -> Result<Restored> {
        let git = GitObjects::of(self.root());
        let mut restored = Restored::default();
        for Behind { file, kind, .. } in behind {
            // Only an upgrade also removes the scripts and documents that came back with such a version file.
            if *kind == Kind::Version && self.is_taken_back_before_upgrade() {
                continue;
            }
            let Some(in_force) = self.read_in_force(file, disk::WEEK_LIMIT)?.filter(|it| it.is_behind()) else {
                continue;
            };
            if in_force.source == Source::CutMerge {
                restored.backups.extend(self.keep_both_versions(file)?);
            } else if let Some(replaced) = disk::read(&self.path(file)?, disk::WEEK_LIMIT)?
                && !replaced.is_empty()
                && !git.may_have(file, &replaced)
            {
                restored.backups.push(self.copy_aside(file, &replaced)?);
            }
            self.copies.restore(file, &in_force)?;
            restored.files.push(file.clone());
        }
        Ok(restored)
    }

    /// Writes a record that was merged. The caller holds the layer's lock.
    pub fn write_merged(&self, file: &str, text: &str) -> Result<()> {
        self.drop_task_cache()?;
        self.copies.write_repaired(file, text)?
    }

    /// Copies a file and its safe copy to the backups, and returns their paths in the project.
    pub(super) fn keep_both_versions(&self, file: &str) -> Result<Vec<String>> {
        let mut backups = Vec::new();
        for path in [self.path(file)?, self.copies.copy_path(file)] {
            backups.push(self.copy_aside(file, &disk::read(&path, disk::WEEK_LIMIT)?.unwrap_or_default())?);
        }
        Ok(backups)
    }

    /// Takes the files as they are, and moves the copies that were ahead of them away. Returns those files, and the
    /// folder of the project in which their copies now lie.
    pub fn accept_files(&mut self, evidence: &str) -> Result<Option<(Vec<String>, String)>> {
        let had_folder = self.folder().exists();
        let lock = self.lock_records()?;
        let accepted = self.accept_while_locked(evidence);
        drop(lock);
        // The lock has made the folder of a layer that the user deleted.
        if !had_folder {
            disk::remove(&self.path(LOCKS)?)?;
            disk::remove_if_empty(self.folder())?;
        }
        accepted
    }

    fn accept_while_locked(&self, evidence: &str) -> Result<Option<(Vec<String>, String)>> {
        let behind: Vec<_> = self.behind().into_iter().map(|it| it.file).collect();
        if behind.is_empty() {
            return Ok(None);
        }
        let backup = if self.has_foreign_files() || self.written_version.is_none() {
            self.copies.retire()?
        } else {
            let backup = self.new_backup("ACCEPT")?;
            disk::create(&self.path_for_writing(&format!("{backup}/evidence.txt"))?, format!("{evidence}\n"))?;
            // Without the cache no crash can leave it describing a copy that is gone.
            self.drop_task_cache()?;
            behind.iter().try_for_each(|file| self.copies.accept(file, &backup))?;
            self.copies.note_checked(&[]);
            in_project(&backup)
        };
        self.drop_task_cache()?;
        Ok(Some((behind, backup)))
    }

    /// Plans the restoring of the files that are behind and `is_wanted`, so that a draft builds on what is in force.
    pub fn plan_restoring(&self, draft: &mut Draft, is_wanted: impl Fn(Kind) -> bool) -> Result<()> {
        for Behind { file, kind, source } in self.behind() {
            let is_for_upgrade = kind == Kind::Version && self.is_taken_back_before_upgrade();
            if is_wanted(kind) && !is_for_upgrade {
                let mode = if source == Source::Copy { disk::mode(&self.copies.copy_path(&file)) } else { None };
                let bytes = self.read_in_force(&file, disk::WEEK_LIMIT)?.map(|it| it.bytes);
                draft.set_with_mode(&in_project(&file), bytes, mode)?;
            }
        }
        Ok(())
    }

    /// Keeps copies of what a draft has written in the layer. The caller holds the layer's lock.
    pub fn keep_edits(&self, draft: &Draft) -> Result<()> {
        for edit in draft.edits() {
            match (within_layer(&edit.path), &edit.after) {
                (Some(file), Some(bytes)) => self.copies.keep(file, bytes)?,
                (Some(file), None) => self.copies.forget(file)?,
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Keeps copies of the files at or below a path as they are now. The caller holds the layer's lock.
    pub fn keep_copies(&self, path: &str) -> Result<()> {
        self.copies.keep_below(path)
    }

    /// Drops the copies at or below a path that a command removes on purpose. The caller holds the layer's lock.
    pub fn forget_copies(&self, path: &str) -> Result<()> {
        self.copies.forget(path)
    }

    /// Passes every safe copy through `change`, as for removing credentials. It gets the path within the layer and the
    /// text, and returns the new text or `None`. The caller holds the layer's lock. Returns the paths of the copies that
    /// changed, within the project.
    pub fn rewrite_copies(&self, change: impl Fn(&str, &str) -> Option<String>) -> Result<Vec<String>> {
        let changed = self.copies.rewrite(change)?;
        self.drop_task_cache().map(|()| changed)
    }

    /// The folder from which a path of the project leads to the version in force. That is the project's own, but for a
    /// file of the layer that git has taken back, such as a report.
    pub fn base_of(&self, stored: &str) -> &Path {
        match within_layer(stored).filter(|path| !path.split('/').any(|part| part == "..")) {
            Some(path) => self.copies.base_of(path),
            None => self.root(),
        }
    }

    /// The real path of the version in force of a file or folder of the layer, for a reader that needs one.
    pub fn path_in_force(&self, relative: &str) -> Result<PathBuf> {
        self.path(relative)?;
        Ok(self.copies.base_of(relative).join(LAYER).join(relative))
    }

    /// A document as it is in the caller's linked worktree, if it was written there and the layer has never had it.
    pub fn newer_in_worktree(&self, relative: &str) -> Option<String> {
        // The session of an outsourced task has no say in the layer.
        let worktree = self.place.worktree.as_ref().filter(|top| !top.starts_with(self.root().join(PRIVATE)))?;
        let theirs =
            disk::read_text(&disk::real_path(worktree, &in_project(relative)).ok()?, disk::RECORD_LIMIT).ok()??;
        let is_known = self.read(relative).ok()?.as_ref() == Some(&theirs) || theirs.is_empty();
        (!is_known && self.copies.is_new_version(relative, theirs.as_bytes(), &GitObjects::of(worktree)))
            .then_some(theirs)
    }

    /// Whether git could give this version of a file back.
    pub fn is_in_git(&self, relative: &str, text: &str) -> bool {
        GitObjects::of(self.root()).may_have(relative, text.as_bytes())
    }

    /// Whether a stash holds this untracked or ignored path. A read must not make it again, or `git stash pop` refuses.
    pub fn is_stashed(&self, relative: &str) -> bool {
        GitObjects::of(self.root()).is_stashed(relative)
    }
}

/// The copies of a layer that was deleted, while a new one is scaffolded in its place.
#[derive(Debug)]
pub struct DeletedLayer(Copies);

impl DeletedLayer {
    /// Refuses if the layer is not deleted at all, but on another branch.
    pub fn find(project: &Path) -> Result<Option<Self>> {
        let Some(copies) = Copies::last_used(project) else { return Ok(None) };
        super::layer::require_not_elsewhere(project)?;
        Ok(Some(Self(copies)))
    }

    /// Moves the layer's folder out of the way, and returns the folder of the project that it now is.
    pub fn move_remains(project: &Path) -> Result<String> {
        Copies::move_remains(project)
    }

    /// Takes the copies out of force, and returns the folder of the project in which they now lie.
    pub fn retire(self) -> Result<String> {
        self.0.retire()
    }
}

pub(super) fn within_layer(in_project: &str) -> Option<&str> {
    in_project.strip_prefix(LAYER)?.strip_prefix('/')
}
