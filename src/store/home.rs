//! The user's own folder. It lies outside every repository, so nothing that is cloned or pulled can write in it.

use std::path::{Path, PathBuf};

use super::disk;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::ids;

pub const VARIABLE: &str = "AGENT_TEAM_HOME";

/// Where the folder lies. It may not exist yet.
pub fn folder() -> Result<PathBuf> {
    let chosen = env::path(VARIABLE).map(env::expand_home).or_else(|| Some(dirs::data_dir()?.join("agent-team")));
    chosen.and_then(|folder| std::path::absolute(folder).ok()).ok_or_else(|| missing(VARIABLE))
}

/// The error for an account without a home folder. `variable` names another place.
pub fn missing(variable: &str) -> Error {
    Error::new(Code::NotFound, "there is no home folder").hint(format!("set {variable}"))
}

/// Where the user's private files for the project at this path lie. It may not exist yet.
pub fn project_folder(project: &Path) -> Result<PathBuf> {
    Ok(folder()?.join(relative(project)))
}

/// As [`project_folder`], made if it is missing, and closed to other accounts.
pub fn make_project_folder(project: &Path) -> Result<PathBuf> {
    disk::make_private_folder(&folder()?, &relative(project))
}

/// Writes one of the user's private files for the project, and returns its path.
pub fn write_private(project: &Path, name: &str, text: &str) -> Result<PathBuf> {
    let file = make_project_folder(project)?.join(name);
    disk::replace(&file, text)?;
    disk::set_mode(&file, Some(0o600)).map(|()| file)
}

fn relative(project: &Path) -> String {
    format!("projects/{}", ids::short_digest(project.as_os_str().as_encoded_bytes()))
}
