//! Putting a seat's session on the team's record, and closing it there for good.

use std::time::Duration;

use super::job::{Job, Message, Setback, Shared};
use super::line::Line;
use crate::host::drive;
use crate::model::host::Host;
use crate::model::rules::{Command, OutsourcingCommand, SessionCommand};
use crate::model::run::schedule::Purpose;
use crate::model::run::tally::Ending;
use crate::model::team::SessionStep;
use crate::model::temporary::SessionState;
use crate::ops::prelude::*;
use crate::ops::request_digest;
use crate::ops::session::{needs_accepted_push, save};
use crate::ops::temporary::{self, AnyTask, SessionMark};

const ARCHIVE_LIMIT: Duration = Duration::from_secs(60);

/// Takes a department of a shared team that no machine holds, so that of two runs only one makes a session for it.
pub fn hold_if_free(shared: &Shared, layer: &Layer, job: &Job) -> Result<(), Setback> {
    let seat = &job.turn.seat;
    if seat.outsourced.is_some() || job.team.departments[&seat.name].machine().is_some() || layer.sharing().is_none() {
        return Ok(());
    }
    match apply(shared, vec![Command::Session(seat.name.clone(), SessionCommand::Hold)]) {
        // The next round sees that another machine was first, or that the remote is away.
        Err(error) if error.code == Code::WrongActor || layer.last_exchange().fault.is_some() => {
            Err(Ending::Busy.into())
        }
        held => Ok(held?),
    }
}

/// Makes `thread` the seat's session before its first turn, so that this turn can already do work. It may take the place
/// of one that its host has `lost`.
pub fn register(shared: &Shared, job: &Job, thread: &str, lost: Option<&str>) -> Result<()> {
    let (seat, host) = (&job.turn.seat, job.turn.host);
    let own = thread.to_owned();
    if let Some(id) = seat.outsourced {
        let replace = OutsourcingCommand::ReplaceSession { thread: own };
        return apply(
            shared,
            Vec::from_iter(lost.map(|_| Command::Outsourcing(id, Action::MarkSession, replace.into()))),
        );
    }
    let entry = &job.team.departments[&seat.name];
    if entry.acting_thread() == Some(thread) {
        return Ok(());
    }
    // Without this, replacing a lost session would bring back a department that was transferred meanwhile.
    let mut commands = vec![SessionCommand::Hold];
    if let Some(lost) = lost {
        commands.push(SessionCommand::TakeOver {
            thread: own.clone(),
            evidence: format!("{host} has lost the session {lost}"),
        });
        commands.push(SessionCommand::RecordArchive {
            thread: lost.to_owned(),
            receipt: closing_receipt(lost, "its host has lost it"),
        });
    } else if let Some(shift) = job.shift.as_ref().filter(|_| job.turn.purpose == Purpose::TakeOver) {
        commands.push(SessionCommand::AskShift { reason: shift.evidence.clone(), words: shift.evidence.clone() });
    }
    commands.push(SessionCommand::Advance { host, thread: own, step: SessionStep::Registered });
    apply(shared, commands.into_iter().map(|command| Command::Session(seat.name.clone(), command)).collect())
}

fn apply(shared: &Shared, commands: Vec<Command>) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    let call = shared.call();
    let change = Change::begin(&call)?;
    let needs_push =
        commands.iter().any(|it| matches!(it, Command::Session(name, it) if needs_accepted_push(&change, name, it)));
    save(change, needs_push, |change| {
        commands.iter().try_for_each(|command| {
            change.request = request_digest("run", &format!("{command:?}"));
            change.apply(command.clone()).map(drop)
        })
    })
}

/// Records that the session is given its rules, and returns them.
pub fn confirm_rules(shared: &Shared, id: TaskId, thread: &str) -> Result<String> {
    let mark = SessionMark {
        task: AnyTask { task: Some(id.to_string()), task_id: None },
        state: SessionState::Active,
        evidence: Some("run gave the session its rules".to_owned()),
        thread_id: Some(thread.to_owned()),
        rule_digest: None,
    };
    Ok(temporary::session_mark(&shared.call(), mark)?.guidance)
}

/// Ends a shift change, once the fresh session has had its first turn.
pub fn close_replaced(shared: &Shared, job: &Job) -> Result<()> {
    let name = &job.turn.seat.name;
    let team = shared.call().layer()?.team()?;
    let entry = team.find(name)?.1;
    let old = &entry.previous_thread_id;
    if job.shift.as_ref().is_none_or(|shift| shift.thread != *old) {
        return Ok(());
    }
    let host = entry.host_of(old).unwrap_or(job.turn.host);
    close(shared, name, host, old, |receipt| SessionCommand::FinishSwitch { new_thread: None, receipt });
    Ok(())
}

pub fn close_taken_over(shared: &Shared, name: &str, host: Host, thread: &str) {
    close(shared, name, host, thread, |receipt| SessionCommand::RecordArchive { thread: thread.to_owned(), receipt });
}

/// Archives a department's old session, and files the receipt. If that fails, `status` asks the user to do it.
fn close(shared: &Shared, name: &str, host: Host, thread: &str, file: impl FnOnce(String) -> SessionCommand) {
    let closed = archive(shared, host, thread)
        .and_then(|receipt| apply(shared, vec![Command::Session(name.to_owned(), file(receipt))]));
    shared.send(Message::Say(match closed {
        Ok(()) => Line::Closed { department: name.to_owned(), thread_id: thread.to_owned() },
        Err(error) => Line::Warning { message: format!("{name}: {error}") },
    }));
}

pub fn close_outsourced(shared: &Shared, job: &Job) -> Result<()> {
    let thread = job.turn.seat.thread().unwrap_or_default();
    temporary::record_archive(&shared.call(), &archive(shared, job.turn.host, thread)?)?;
    shared.send(Message::Say(Line::Closed { department: job.turn.seat.name.clone(), thread_id: thread.to_owned() }));
    Ok(())
}

/// Returns the receipt. In a host that has no archive it is enough that the session is never opened again.
fn archive(shared: &Shared, host: Host, thread: &str) -> Result<String> {
    let receipt = drive::archive(host, &shared.root, thread, ARCHIVE_LIMIT)?;
    Ok(receipt.unwrap_or_else(|| closing_receipt(thread, "closed by run; its host has no archive")))
}

fn closing_receipt(thread: &str, how: &str) -> String {
    format!("host=agent-team thread_id={thread} archived=true ({how})")
}
