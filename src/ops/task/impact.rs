//! Saying what a task will touch, so that it can run beside outsourced work.

use super::arguments::OnTask;
use super::run::TaskChanged;
use crate::git::Repo;
use crate::model::rules::TaskCommand;
use crate::model::task::Footprint;
use crate::ops::prelude::*;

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
    // Git is asked before the lock is taken.
    let base = checked_base(call, request.flags.base_revision.as_deref());
    request.run(call, Action::DeclareImpact, |_, flags| {
        let mut faults = Faults::default();
        let footprint = faults.take(flags.impact.footprint());
        let base = faults.take(base);
        faults.finish().map(|()| TaskCommand::DeclareImpact {
            footprint,
            base,
            revision: flags.expected_revision,
            asks_admission: false,
        })
    })
}

/// Refuses a base that names no commit. `HEAD` will do even in a project that has none yet.
fn checked_base(call: &Call, given: Option<&str>) -> Result<String> {
    let base = text::line_or("--base-revision", given, 300, "HEAD")?;
    if base == "HEAD" {
        return Ok(base);
    }
    match Repo::open(call.layer()?.root()).and_then(|repo| repo.resolve("--base-revision", &base)) {
        Err(error) if error.code == Code::NotFound => {
            Err(Error::flag("--base-revision", format!("{base:?} names no commit of the project")))
        }
        found => found.map(|_| base),
    }
}
