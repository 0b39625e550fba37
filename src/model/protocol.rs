//! The layer's version file, and the rule on versions.
//!
//! A layer keeps its version for as long as a program of that version reads it rightly. The first write that such a
//! program would misread raises the version, so that it asks to be updated. [`needed_by`] says which writes those are.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::host::Host;
use super::json::{self, Extra};
use super::rules::Record;
use super::sharing::Placement;
use super::task::{ObjectionState, ResolutionState, Task, TrialState};
use super::team::Team;
use crate::error::{Code, Error, PROGRAM, Result};

/// The version of a new layer, and the newest that this program reads.
pub const VERSION: &str = "2.1.0";
/// The oldest version that opens without an upgrade.
pub const OLDEST: &str = "2.0.0";

/// The lowest version whose program reads this record rightly. Whatever adds a key that holds work up, such as a new
/// gate, adds it here.
pub fn needed_by(record: &Record) -> &'static str {
    match record {
        Record::Task(task) if has_gate_of_2_1(task) => "2.1.0",
        Record::Team(team) if has_host_of_2_1(team) => "2.1.0",
        // Version 2.0.0 would start the work of a department that another machine holds.
        Record::Team(team) if team.departments.values().any(|department| department.holder.is_some()) => "2.1.0",
        _ => OLDEST,
    }
}

/// Version 2.0.0 calls the session state damaged if it names a host that it does not know.
fn has_host_of_2_1(team: &Team) -> bool {
    let mut hosts = team.departments.values().flat_map(|department| department.hosts.values());
    hosts.any(|host| !matches!(host.known(), Some(Host::Claude | Host::Codex | Host::CodeBuddy)))
}

/// Version 2.0.0 would start what waits for an objection or a rejection, and take an answer without its guard.
/// It could not read a request that was answered, and would queue no audit for `review_by`.
/// It would take a question that `ask` made for work, and complete a task without its checks.
fn has_gate_of_2_1(task: &Task) -> bool {
    let verdicts = task.verdict.iter().chain(task.earlier_rounds.iter().filter_map(|round| round.verdict.as_ref()));
    let mut objections = verdicts.filter_map(|verdict| verdict.objection.as_ref());
    objections.any(|objection| objection.state.known().is_none_or(|state| state == ObjectionState::Standing))
        || task.trial.as_ref().is_some_and(|trial| trial.state == TrialState::Rejected)
        || !task.rejection.is_empty()
        || !task.reworded.is_empty()
        || !task.checks.is_empty()
        || task.resolution.as_ref().is_some_and(|closed| closed.state == ResolutionState::Answered)
        || task.question_only
        || !task.review_by.is_empty()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Protocol {
    pub protocol_version: String,
    #[serde(default)]
    pub generator: String,
    /// The date of the last scaffold operation that changed anything.
    #[serde(default)]
    pub generated_on: String,
    /// The IANA zone of every date and week in the layer. Without it, each machine uses its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// Tells this layer from another that was scaffolded in the same place. It never changes. 2.0.0 gave none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer_id: Option<String>,
    /// The document that describes the project, if that is not `docs/spec.md`. 2.0.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foundation: Option<String>,
    /// Where the records are, once `share` has moved them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub records: Option<Placement>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Protocol {
    pub fn new(generated_on: String, timezone: Option<String>) -> Self {
        let protocol_version = VERSION.to_owned();
        Self {
            protocol_version,
            generator: PROGRAM.into(),
            generated_on,
            timezone,
            layer_id: None,
            foundation: None,
            records: None,
            extra: Extra::default(),
        }
    }

    /// Refuses a layer of a version that this program does not open. `upgrade` gives the hint for an older one.
    pub fn require_current(&self, upgrade: impl FnOnce() -> String) -> Result<()> {
        let found = &self.protocol_version;
        if !is_older(found)? {
            return Ok(());
        }
        Err(mismatch(found, "older").hint_command(upgrade()))
    }
}

/// Of two versions of one layer's version file, the one that a merge keeps.
pub fn later(one: Protocol, other: Protocol) -> Protocol {
    std::cmp::max_by_key(one, other, |it| {
        (version(&it.protocol_version).ok(), Placement::of(it).revision, it.generated_on.clone(), json::render(it))
    })
}

/// Whether a layer of this version needs an upgrade. One that is newer than this program is refused.
pub fn is_older(found: &str) -> Result<bool> {
    if version(found)? > version(VERSION)? {
        return Err(mismatch(found, "newer").hint("update the agent-team program, then run this command again"));
    }
    Ok(is_before(found, OLDEST))
}

/// Text that is no version comes before any that is.
pub fn is_before(one: &str, other: &str) -> bool {
    version(one).ok() < version(other).ok()
}

fn mismatch(found: &str, relation: &str) -> Error {
    Error::new(Code::Protocol, format!("the layer has protocol {found}, {relation} than this program's {VERSION}"))
}

/// The numbers of a version, in an order that compares.
pub fn version(text: &str) -> Result<[u32; 3]> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[major, minor]) => Ok([major, minor, 0]),
        Some(&[major, minor, patch]) => Ok([major, minor, patch]),
        _ => Err(Error::new(Code::Damaged, format!("protocol_version {text:?} is not a version"))),
    }
}
