//! Commands about the queue as a whole: its check, its indexes and its freeze switch.

use clap::Args;
use serde::Serialize;

use super::arguments::ActorArg;
use crate::error::{Error, Faults, Result};
use crate::model::dispatch::{Dispatch, WorkMode};
use crate::model::lang::DISPATCH;
use crate::model::text;
use crate::ops::change::{Change, warn_of_damage};
use crate::ops::{Call, Outcome, derived};
use crate::store::task_files::TaskFiles;
use crate::store::{Depth, damaged, damaged_file};

#[derive(Debug, Serialize)]
pub struct Checked {
    pub count: usize,
    pub work_mode: WorkMode,
}

impl Outcome for Checked {
    fn text(&self) -> String {
        format!("TASK_DOCTOR_OK | tasks={} | full_history_validated=true | work_mode={}", self.count, self.work_mode)
    }
}

/// Validates every record. `agent-team doctor` does this and much more.
pub fn doctor(call: &Call, (): ()) -> Result<Checked> {
    let layer = call.layer()?;
    let (sound, broken) = TaskFiles::new(&layer, &layer.team()?)?.parse_all(|_| Some(()))?;
    let mut faults = Faults::default();
    let (records, strays): (Vec<_>, Vec<_>) = broken.into_iter().partition(|damage| damage.id().is_some());
    warn_of_damage(call, &strays);
    records.iter().for_each(|damage| faults.add(damaged(&damaged_file(damage), Error::invalid(&damage.cause))));
    let work_mode = faults.take(layer.dispatch()).mode;
    faults.finish().map_err(|error| error.hint("agent-team doctor"))?;
    Ok(Checked { count: sound.len(), work_mode })
}

#[derive(Clone, Debug, Default, Args)]
pub struct RebuildIndex {
    /// Accepted for scripts of protocol 1.5, and not needed
    #[arg(long, hide = true)]
    pub actor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Rebuilt {}

impl Outcome for Rebuilt {
    fn text(&self) -> String {
        "TASK_INDEX_OK".to_owned()
    }
}

pub fn rebuild_index(call: &Call, _: RebuildIndex) -> Result<Rebuilt> {
    derived::rebuild(Change::begin_at(call, call.layer()?, Depth::All)?).map(|()| Rebuilt {})
}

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
    let evidence = text::line("--evidence", &request.evidence, 1000)?;
    set_mode(call, "WORK_FREEZE_OK", WorkMode::Frozen, &request.actor, evidence)
}

pub fn unfreeze(call: &Call, request: Unfreeze) -> Result<ModeOfWork> {
    let evidence = text::line("--user-confirmation", &request.user_confirmation, 1000)?;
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
