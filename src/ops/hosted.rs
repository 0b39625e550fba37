//! Noticing that an MCP server no longer speaks for the session that started it.
//!
//! Claude Code gives its MCP server a session id only once. After `/clear` or `/resume` the window holds another
//! session, but the server keeps running with the old id. So the hook leaves a mark in `.locks/` when a window leaves a
//! session, and the server looks for that mark before it uses the id.
//!
//! Under `claude --continue` the server even starts with an id that no session ever has. Where the hook and the server
//! can tell that they run in the same window, the hook therefore notes which session that window holds now.

use crate::env;
use crate::model::lang::LOCKS;
use crate::ops::prelude::*;

/// Ends the mark of a session that was opened again after a window left it.
const RESUMED: &str = " resumed";

/// Notes that a window has left this session. That is done for unregistered sessions too, because one may be resumed
/// in another window and given a department or a task there.
pub fn session_left(call: &Call, thread: &str) -> Result<()> {
    let layer = call.layer()?;
    disk::replace_unsynced(&layer.path_for_writing(&mark_file(thread))?, random::hex(12))
}

/// Notes that the window of Claude Code in which this hook runs holds this session.
pub fn window_holds(call: &Call, thread: &str) -> Result<()> {
    let Some(file) = window_file() else { return Ok(()) };
    disk::replace_unsynced(&call.layer()?.path_for_writing(&file)?, thread)
}

/// The session that this server's window holds, if its hook has said.
pub fn session_in_window(layer: &Layer) -> Option<String> {
    disk::read_text(&layer.path(&window_file()?).ok()?, 1000).ok()?
}

/// Each window has a socket that is named for its process. Its time tells it from an earlier one with the same number.
fn window_file() -> Option<String> {
    let socket = env::path("CLAUDE_CODE_MESSAGING_SOCKET").filter(|_| cfg!(unix))?;
    let made = socket.metadata().ok()?.modified().ok()?;
    Some(format!("{LOCKS}/window-{}", ids::short_digest(format!("{socket:?} {made:?}"))))
}

pub(super) fn session_resumed(layer: &Layer, thread: &str) -> Result<()> {
    let Some(departure) = last_departure(layer, thread) else { return Ok(()) };
    disk::replace_unsynced(&layer.path(&mark_file(thread))?, departure + RESUMED)
}

/// A word that differs each time that a window leaves this session.
pub fn last_departure(layer: &Layer, thread: &str) -> Option<String> {
    mark(layer, thread).map(|mark| mark.trim_end_matches(RESUMED).to_owned())
}

/// Whether a server still speaks for `thread`, given the [`last_departure`] before it started. A server that was
/// running when the session was left never speaks for it again, because another window may be the one that resumed it.
pub fn is_current(layer: &Layer, thread: &str, departure: Option<&str>) -> bool {
    mark(layer, thread).is_none_or(|mark| departure.is_some() && mark.strip_suffix(RESUMED) == departure)
}

fn mark(layer: &Layer, thread: &str) -> Option<String> {
    disk::read_text(&layer.path(&mark_file(thread)).ok()?, 100).ok()?
}

fn mark_file(thread: &str) -> String {
    format!("{LOCKS}/left-{}", ids::short_digest(thread))
}
