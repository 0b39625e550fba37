//! The session that a host names to its MCP server: whether that still holds, and what it may call itself.

use std::path::PathBuf;

use super::Call;
use super::change::Snapshot;
use crate::error::{Code, Error, Result};
use crate::model::ids;
use crate::model::lang::LOCKS;
use crate::model::task::Key;
use crate::store::{Depth, Layer, disk};

/// Ends the mark of a session that was opened again after a window left it.
const RESUMED: &str = " resumed";

/// Refuses a `label` that names a session on record, if the host says that another one on record is calling.
pub fn require_own_name(call: &Call, argument: &str, label: &str) -> Result<()> {
    let Some(thread) = call.caller.session_ids.first() else { return Ok(()) };
    let layer = call.layer()?;
    let team = layer.team()?;
    let Some(named) = team.session_named(label.trim()).filter(|named| named.thread != *thread) else { return Ok(()) };
    let own = match team.session(thread) {
        Some(session) => session.actor(),
        None => match Snapshot::of(call, layer, team, Depth::Open)?.index.with_key(Key::Thread(thread))?.pop() {
            Some(task) => format!("the temporary session of {task}"),
            None => return Ok(()),
        },
    };
    Err(Error::new(Code::WrongActor, format!("{argument} names {}, but this call comes from {own}", named.actor()))
        .hint(format!("leave {argument} out, and leave that session's steps to it")))
}

/// Notes that a window has left this session for another, while its MCP server goes on with this id.
/// A session that is not on record may yet be resumed elsewhere and given a department or a task.
pub fn session_left(call: &Call, thread: &str) -> Result<()> {
    let layer = call.layer()?;
    disk::make_folders(layer.folder(), LOCKS)?;
    disk::replace_unsynced(&mark_path(&layer, thread)?, ids::random_hex(16))
}

pub(super) fn session_resumed(layer: &Layer, thread: &str) -> Result<()> {
    let Some(departure) = last_departure(layer, thread) else { return Ok(()) };
    disk::replace_unsynced(&mark_path(layer, thread)?, departure + RESUMED)
}

/// A word that differs each time that a window leaves this session.
pub fn last_departure(layer: &Layer, thread: &str) -> Option<String> {
    mark(layer, thread).map(|mark| mark.trim_end_matches(RESUMED).to_owned())
}

/// Whether a server still speaks for `thread`, given the [`last_departure`] before it started.
/// One that saw the session end never does again: it may be another window that has resumed it.
pub fn is_current(layer: &Layer, thread: &str, departure: Option<&str>) -> bool {
    mark(layer, thread).is_none_or(|mark| departure.is_some() && mark.strip_suffix(RESUMED) == departure)
}

fn mark(layer: &Layer, thread: &str) -> Option<String> {
    disk::read_text(&mark_path(layer, thread).ok()?, 100).ok()?
}

fn mark_path(layer: &Layer, thread: &str) -> Result<PathBuf> {
    layer.path(&format!("{LOCKS}/left-{}", ids::short_digest(thread)))
}
