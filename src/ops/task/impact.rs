//! Saying what a task will touch, so that it can run beside outsourced work.

use super::arguments::OnTask;
use super::run::TaskChanged;
use crate::model::rules::TaskCommand;
use crate::model::task::Footprint;
use crate::ops::prelude::*;
use crate::store::project_files;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct ImpactArgs {
    /// A file or folder that the task may change (repeatable)
    #[arg(long = "write-path", value_name = "PATH", required = true)]
    pub write_paths: Vec<String>,
    /// The name of an interface or format that it changes (repeatable)
    #[arg(long = "shared-contract", value_name = "NAME")]
    #[serde(default)]
    pub shared_contracts: Vec<String>,
    /// What it does outside the project (repeatable) [default: none]
    #[arg(long = "external-effect", value_name = "TEXT")]
    #[serde(default)]
    pub external_effects: Vec<String>,
}

impl ImpactArgs {
    pub fn footprint(&self) -> Result<Footprint> {
        Footprint::from_flags(&self.write_paths, &self.shared_contracts, &self.external_effects)
    }
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct DeclareImpact {
    #[command(flatten)]
    #[serde(flatten)]
    pub impact: ImpactArgs,
    /// The revision that the work starts from [default: HEAD]
    #[arg(long)]
    pub base_revision: Option<String>,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
}

pub fn declare_impact(call: &Call, request: OnTask<DeclareImpact>) -> Result<TaskChanged> {
    request.run(call, Action::DeclareImpact, |change, flags| {
        let mut faults = Faults::default();
        let footprint = faults.take(flags.impact.footprint());
        let base = text::line_or("--base-revision", flags.base_revision.as_deref(), 300, "HEAD");
        let base =
            faults.take(base.and_then(|base| project_files::require_revision(&change.layer, &base).map(|()| base)));
        faults.finish().map(|()| TaskCommand::DeclareImpact {
            footprint,
            base,
            revision: flags.expected_revision,
            asks_admission: false,
        })
    })
}
