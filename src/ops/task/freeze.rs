//! The switch that stops new work from starting.

use super::arguments::ActorArg;
use crate::model::dispatch::{DispatchControl, WorkMode};
use crate::model::rules::Command;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Args)]
pub struct Freeze {
    /// Why new work stops
    #[arg(long)]
    pub evidence: String,
    #[command(flatten)]
    pub actor: ActorArg,
}

#[derive(Clone, Debug, Args)]
pub struct Unfreeze {
    /// Where the user said to go on
    #[arg(long)]
    pub user_confirmation: String,
    #[command(flatten)]
    pub actor: ActorArg,
}

#[derive(Debug, Serialize)]
pub struct ModeOfWork {
    #[serde(skip)]
    token: &'static str,
    #[serde(flatten)]
    pub dispatch: DispatchControl,
    pub idempotent: bool,
}

impl Outcome for ModeOfWork {
    fn text(&self) -> String {
        let idempotent = if self.idempotent { " | idempotent" } else { "" };
        format!("{} | {}{idempotent} | history:{}", self.token, self.dispatch.mode, self.dispatch.history.len())
    }
}

pub fn freeze(call: &Call, request: Freeze) -> Result<ModeOfWork> {
    let evidence = evidence::line("--evidence", &request.evidence)?;
    set_mode(call, "WORK_FREEZE_OK", WorkMode::Frozen, &request.actor, evidence)
}

pub fn unfreeze(call: &Call, request: Unfreeze) -> Result<ModeOfWork> {
    let evidence = evidence::line("--user-confirmation", &request.user_confirmation)?;
    set_mode(call, "WORK_UNFREEZE_OK", WorkMode::Normal, &request.actor, evidence)
}

fn set_mode(
    call: &Call,
    token: &'static str,
    mode: WorkMode,
    actor: &ActorArg,
    evidence: String,
) -> Result<ModeOfWork> {
    let mut change = Change::begin(call)?;
    let is_lost = change.layer.dispatch_if_present()?.is_none();
    let command = Command::SetWorkMode { mode, evidence, is_lost };
    change.permit(command.action(), "--actor", actor.actor.as_deref())?;
    let idempotent = change.apply(command)?.records.is_empty();
    let dispatch = change.dispatch.clone()?;
    change.commit()?;
    Ok(ModeOfWork { token, dispatch, idempotent })
}

pub fn work_mode(call: &Call, (): ()) -> Result<ModeOfWork> {
    Ok(ModeOfWork { token: "WORK_MODE", dispatch: call.layer()?.dispatch()?, idempotent: false })
}
