//! Where a result of a shared team comes from, and whether another machine has it. A sync carries records, never code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::json::{Extra, is_default};
use crate::model::team::Machine;
use crate::model::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub machine: Machine,
    /// The commit that was checked out there. Empty if there was none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub commit: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub branch: String,
    /// True if the artifacts were not as that commit has them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uncommitted: bool,
    /// A fingerprint of the artifacts outside the layer. Empty if there are none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub files_sha256: String,
    #[serde(flatten)]
    pub extra: Extra,
}

words! {
    /// Why this machine's files are not those that another machine handed in.
    Lack {
        /// They were in no commit when they were handed in.
        Uncommitted = "uncommitted",
        /// This repository does not have the commit.
        NotFetched = "not_fetched",
        /// It has the commit, but what is checked out does not include it.
        NotCheckedOut = "not_checked_out",
        /// What is checked out includes the commit, and the files have changed since.
        Changed = "changed",
    }
}

impl Origin {
    /// The commit goes into commands that agents run, so it has to be nothing but an id.
    pub(super) fn has_valid_commit(&self) -> bool {
        [0, 40, 64].contains(&self.commit.len()) && self.commit.bytes().all(|digit| digit.is_ascii_hexdigit())
    }
}
