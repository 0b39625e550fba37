//! Acknowledging what lost when two versions of a department's entry were merged.

use super::entry::{SessionChanged, update};
use crate::model::rules::SessionCommand;
use crate::ops::prelude::*;
use crate::ops::task::{self, ActorArg};

#[derive(Clone, Debug, Args, Serialize)]
pub struct AckDepartmentMerge {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub flags: task::AckMerge,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn ack_merge(call: &Call, request: AckDepartmentMerge) -> Result<SessionChanged> {
    let mut change = Change::begin(call)?;
    change.permit(Action::AckMerge, "--actor", request.actor.actor.as_deref())?;
    let command = SessionCommand::AckMerge { reason: request.flags.checked_reason()? };
    update(change, &request.department, ("ack-merge", &request), command, |name, _| {
        receipt!("SESSION_MERGE_SEEN", name)
    })
}
