//! The two marks of sharing: one in the layer's version file, which travels with the code, and one on the branch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BRANCH;
use crate::error::{Code, Error, Result};
use crate::model::json::{self, Extra};
use crate::model::protocol::{self, Protocol};
use crate::model::{Lang, endings, text, words};

/// The file at the top of the branch that says which team it holds.
pub const HEADER: &str = "team.json";

words! {
    RecordsPlace {
        /// On the code branches, as before `share`.
        Code = "code",
        /// Only in the checkout in which `share` ran.
        Checkout = "checkout",
        /// On the branch `agent-team` of a remote.
        Branch = "branch",
    }
}

/// Where `share` has put the records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub place: RecordsPlace,
    /// Counts the moves, so that the later of two is known.
    pub revision: u32,
}

impl Placement {
    pub fn of(protocol: &Protocol) -> Self {
        protocol.records.unwrap_or(Self { place: RecordsPlace::Code, revision: 0 })
    }

    #[must_use]
    pub fn moved_to(self, place: RecordsPlace) -> Self {
        if place == self.place { self } else { Self { place, revision: self.revision.saturating_add(1) } }
    }

    /// Whether the records have left the branch since the move of this revision put them there.
    pub fn has_left_branch_since(self, revision: u32) -> bool {
        self.place != RecordsPlace::Branch && self.revision > revision
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub protocol_version: String,
    pub layer_id: Option<String>,
    pub language: Lang,
    /// That of the latest [`Placement`] on the branch.
    pub revision: u32,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Header {
    pub fn new(layer_id: Option<String>, language: Lang, revision: u32) -> Self {
        Self { protocol_version: protocol::VERSION.into(), layer_id, language, revision, extra: Extra::default() }
    }

    /// Reads the header that a branch has, and refuses it unless it is this same team's and this program reads it.
    pub fn accept(&self, found: Option<&[u8]>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            protocol_version: String,
        }

        let foreign = |what: &str| {
            Error::new(Code::Conflict, format!("the remote's branch {BRANCH} {what}; nothing was exchanged"))
                .hint("tell the user; they can rename that branch on the remote, or share over another remote")
        };
        let found = endings::plain(found.ok_or_else(|| foreign(&format!("holds no team: it has no {HEADER}")))?);
        let damaged = |error: Error| {
            let cause = text::cut(&error.message, 200).into_owned();
            Error::new(Code::Damaged, format!("{HEADER} on the remote's branch {BRANCH} is damaged: {cause}"))
                .hint(format!("nothing is lost; have the user revert the commit on {BRANCH} that changed that file"))
        };
        // The version comes first, because a later program may have changed any other key.
        let version = json::parse::<Version>(&found).map_err(damaged)?.protocol_version;
        protocol::version(&version).map_err(damaged)?;
        if protocol::is_before(protocol::VERSION, &version) {
            let message = format!(
                "the remote's records have protocol {version}, newer than this program's {}; nothing was exchanged",
                protocol::VERSION
            );
            return Err(Error::new(Code::Protocol, message)
                .hint("update the agent-team program, then run ")
                .and_command("sync"));
        }
        let theirs: Self = json::parse(&found).map_err(damaged)?;
        if theirs.layer_id != self.layer_id || theirs.language != self.language {
            return Err(foreign("holds another team, which was scaffolded apart from this one"));
        }
        Ok(theirs)
    }

    /// What is to replace the branch's header, if ours says more.
    pub(super) fn renewing(&self, theirs: &Self) -> Option<Self> {
        let mut renewed = theirs.clone();
        renewed.revision = renewed.revision.max(self.revision);
        if protocol::is_before(&theirs.protocol_version, &self.protocol_version) {
            renewed.protocol_version.clone_from(&self.protocol_version);
        }
        (renewed != *theirs).then_some(renewed)
    }
}
