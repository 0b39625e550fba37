use clap::Subcommand;

use super::reply::Runner;
use crate::error::Result;
use crate::ops::session;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum SessionCommand {
    /// List the departments and their sessions
    Show,
    /// Record a department's session in one step
    Register(session::Register),
    /// Create a department's session in an agent host, onboard it and register it
    Launch(session::Launch),
    /// Wake a department's session with a task's id and status
    Notify(session::Notify),
    /// Change shift: check the handover, launch a fresh session, archive the old one
    Shift(session::Shift),
    /// Archive a session that has stopped working, where its host can
    Archive(session::Archive),
    /// Record one step of a session's start, or its failure
    Mark(session::Mark),
    /// Start a shift change; the old session works until the new one is registered
    BeginSwitch(session::BeginSwitch),
    /// End a shift change with the old session's archive receipt
    FinishSwitch(session::FinishSwitch),
    /// Give up a shift change and keep the old session
    RestoreOld(session::RestoreOld),
    /// Replace a lost session, on the user's word
    Takeover(session::Takeover),
    /// List the sessions that still await an archive receipt
    PendingArchives,
    /// File the archive receipt of a session that was taken over
    RecordArchive(session::RecordArchive),
    /// Say whether a tool or the user carries a department's messages (lead)
    SetNotification(session::SetNotification),
    /// End a department's session without a successor (lead)
    Retire(session::Retire),
    /// Write the roster afresh from the session state
    RebuildRegistry,
}

impl SessionCommand {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::Show => runner.run(session::show, ()),
            Self::Register(request) => runner.run(session::register, request),
            Self::Launch(request) => runner.run(session::launch, request),
            Self::Notify(request) => runner.run(session::notify, request),
            Self::Shift(request) => runner.run(session::shift, request),
            Self::Archive(request) => runner.run(session::archive, request),
            Self::Mark(request) => runner.run(session::mark, request),
            Self::BeginSwitch(request) => runner.run(session::begin_switch, request),
            Self::FinishSwitch(request) => runner.run(session::finish_switch, request),
            Self::RestoreOld(request) => runner.run(session::restore_old, request),
            Self::Takeover(request) => runner.run(session::takeover, request),
            Self::PendingArchives => runner.run(session::pending_archives, ()),
            Self::RecordArchive(request) => runner.run(session::record_archive, request),
            Self::SetNotification(request) => runner.run(session::set_notification, request),
            Self::Retire(request) => runner.run(session::retire, request),
            Self::RebuildRegistry => runner.run(session::rebuild_registry, ()),
        }
    }
}
