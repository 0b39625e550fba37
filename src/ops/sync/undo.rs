//! `share --undo`: the records go back to the code branches. The remote's branch is left as it is.

use super::exchange::Errand;
use super::{Moved, placing};
use crate::git::Repo;
use crate::model::sharing::{BRANCH, Placement, RecordsPlace, Sending};
use crate::ops::prelude::*;

/// The caller holds the lock of exchanges.
pub(super) fn undo(call: &Call, layer: &Layer, repo: Option<&Repo>, dry_run: bool) -> Result<Moved> {
    // A clone that has not joined has nothing to put back.
    call.layer()?;
    let sharing = layer.sharing();
    let before = Placement::of(&layer.protocol);
    if sharing.is_none() && layer.protocol.records.is_none() {
        return Ok(Moved::planned(layer, RecordsPlace::Code, dry_run).explained(layer.lang));
    }
    let mut placement = before.moved_to(RecordsPlace::Code);
    if let Some(sharing) = &sharing {
        // This branch may never have got the commit of the move.
        placement.revision = placement.revision.max(sharing.revision.saturating_add(1));
    }
    let has_edits = placing::check(layer, repo, placement)?;
    if !dry_run {
        // Somebody who stops sharing wants nothing more pushed. What is unsent goes with the code.
        if let Some(sharing) = &sharing
            && let Err(error) = (Errand { sending: Sending::Never, ..Errand::new(call, layer, sharing) }).run()
        {
            let kept = format!("what others sent since the last sync is only in their clones and on {BRANCH}");
            call.warn("SHARE_NOT_FETCHED", format_args!("{error} | {kept}"));
        }
        placing::place(call, layer, repo, placement)?;
        layer.end_sharing()?;
    }
    let remote = sharing.map(|sharing| sharing.remote);
    let moved = Moved {
        address: remote.as_ref().zip(repo).and_then(|(name, repo)| repo.remote_address(name).ok()),
        remote,
        commit_with: placing::commit_command(layer, repo, RecordsPlace::Code, dry_run && has_edits)?,
        ..Moved::planned(layer, RecordsPlace::Code, dry_run)
    };
    Ok(moved.explained(layer.lang))
}
