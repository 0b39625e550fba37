//! What a task will touch, and whether two tasks can run side by side.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Faults, Result};
use crate::model::json::Extra;
use crate::model::{TaskId, paths, text, words};

words! {
    Admission {
        Safe = "safe",
        Manual = "manual",
        WaitingBase = "waiting_base",
        Unsafe = "unsafe",
    }
}

const NO_EFFECT: &str = "none";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    pub write_paths: Vec<String>,
    pub shared_contracts: Vec<String>,
    /// `["none"]`, or what the task does outside the project.
    pub external_effects: Vec<String>,
    pub base_revision: String,
    pub owner_task: TaskId,
    /// The last verdict on running beside other work.
    pub admission: Admission,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Impact {
    pub fn new(owner_task: TaskId, footprint: Footprint, base_revision: String, admission: Admission) -> Self {
        let Footprint { write_paths, shared_contracts, external_effects } = footprint;
        Self {
            write_paths,
            shared_contracts,
            external_effects,
            base_revision,
            owner_task,
            admission,
            extra: Extra::default(),
        }
    }

    pub fn footprint(&self) -> Footprint {
        Footprint {
            write_paths: self.write_paths.clone(),
            shared_contracts: self.shared_contracts.clone(),
            external_effects: self.external_effects.clone(),
        }
    }

    pub(super) fn validate(&self, owner: TaskId) -> Result<()> {
        let mut faults = Faults::default();
        faults.require(self.owner_task == owner, "impact_declaration belongs to another task");
        faults.require(!self.write_paths.is_empty(), "impact_declaration has no write path");
        faults.require(!self.external_effects.is_empty(), "impact_declaration has no external_effects");
        faults.finish()
    }
}

/// The part of a declaration that can clash with another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    pub write_paths: Vec<String>,
    pub shared_contracts: Vec<String>,
    pub external_effects: Vec<String>,
}

impl Footprint {
    /// From the values of `--write-path`, `--shared-contract` and `--external-effect`.
    pub fn from_flags(write_paths: &[String], contracts: &[String], effects: &[String]) -> Result<Self> {
        let mut faults = Faults::default();
        let write_paths = faults.each(write_paths, |path| paths::write_path(path));
        let shared_contracts = faults.each(contracts, |name| text::line("--shared-contract", name, paths::LIMIT));
        let mut external_effects = faults.each(effects, |name| text::line("--external-effect", name, paths::LIMIT));
        if external_effects.is_empty() {
            external_effects.push(NO_EFFECT.to_owned());
        }
        for (flag, values) in [
            ("--write-path", &write_paths),
            ("--shared-contract", &shared_contracts),
            ("--external-effect", &external_effects),
        ] {
            if let Some((_, twice)) = values.iter().enumerate().find(|(at, value)| values[..*at].contains(value)) {
                faults.add(Error::invalid(format!("{flag} {twice:?} is given twice")));
            }
        }
        let alone = external_effects.len() == 1 || !external_effects.iter().any(|effect| effect == NO_EFFECT);
        faults.require(alone, "--external-effect none must stand alone");
        faults.finish().map(|()| Self { write_paths, shared_contracts, external_effects })
    }

    pub fn has_external_effects(&self) -> bool {
        self.external_effects != [NO_EFFECT]
    }

    /// Why the two cannot run at once, if they cannot.
    pub fn clash(&self, other: &Self) -> Option<String> {
        let shared_path = || {
            let overlaps = |ours: &&String| other.write_paths.iter().any(|theirs| paths::overlap(ours, theirs));
            self.write_paths.iter().find(overlaps).map(|path| format!("both write to {path}"))
        };
        let shared_contract = || {
            let contract = self.shared_contracts.iter().find(|ours| other.shared_contracts.contains(ours))?;
            Some(format!("both change the contract {contract}"))
        };
        let outside = || {
            let acting = [self, other].into_iter().find(|footprint| footprint.has_external_effects())?;
            Some(format!("one has external effects ({})", text::list(&acting.external_effects)))
        };
        shared_path().or_else(shared_contract).or_else(outside)
    }
}
