//! A folder of installed packages that we write to: our library, or WorkBuddy's `my-experts`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{CREATED_BY, FileSet, ORIGIN};
use super::manifest::Manifest;
use super::{Package, workbuddy};
use crate::clock::Moment;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::{ids, json};
use crate::store::disk;
use crate::store::lock::{Lock, PATIENCE};

pub const HOME_VARIABLE: &str = "AGENT_TEAM_HOME";
pub const LIBRARY: &str = "library";

/// Our own files beside the packages, on the same disk so that a folder moves in one step.
const LOCK: &str = ".agent-team/lock";
const STAGING: &str = ".agent-team/staging";
const TRASH: &str = ".agent-team/trash";
const BACKUPS: &str = ".agent-team/backups";
/// A replacement lies here just before it takes its place, and the package that it displaced just after.
const OUTGOING: &str = ".agent-team/outgoing";
/// Where two folders cannot be swapped, WorkBuddy's list points to a copy here while a package's place is empty.
const STAND_INS: &str = ".agent-team/stand-ins";
/// A folder and WorkBuddy's list cannot change in one step. While a name has a file here, the list alone says whether
/// that package is installed.
const UNSETTLED: &str = ".agent-team/unsettled";

/// Where an installed expert came from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// The folder or archive that `update` reads again.
    pub source: PathBuf,
    /// Of the files as they were installed. If it no longer holds, somebody edited them.
    pub digest: String,
    pub installed_at: String,
}

impl Origin {
    pub fn of(folder: &Path) -> Option<Self> {
        json::parse(&disk::read_text(&folder.join(ORIGIN), disk::RECORD_LIMIT).ok()??).ok()
    }
}

#[derive(Clone, Debug)]
pub struct InstallFolder {
    root: PathBuf,
    pub is_workbuddy: bool,
}

/// What an installation or a removal did.
#[derive(Debug, Default, Serialize)]
pub struct FolderChange {
    pub path: PathBuf,
    pub changed: bool,
    /// Where the former files are, if they held anything that could not be had again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backups: Vec<PathBuf>,
}

impl InstallFolder {
    pub fn library() -> Result<Self> {
        let home =
            env::path(HOME_VARIABLE).map(env::expand_home).or_else(|| Some(dirs::data_dir()?.join("agent-team")));
        Self::at(home, HOME_VARIABLE, false)
    }

    pub fn workbuddy() -> Result<Self> {
        Self::at(workbuddy::marketplaces().map(|all| all.join(workbuddy::OWN)), workbuddy::CONFIG_VARIABLE, true)
    }

    fn at(root: Option<PathBuf>, variable: &str, is_workbuddy: bool) -> Result<Self> {
        let root = root.and_then(|root| std::path::absolute(root).ok());
        root.map(|root| Self { root, is_workbuddy })
            .ok_or_else(|| Error::new(Code::NotFound, "there is no home folder").hint(format!("set {variable}")))
    }

    pub fn label(&self) -> String {
        if self.is_workbuddy { format!("workbuddy/{}", workbuddy::OWN) } else { LIBRARY.to_owned() }
    }

    fn packages(&self) -> &'static str {
        if self.is_workbuddy { "plugins" } else { "experts" }
    }

    fn place(&self, name: &str) -> PathBuf {
        self.root.join(self.packages()).join(name)
    }

    /// A package's folder. Readers take no lock: during a replacement, or after a crash in one, they get the old files.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let found = [self.place(name), self.root.join(OUTGOING).join(name)].into_iter().find(|folder| folder.is_dir());
        found.filter(|_| !self.is_disowned(name))
    }

    /// Whether a package's arrival was never registered, or its removal was.
    fn is_disowned(&self, name: &str) -> bool {
        self.is_workbuddy
            && exists(&self.root.join(UNSETTLED).join(name))
            && workbuddy::Registry::read(&self.root).is_ok_and(|registry| !registry.has(name))
    }

    fn unsettle(&self, name: &str) -> Result<()> {
        match self.is_workbuddy {
            true => disk::replace(&disk::make_folders(&self.root, UNSETTLED)?.join(name), ""),
            false => Ok(()),
        }
    }

    pub fn folders(&self) -> Result<Vec<PathBuf>> {
        let mut names = disk::list(&self.root.join(self.packages()))?;
        let outgoing = disk::list(&self.root.join(OUTGOING))?;
        names.extend(outgoing.into_iter().filter(|name| !self.place(name).is_dir()));
        Ok(names.iter().filter(|name| !name.starts_with('.')).filter_map(|name| self.find(name)).collect())
    }

    /// Takes the lock, and settles whatever a crash interrupted. That can give backups to report.
    fn open(&self) -> Result<(Lock, Vec<PathBuf>)> {
        disk::make_folders(&self.root, OUTGOING)?;
        let lock = Lock::take(&self.root.join(LOCK), PATIENCE)?;
        disk::make_folders(&self.root.join(self.packages()), "")?;
        self.clear_scraps()?;
        let mut backups = Vec::new();
        for name in disk::list(&self.root.join(OUTGOING))? {
            let place = self.place(&name);
            if !exists(&place) {
                disk::rename(&self.root.join(OUTGOING).join(&name), &place)?;
                continue;
            }
            if let Some(registry) = self.registry(|_| ())?.filter(|registry| registry.has(&name))
                && let Ok(Some(manifest)) = Manifest::from_folder(&place)
            {
                registry.add(&name, manifest.text("description"));
                registry.save()?;
            }
            backups.extend(self.dispose(&name, Origin::of(&place).map(|origin| origin.source).as_deref())?);
        }
        for name in disk::list(&self.root.join(UNSETTLED))? {
            // A list that cannot be read settles nothing.
            self.registry(|_| ())?;
            if self.is_disowned(&name) && exists(&self.place(&name)) {
                backups.extend(self.discard(&self.place(&name), &name, None)?);
            }
        }
        backups.extend(self.settle()?);
        Ok((lock, backups))
    }

    /// Finishes a replacement that was interrupted, if there is one, and returns the backups that this made.
    pub fn recover(&self) -> Result<Vec<PathBuf>> {
        let has_any = |folder: &&str| disk::list(&self.root.join(folder)).is_ok_and(|names| !names.is_empty());
        match [OUTGOING, STAND_INS, TRASH].iter().any(has_any) {
            true => self.open().map(|(_lock, backups)| backups),
            false => Ok(Vec::new()),
        }
    }

    fn clear_scraps(&self) -> Result<()> {
        [STAGING, TRASH].iter().try_for_each(|scrap| disk::remove(&self.root.join(scrap)))
    }

    /// Once every package is in its place: has the list point there again, and drops the stand-ins and the marks.
    fn settle(&self) -> Result<Vec<PathBuf>> {
        let mut backups = Vec::new();
        for name in disk::list(&self.root.join(STAND_INS))? {
            self.point(&name, None)?;
            backups.extend(self.discard(&self.root.join(STAND_INS).join(&name), &name, None)?);
        }
        disk::remove(&self.root.join(UNSETTLED)).map(|()| backups)
    }

    fn point(&self, name: &str, folder: Option<&str>) -> Result<()> {
        self.registry(|registry| registry.point(name, folder))?.map_or(Ok(()), |registry| registry.save().map(drop))
    }

    /// Puts a package in its place, and registers it where that is needed. On failure nothing has changed.
    pub fn install(&self, package: &Package) -> Result<FolderChange> {
        let (name, place) = (&package.name, self.place(&package.name));
        let digest = package.files.digest()?;
        let (_lock, recovered) = self.open()?;
        let registry = self.registry(|registry| registry.add(name, package.manifest.text("description")))?;
        let register = || registry.as_ref().map_or(Ok(false), workbuddy::Registry::save);
        let is_own_source = dunce::canonicalize(&place).is_ok_and(|real| real == package.path);
        let is_same_source = Origin::of(&place).is_some_and(|origin| origin.source == package.path);
        if is_own_source || (is_same_source && digest_of(&place).is_some_and(|found| found == digest)) {
            return Ok(FolderChange { changed: register()?, path: place, backups: recovered });
        }
        let (staging, outgoing) = (self.root.join(STAGING), self.root.join(OUTGOING).join(name));
        let had_one = exists(&place);
        let mut is_old_in_place = had_one;
        let files = self.files_to_install(package, digest)?;
        let installed = files.stage(&staging).and_then(|()| {
            if had_one {
                self.replace(name, &files, &mut is_old_in_place)?;
            } else {
                self.unsettle(name)?;
                disk::rename(&staging, &place)?;
            }
            register()
        });
        if let Err(error) = installed {
            // A step that reported failure may have happened, so the disk is asked.
            let new = if is_old_in_place { &outgoing } else { &place };
            if exists(new) && (!had_one || exists(&outgoing)) {
                disk::rename(new, &self.root.join(TRASH))?;
            }
            if exists(&outgoing) {
                disk::rename(&outgoing, &place)?;
            }
            let _ = (self.clear_scraps(), self.settle());
            return Err(error.hint("remove the cause, then run the same command again"));
        }
        let _ = self.settle();
        // The new package stands. If the old one cannot be cleared away, it stays whole until the next change.
        let backup = had_one.then(|| self.dispose(name, Some(&package.path)).ok().flatten()).flatten();
        Ok(FolderChange { path: place, changed: true, backups: recovered.into_iter().chain(backup).collect() })
    }

    /// Puts the staged package in the place of its namesake, which is then the outgoing one. WorkBuddy looks only
    /// where its list points, so that folder is never missing.
    fn replace(&self, name: &str, files: &FileSet, is_old_in_place: &mut bool) -> Result<()> {
        let (staging, outgoing, place) =
            (self.root.join(STAGING), self.root.join(OUTGOING).join(name), self.place(name));
        disk::rename(&staging, &outgoing)?;
        if disk::exchange(&outgoing, &place)? {
            *is_old_in_place = false;
            return [self.packages(), OUTGOING]
                .iter()
                .try_for_each(|folder| disk::sync_folder(&self.root.join(folder)));
        }
        disk::rename(&outgoing, &staging)?;
        if self.is_workbuddy {
            files.publish(&self.root.join(TRASH), &disk::make_folders(&self.root, STAND_INS)?.join(name))?;
            self.point(name, Some(STAND_INS))?;
        }
        *is_old_in_place = false;
        disk::rename(&place, &outgoing)?;
        disk::rename(&staging, &place)
    }

    fn files_to_install(&self, package: &Package, digest: String) -> Result<FileSet> {
        let mut files = package.files.clone();
        let source = PathBuf::from(package.path.to_string_lossy().into_owned());
        let origin = Origin { source, digest, installed_at: Moment::now(None)?.stamp().to_string() };
        files.put(ORIGIN, json::render(&origin));
        let owner = disk::read_text(&self.place(&package.name).join(CREATED_BY), disk::RECORD_LIMIT).ok().flatten();
        if let Some(session) = owner.or_else(|| env::text("CODEBUDDY_SESSION_ID")).filter(|_| self.is_workbuddy) {
            files.put(CREATED_BY, session);
        }
        Ok(files)
    }

    pub fn remove(&self, name: &str) -> Result<FolderChange> {
        let (_lock, recovered) = self.open()?;
        let place = self.place(name);
        let registry = self.registry(|registry| registry.remove(name))?;
        if let Some(registry) = registry {
            self.unsettle(name)?;
            registry.save()?;
        }
        let backup = self.discard(&place, name, None)?;
        let _ = self.settle();
        Ok(FolderChange { path: place, changed: true, backups: recovered.into_iter().chain(backup).collect() })
    }

    fn registry(&self, edit: impl FnOnce(&workbuddy::Registry)) -> Result<Option<workbuddy::Registry>> {
        let registry = self.is_workbuddy.then(|| workbuddy::Registry::read(&self.root)).transpose()?;
        Ok(registry.inspect(edit))
    }

    fn dispose(&self, name: &str, successor: Option<&Path>) -> Result<Option<PathBuf>> {
        self.discard(&self.root.join(OUTGOING).join(name), name, successor)
    }

    /// Deletes a package that is as we installed it. One that was edited, written by someone else, or is displaced
    /// by a namesake from another source, is moved to the backups instead.
    fn discard(&self, folder: &Path, name: &str, successor: Option<&Path>) -> Result<Option<PathBuf>> {
        let is_expendable = Origin::of(folder).is_some_and(|origin| {
            successor.is_none_or(|source| source == origin.source)
                && !exists(&folder.join(".git"))
                && digest_of(folder) == Some(origin.digest)
        });
        if is_expendable {
            let trash = self.root.join(TRASH);
            disk::rename(folder, &trash)?;
            return disk::remove(&trash).map(|()| None);
        }
        let backup = disk::make_folders(&self.root, BACKUPS)?.join(ids::operation_id(name, Moment::now(None)?));
        disk::rename(folder, &backup).map(|()| Some(backup))
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn digest_of(folder: &Path) -> Option<String> {
    FileSet::read_folder(folder).ok()?.digest().ok()
}
