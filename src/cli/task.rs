use clap::Subcommand;

use super::reply::Runner;
use crate::error::Result;
use crate::ops::task;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    /// Give a department a task (lead)
    Enqueue(task::Enqueue),
    /// Draft a task for the lead to accept or decline
    Propose(task::Propose),
    /// Put a proposal in the queue (lead)
    Accept(task::Accept),
    /// Close a proposal (lead)
    Decline(task::Decline),
    /// List or search tasks, in order of arrival
    List(task::List),
    /// Print a task with its history and next steps
    Show(task::Show),
    /// Find, and with --claim take, the first task that a department can claim
    Next(task::Next),
    /// Wait until a department has something to do
    Watch(task::Watch),
    /// Take a queued task; a department holds one at a time
    Claim(task::Claim),
    /// Record progress on an open task
    Note(task::Note),
    /// Pause a task that cannot go on
    Block(task::Block),
    /// Pause a task for a question or other input
    Wait(task::Wait),
    /// Answer a waiting task's question
    Answer(task::Answer),
    /// Go on with a paused task
    Resume(task::Resume),
    /// Give a claim back to the queue
    Release(task::Release),
    /// Hand in the result
    Complete(task::Complete),
    /// Acknowledge results: received, not necessarily passed (lead)
    Ack(task::Ack),
    /// Send a result back as the task's next round (lead)
    Rework(task::Rework),
    /// Record that the user was asked to try a result, then what they said (lead)
    Trial(task::RecordTrial),
    /// Change an unfinished task, keeping its old text (lead)
    Amend(task::Amend),
    /// Record that the user's word is needed, or what it was (lead)
    Authorize(task::Authorize),
    /// Close idle tasks that will not be done (lead)
    Resolve(task::Resolve),
    /// Close an idle task in favour of another (lead)
    Supersede(task::Supersede),
    /// Say what a task will change, so that it can run beside outsourced work
    DeclareImpact(task::DeclareImpact),
    /// Stop new work from starting (lead)
    FreezeNewWork(task::Freeze),
    /// Lift the freeze, on the user's word (lead)
    UnfreezeNewWork(task::Unfreeze),
    /// Say whether new work is frozen
    WorkMode,
    /// Write the inboxes afresh from the records
    RebuildIndex(task::RebuildIndex),
    /// Validate every task record
    Doctor,
}

impl TaskCommand {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::Enqueue(request) => runner.run(task::enqueue, request),
            Self::Propose(request) => runner.run(task::propose, request),
            Self::Accept(request) => runner.run(task::accept, request),
            Self::Decline(request) => runner.run(task::decline, request),
            Self::List(request) => runner.run(task::list, request),
            Self::Show(request) => runner.run(task::show, request),
            Self::Next(request) => runner.run(task::next, request),
            Self::Watch(request) => runner.run(task::watch, request),
            Self::Claim(request) => runner.run(task::claim, request),
            Self::Note(request) => runner.run(task::note, request),
            Self::Block(request) => runner.run(task::block, request),
            Self::Wait(request) => runner.run(task::wait, request),
            Self::Answer(request) => runner.run(task::answer, request),
            Self::Resume(request) => runner.run(task::resume, request),
            Self::Release(request) => runner.run(task::release, request),
            Self::Complete(request) => runner.run(task::complete, request),
            Self::Ack(request) => runner.run(task::ack, request),
            Self::Rework(request) => runner.run(task::rework, request),
            Self::Trial(request) => runner.run(task::trial, request),
            Self::Amend(request) => runner.run(task::amend, request),
            Self::Authorize(request) => runner.run(task::authorize, request),
            Self::Resolve(request) => runner.run(task::resolve, request),
            Self::Supersede(request) => runner.run(task::supersede, request),
            Self::DeclareImpact(request) => runner.run(task::declare_impact, request),
            Self::FreezeNewWork(request) => runner.run(task::freeze, request),
            Self::UnfreezeNewWork(request) => runner.run(task::unfreeze, request),
            Self::WorkMode => runner.run(task::work_mode, ()),
            Self::RebuildIndex(request) => runner.run(task::rebuild_index, request),
            Self::Doctor => runner.run(task::doctor, ()),
        }
    }
}
