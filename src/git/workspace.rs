//! A task's linked worktree: telling whether it is ours, making it, mending it and removing it.
//!
//! `git worktree repair` and `prune` act on every worktree of the repository, and in a copied project even on the
//! original's. So the two link files and the registration of this one worktree are changed directly.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::{StatusLine, is_absent, status};
use super::lost_work::worktree_ref;
use super::run::{self, command, native, step};
use super::{KeptFiles, Repo, submodules};
use crate::error::{Code, Error, Result};
use crate::model::paths::PRIVATE;
use crate::model::temporary::{Outsourced, Ownership, branch_ending, workspace_path};
use crate::model::{TaskId, json, text};
use crate::store::disk;

const MARKER: &str = "ownership.json";
const KEPT_MODULES: &str = ".git-modules";
const IGNORE_FILE: &str = ".gitignore";
/// A folder that ignores itself needs no tracked file, and no rule of the project's can overrule it.
const IGNORE_ALL: &str = "/*\n";

/// What lies at a workspace's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Our worktree, and git knows it.
    Linked,
    /// Ours, but the project was moved or copied, so git's links lead elsewhere.
    Moved,
    /// Ours, but git never finished it or has forgotten it.
    Broken,
    Missing,
    /// Something that is not provably ours. It is never touched.
    Foreign,
}

#[derive(Debug)]
pub struct Workspace {
    id: TaskId,
    project: PathBuf,
    /// Within the project.
    pub relative: String,
    pub path: PathBuf,
    pub branch: String,
    pub kept_files: KeptFiles,
    marker: Ownership,
}

impl Workspace {
    /// Refuses a record that names any folder or branch but the task's own, because cleanup deletes both.
    pub fn of(project: &Path, outsourced: &Outsourced) -> Result<Self> {
        let id = outsourced.id();
        let temp = &outsourced.temp;
        let relative = temp.workspace.path.clone();
        let branch = temp.workspace.branch.clone();
        if relative != workspace_path(id) || !branch.ends_with(&branch_ending(id)) || branch.starts_with('-') {
            return Err(crate::store::damaged(&id.file(), Error::invalid("its workspace or branch is not its own")));
        }
        let marker = Ownership {
            operation_id: temp.operation.journal.id.clone(),
            task_id: id,
            executor_id: temp.executor_id.clone(),
            workspace: relative.clone(),
            branch: branch.clone(),
            base_revision: temp.workspace.base_revision.clone(),
        };
        let path = disk::real_path(project, &format!("{PRIVATE}/workspaces"))?.join(id.as_str());
        Ok(Self {
            id,
            project: project.to_owned(),
            relative,
            path,
            branch,
            kept_files: KeptFiles::new(project, id),
            marker,
        })
    }

    /// Whether the folder holds this workspace's own marker. The base may differ, since a rebase moves it.
    pub fn is_marked(&self) -> bool {
        let found = self.private_file(MARKER).and_then(|path| disk::read_text(&path, disk::RECORD_LIMIT));
        let found = found.ok().flatten().and_then(|text| json::parse::<Ownership>(&text).ok());
        found
            .is_some_and(|found| Ownership { base_revision: self.marker.base_revision.clone(), ..found } == self.marker)
    }

    /// A file in the workspace's own `.agent-team/`.
    pub fn private_file(&self, name: &str) -> Result<PathBuf> {
        disk::real_path(&self.project, &format!("{}/{PRIVATE}/{name}", self.relative))
    }

    pub fn write_marker(&self) -> Result<()> {
        make_ignored_folder(&self.project, &format!("{}/{PRIVATE}", self.relative))?;
        disk::replace(&self.private_file(MARKER)?, json::render(&self.marker))
    }

    /// Whether the folder and git's registration lead to each other. It reads two small files and opens no repository.
    pub fn looks_linked(&self) -> bool {
        let back = self.linked_to().and_then(|git_dir| follow(&git_dir.join("gitdir"), ""));
        back.is_some_and(|back| back == self.path.join(".git"))
    }

    fn linked_to(&self) -> Option<PathBuf> {
        follow(&self.path.join(".git"), "gitdir:")
    }

    /// This worktree's folder in `.git/worktrees/`. Only its link's end is compared, as the project may have moved.
    fn registration(&self, repo: &Repo) -> Result<Option<PathBuf>> {
        let all = repo.common.join("worktrees");
        let ending = format!("/{}/.git", self.relative);
        let named = disk::list(&all)?.into_iter().filter(|name| name.starts_with(self.id.as_str()));
        Ok(named.map(|name| all.join(name)).find(|git_dir| link_ends_with(&git_dir.join("gitdir"), &ending)))
    }

    pub fn presence(&self, repo: &Repo) -> Result<Presence> {
        let is_folder = self.path.is_dir() && !self.path.is_symlink();
        if is_absent(&self.path) || (is_folder && disk::list(&self.path)?.is_empty()) {
            return Ok(Presence::Missing);
        }
        if !is_folder || self.path.join(".git").is_dir() {
            return Ok(Presence::Foreign);
        }
        let git_dir = self.registration(repo)?;
        let marked = self.is_marked();
        Ok(match &git_dir {
            // Git keeps a new worktree locked until its checkout is complete.
            Some(folder) if self.linked_to() == git_dir && !marked && folder.join("locked").exists() => {
                Presence::Broken
            }
            Some(_) if self.linked_to() == git_dir && self.looks_linked() => {
                // Without the marker, only its branch tells ours from another worktree that was put at this path.
                if marked || self.head_on_branch(repo).is_ok() { Presence::Linked } else { Presence::Foreign }
            }
            Some(_) if self.linked_to() == git_dir || marked => Presence::Moved,
            Some(folder) if self.was_linked_to(repo, folder) => Presence::Moved,
            None if marked => Presence::Broken,
            _ => Presence::Foreign,
        })
    }

    /// Whether the folder's link leads nowhere, but names this registration of our branch as it lay before a move.
    fn was_linked_to(&self, repo: &Repo, git_dir: &Path) -> bool {
        let ending = format!("/worktrees/{}", git_dir.file_name().unwrap_or_default().display());
        self.linked_to().is_none() && link_ends_with(&self.path.join(".git"), &ending) && self.has_branch(repo, git_dir)
    }

    fn has_branch(&self, repo: &Repo, git_dir: &Path) -> bool {
        repo.branch_of(&worktree_ref(git_dir, "HEAD")).as_ref() == Some(&self.branch)
    }

    /// Refuses while a worktree elsewhere has the branch, as after `git worktree move`.
    pub fn require_branch_free(&self, repo: &Repo, presence: &Presence) -> Result<()> {
        let all = repo.common.join("worktrees");
        let ours = self.registration(repo)?;
        let mut others = disk::list(&all)?.into_iter().map(|name| all.join(name));
        let Some(git_dir) = others.find(|git_dir| Some(git_dir) != ours.as_ref() && self.has_branch(repo, git_dir))
        else {
            return Ok(());
        };
        let link = git_dir.join(native(fs::read(git_dir.join("gitdir")).unwrap_or_default().trim_ascii()));
        let place = link.parent().unwrap_or(&link).to_string_lossy();
        let word = text::shell_word(&place);
        let remedy = match presence {
            _ if is_absent(&link) => format!("git worktree remove {word}"),
            Presence::Missing if ours.is_none() => {
                format!("git worktree move {word} {}", text::shell_word(&self.path.to_string_lossy()))
            }
            _ => format!("git -C {word} switch --detach"),
        };
        Err(Error::new(Code::Conflict, format!("the branch {} is checked out at {place}", self.branch))
            .hint(format!("run this again after: {remedy}")))
    }

    /// Makes `.agent-team/` ignore itself again, as after `git clean -x`. Says whether that was needed.
    pub fn hide_again(&self) -> Result<bool> {
        let folder = self.project.join(PRIVATE);
        let exposed = folder.is_dir() && is_absent(&folder.join(IGNORE_FILE));
        if exposed { make_ignored_folder(&self.project, PRIVATE).map(|()| true) } else { Ok(false) }
    }

    pub fn foreign(&self) -> Error {
        Error::new(Code::Conflict, format!("{} is not the workspace that was made there", self.relative))
            .hint("have its owner move it elsewhere, then: ")
            .and_command(format!("temporary reconcile {}", self.id))
    }

    /// Refuses unless the workspace is ours, whole and on its branch. Returns its head.
    pub fn require_owned(&self, repo: &Repo) -> Result<String> {
        let fault = match self.presence(repo)? {
            Presence::Foreign => return Err(self.foreign()),
            Presence::Linked if self.is_marked() => return self.head_on_branch(repo),
            Presence::Linked => "has lost its ownership marker",
            Presence::Moved => "was moved with the project",
            Presence::Broken => "is no longer known to git",
            Presence::Missing => "is gone",
        };
        Err(Error::new(Code::WrongState, format!("the workspace {} {fault}", self.relative))
            .hint_command(format!("temporary reconcile {}", self.id)))
    }

    fn head_on_branch(&self, repo: &Repo) -> Result<String> {
        if self.registration(repo)?.is_some_and(|git_dir| self.has_branch(repo, &git_dir))
            && let Some(head) = repo.branch_tip(&self.branch)?
        {
            return Ok(head);
        }
        Err(Error::new(Code::WrongState, format!("{} is not on its branch {}", self.relative, self.branch))
            .hint(format!("finish any rebase there, and bring the work back to {}", self.branch)))
    }

    /// The commit that `revision` names in the workspace.
    pub fn resolve(&self, repo: &Repo, flag: &str, revision: &str) -> Result<String> {
        repo.resolve_in(&self.path, flag, revision)
    }

    /// The commit that the worktree is or was at, which is not its branch's if it was detached.
    pub fn last_head(&self, repo: &Repo) -> Result<Option<String>> {
        let Some(git_dir) = self.registration(repo)? else { return Ok(None) };
        repo.commit_named(&repo.top, &worktree_ref(&git_dir, "HEAD"))
    }

    /// The commits to protect before the worktree is removed, so that neither `wanted` nor its past heads and staged
    /// files are lost. What the `held` commits reach is safe already.
    pub fn endangered_commits(&self, repo: &Repo, wanted: Option<&str>, held: &[String]) -> Result<Vec<String>> {
        let git_dir = self.registration(repo)?;
        let mut wanted = Vec::from_iter(wanted.map(str::to_owned));
        if let Some(git_dir) = &git_dir
            && self.linked_to().as_ref() != Some(git_dir)
            && let Some(head) = self.last_head(repo)?
        {
            wanted.extend(repo.commit_staged(git_dir, &head)?);
        }
        repo.endangered_commits(git_dir.as_deref(), &wanted, held)
    }

    pub fn require_clean(&self) -> Result<()> {
        self.require_committed(&status(&self.path, &[])?)
    }

    fn require_committed(&self, entries: &[StatusLine]) -> Result<()> {
        let dirty = entries.iter().filter(|entry| !entry.is_ignored() && !is_private(entry));
        let files: Vec<_> = dirty.map(|entry| String::from_utf8_lossy(&entry.path)).collect();
        if files.is_empty() {
            return Ok(());
        }
        let message = format!("{} holds uncommitted files: {}", self.relative, text::some_of(&files, ", "));
        Err(Error::new(Code::Conflict, message).hint("commit them there or move them out, then run this again"))
    }

    /// Makes the worktree on its branch, which starts at `base` unless it exists.
    pub fn create(&self, repo: &Repo, base: &str) -> Result<()> {
        make_ignored_folder(&self.project, PRIVATE)?;
        self.unregister(repo)?;
        let mut add = repo.adding_worktree();
        match repo.branch_tip(&self.branch)? {
            Some(_) => add.arg(&self.path).arg(&self.branch),
            None => add.args(["--no-track", "-b", &self.branch]).arg(&self.path).arg(repo.id(base)?.to_string()),
        };
        repo.add_worktree(add, &self.path)
    }

    /// Makes the folder and its registration in this repository lead to each other.
    pub fn relink(&self, repo: &Repo) -> Result<()> {
        let Some(git_dir) = self.registration(repo)? else { return Ok(()) };
        let dot_git = self.path.join(".git");
        let line = |key: &str, path: &Path| {
            let path = path.as_os_str().as_encoded_bytes().iter();
            let path = path.map(|&byte| if cfg!(windows) && byte == b'\\' { b'/' } else { byte });
            key.bytes().chain(path).chain([b'\n']).collect::<Vec<_>>()
        };
        disk::replace(&dot_git, line("gitdir: ", &git_dir))?;
        disk::replace(&git_dir.join("gitdir"), line("", &dot_git))
    }

    /// Moves a broken workspace to the kept files as it is, and says where.
    pub fn set_aside(&self) -> Result<String> {
        self.kept_files.move_in(&self.path, Path::new("workspace"))
    }

    /// Makes git forget the worktree. Its submodules' repositories lie there, and may hold the only copy of a commit.
    pub fn unregister(&self, repo: &Repo) -> Result<()> {
        let unused = |git_dir: &PathBuf| self.linked_to().as_ref() != Some(git_dir);
        let Some(git_dir) = self.registration(repo)?.filter(unused) else { return Ok(()) };
        if git_dir.join("modules").is_dir() {
            self.kept_files.move_in(&git_dir.join("modules"), Path::new(KEPT_MODULES))?;
        }
        let kept = disk::real_path(&self.project, &self.kept_files.folder)?;
        for modules in disk::list(&kept)?.iter().filter(|name| name.starts_with(KEPT_MODULES)) {
            submodules::relink(&kept, modules, &self.relative)?;
        }
        repo.remove_registration(&git_dir)
    }

    /// Refuses while anything is uncommitted. Returns the files that git has no copy of, in the order to move them.
    /// `rule` is the name of our rule file, which is kept if it was `edited`.
    pub fn unsaved(
        &self,
        repo: &Repo,
        (rule, edited): (&str, bool),
        discard: bool,
        resuming: bool,
    ) -> Result<Vec<PathBuf>> {
        if self.registration(repo)?.is_some_and(|git_dir| git_dir.join("locked").exists()) {
            return Err(Error::new(Code::Locked, format!("somebody has locked the worktree {}", self.relative))
                .hint(format!("if they agree: git worktree unlock {}", self.relative)));
        }
        let mut entries = status(&self.path, &["--ignored=matching"])?;
        // An interrupted cleanup has taken files away already.
        entries.retain(|entry| !(resuming && entry.code == *b" D"));
        self.require_committed(&entries)?;
        let mut unsaved = Vec::new();
        if !discard {
            unsaved.extend(entries.iter().filter(|entry| !is_private(entry)).map(|entry| native(&entry.path)));
            let ours = |name: &String| [MARKER, IGNORE_FILE, rule].contains(&name.as_str());
            let notes = disk::list(&self.private_file("")?)?.into_iter().filter(|name| !ours(name));
            unsaved.extend(notes.filter(|name| !disk::is_leftover(name)).map(|name| Path::new(PRIVATE).join(name)));
        }
        let rule = Path::new(PRIVATE).join(rule);
        unsaved.extend((edited && !is_absent(&self.path.join(&rule))).then_some(rule));
        unsaved.extend(self.hidden_from_status()?);
        // An ignored `.gitignore` goes last, or a crash would turn what it covers into untracked files.
        unsaved.sort_by_key(|path| path.ends_with(IGNORE_FILE).then(|| Reverse(path.iter().count())));
        Ok(unsaved)
    }

    /// Submodules that hold anything, and files that git was told not to look at.
    fn hidden_from_status(&self) -> Result<Vec<PathBuf>> {
        let index = run::output(&mut command(&self.path, &["ls-files", "-z", "-v", "--stage"]))?;
        let unusual = run::items(&index).filter(|item| !item.starts_with(b"H 1") || item.starts_with(b"H 160000"));
        let paths = unusual.filter_map(|item| Some(native(&item[memchr::memchr(b'\t', item)? + 1..])));
        let holds_anything = |path: &Path| fs::read_dir(path).map_or(!is_absent(path), |mut it| it.next().is_some());
        Ok(paths.filter(|path| holds_anything(&self.path.join(path))).collect())
    }

    /// Moves `unsaved` to the kept files, then takes the folder away in one rename, so that no crash leaves half of it.
    pub fn discard(&self, unsaved: &[PathBuf]) -> Result<()> {
        for path in unsaved {
            self.kept_files.move_in(&self.path.join(path), path)?;
        }
        self.empty_trash()?;
        step("worktree-remove", &self.path, || disk::rename(&self.path, &self.trash()))
    }

    /// Deletes the folder that [`Self::discard`] renamed.
    pub fn empty_trash(&self) -> Result<()> {
        disk::remove_large(&self.trash())
    }

    fn trash(&self) -> PathBuf {
        self.path.with_file_name(format!(".removing-{}", self.id))
    }
}

fn is_private(entry: &StatusLine) -> bool {
    matches!(&entry.code, b"??" | b"!!") && native(&entry.path).starts_with(PRIVATE)
}

/// Makes a folder that git ignores, unless it has rules of its own.
pub(super) fn make_ignored_folder(project: &Path, folder: &str) -> Result<()> {
    let rules = disk::make_folders(project, folder)?.join(IGNORE_FILE);
    if is_absent(&rules) { disk::create(&rules, IGNORE_ALL) } else { Ok(()) }
}

pub(super) fn link_ends_with(file: &Path, ending: &str) -> bool {
    fs::read(file).is_ok_and(|link| link.trim_ascii_end().ends_with(ending.as_bytes()))
}

/// Where one of git's link files leads, if that exists.
pub(super) fn follow(file: &Path, key: &str) -> Option<PathBuf> {
    let link = disk::read(file, 1 << 16).ok()??;
    disk::canonical(file.parent()?.join(native(link.strip_prefix(key.as_bytes())?.trim_ascii()))).ok()
}
