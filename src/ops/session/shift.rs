//! A whole shift change: the handover, a fresh session, and last the old one's archiving.

use super::archive::{ArchiveAttempt, archive_replaced};
use super::host::TurnArgs;
use super::launch::{Launched, LockedDepartment};
use crate::model::rules::{Refusal, SessionCommand};
use crate::model::team::{Department, Lifecycle, SessionStep, Standing};
use crate::ops::prelude::*;
use crate::ops::{handover, request_digest};
use crate::views::refusal::session_fault;

/// Joins a waiver to the user's words in the history.
const WAIVED: &str = "; handover waived: ";

#[derive(Clone, Debug, Args)]
pub struct Shift {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// What the user said in asking for the change
    #[arg(long)]
    pub evidence: String,
    /// What the user said in agreeing to go on with an outdated handover
    #[arg(long, value_name = "EVIDENCE")]
    pub waive_handover: Option<String>,
    #[command(flatten)]
    pub host: TurnArgs,
}

#[derive(Debug, Serialize)]
pub struct Shifted {
    #[serde(flatten)]
    pub new: Launched,
    /// `None` if an earlier run finished the shift.
    pub old: Option<ArchiveAttempt>,
}

impl Outcome for Shifted {
    fn text(&self) -> String {
        let why_none = match &self.old {
            _ if !self.new.idempotent => None,
            Some(old) if !old.archived => Some("No session was made: the last shift still awaits its archiving."),
            _ => Some(
                "No session was made: this shift is finished. For another, give the user's new words as --evidence.",
            ),
        };
        let lines = [Some(self.new.text()), self.old.as_ref().map(ArchiveAttempt::text), why_none.map(str::to_owned)];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

pub fn shift(call: &Call, request: Shift) -> Result<Shifted> {
    let mut faults = Faults::default();
    let evidence = faults.take(evidence::line("--evidence", &request.evidence));
    let waiver = request.waive_handover.as_ref().map(|words| faults.take(evidence::line("--waive-handover", words)));
    faults.finish()?;
    let mut locked = LockedDepartment::take(call, &request.department)?;
    locked.require_not_elsewhere(call)?;
    if !locked.entry.is_switching() {
        // That the department has no session is reported before any fault in the flags.
        locked.entry.require_settled().map_err(|fault| session_fault(&locked.entry.role_id, fault).at(&locked.name))?;
    }
    let program = request.host.program(&locked.layer, locked.next_host(request.host.host()?)?)?;

    // If the new session itself asks, this is a new shift, even if the user has used the same words again.
    let is_retry =
        was_last_shift(&locked.entry, &evidence) && !call.caller.session_ids.contains(&locked.entry.thread_id);
    let new = if locked.entry.step == SessionStep::Registered && (locked.entry.is_switching() || is_retry) {
        Launched::already(&locked, locked.entry.host_of(&locked.entry.thread_id).unwrap_or(program.host))
    } else {
        open_switch(call, &mut locked, &evidence, waiver.as_deref())?;
        locked.launch(call, program, &request.host)?
    };
    if !locked.entry.is_switching() {
        return Ok(Shifted { new, old: None });
    }
    let old = locked.entry.previous_thread_id.clone();
    let host = locked.entry.host_of(&old);
    let old = archive_replaced(
        call,
        &mut locked,
        &old,
        host.unwrap_or(new.host),
        &request.host.common,
        host.is_some(),
        ("shift", &evidence),
    )?;
    Ok(Shifted { new, old: Some(old) })
}

/// Whether the present session came from a shift with these words, whichever command finished that.
fn was_last_shift(entry: &Department, evidence: &str) -> bool {
    let asides = [Lifecycle::Archived, Lifecycle::Merged, Lifecycle::MergeSeen];
    let mut events = entry.lifecycle_history.iter().rev().filter(|event| !asides.iter().any(|it| event.event.is(*it)));
    let is_finished = events.next().is_some_and(|event| event.event.is(Lifecycle::Switched));
    let mut asked = events.take_while(|event| event.event.is(Lifecycle::ShiftAsked));
    let is_same =
        |words: &str| words.strip_prefix(evidence).is_some_and(|rest| rest.is_empty() || rest.starts_with(WAIVED));
    (is_finished && asked.any(|event| is_same(&event.evidence)))
        || entry.last_request == request_digest("shift", &evidence)
}

/// Checks the handover, and opens the switch unless an earlier attempt or `begin-switch` has.
fn open_switch(call: &Call, locked: &mut LockedDepartment, evidence: &str, waiver: Option<&str>) -> Result<()> {
    let mut snapshot = Snapshot::take(call, Check::OpenTasks)?;
    if let Some(replaced) = snapshot.principal(call)?.session().filter(|own| own.standing == Standing::Replaced) {
        return Err(Refusal::Replaced(replaced.clone()).into());
    }
    let waived = check_handover(call, &mut snapshot, &locked.name, waiver)?;
    let words = waived.map_or(evidence.to_owned(), |waiver| format!("{evidence}{WAIVED}{waiver}"));
    locked.update(
        call,
        ("open-shift", &(evidence, waiver)),
        SessionCommand::AskShift { reason: evidence.to_owned(), words },
    )
}

/// Returns the waiver if it was needed.
fn check_handover<'a>(
    call: &Call,
    snapshot: &mut Snapshot,
    department: &str,
    waiver: Option<&'a str>,
) -> Result<Option<&'a str>> {
    let handover = handover::inspect(&snapshot.layer, &mut snapshot.index, department);
    let flaws = handover.flaws.iter().map(|flaw| flaw.describe(Lang::En)).collect::<Vec<_>>().join("; ");
    let is_outdated = handover.is_outdated();
    if is_outdated && waiver.is_none() {
        return Err(Error::new(Code::NeedsUser, format!("the handover {} is outdated: {flaws}", handover.path)).hint(
            "have the old session update it, then run the same command again. \
             Only the user can waive that: --waive-handover \"what the user said\"",
        ));
    }
    if !flaws.is_empty() {
        call.warn("HANDOVER_OUTDATED", format_args!("{} | {flaws}", handover.path));
    }
    Ok(if is_outdated { waiver } else { None })
}
