//! What a sync records for this machine, with no command of anybody's.

use crate::git::Workspace;
use crate::model::rules::{Command, SessionCommand, TaskCommand};
use crate::model::temporary::Outsourced;
use crate::ops::prelude::*;
use crate::ops::request_digest;

/// Tells the other machines which moves this one has seen, so that they can claim those tasks. Returns whether it wrote.
pub(super) fn see_moves(call: &Call, layer: &Layer) -> Result<bool> {
    let due = Snapshot::of(call, layer.clone(), layer.team()?, Check::OpenTasks)?.state().moves_to_see();
    if due.is_empty() {
        return Ok(false);
    }
    let mut change = Change::begin_at(call, layer.clone(), Check::OpenTasks)?;
    change.request = request_digest(Action::SeeMove.as_str(), &());
    for id in change.state().moves_to_see() {
        change.apply(Command::Task(id, TaskCommand::SeeMove.into()))?;
    }
    change.commit().map(|_| true)
}

/// What this machine takes as it begins to share: the workspaces that are here and, if `takes_sessions`, each department
/// that has a session and no holder. A clone that joins has the same sessions on record, and they need not be its own.
pub(super) fn first_commands(change: &mut Change, takes_sessions: bool) -> Result<Vec<Command>> {
    let departments = change.team.sessions_without_holder().filter(|_| takes_sessions);
    let mut commands: Vec<_> =
        departments.map(|name| Command::Session(name.to_owned(), SessionCommand::Hold)).collect();
    let unplaced = change.tasks().open().filter(|task| task.temporary.as_ref().is_some_and(|it| it.machine.is_none()));
    for id in Vec::from_iter(unplaced.map(|task| task.task_id)) {
        let outsourced = Outsourced::try_from(change.record(id)?.clone())?;
        if Workspace::of(change.layer.root(), &outsourced).is_ok_and(|workspace| workspace.is_marked()) {
            commands.push(Command::Task(id, TaskCommand::LocateWorkspace.into()));
        }
    }
    Ok(commands)
}
