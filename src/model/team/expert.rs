//! The record of an expert that a department works as.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::json::Extra;

/// The folder within the layer that holds the pinned copies of expert packages.
pub const PINNED_EXPERTS: &str = "experts";

/// It holds all that `onboard`, `status` and the board show, so none of them opens a package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PinnedExpert {
    /// The package's name.
    pub package: String,
    /// The Agent ID of the persona within the package.
    pub agent: String,
    /// The persona's profession and name in the layer's language: `Changelog Editor (Wen)`.
    pub title: String,
    pub version: String,
    /// A digest of the pinned files.
    pub digest: String,
    pub max_turns: u32,
    pub actor: String,
    pub evidence: String,
    pub at: String,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One `expert use`: who changed a department's experts, and on whose word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExpertChange {
    pub at: String,
    pub actor: String,
    pub evidence: String,
    /// The experts from then on, each as `package:agent`.
    pub experts: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl PinnedExpert {
    /// `package:agent`, as `expert use` takes it.
    pub fn label(&self) -> String {
        format!("{}:{}", self.package, self.agent)
    }

    /// The pinned copy's folder within the layer. Other contents get another folder, so none is ever rewritten.
    pub fn folder(&self) -> String {
        format!("{PINNED_EXPERTS}/{}-{}", self.package, self.digest)
    }
}
