//! Changing a department's session: an orderly switch, or the takeover of a lost one.
//! Tasks belong to the department, so open ones carry over untouched.

use super::entry::{SessionChanged, TEXT, update};
use super::register::thread_or_own;
use super::transfer::archives_required;
use crate::model::rules::{SessionCommand, SessionFault};
use crate::model::team::{self, Department};
use crate::ops::handover;
use crate::ops::prelude::*;
use crate::store::Transaction;
use crate::views::refusal::session_fault;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct BeginSwitch {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// Refuse unless this is the registered session
    #[arg(long)]
    pub old_thread_id: Option<String>,
    /// Where the user asked for the change
    #[arg(long)]
    pub reason: String,
}

pub fn begin_switch(call: &Call, request: BeginSwitch) -> Result<SessionChanged> {
    let reason = evidence::line("--reason", &request.reason)?;
    let command = SessionCommand::BeginSwitch { old_thread: request.old_thread_id.clone(), reason };
    let receipt = |name: &str, entry: &Department| {
        receipt!("SESSION_SWITCH_READY", name, entry.operation_id, entry.previous_thread_id)
    };
    switch(call, &request.department, ("begin-switch", &request), command, receipt)
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct FinishSwitch {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// Refuse unless this is the newly registered session
    #[arg(long)]
    pub new_thread_id: Option<String>,
    /// The old session's archive receipt: host=TOOL thread_id=ID archived=true
    #[arg(long)]
    pub evidence: String,
}

pub fn finish_switch(call: &Call, request: FinishSwitch) -> Result<SessionChanged> {
    let evidence = evidence::line("--evidence", &request.evidence)?;
    let command = SessionCommand::FinishSwitch { new_thread: request.new_thread_id.clone(), receipt: evidence };
    let receipt = |name: &str, entry: &Department| receipt!("SESSION_SWITCH_DONE", name, entry.thread_id);
    switch(call, &request.department, ("finish-switch", &request), command, receipt)
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct RestoreOld {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// Why the switch is given up
    #[arg(long)]
    pub note: String,
    /// The new session's archive receipt, if one was made
    #[arg(long)]
    pub evidence: Option<String>,
}

pub fn restore_old(call: &Call, request: RestoreOld) -> Result<SessionChanged> {
    let note = text::line("--note", &request.note, TEXT)?;
    let evidence = evidence::line_or("--evidence", request.evidence.as_deref(), "")?;
    let command = SessionCommand::RestoreOld { note, receipt: evidence };
    let receipt = |name: &str, entry: &Department| receipt!("SESSION_RESTORED", name, entry.thread_id);
    update(Change::begin(call)?, &request.department, ("restore-old", &request), command, receipt)
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Takeover {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// The new session's id [default: the one that the host gives this shell]
    #[arg(long)]
    pub thread_id: Option<String>,
    /// What the user said
    #[arg(long)]
    pub evidence: String,
}

pub fn takeover(call: &Call, mut request: Takeover) -> Result<SessionChanged> {
    let thread = thread_or_own(call, request.thread_id.as_deref())?;
    request.thread_id = Some(thread.clone());
    let evidence = evidence::line("--evidence", &request.evidence)?;
    let command = SessionCommand::TakeOver { thread: thread.clone(), evidence };
    let receipt = |name: &str, entry: &Department| {
        receipt!("SESSION_TAKEOVER_OK", name, entry.thread_id) + &archives_required(entry)
    };
    Ok(switch(call, &request.department, ("takeover", &request), command, receipt)?.with_onboarding(call, &thread))
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct RecordArchive {
    /// The receipt: host=TOOL thread_id=ID archived=true
    #[arg(long)]
    pub evidence: String,
}

pub fn record_archive(call: &Call, request: RecordArchive) -> Result<SessionChanged> {
    let evidence = evidence::line("--evidence", &request.evidence)?;
    let thread = team::archived_thread(&evidence)?;
    team::require_archive_receipt(&evidence, thread)?;
    let change = Change::begin(call)?;
    let session = change
        .team
        .session(thread)
        .ok_or_else(|| session_fault("", SessionFault::NoArchiveAwaited(thread.to_owned())))?;
    let command = SessionCommand::RecordArchive { thread: thread.to_owned(), receipt: evidence.clone() };
    update(change, &session.department, ("record-archive", &request), command, |name, _| {
        receipt!("SESSION_ARCHIVED", name, thread)
    })
}

/// The successor starts from the handover, so its flaws are reported. That never stops the switch.
fn switch(
    call: &Call,
    department: &str,
    request: (&str, &impl Serialize),
    command: SessionCommand,
    receipt: impl FnOnce(&str, &Department) -> String,
) -> Result<SessionChanged> {
    let mut change = Change::begin(call)?;
    let Transaction { layer, team, index, .. } = &mut *change;
    let handover = team.find(department).ok().map(|(name, _)| handover::inspect(layer, index, name));
    let changed = update(change, department, request, command, receipt)?;
    if !changed.idempotent
        && let Some(handover) = handover
    {
        for flaw in &handover.flaws {
            call.warn("HANDOVER_OUTDATED", format_args!("{} | {}", handover.path, flaw.describe(Lang::En)));
        }
    }
    Ok(changed)
}
