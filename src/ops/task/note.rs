//! Recording progress on a task.

use super::arguments::{OnOwnTask, TextArg};
use super::complete::artifacts;
use super::limits::DOMAIN_STAGE;
use super::run::TaskChanged;
use crate::model::rules::TaskCommand;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[command(flatten)]
    #[serde(flatten)]
    pub text: TextArg,
    /// A file or folder that the note is about (repeatable)
    #[arg(long = "artifact", value_name = "PATH")]
    #[serde(default)]
    pub artifacts: Vec<String>,
    /// The stage that the work has reached, in your own words
    #[arg(long)]
    pub domain_stage: Option<String>,
}

pub fn note(call: &Call, mut request: OnOwnTask<Note>) -> Result<TaskChanged> {
    let text = request.flags.text.read(call)?;
    request.run(call, Action::Note, |change, flags| {
        let mut faults = Faults::default();
        let artifacts = faults.take(artifacts(&change.layer, &flags.artifacts));
        let domain_stage = flags.domain_stage.as_deref().map(|stage| faults.take(DOMAIN_STAGE.check(stage)));
        faults.finish().map(|()| TaskCommand::Note { text, artifacts, domain_stage })
    })
}
