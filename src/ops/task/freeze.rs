//! The switch that stops new work from starting.

use clap::Args;
use serde::Serialize;

use super::arguments::ActorArg;
use crate::error::Result;
use crate::model::dispatch::{Dispatch, WorkMode};
use crate::model::evidence;
use crate::model::lang::DISPATCH;

use crate::ops::change::Change;
use crate::ops::{Call, Outcome};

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
    pub dispatch: Dispatch,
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
    let lead = change.lead("--actor", actor.actor.as_deref())?;
    // These two commands are also the way out when the file is lost.
    let found = change.layer.dispatch_if_present()?;
    let idempotent = found.as_ref().is_some_and(|dispatch| dispatch.mode == mode);
    let mut dispatch = found.unwrap_or_default();
    if !idempotent {
        dispatch.set(mode, change.now.stamp(), lead, evidence);
        change.put_record(DISPATCH, &dispatch)?;
    }
    change.commit()?;
    Ok(ModeOfWork { token, dispatch, idempotent })
}

pub fn work_mode(call: &Call, (): ()) -> Result<ModeOfWork> {
    Ok(ModeOfWork { token: "WORK_MODE", dispatch: call.layer()?.dispatch()?, idempotent: false })
}
