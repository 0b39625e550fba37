//! The one place that reads the environment.
#![expect(clippy::disallowed_methods, reason = "other modules read the environment through this one")]

use std::path::PathBuf;

pub const ACTOR_VARIABLE: &str = "AGENT_TEAM_ACTOR";

/// A variable's trimmed value; a blank one counts as unset.
pub fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.to_string_lossy().trim().is_empty()).map(PathBuf::from)
}

/// Expands a leading `~`, because no shell has done that for a quoted value or in an MCP call.
pub fn expand_home(path: impl Into<PathBuf>) -> PathBuf {
    let path = path.into();
    match path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))) {
        Some(expanded) => expanded,
        None => path,
    }
}
