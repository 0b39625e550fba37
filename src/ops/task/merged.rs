//! Acknowledging what lost when two versions of a task were merged.

use super::arguments::OnTask;
use super::run::TaskChanged;
use crate::model::rules::TaskCommand;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct AckMerge {
    /// What was done about it
    #[arg(long)]
    pub reason: Option<String>,
}

impl AckMerge {
    pub(crate) fn checked_reason(&self) -> Result<String> {
        text::line_or("--reason", self.reason.as_deref(), 1000, "")
    }
}

pub fn ack_merge(call: &Call, request: OnTask<AckMerge>) -> Result<TaskChanged> {
    request.run(call, Action::AckMerge, |_, flags| Ok(TaskCommand::AckMerge { reason: flags.checked_reason()? }))
}
