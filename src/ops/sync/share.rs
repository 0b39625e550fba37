//! `share`: the user's word to take the records off the code branches, and to push them to a remote.
//!
//! The records reach the remote before git stops tracking them here, so a refused push changes nothing.

use super::exchange::{self, Errand};
use super::{join, placing, undo};
use crate::git::Repo;
use crate::model::sharing::{BRANCH, Placement, RecordsPlace};
use crate::ops::prelude::*;
use crate::store::sharing::Sharing;

#[derive(Clone, Debug, Default, Args)]
pub struct ShareRequest {
    /// The git remote to push the records to; without it they only leave the code branches
    #[arg(long, value_name = "NAME")]
    pub remote: Option<String>,
    /// What the others call this machine [default: USER@HOST:FOLDER]
    #[arg(long, value_name = "TEXT", requires = "remote")]
    pub name: Option<String>,
    /// What the user said in agreeing; an agent must give it
    #[arg(long, value_name = "TEXT")]
    pub evidence: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Stop sharing, and keep the records on the code branches again
    #[arg(long, conflicts_with_all = ["remote", "name"])]
    pub undo: bool,
}

#[derive(Debug, Serialize)]
pub struct Moved {
    pub dry_run: bool,
    pub place: RecordsPlace,
    pub remote: Option<String>,
    /// Where the remote is, without any login.
    pub address: Option<String>,
    /// How many files the move concerns, how many were pushed, and how many git has stopped tracking.
    pub files: usize,
    pub sent: usize,
    pub untracked: usize,
    /// The git command that is left to run, if any is.
    pub commit_with: Option<String>,
    #[serde(skip)]
    pub(super) guidance: String,
}

impl Moved {
    pub(super) fn planned(layer: &Layer, place: RecordsPlace, dry_run: bool) -> Self {
        Self {
            dry_run,
            place,
            remote: None,
            address: None,
            files: layer.shared_files().len(),
            sent: 0,
            untracked: 0,
            commit_with: None,
            guidance: String::new(),
        }
    }

    #[must_use]
    pub(super) fn explained(mut self, lang: Lang) -> Self {
        self.guidance = crate::views::sharing::after_move(
            lang,
            self.place,
            self.remote.as_deref().zip(self.address.as_deref()),
            self.commit_with.as_deref(),
            self.dry_run,
        );
        self
    }
}

impl Outcome for Moved {
    fn text(&self) -> String {
        let token = match self.place {
            _ if self.dry_run => "SHARE_DRY_RUN",
            RecordsPlace::Code => "SHARE_UNDONE",
            _ => "SHARE_OK",
        };
        let place = match (&self.remote, self.place) {
            (Some(remote), RecordsPlace::Branch) => format!("{remote}/{BRANCH}"),
            (_, place) => place.to_string(),
        };
        let counts = [("files", self.files), ("sent", self.sent), ("untracked", self.untracked)];
        let [files, sent, untracked] = counts.map(|(name, count)| format!("{name}={count}"));
        receipt!(token, format!("records:{place}"), files, sent, untracked)
    }

    fn guidance(&self) -> &str {
        &self.guidance
    }
}

pub fn share(call: &Call, request: ShareRequest) -> Result<Moved> {
    let layer = Layer::open_without_records(&call.start)?;
    let evidence = users_word(call, &request)?;
    // A remote that stands in for git's needs no repository.
    let repo = if call.remote.is_some() { Repo::find(layer.root())? } else { Some(Repo::open(layer.root())?) };
    let repo = repo.as_ref();
    let _lock = exchange::lock(&layer)?;
    // Another process may have moved the records while we waited.
    let layer = Layer::open_without_records(&call.start)?;
    if request.undo {
        return undo::undo(call, &layer, repo, request.dry_run);
    }
    let remote = request.remote.clone().or_else(|| Some(layer.sharing()?.remote));
    let place = if remote.is_some() { RecordsPlace::Branch } else { RecordsPlace::Checkout };
    let mut moved = Moved { remote: remote.clone(), ..Moved::planned(&layer, place, request.dry_run) };
    let mut placement = Placement::of(&layer.protocol).moved_to(place);
    let has_edits = placing::check(&layer, repo, placement)?;
    let machine = join::machine(&layer, request.name.as_deref())?;
    let mut header = None;
    if let Some(name) = &remote {
        moved.address = Some(repo.map_or(Ok(name.clone()), |repo| repo.remote_address(name))?);
        header = join::header_on(call, &layer, name)?;
    }
    if header.is_none() {
        require_team(call, &layer, remote.is_some())?;
    }
    if request.dry_run {
        moved.untracked = repo.map_or(Ok(Vec::new()), |repo| placing::tracked_records(repo, &layer))?.len();
        moved.commit_with = placing::commit_command(&layer, repo, place, has_edits || moved.untracked > 0)?;
        return Ok(moved.explained(layer.lang));
    }

    layer.save_machine(&machine)?;
    let mut begun = None;
    if let Some(remote) = remote {
        placement.revision = placement.revision.max(header.map_or(0, |header| header.revision));
        let earlier = layer.sharing();
        let evidence = earlier.filter(|_| evidence.is_empty()).map_or(evidence, |earlier| earlier.evidence);
        let sharing = Sharing { machine, remote, revision: placement.revision, evidence };
        // A bare `share` only finishes the local part: it is nobody's word to put a branch back.
        moved.sent = Errand { may_start: request.remote.is_some(), ..Errand::new(call, &layer, &sharing) }.run()?.sent;
        layer.begin_sharing(&sharing)?;
        begun = Some(sharing);
    }
    moved.untracked = placing::place(call, &layer, repo, placement)?;
    // This comes once git no longer tracks the sessions, so that their file can take the holders.
    if let Some(sharing) = &begun {
        join::after_joining(call, &Layer::open(layer.root())?, sharing, true)?;
    }
    moved.files = layer.shared_files().len();
    moved.commit_with = placing::commit_command(&layer, repo, place, false)?;
    Ok(moved.explained(layer.lang))
}

/// A clone that has not joined holds no more than a part of the team, which must not pass for the whole. But if the
/// branch is gone, the records that it has of its own are all that it can go on with.
fn require_team(call: &Call, layer: &Layer, is_for_remote: bool) -> Result<()> {
    if !is_for_remote || layer.team().is_err() {
        call.layer()?.team()?;
    }
    Ok(())
}

fn users_word(call: &Call, request: &ShareRequest) -> Result<String> {
    let evidence = evidence::optional("--evidence", request.evidence.as_deref(), "")?;
    if request.dry_run || call.caller.agent().is_none() {
        return Ok(evidence);
    }
    let fault = if call.caller.is_unattended {
        "no user speaks in this session, and only the user decides where the records go"
    } else if evidence.is_empty() {
        "--evidence is missing: where the records go is the user's decision"
    } else {
        return Ok(evidence);
    };
    Err(Error::new(Code::NeedsUser, fault).hint(
        "show the user what the same command says with --dry-run; they can run it themselves, or you give their words as --evidence",
    ))
}
