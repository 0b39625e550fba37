//! A folder of installed packages that we write to: our library, or WorkBuddy's `my-experts`.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{CREATED_BY, FileSet, ORIGIN};
use super::manifest::Manifest;
use super::{Package, workbuddy};
use crate::clock::Moment;
use crate::error::Result;
use crate::model::{ids, json};
use crate::store::lock::{Lock, PATIENCE};
use crate::store::{disk, home};
use crate::{env, random};

pub const LIBRARY: &str = "library";

/// Our own files beside the packages, on the same disk so that a folder moves in one step.
const LOCK: &str = ".agent-team/lock";
const STAGING: &str = ".agent-team/staging";
const TRASH: &str = ".agent-team/trash";
const BACKUPS: &str = ".agent-team/backups";
/// A new package lies here just before it is swapped with the old one, and the old one just after.
const OUTGOING: &str = ".agent-team/outgoing";
/// Some systems cannot swap two folders. While a package's place is then empty, WorkBuddy's list points to a copy here.
const STAND_INS: &str = ".agent-team/stand-ins";
/// A folder and WorkBuddy's list cannot change in one step. While a package's name has a marker file here, the list
/// alone decides whether that package is installed.
const PENDING: &str = ".agent-team/unsettled";

/// Where an installed expert came from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// The folder or archive that `update` reads again.
    pub source: PathBuf,
    /// The digest of the files as they were installed. If it differs now, somebody edited them.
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
    /// Where the former files are kept, if they could not be installed again from their source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backups: Vec<PathBuf>,
}

impl InstallFolder {
    pub fn library() -> Result<Self> {
        Ok(Self { root: home::folder()?, is_workbuddy: false })
    }

    pub fn workbuddy() -> Result<Self> {
        let root = workbuddy::marketplaces().and_then(|all| std::path::absolute(all.join(workbuddy::OWN)).ok());
        Ok(Self { root: root.ok_or_else(|| home::missing(workbuddy::CONFIG_VARIABLE))?, is_workbuddy: true })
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

    fn outgoing(&self, name: &str) -> PathBuf {
        self.root.join(OUTGOING).join(name)
    }

    /// A package's folder. Readers take no lock: during a replacement, or after a crash in one, they get the old files.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let found = [self.place(name), self.outgoing(name)].into_iter().find(|folder| folder.is_dir());
        if self.is_unlisted(name) { None } else { found }
    }

    /// Whether an installation or a removal was interrupted, and WorkBuddy's list does not have the package.
    fn is_unlisted(&self, name: &str) -> bool {
        self.is_workbuddy
            && exists(&self.root.join(PENDING).join(name))
            && workbuddy::Registry::read(&self.root).is_ok_and(|registry| !registry.has(name))
    }

    fn mark_pending(&self, name: &str) -> Result<()> {
        if self.is_workbuddy { disk::replace(&disk::make_folders(&self.root, PENDING)?.join(name), "") } else { Ok(()) }
    }

    pub fn folders(&self) -> Result<Vec<PathBuf>> {
        let mut names = disk::list(&self.root.join(self.packages()))?;
        let outgoing = disk::list(&self.root.join(OUTGOING))?;
        names.extend(outgoing.into_iter().filter(|name| !self.place(name).is_dir()));
        Ok(names.iter().filter(|name| !name.starts_with('.')).filter_map(|name| self.find(name)).collect())
    }

    /// Takes the lock, and finishes or undoes whatever a crash interrupted. Also returns the backups that this made.
    fn open(&self) -> Result<(Lock, Vec<PathBuf>)> {
        disk::make_folders(&self.root, OUTGOING)?;
        let lock = Lock::take(&self.root.join(LOCK), PATIENCE)?;
        disk::make_folders(&self.root.join(self.packages()), "")?;
        self.clear_scratch()?;
        let mut backups = Vec::new();
        for name in disk::list(&self.root.join(OUTGOING))? {
            let place = self.place(&name);
            if !exists(&place) {
                disk::rename(&self.outgoing(&name), &place)?;
                continue;
            }
            if let Some(registry) = self.registry(|_| ())?.filter(|registry| registry.has(&name))
                && let Ok(Some(manifest)) = Manifest::from_folder(&place)
            {
                registry.add(&name, manifest.text("description"));
                registry.save()?;
            }
            let successor = Origin::of(&place).map(|origin| origin.source);
            backups.extend(self.discard(&self.outgoing(&name), &name, successor.as_deref())?);
        }
        for name in disk::list(&self.root.join(PENDING))? {
            // If the list cannot be read, this must fail before the marker is removed.
            self.registry(|_| ())?;
            if self.is_unlisted(&name) && exists(&self.place(&name)) {
                backups.extend(self.discard(&self.place(&name), &name, None)?);
            }
        }
        backups.extend(self.clear_pending()?);
        Ok((lock, backups))
    }

    /// Finishes a replacement that was interrupted, if there is one, and returns the backups that this made.
    pub fn recover(&self) -> Result<Vec<PathBuf>> {
        let has_any = |folder: &&str| disk::list(&self.root.join(folder)).is_ok_and(|names| !names.is_empty());
        if [OUTGOING, STAND_INS, TRASH].iter().any(has_any) { Ok(self.open()?.1) } else { Ok(Vec::new()) }
    }

    fn clear_scratch(&self) -> Result<()> {
        [STAGING, TRASH].iter().try_for_each(|folder| disk::remove(&self.root.join(folder)))
    }

    /// Points WorkBuddy's list back at each package's own place, then removes the stand-ins and the markers.
    fn clear_pending(&self) -> Result<Vec<PathBuf>> {
        let mut backups = Vec::new();
        for name in disk::list(&self.root.join(STAND_INS))? {
            self.point(&name, None)?;
            backups.extend(self.discard(&self.root.join(STAND_INS).join(&name), &name, None)?);
        }
        disk::remove(&self.root.join(PENDING)).map(|()| backups)
    }

    fn point(&self, name: &str, folder: Option<&str>) -> Result<()> {
        self.registry(|registry| registry.point(name, folder))?.map_or(Ok(()), |registry| registry.save().map(drop))
    }

    /// Puts a package in its place, and registers it where that is needed. On failure nothing has changed.
    pub fn install(&self, package: &Package) -> Result<FolderChange> {
        let name = &package.name;
        let place = self.place(name);
        let digest = package.files.digest()?;
        let (_lock, recovered) = self.open()?;
        let registry = self.registry(|registry| registry.add(name, package.manifest.text("description")))?;
        let register = || registry.as_ref().map_or(Ok(false), workbuddy::Registry::save);
        let is_own_source = disk::canonical(&place).is_ok_and(|real| real == package.path);
        let is_same_source = Origin::of(&place).is_some_and(|origin| origin.source == package.path);
        if is_own_source || (is_same_source && digest_of(&place).is_some_and(|found| found == digest)) {
            return Ok(FolderChange { changed: register()?, path: place, backups: recovered });
        }
        let staging = self.root.join(STAGING);
        let outgoing = self.outgoing(name);
        let had_one = exists(&place);
        let mut is_old_in_place = had_one;
        let files = self.files_to_install(package, digest)?;
        let installed = files.stage(&staging).and_then(|()| {
            if had_one {
                self.replace(name, &files, &mut is_old_in_place)?;
            } else {
                self.mark_pending(name)?;
                disk::rename(&staging, &place)?;
            }
            register()
        });
        if let Err(error) = installed {
            // A step that reported failure may still have taken effect, so this looks at what is on the disk.
            let new = if is_old_in_place { &outgoing } else { &place };
            if exists(new) && (!had_one || exists(&outgoing)) {
                disk::rename(new, &self.root.join(TRASH))?;
            }
            if exists(&outgoing) {
                disk::rename(&outgoing, &place)?;
            }
            let _ = (self.clear_scratch(), self.clear_pending());
            return Err(error.hint("remove the cause, then run the same command again"));
        }
        let _ = self.clear_pending();
        // The new package is installed. If the old one cannot be removed now, the next change removes it.
        let backup = if had_one { self.discard(&outgoing, name, Some(&package.path)).unwrap_or(None) } else { None };
        Ok(FolderChange { path: place, changed: true, backups: recovered.into_iter().chain(backup).collect() })
    }

    /// Puts the staged package in place of the old one, which moves to [`OUTGOING`]. WorkBuddy looks only where its
    /// list points, so the list never points at a missing folder.
    fn replace(&self, name: &str, files: &FileSet, is_old_in_place: &mut bool) -> Result<()> {
        let staging = self.root.join(STAGING);
        let outgoing = self.outgoing(name);
        let place = self.place(name);
        disk::rename(&staging, &outgoing)?;
        if disk::exchange(&outgoing, &place)? {
            *is_old_in_place = false;
            disk::sync_folder(&self.root.join(self.packages()))?;
            return disk::sync_folder(&self.root.join(OUTGOING));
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
        if self.is_workbuddy
            && let Some(session) = owner.or_else(|| env::text("CODEBUDDY_SESSION_ID"))
        {
            files.put(CREATED_BY, session);
        }
        Ok(files)
    }

    pub fn remove(&self, name: &str) -> Result<FolderChange> {
        let (_lock, recovered) = self.open()?;
        let place = self.place(name);
        if let Some(registry) = self.registry(|registry| registry.remove(name))? {
            self.mark_pending(name)?;
            registry.save()?;
        }
        let backup = self.discard(&place, name, None)?;
        let _ = self.clear_pending();
        Ok(FolderChange { path: place, changed: true, backups: recovered.into_iter().chain(backup).collect() })
    }

    /// WorkBuddy's list with `edit` applied but not saved. `None` for our own library, which has no list.
    fn registry(&self, edit: impl FnOnce(&workbuddy::Registry)) -> Result<Option<workbuddy::Registry>> {
        let registry = self.is_workbuddy.then(|| workbuddy::Registry::read(&self.root)).transpose()?;
        Ok(registry.inspect(edit))
    }

    /// Deletes a package that is as we installed it. It is moved to the backups instead if somebody else wrote or
    /// edited it, or if the package that replaces it comes from another source (`successor`).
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
        let backup =
            disk::make_folders(&self.root, BACKUPS)?.join(ids::operation_id(name, Moment::now(None)?, &random::hex(8)));
        disk::rename(folder, &backup).map(|()| Some(backup))
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn digest_of(folder: &Path) -> Option<String> {
    FileSet::read_folder(folder).ok()?.digest().ok()
}
