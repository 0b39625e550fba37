//! The freeze switch: while it is on, work may be finished or closed, but none may start.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::{self, Extra, is_default};
use super::rules::Refusal;
use super::{ids, words};
use crate::clock::Timestamp;
use crate::error::{Code, Error, Result};

words! {
    #[derive(Default)]
    WorkMode {
        #[default]
        Normal = "normal",
        Frozen = "frozen",
    }
}

words! {
    DispatchAction {
        Freeze = "freeze",
        Unfreeze = "unfreeze",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DispatchControl {
    pub schema_version: u32,
    pub mode: WorkMode,
    pub updated_at: String,
    pub history: Vec<DispatchEvent>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DispatchEvent {
    pub at: Timestamp,
    pub action: DispatchAction,
    pub actor: String,
    pub evidence: String,
    /// Where the user did it themselves: `terminal`, `board` or `tunnel`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub via: String,
    /// Its place in the history when it was written, from 1. Protocol 2.0.0 recorded neither this nor `id`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: usize,
    /// A digest of this event and those before it. The ids put two versions of the file in order.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Default for DispatchControl {
    fn default() -> Self {
        Self {
            schema_version: 1,
            mode: WorkMode::Normal,
            updated_at: String::new(),
            history: Vec::new(),
            extra: Extra::default(),
        }
    }
}

impl DispatchControl {
    pub fn validate(&self) -> Result<()> {
        let last_froze = self.history.last().is_some_and(|event| event.action == DispatchAction::Freeze);
        if last_froze == self.is_frozen() {
            return Ok(());
        }
        Err(Error::new(Code::Damaged, format!("mode is {} but its history says otherwise", self.mode)))
    }

    pub fn is_frozen(&self) -> bool {
        self.mode == WorkMode::Frozen
    }

    pub fn set(&mut self, mode: WorkMode, at: Timestamp, actor: String, evidence: String) {
        let action = if mode == WorkMode::Frozen { DispatchAction::Freeze } else { DispatchAction::Unfreeze };
        self.mode = mode;
        self.updated_at = at.to_string();
        let revision = self.history.len() + 1;
        let id = ids::short_digest(format!("{} {actor} {evidence}", json::render(self)));
        self.history.push(DispatchEvent {
            at,
            action,
            actor,
            evidence,
            via: String::new(),
            revision,
            id,
            extra: Extra::default(),
        });
    }

    pub fn require_unfrozen(&self) -> Result<(), Refusal> {
        match self.history.last() {
            Some(event) if self.is_frozen() => Err(Refusal::Frozen(event.clone().into())),
            _ => Ok(()),
        }
    }
}
