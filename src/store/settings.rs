//! The user's own settings. They may name commands to run, so they are never read from a repository.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{disk, home};
use crate::error::{Error, Result};
use crate::model::endings;
use crate::model::host::{Host, PermissionMode};
use crate::model::run::choice::HostChoice;
use crate::model::run::limits::LimitChoice;

const FILE: &str = "settings.toml";
const LIMIT: u64 = 1 << 20;

/// Unknown keys are refused, because a misspelt one would switch its feature off without a word.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub notify: Option<NotifySettings>,
    #[serde(default)]
    pub run: RunSettings,
}

/// What `run` uses where its flags are silent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    pub host: Option<Host>,
    pub acp: Option<String>,
    pub model: Option<String>,
    pub permission_mode: Option<PermissionMode>,
    pub auto_shift: bool,
    /// By name or role id. The file serves every project, so one that a team lacks is no fault.
    pub departments: BTreeMap<String, HostChoice>,
    /// The command line of a host that is not on `PATH` under its usual name.
    pub programs: BTreeMap<Host, String>,
    pub limits: LimitChoice,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotifySettings {
    /// A line for the system's shell. A blank one is not run.
    #[serde(default)]
    pub command: String,
    pub timeout_seconds: Option<std::num::NonZeroU32>,
}

/// The defaults, if there is no file.
pub fn load() -> Result<Settings> {
    let path = home::folder()?.join(FILE);
    // People keep such files in a folder of their own, and link them here.
    let real = disk::canonical(&path).unwrap_or(path);
    let Some(text) = disk::read_text(&real, LIMIT)? else { return Ok(Settings::default()) };
    // A shell would take the carriage returns in a command of several lines for part of it.
    let text = endings::with_lf(&text);
    toml_edit::de::from_str(&text).map_err(|error| {
        // The line itself is not quoted, since it may hold a webhook's secret address.
        let line = error.span().map(|span| format!(", line {}", text[..span.start].matches('\n').count() + 1));
        Error::invalid(format!("{FILE}{}: {}", line.unwrap_or_default(), error.message().trim()))
    })
}
