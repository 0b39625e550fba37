//! The one place that reads the environment.
#![expect(clippy::disallowed_methods, reason = "this module is the door")]

use std::path::PathBuf;

pub const ACTOR_VARIABLE: &str = "AGENT_TEAM_ACTOR";

/// A variable's trimmed value; a blank one counts as unset.
pub fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.to_string_lossy().trim().is_empty()).map(PathBuf::from)
}

/// Expands a leading `~`, which no shell has done for a quoted value or an MCP call.
pub fn expand_home(path: impl Into<PathBuf>) -> PathBuf {
    let path = path.into();
    match path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))) {
        Some(expanded) => expanded,
        None => path,
    }
}

/// Whether a program of this name would be found on `PATH`.
pub fn is_on_path(program: &str) -> bool {
    let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&file).is_file())
}
