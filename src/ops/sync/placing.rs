//! The part of a move that concerns the code branches: the ignore rules, the mark in the version file, and the index.

use crate::git::Repo;
use crate::model::json;
use crate::model::lang::LAYER;
use crate::model::managed::Markers;
use crate::model::protocol::{self, Protocol};
use crate::model::sharing::{Placement, RecordsPlace, SharedFile, ignore_rules};
use crate::ops::prelude::*;
use crate::store::draft::Draft;
use crate::views::documents::GIT_BLOCK;

/// It comes after the layer's other block, whose rules it overrules.
const IGNORE_BLOCK: Markers = Markers::hash("agent-team-share");
const IGNORE_FILE: &str = ".gitignore";

pub(super) const HOW_TO_PULL: &str = "this branch still tracks the records, so pull the commit that moved them | if git \
     refuses because of them, git restore docs/collaboration puts its versions back, and the safe copies keep yours";

/// The shared files that git tracks, by their paths within the layer.
pub(super) fn tracked_records(repo: &Repo, layer: &Layer) -> Result<Vec<String>> {
    Ok(repo.tracked_in_layer()?.into_iter().filter(|file| SharedFile::of(file, layer.lang).is_some()).collect())
}

fn with_share_rules(rules: &str, lang: Lang) -> Result<String> {
    // If the other block is missing, it gets its place first, so that a repair does not put it last.
    let rules = if GIT_BLOCK.find(rules)?.is_some() { rules.to_owned() } else { GIT_BLOCK.put(rules, "")? };
    IGNORE_BLOCK.put(&rules, &ignore_rules(lang))
}

/// Plans the two files that say where the records are.
fn plan(layer: &Layer, placement: Placement) -> Result<Draft> {
    let mut draft = Draft::new(layer.root());
    let rules = layer.read(IGNORE_FILE)?.unwrap_or_default();
    let rules = match placement.place {
        RecordsPlace::Code => IGNORE_BLOCK.remove(&rules),
        _ => with_share_rules(&rules, layer.lang),
    };
    draft.write(&in_project(IGNORE_FILE), rules.map_err(|error| error.at(in_project(IGNORE_FILE)))?)?;
    // Version 2.0.0 would take a fresh clone for a damaged team, and claim what another machine holds.
    let protocol =
        Protocol { protocol_version: protocol::VERSION.into(), records: Some(placement), ..layer.protocol.clone() };
    if protocol != layer.protocol {
        draft.write(&in_project(layer.names().protocol), json::render(&protocol))?;
    }
    Ok(draft)
}

/// Refuses what would stop [`place`] halfway, and returns whether that has anything to write.
pub(super) fn check(layer: &Layer, repo: Option<&Repo>, placement: Placement) -> Result<bool> {
    if layer.is_git_busy() {
        return Err(Error::new(Code::Conflict, "git is in the middle of a merge, a rebase or the like")
            .hint("finish that, then run the same command again"));
    }
    repo.iter().try_for_each(|repo| repo.require_writable())?;
    Ok(plan(layer, placement)?.edits().next().is_some())
}

/// Marks where the records are, and returns how many git has stopped tracking. Each step is safe to repeat.
pub(super) fn place(call: &Call, layer: &Layer, repo: Option<&Repo>, placement: Placement) -> Result<usize> {
    let mut layer = layer.clone();
    let lock = layer.lock_records()?;
    if placement.place == RecordsPlace::Code {
        crate::ops::change::warn_of_backups(call, &layer.restore_all()?);
    } else {
        // Git overwrites or removes an ignored file without a word, on the way to an older branch and back.
        layer.keep_shared_files()?;
    }
    let draft = plan(&layer, placement)?;
    draft.apply()?;
    layer.keep_edits(&draft)?;
    drop(lock);
    let Some(repo) = repo.filter(|_| placement.place != RecordsPlace::Code) else { return Ok(0) };
    let tracked = tracked_records(repo, &layer)?;
    repo.untrack(&tracked).map(|()| tracked.len())
}

/// The command that records the move on the code branch, unless that is committed already.
pub(super) fn commit_command(
    layer: &Layer,
    repo: Option<&Repo>,
    place: RecordsPlace,
    is_due: bool,
) -> Result<Option<String>> {
    let Some(repo) = repo else { return Ok(None) };
    if !is_due && !repo.has_uncommitted_in_layer()? {
        return Ok(None);
    }
    let is_here = std::env::current_dir().is_ok_and(|here| here == layer.root());
    let git = if is_here {
        "git".to_owned()
    } else {
        format!("git -C {}", text::shell_word(&layer.root().to_string_lossy()))
    };
    let title = match place {
        RecordsPlace::Code => "Keep the records of the team with the code again",
        _ => "Move the records of the team off the code branches",
    };
    Ok(Some(format!("{git} add {LAYER} && {git} commit -m {}", text::shell_word(title))))
}
