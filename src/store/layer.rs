//! An opened layer: where it is, which language it speaks, and reading its small records.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::disk;
use super::locate::{self, ProjectLocation};
use super::lock::{Lock, PATIENCE};
use crate::clock::Moment;
use crate::error::{Code, Error, HOW_TO_GET_ACCESS, Result};
use crate::model::dispatch::DispatchControl;
use crate::model::lang::{DISPATCH, LAYER, LOCKS, Names, in_project};
use crate::model::protocol::Protocol;
use crate::model::task::Damage;
use crate::model::team::Team;
use crate::model::{Lang, ids, json, text};
use crate::random;

/// The lock over every record.
pub const LAYER_LOCK: &str = "tasks.lock";

/// Paths given to its methods are relative to the layer, with `/`. No link among them is followed.
#[derive(Clone, Debug)]
pub struct Layer {
    pub place: ProjectLocation,
    pub lang: Lang,
    pub protocol: Protocol,
    folder: PathBuf,
}

impl Layer {
    /// Finds the layer from any folder of the project, and refuses one of another version.
    pub fn open(start: &Path) -> Result<Self> {
        let layer = Self::open_any_version(locate::project(start)?)?;
        layer.protocol.require_current(|| layer.place.upgrade_preview())?;
        Ok(layer)
    }

    pub fn open_any_version(place: ProjectLocation) -> Result<Self> {
        let folder =
            disk::real_path(&place.root, LAYER).map_err(|error| Error { code: Code::NoLayer, ..error }.exit(1))?;
        for lang in [Lang::Zh, Lang::En] {
            if let Some(protocol) = read_record(&folder, lang.names().protocol)? {
                return Ok(Self { place, lang, protocol, folder });
            }
        }
        let [zh, en] = [Lang::Zh, Lang::En].map(|lang| lang.names().protocol);
        Err(Error::new(Code::Protocol, format!("{} has neither {zh} nor {en}", folder.display()))
            .hint_command(place.upgrade_preview()))
    }

    /// The layer that `root` is about to have, whatever its version file says now.
    pub fn planned(root: &Path, lang: Lang, protocol: Protocol) -> Self {
        Self {
            place: ProjectLocation { root: root.to_owned(), worktree: None },
            lang,
            protocol,
            folder: root.join(LAYER),
        }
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
        Ok(disk::make_folders(&self.folder, folder)?.join(name))
    }

    /// A document's text, or `None` if it is absent.
    pub fn read(&self, relative: &str) -> Result<Option<String>> {
        disk::read_text(&self.path(relative)?, disk::RECORD_LIMIT)
    }

    /// Waits for one of the locks in `.locks/`.
    pub fn lock(&self, name: &str) -> Result<Lock> {
        Lock::take(&self.path_for_writing(&format!("{LOCKS}/{name}"))?, PATIENCE)
    }

    /// Takes one of the locks in `.locks/`, unless that needs waiting.
    pub fn lock_if_free(&self, name: &str) -> Result<Option<Lock>> {
        Lock::try_take(&self.path_for_writing(&format!("{LOCKS}/{name}"))?)
    }

    pub fn team(&self) -> Result<Team> {
        let name = self.names().sessions;
        let team: Team =
            read_record(&self.folder, name)?.ok_or_else(|| damaged(name, Error::invalid("it is missing")))?;
        team.validate(self.lang).map_err(|error| damaged(name, error))?;
        Ok(team)
    }

    /// The freeze switch, or `None` if its file is lost.
    pub fn dispatch_if_present(&self) -> Result<Option<DispatchControl>> {
        let dispatch: Option<DispatchControl> = read_record(&self.folder, DISPATCH)?;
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
        disk::read_text(&self.path(file)?, disk::WEEK_LIMIT)
    }

    /// Keeps a copy of text that is about to be replaced, and returns its path within the project.
    pub fn copy_aside(&self, relative: &str, bytes: &[u8]) -> Result<String> {
        let copy =
            format!("{}/{}/{relative}", self.names().backups, ids::operation_id("EDIT", self.now()?, &random::hex(8)));
        disk::create(&self.path_for_writing(&copy)?, bytes)?;
        Ok(in_project(&copy))
    }
}

fn read_record<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>> {
    let text = disk::read_text(&folder.join(name), disk::RECORD_LIMIT)?;
    text.map(|text| json::parse(&text).map_err(|error| damaged(name, error))).transpose()
}

/// The refusal for a record that cannot be used. `relative` is its path within the layer.
pub fn damaged(relative: &str, cause: Error) -> Error {
    if cause.message == Damage::FORBIDDEN {
        return Error::new(Code::Io, format!("cannot read {}: {cause}", in_project(relative))).hint(HOW_TO_GET_ACCESS);
    }
    Error::new(Code::Damaged, format!("{} is damaged: {cause}", in_project(relative))).hint(how_to_restore(relative))
}

/// The hint for a damaged file of the layer, which has to be restored from git.
pub fn how_to_restore(relative: &str) -> String {
    let path = in_project(relative);
    format!(
        "have the user resolve its merge conflict, if it has one, or else restore a sound version; git log -p -- {} shows the earlier ones",
        text::shell_word(&path)
    )
}
