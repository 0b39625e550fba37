//! Changing a department's session: an orderly switch, or the takeover of a lost one.
//! Tasks belong to the department, so open ones carry over untouched.

use clap::Args;
use serde::Serialize;

use super::entry::{SessionChanged, TEXT, caller, require_unused_thread, update, update_even_if_inactive};
use super::register::thread_or_own;
use crate::error::{Code, Error, Result};
use crate::model::Lang;
use crate::model::evidence;
use crate::model::team::{self, Department};
use crate::model::text::{self, receipt};
use crate::ops::change::Change;
use crate::ops::{Call, handover};
use crate::store::Transaction;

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
    let decide = |change: &mut Change, entry: &mut Department| {
        entry.begin_switch(request.old_thread_id.as_deref(), &reason)?;
        warn_of_handover(change, entry)
    };
    let receipt = |name: &str, entry: &Department| {
        receipt!("SESSION_SWITCH_READY", name, entry.operation_id, entry.previous_thread_id)
    };
    update(Change::begin(call)?, &request.department, ("begin-switch", &request), decide, receipt)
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
    let decide = |change: &mut Change, entry: &mut Department| {
        entry.finish_switch(request.new_thread_id.as_deref(), &evidence, &caller(change)?, &change.now.stamp())?;
        warn_of_handover(change, entry)
    };
    let receipt = |name: &str, entry: &Department| receipt!("SESSION_SWITCH_DONE", name, entry.thread_id);
    update(Change::begin(call)?, &request.department, ("finish-switch", &request), decide, receipt)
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
    let decide = |change: &mut Change, entry: &mut Department| {
        entry.restore_old(&note, Some(&evidence), &caller(change)?, &change.now.stamp())
    };
    let receipt = |name: &str, entry: &Department| receipt!("SESSION_RESTORED", name, entry.thread_id);
    update(Change::begin(call)?, &request.department, ("restore-old", &request), decide, receipt)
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
    let decide = |change: &mut Change, entry: &mut Department| {
        if !entry.threads().any(|own| own == thread) {
            require_unused_thread(change, &thread)?;
        }
        let by = format!("{}/{thread}", change.team.find(&entry.role_id)?.0);
        entry.take_over(&thread, &evidence, &by, &change.now.stamp())?;
        warn_of_handover(change, entry)
    };
    let receipt = |name: &str, entry: &Department| {
        let archives =
            entry.pending_archives.iter().map(|old| format!(" | ARCHIVE_THREAD_REQUIRED:{}", text::field(old)));
        receipt!("SESSION_TAKEOVER_OK", name, entry.thread_id) + &archives.collect::<String>()
    };
    update(Change::begin(call)?, &request.department, ("takeover", &request), decide, receipt)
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
    let not_pending = || {
        Error::new(Code::NotFound, format!("{thread} is not a session that was taken over and awaits its receipt"))
            .hint_command("session pending-archives gives the command for each")
    };
    let department = change.team.session(thread).ok_or_else(not_pending)?.department;
    let decide = |change: &mut Change, entry: &mut Department| {
        if !entry.pending_archives.iter().any(|pending| pending == thread) {
            return Err(not_pending());
        }
        entry.record_archive(thread, &evidence, &caller(change)?, &change.now.stamp());
        Ok(())
    };
    // A receipt can still be filed for a department that has since been deactivated.
    update_even_if_inactive(change, &department, ("record-archive", &request), decide, |name, _| {
        receipt!("SESSION_ARCHIVED", name, thread)
    })
}

/// The successor starts from the handover, so a poor one is worth a word. It never stops the switch.
fn warn_of_handover(change: &mut Change, entry: &Department) -> Result<()> {
    let name = change.team.find(&entry.role_id)?.0.to_owned();
    let call = change.call;
    let Transaction { layer, index, .. } = &mut **change;
    let handover = handover::inspect(layer, index, &name);
    for flaw in &handover.flaws {
        call.warn("HANDOVER_OUTDATED", format_args!("{} | {}", handover.path, flaw.describe(Lang::En)));
    }
    Ok(())
}
