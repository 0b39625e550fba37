//! The layer's version file.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::Extra;
use crate::error::{Code, Error, PROGRAM, Result};

pub const VERSION: &str = "2.0.0";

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
    #[serde(flatten)]
    pub extra: Extra,
}

impl Protocol {
    pub fn new(generated_on: String, timezone: Option<String>) -> Self {
        let protocol_version = VERSION.to_owned();
        Self { protocol_version, generator: PROGRAM.into(), generated_on, timezone, extra: Extra::default() }
    }

    /// Refuses a layer of any other version. `upgrade` gives the hint for an older one.
    pub fn require_current(&self, upgrade: impl FnOnce() -> String) -> Result<()> {
        let found = &self.protocol_version;
        if !is_older(found)? {
            return Ok(());
        }
        Err(mismatch(found, "older").hint_command(upgrade()))
    }
}

/// Whether a layer of this version needs an upgrade. One that is newer than this program is refused.
pub fn is_older(found: &str) -> Result<bool> {
    match version(found)?.cmp(&version(VERSION)?) {
        Ordering::Greater => {
            Err(mismatch(found, "newer").hint("update the agent-team program, then run this command again"))
        }
        order => Ok(order.is_lt()),
    }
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
