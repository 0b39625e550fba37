//! What nearly every operation needs.

pub use clap::Args;
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};

pub use super::change::Change;
pub use super::snapshot::Snapshot;
pub use super::{Call, Outcome};
pub use crate::error::{Code, Error, Faults, Result};
pub use crate::model::lang::in_project;
pub(crate) use crate::model::text::receipt;
pub use crate::model::{Action, Lang, TaskId, evidence, ids, text};
pub use crate::random;
pub use crate::store::{Check, Layer, disk};
