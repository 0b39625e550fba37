//! What a checkout knows of its sharing. It lies beside the safe copies, so git neither brings nor removes it.

mod checkout;
mod scan;

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::checkout::LayerCheckout;
use super::copies::{self, SHARING};
use super::{Layer, disk};
use crate::error::{Code, Error, Result};
use crate::model::json;
use crate::model::sharing::{BRANCH, Placement, Progress, RecordsPlace, SharedFile};
use crate::model::team::Machine;

/// It outlasts the sharing, so that a clone which shares again still holds its departments.
const MACHINE: &str = "machine.json";
const PROGRESS: &str = "progress.json";

/// A checkout has this from its first exchange on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sharing {
    pub machine: Machine,
    /// The name of the git remote.
    pub remote: String,
    /// That of the move by which the records came to the branch.
    pub revision: u32,
    /// The user's words, if an agent shared on their behalf.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub evidence: String,
}

impl Layer {
    /// `None` unless this checkout exchanges its records with a remote. That ends when an undo is pulled.
    pub fn sharing(&self) -> Option<Sharing> {
        let sharing: Sharing = self.read_own(SHARING)?;
        (!Placement::of(&self.protocol).has_left_branch_since(sharing.revision)).then_some(sharing)
    }

    /// Whether `share` has taken this file off the code branches.
    pub fn is_off_code(&self, file: &str) -> bool {
        Placement::of(&self.protocol).place != RecordsPlace::Code && SharedFile::of(file, self.lang).is_some()
    }

    pub fn last_exchange(&self) -> Progress {
        self.read_own(PROGRESS).unwrap_or_default()
    }

    /// The shared files that commands have changed here, and that the remote does not have yet.
    pub fn unsent(&self) -> Vec<String> {
        self.copies.unsent().into_iter().filter(|file| SharedFile::of(file, self.lang).is_some()).collect()
    }

    /// This checkout's id and name, if it was ever given them.
    pub fn saved_machine(&self) -> Option<Machine> {
        self.read_own(MACHINE)
    }

    pub fn save_machine(&self, machine: &Machine) -> Result<()> {
        self.write_own(MACHINE, machine)
    }

    pub fn begin_sharing(&self, sharing: &Sharing) -> Result<()> {
        self.copies.begin_unsent()?;
        self.write_own(SHARING, sharing)
    }

    pub fn end_sharing(&self) -> Result<()> {
        disk::remove(&self.own_path(SHARING))?;
        self.copies.end_unsent()?;
        [PROGRESS, scan::STAMPS].into_iter().try_for_each(|name| disk::remove(&self.own_path(name)))
    }

    /// Every file of the layer that travels, also if only its safe copy is left.
    pub fn shared_files(&self) -> Vec<String> {
        scan::all(self).into_keys().collect()
    }

    /// Gives each of them a safe copy. The caller holds the layer's lock.
    pub fn keep_shared_files(&self) -> Result<()> {
        self.shared_files().iter().try_for_each(|file| self.copies.keep_unless_kept(file))
    }

    /// Refuses a clone whose records are elsewhere. It would look like a team that has none.
    pub(super) fn require_records(&self) -> Result<()> {
        let (message, words, command) = match Placement::of(&self.protocol).place {
            RecordsPlace::Branch if self.sharing().is_none() => (
                format!("the team's records are on the remote's branch {BRANCH}, and this clone has not joined yet"),
                "join it, which loses no record of this clone's own: ",
                "sync",
            ),
            RecordsPlace::Checkout if !self.has_own_records() => (
                "the team's records were taken off the code branches, and only the checkout that did so has them"
                    .into(),
                "ask the user; in that checkout they can push them for all with ",
                "share --remote NAME",
            ),
            _ => return Ok(()),
        };
        Err(Error::new(Code::WrongState, message).hint(words).and_command(command))
    }

    fn has_own_records(&self) -> bool {
        self.own_path(MACHINE).exists() || self.folder().join(self.names().sessions).exists()
    }

    fn own_path(&self, name: &str) -> PathBuf {
        self.copies.home().join(name)
    }

    fn read_own<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        json::parse(&disk::read_text(&self.own_path(name), disk::RECORD_LIMIT).ok()??).ok()
    }

    fn write_own(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let text = json::render(value);
        if disk::read(&self.own_path(name), disk::RECORD_LIMIT).is_ok_and(|old| old.as_deref() == Some(text.as_bytes()))
        {
            return Ok(());
        }
        copies::make_folder(self.root())?;
        disk::replace(&disk::make_folders(self.copies.home(), "")?.join(name), text)
    }
}
