//! Archiving a session that has stopped working: by its host where that can, and otherwise by the user.

use clap::ArgGroup;

use super::PendingArchive;
use super::entry::TEXT;
use super::host::{HostArgs, required};
use super::launch::LockedDepartment;
use crate::host::drive;
use crate::model::host::Host;
use crate::model::rules::SessionCommand;
use crate::model::task::Tasks;
use crate::model::temporary::SessionState;
use crate::ops::prelude::*;
use crate::ops::{NOT_NOW, temporary};

#[derive(Clone, Debug, Args)]
#[command(group = ArgGroup::new("whose").required(true).args(["task", "task_id", "department"]))]
pub struct Archive {
    /// A temporary task that was cleaned up
    #[arg(value_name = "TASK")]
    pub task: Option<String>,
    /// A temporary task that was cleaned up
    #[arg(long, value_name = "TASK")]
    pub task_id: Option<String>,
    /// A department, for the sessions that a shift or a takeover replaced
    #[arg(long)]
    pub department: Option<String>,
    #[command(flatten)]
    pub host: HostArgs,
}

/// What became of one session.
#[derive(Debug, Serialize)]
pub struct ArchiveAttempt {
    pub thread_id: String,
    pub archived: bool,
    /// The receipt, or else what to ask of the user and how to record their answer.
    pub lines: Vec<String>,
    /// Why a host that has an archive did not use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl ArchiveAttempt {
    fn done(thread: &str, receipt: String) -> Self {
        Self { thread_id: thread.to_owned(), archived: true, lines: vec![receipt], failure: None }
    }

    fn left_to_user(pending: &PendingArchive, host: Option<Host>, failure: Option<Error>, lang: Lang) -> Self {
        let thread = &pending.thread_id;
        let owner = pending.owner();
        let command = &pending.command;
        let failure = failure.map(|error| text::one_line(&error.message).into_owned());
        let why = match (&failure, host) {
            (Some(cause), _) => format!("failed: {cause}"),
            (None, Some(host)) => format!("{} cannot archive", host.title()),
            (None, None) => "its host is not on record".to_owned(),
        };
        let place = host.map(|host| lang.pick(format!("在 {} 里", host.title()), format!(" in {}", host.title())));
        let place = place.unwrap_or_default();
        let request = lang.pick(
            format!("请{place}关闭并归档 {owner} 的旧会话({thread})，好了告诉我。"),
            format!("Please close and archive the old session of {owner} ({thread}){place}, then tell me."),
        );
        let lines = vec![
            format!("{} | {}", pending.receipt(), text::field(&why)),
            format!("ask the user: {request}"),
            format!("once they confirm, with their words for MESSAGE: {command}"),
        ];
        Self { thread_id: thread.clone(), archived: false, lines, failure }
    }

    pub fn text(&self) -> String {
        self.lines.join("\n")
    }
}

#[derive(Debug, Serialize)]
pub struct Archived {
    pub sessions: Vec<ArchiveAttempt>,
}

impl Outcome for Archived {
    fn text(&self) -> String {
        if self.sessions.is_empty() {
            return "NO_PENDING_THREAD_ARCHIVES".to_owned();
        }
        self.sessions.iter().map(ArchiveAttempt::text).collect::<Vec<_>>().join("\n")
    }

    fn exit_code(&self) -> u8 {
        if self.sessions.iter().any(|session| session.failure.is_some()) { NOT_NOW } else { 0 }
    }
}

pub fn archive(call: &Call, request: Archive) -> Result<Archived> {
    let sessions = match request.department {
        Some(department) => archive_department(call, &department, &request.host)?,
        None => vec![archive_temporary(call, &request.task.or(request.task_id).unwrap_or_default(), &request.host)?],
    };
    Ok(Archived { sessions })
}

fn archive_temporary(call: &Call, task: &str, args: &HostArgs) -> Result<ArchiveAttempt> {
    let Snapshot { layer, team, mut index, .. } = Snapshot::take(call, Check::OpenTasks)?;
    let id = index.resolve(task)?;
    let done =
        |thread: &str, last: &str| ArchiveAttempt::done(thread, receipt!("TEMP_SESSION_OK", id, "archived", last));
    let session = index.read(id)?.temporary_executor.map(|executor| executor.temporary_session);
    if let Some(session) = session.filter(|session| session.state == SessionState::Archived) {
        return Ok(done(&session.thread_id, "idempotent"));
    }
    let pending = PendingArchive::all(&team, index.tasks()).into_iter().find(|session| session.task_id == Some(id));
    let pending = pending.ok_or_else(|| {
        Error::new(Code::WrongState, format!("{id} is not a temporary task that was cleaned up and has a session"))
            .hint_command("session pending-archives")
    })?;
    let host = required(args.host)?;
    match drive::archive(host, layer.root(), &pending.thread_id, args.limit()) {
        Ok(Some(receipt)) => temporary::record_archive(call, &receipt).map(|_| done(&pending.thread_id, &receipt)),
        unarchived => Ok(ArchiveAttempt::left_to_user(&pending, Some(host), unarchived.err(), layer.lang)),
    }
}

fn archive_department(call: &Call, department: &str, args: &HostArgs) -> Result<Vec<ArchiveAttempt>> {
    let mut locked = LockedDepartment::take(call, department)?;
    let mut work = Vec::new();
    for PendingArchive { thread_id, .. } in replaced_sessions(&locked)? {
        work.push((required(locked.entry.host_of(&thread_id).or(args.host))?, thread_id));
    }
    work.iter()
        .map(|(host, thread)| archive_replaced(call, &mut locked, thread, *host, args, true, ("archive", thread)))
        .collect()
}

fn replaced_sessions(locked: &LockedDepartment) -> Result<Vec<PendingArchive>> {
    let mut pending = PendingArchive::all(&locked.layer.team()?, &Tasks::default());
    pending.retain(|session| session.department == locked.name);
    Ok(pending)
}

/// Archives a department's earlier session. Its id stays on record until the host gives a receipt.
/// Unless `is_host_known`, the host is a guess, so its failure is not reported to the user.
pub(super) fn archive_replaced(
    call: &Call,
    locked: &mut LockedDepartment,
    thread: &str,
    host: Host,
    args: &HostArgs,
    is_host_known: bool,
    request: (&str, &impl Serialize),
) -> Result<ArchiveAttempt> {
    let pending =
        replaced_sessions(locked)?.into_iter().find(|session| session.thread_id == thread).ok_or_else(|| {
            Error::new(Code::Conflict, format!("{thread} no longer awaits archiving")).hint_command("session show")
        })?;
    let archived = drive::archive(host, locked.layer.root(), thread, args.limit());
    let host = is_host_known.then_some(host);
    let receipt = match archived {
        Ok(Some(receipt)) => receipt,
        Err(error) if host.is_some() => {
            // The step stays `registered`: it is the new session's, and that one is at work.
            let note = text::cut(&text::one_line(&format!("archiving {thread} failed: {error}")), TEXT).into_owned();
            locked.update(call, ("archive-failed", &note), SessionCommand::SetNote(note.clone()))?;
            return Ok(ArchiveAttempt::left_to_user(&pending, host, Some(error), locked.layer.lang));
        }
        _ => return Ok(ArchiveAttempt::left_to_user(&pending, host, None, locked.layer.lang)),
    };
    let ends_switch = locked.entry.previous_thread_id == thread;
    let line = if ends_switch {
        locked.update(call, request, SessionCommand::FinishSwitch { new_thread: None, receipt: receipt.clone() })?;
        receipt!("SESSION_SWITCH_DONE", locked.name, locked.entry.thread_id, receipt)
    } else {
        locked.update(
            call,
            request,
            SessionCommand::RecordArchive { thread: thread.to_owned(), receipt: receipt.clone() },
        )?;
        receipt!("SESSION_ARCHIVED", locked.name, thread, receipt)
    };
    Ok(ArchiveAttempt::done(thread, line))
}
