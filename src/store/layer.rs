//! An opened layer: where it is, which language it speaks, and reading its small records.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::copies::{self, Copies, InForce, Kind};
use super::git_objects::GitObjects;
use super::locate::{self, ProjectLocation};
use super::lock::{self, Lock, PATIENCE};
use super::{disk, exclude, index, search};
use crate::clock::Moment;
use crate::error::{Code, Error, HOW_TO_GET_ACCESS, Result};
use crate::model::dispatch::DispatchControl;
use crate::model::lang::{DISPATCH, LAYER, LOCKS, Names, in_project};
use crate::model::protocol::{self, Protocol};
use crate::model::task::Damage;
use crate::model::team::Team;
use crate::model::{Lang, conflict, credentials, endings, ids, json, text};
use crate::random;

/// The lock over every record.
pub const LAYER_LOCK: &str = "tasks.lock";
/// How often the making of a lock's file is tried, if `git clean` removes its folder.
const LOCK_FILE_ATTEMPTS: usize = 20;

/// Paths given to its methods are relative to the layer, with `/`. No link among them is followed.
/// Whatever it reads is the version in force, even if git has taken the file back.
#[derive(Clone, Debug)]
pub struct Layer {
    pub place: ProjectLocation,
    pub lang: Lang,
    pub protocol: Protocol,
    /// What the version file itself says, which is what an older program goes by. `None` if git has taken it away.
    pub(super) written_version: Option<String>,
    pub(super) copies: Copies,
    /// Whether first use has copied the layer.
    has_copies: bool,
    folder: PathBuf,
}

impl Layer {
    /// Finds the layer from any folder of the project, and refuses one of another version or on another branch.
    pub fn open(start: &Path) -> Result<Self> {
        let layer = Self::open_without_records(start)?;
        layer.require_records().map(|()| layer)
    }

    /// As [`Self::open`], also in a clone that has yet to get the records of a shared team.
    pub fn open_without_records(start: &Path) -> Result<Self> {
        let mut layer = Self::open_any_version(locate::project(start)?)?;
        if layer.written_version.is_none() {
            // The repository may be younger than the copies, and then has no such rules yet.
            require_not_elsewhere(layer.root()).inspect_err(|_| drop(exclude::add_rules(layer.root(), layer.lang)))?;
        }
        layer.protocol.require_current(|| layer.place.upgrade_preview())?;
        if !layer.has_copies && copies::make_folder(layer.root()).is_ok() {
            // If this cannot be done now, the next change does it or says why not.
            layer.copies.if_lock_is_free(|| drop(layer.begin_copies()));
            layer.has_copies = layer.copies.are_complete();
        }
        Ok(layer)
    }

    pub fn open_any_version(place: ProjectLocation) -> Result<Self> {
        let folder =
            disk::real_path(&place.root, LAYER).map_err(|error| Error { code: Code::NoLayer, ..error }.exit(1))?;
        for lang in [Lang::Zh, Lang::En] {
            let name = lang.names().protocol;
            let path = folder.join(name);
            let cannot_read = |error| Error::io("read", &path, error);
            let Some(found) = disk::read_stamped(&path, disk::RECORD_LIMIT).map_err(cannot_read)? else { continue };
            // Git makes a file first and fills it a moment later.
            if found.0.is_empty() && copies::exist(&place.root) {
                continue;
            }
            let written: Protocol = parse(name, found.0.clone())?;
            let written_version = Some(written.protocol_version.clone());
            let copies = Copies::of(&place.root, lang, &written);
            let has_copies = copies.are_complete();
            if !has_copies && let Some(successor) = copies.successor() {
                return Ok(Self { written_version, ..Self::from_copies(place, successor)? });
            }
            let protocol = match copies.against(name, Kind::Version, found).map_err(cannot_read)? {
                Some(in_force) if in_force.is_behind() => parse(name, in_force.bytes)?,
                _ => written,
            };
            return Ok(Self { place, lang, protocol, written_version, copies, has_copies, folder });
        }
        if let Some(copies) = Copies::last_used(&place.root) {
            return Self::from_copies(place, copies);
        }
        require_not_elsewhere(&place.root)?;
        let [zh, en] = [Lang::Zh, Lang::En].map(|lang| lang.names().protocol);
        Err(Error::new(Code::Protocol, format!("{} has neither {zh} nor {en}", folder.display()))
            .hint_command(place.upgrade_preview()))
    }

    /// A layer whose version file only the copies have.
    fn from_copies(place: ProjectLocation, copies: Copies) -> Result<Self> {
        let lang = copies.lang();
        let name = lang.names().protocol;
        let protocol = parse(name, disk::read(&copies.copy_path(name), disk::RECORD_LIMIT)?.unwrap_or_default())?;
        let folder = place.root.join(LAYER);
        Ok(Self { place, lang, protocol, written_version: None, copies, has_copies: true, folder })
    }

    /// The layer that `root` is about to have, whatever its version file says now.
    pub fn planned(root: &Path, lang: Lang, protocol: Protocol) -> Self {
        Self {
            place: ProjectLocation { root: root.to_owned(), worktree: None },
            lang,
            written_version: Some(protocol.protocol_version.clone()),
            copies: Copies::of(root, lang, &protocol),
            has_copies: false,
            protocol,
            folder: root.join(LAYER),
        }
    }

    /// An id for a layer that is made at this instant, which no other layer of this checkout has had.
    pub fn new_id(root: &Path, now: Moment) -> String {
        let mut candidates = (now.micros()..).map(|number| ids::short_digest(number.to_string()));
        candidates.find(|id| !copies::has_had_id(root, id)).expect("the numbers never end")
    }

    /// Whether git has put back a version file of the Python scripts, from before the layer was upgraded.
    pub fn is_taken_back_before_upgrade(&self) -> bool {
        self.written_version.as_ref().is_some_and(|written| protocol::is_before(written, protocol::OLDEST))
    }

    /// First use. The caller holds the layer's lock.
    fn begin_copies(&self) -> Result<()> {
        if self.folder.join(LOCKS).is_dir() {
            self.hide_from_git(LOCKS);
        }
        let _ = exclude::add_rules(self.root(), self.lang);
        self.drop_task_cache()?;
        self.copies.take_what_is_there()
    }

    pub(super) fn drop_task_cache(&self) -> Result<()> {
        disk::remove(&self.path(LOCKS)?.join(search::CACHE_FILE))?;
        disk::remove(&self.path(LOCKS)?.join(index::CACHE_FILE))
    }

    /// Whether a command has already read this checkout's tasks into the cache, which a fresh clone lacks.
    pub fn has_task_cache(&self) -> bool {
        self.path(LOCKS).is_ok_and(|folder| folder.join(index::CACHE_FILE).exists())
    }

    /// The project's folder.
    pub fn root(&self) -> &Path {
        &self.place.root
    }

    /// The layer's own folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn names(&self) -> &'static Names {
        self.lang.names()
    }

    pub fn now(&self) -> Result<Moment> {
        Moment::now(self.protocol.timezone.as_deref()).map_err(|error| error.at(in_project(self.names().protocol)))
    }

    pub fn path(&self, relative: &str) -> Result<PathBuf> {
        disk::real_path(&self.folder, relative)
    }

    /// The path of a file that is about to be written. Its folder is made if git dropped it.
    pub fn path_for_writing(&self, relative: &str) -> Result<PathBuf> {
        let (folder, name) = relative.rsplit_once('/').unwrap_or(("", relative));
        let path = self.path(folder)?;
        if !path.is_dir() {
            disk::make_folders(&self.folder, folder)?;
            if folder == LOCKS {
                self.hide_from_git(LOCKS);
            }
        }
        Ok(path.join(name))
    }

    /// Gives a folder an ignore rule of its own, which holds on any branch and needs no write to git's folder.
    fn hide_from_git(&self, folder: &str) {
        let _ = self.path(folder).and_then(|folder| disk::replace_unsynced(&folder.join(".gitignore"), "*\n"));
    }

    /// Whether a command that only reads may write in `.locks/`. It must not bring back what git has taken away: the
    /// layer's folder, or files that `git stash pop` would then refuse to overwrite.
    pub fn may_cache(&self) -> bool {
        self.folder.join(LOCKS).is_dir() || (self.written_version.is_some() && !self.is_stashed(LOCKS))
    }

    pub(super) fn read_in_force(&self, relative: &str, limit: u64) -> Result<Option<InForce>> {
        let path = self.path(relative)?;
        self.copies.read(relative, limit).map_err(|error| Error::io("read", &path, error))
    }

    pub(super) fn read_text(&self, relative: &str, limit: u64) -> Result<Option<String>> {
        let found = self.read_in_force(relative, limit)?;
        found
            .map(|found| text_of(found.bytes).map_err(|error| error.at(self.folder.join(relative).display())))
            .transpose()
    }

    /// A document's text, or `None` if it is absent.
    pub fn read(&self, relative: &str) -> Result<Option<String>> {
        self.read_text(relative, disk::RECORD_LIMIT)
    }

    /// The names in a folder, sorted.
    pub fn list(&self, relative: &str) -> Result<Vec<String>> {
        self.path(relative)?;
        self.copies.list(relative)
    }

    /// Waits for the lock over every record. Copies can be kept while it is held.
    pub fn lock_records(&mut self) -> Result<Arc<Lock>> {
        let can_begin = !self.has_copies && copies::make_folder(self.root()).is_ok();
        let lock = Arc::new(self.lock(LAYER_LOCK)?);
        self.copies.locked(&lock);
        if can_begin {
            self.has_copies = self.begin_copies().is_ok();
        }
        Ok(lock)
    }

    /// Waits for one of the layer's locks.
    pub fn lock(&self, name: &str) -> Result<Lock> {
        let taken = self.take_both(name, |file, path| Lock::take_opened(file, path, PATIENCE).map(Some))?;
        Ok(taken.expect("waiting ends with the lock or an error"))
    }

    /// Takes one of the layer's locks, unless that needs waiting.
    pub fn lock_if_free(&self, name: &str) -> Result<Option<Lock>> {
        self.take_both(name, Lock::try_take_opened)
    }

    /// A lock has two files. Git cannot delete the one beside the safe copies. The one in `.locks/` is that which
    /// version 2.0.0 takes, and the only one where nothing but the layer can be written.
    fn take_both(&self, name: &str, take: impl Fn(File, &Path) -> Result<Option<Lock>>) -> Result<Option<Lock>> {
        let safe = self.root().join(copies::FOLDER).join(name);
        let first = match lock::open(&safe) {
            Ok(file) => match take(file, &safe)? {
                None => return Ok(None),
                taken => taken,
            },
            Err(_) => None,
        };
        let mut attempts = 1;
        let second = loop {
            let path = self.path_for_writing(&format!("{LOCKS}/{name}"))?;
            match lock::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && attempts < LOCK_FILE_ATTEMPTS => attempts += 1,
                opened => break take(opened.map_err(|error| lock::cannot_open(&path, error))?, &path)?,
            }
        };
        Ok(second.and_then(|second| first.into_iter().chain([second]).reduce(Lock::and)))
    }

    fn read_record<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let cannot_read = |error| Error::io("read", &self.folder.join(name), error);
        let found = self.copies.read(name, disk::RECORD_LIMIT).map_err(cannot_read)?;
        found.map(|found| parse(name, found.bytes)).transpose()
    }

    pub fn team(&self) -> Result<Team> {
        let name = self.names().sessions;
        let team: Team = self.read_record(name)?.ok_or_else(|| damaged(name, Error::invalid("it is missing")))?;
        team.validate(self.lang).map_err(|error| damaged(name, error))?;
        Ok(team)
    }

    /// The freeze switch, or `None` if its file is lost.
    pub fn dispatch_if_present(&self) -> Result<Option<DispatchControl>> {
        let dispatch: Option<DispatchControl> = self.read_record(DISPATCH)?;
        dispatch.iter().try_for_each(DispatchControl::validate).map_err(|error| damaged(DISPATCH, error))?;
        Ok(dispatch)
    }

    /// The freeze switch. A lost file is an error, never "normal": it may have said frozen.
    pub fn dispatch(&self) -> Result<DispatchControl> {
        self.dispatch_if_present()?.ok_or_else(|| {
            damaged(DISPATCH, Error::invalid("it is missing, so nobody knows whether new work is frozen"))
                .hint("restore it from git, or ask the user; then the lead runs ")
                .and_command("task freeze-new-work or unfreeze-new-work")
        })
    }

    /// A department's log for the week of `at`.
    pub fn week_file(&self, department: &str, at: Moment) -> String {
        format!("{}/{}.md", self.names().of(department, self.names().logs), at.week())
    }

    pub fn read_week(&self, file: &str) -> Result<Option<String>> {
        self.read_text(file, disk::WEEK_LIMIT)
    }

    /// Keeps a copy of text that is about to be replaced, without its credentials, and returns its path within the project.
    pub fn copy_aside(&self, relative: &str, bytes: &[u8]) -> Result<String> {
        let copy = format!("{}/{relative}", self.new_backup("EDIT")?);
        let text = str::from_utf8(bytes).map(credentials::redact);
        disk::create(&self.path_for_writing(&copy)?, text.as_deref().map_or(bytes, str::as_bytes))?;
        Ok(in_project(&copy))
    }

    /// The name of a folder among the backups that does not exist yet.
    pub fn new_backup(&self, prefix: &str) -> Result<String> {
        Ok(format!("{}/{}", self.names().backups, ids::operation_id(prefix, self.now()?, &random::hex(8))))
    }
}

/// UTF-8 without its byte-order mark, in lines that end in LF or CRLF.
pub(super) fn text_of(bytes: Vec<u8>) -> Result<String> {
    disk::decode(bytes).map(endings::without_lone_cr)
}

fn parse<T: DeserializeOwned>(name: &str, bytes: Vec<u8>) -> Result<T> {
    text_of(bytes).and_then(|text| json::parse(&text)).map_err(|error| damaged(name, error))
}

/// Refuses a checkout that has no version file because it is at a commit from before the layer.
pub(super) fn require_not_elsewhere(project: &Path) -> Result<()> {
    let branches = GitObjects::of(project).branches_that_added(&[Lang::Zh, Lang::En].map(|lang| lang.names().protocol));
    let Some(latest) = branches.first() else { return Ok(()) };
    let others = if branches.len() > 1 { format!(" (and {} more)", branches.len() - 1) } else { String::new() };
    let message = format!("this checkout is at a commit without the layer; the team is on the branch {latest}{others}");
    Err(Error::new(Code::NoLayer, message).hint(format!(
        "nothing is lost; when the work here is done, return with git switch {}",
        text::shell_word(latest)
    )))
}

/// The refusal for a record that cannot be used. `relative` is its path within the layer.
pub fn damaged(relative: &str, cause: Error) -> Error {
    if cause.message == Damage::FORBIDDEN {
        return Error::new(Code::Io, format!("cannot read {}: {cause}", in_project(relative))).hint(HOW_TO_GET_ACCESS);
    }
    let error = Error::new(Code::Damaged, format!("{} is damaged: {cause}", in_project(relative)));
    if cause.message == conflict::CAUSE {
        error.hint_command("doctor --fix")
    } else {
        error.hint(how_to_restore(relative))
    }
}

/// The hint for a damaged file of the layer, which has to be restored from git.
pub fn how_to_restore(relative: &str) -> String {
    let path = in_project(relative);
    format!("have the user restore a sound version; git log -p -- {} shows the earlier ones", text::shell_word(&path))
}
