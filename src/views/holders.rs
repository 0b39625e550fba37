//! What a shared team's users are told of other machines: who holds what, and where a result's files are.

use crate::error::{Code, Error};
use crate::model::rules::HoldFault;
use crate::model::task::{Lack, Origin};
use crate::model::team::Machine;
use crate::model::{TaskId, text};

fn transfer(role_id: &str) -> String {
    format!("session transfer --department {role_id} --evidence \"what the user said\"")
}

pub(super) fn refusal(fault: HoldFault) -> Error {
    match fault {
        HoldFault::NotHere { department, role_id, holder: Some(holder) } => {
            Error::new(Code::WrongActor, format!("{department} is held by {holder}, not by this machine"))
                .hint("leave its work to that machine. Bringing it here needs the user's word: ")
                .and_command(transfer(&role_id))
        }
        HoldFault::NotHere { department, role_id, holder: None } => {
            Error::new(Code::WrongState, format!("no machine holds {department}, and only its holder starts its work"))
                .hint("once the user has opened its session here: ")
                .and_command(format!("session register --department {role_id} --thread-id ID"))
        }
        HoldFault::MoveUnseen { task_id, department, role_id, holder } => {
            let message = format!("{task_id} was moved from {department}, and {holder} may not know that yet");
            Error::new(Code::Conflict, message)
                .hint("once that machine has synced, run ")
                .and_command("sync. If it is gone for good, with the user's word: ")
                .and_command(transfer(&role_id))
        }
        HoldFault::WorkspaceElsewhere { task_id, machine } => {
            Error::new(Code::WrongActor, format!("{task_id} has its workspace on {machine}"))
                .hint("run this there. If that machine is gone for good, with the user's word: ")
                .and_command(format!("temporary abandon {task_id} --evidence \"what the user said\""))
        }
        HoldFault::LeadElsewhere { holder } => {
            let message = format!("the lead is held by {holder}, and could not reach a workspace on this machine");
            Error::new(Code::WrongActor, message)
                .hint("outsource on a machine that holds both the lead and the task's department; ")
                .and_command("status shows who holds each")
        }
    }
}

pub fn describe_origin(origin: &Origin) -> String {
    let commit = if origin.commit.is_empty() { String::new() } else { format!(", commit {}", origin.commit) };
    let branch = if origin.branch.is_empty() { String::new() } else { format!(" on {}", origin.branch) };
    let changes = if origin.uncommitted { ", with changes that were not committed" } else { "" };
    format!("{}{commit}{branch}{changes}", origin.machine.name)
}

/// A result of another machine whose bytes this one does not have.
pub struct MissingFiles<'a> {
    pub task_id: TaskId,
    pub origin: &'a Origin,
    pub lack: Lack,
    /// The name of the team's remote here.
    pub remote: String,
}

impl MissingFiles<'_> {
    pub fn never_arrived(&self) -> bool {
        self.lack != Lack::Changed
    }

    pub fn cause(&self) -> String {
        let Self { task_id, origin, .. } = self;
        let commit = &origin.commit;
        let why = match self.lack {
            Lack::Uncommitted => "they were not committed then".to_owned(),
            Lack::NotFetched => format!("this repository lacks its commit {commit}"),
            Lack::NotCheckedOut => format!("its commit {commit} is not checked out"),
            Lack::Changed => format!("they have changed since its commit {commit}"),
        };
        let machine = text::one_line(&origin.machine.name);
        format!("the files here are not those that {machine} handed in for {task_id}: {why}")
    }

    pub fn remedy(&self) -> String {
        let Origin { machine, commit, branch, .. } = self.origin;
        let machine = text::one_line(&machine.name);
        let remote = text::shell_word(&self.remote);
        let branch = if branch.is_empty() { "that commit".into() } else { text::one_line(branch) };
        let beside = format!("git worktree add --detach FOLDER {commit}");
        match self.lack {
            Lack::Uncommitted => {
                format!("pull them; if they are not on {remote}, ask {machine} to commit and push them")
            }
            Lack::NotFetched => {
                format!("run git fetch {remote}; if that does not bring it, ask {machine} to push {branch}")
            }
            Lack::NotCheckedOut => format!("run git merge {commit}, or work in a checkout of it: {beside}"),
            Lack::Changed => format!("work in a checkout of that commit: {beside}"),
        }
    }

    pub fn refuse_audit(&self) -> Error {
        Error::new(Code::Conflict, self.cause())
            .hint(format!("{}. If those bytes are gone, the lead has it handed in again: ", self.remedy()))
            .and_command(format!("task rework {} --reason TEXT", self.task_id))
    }
}

/// The commit under test lies under a ref that git pushes only when it is named.
pub fn untested_commit(id: TaskId, commit: &str, machine: &Machine, remote: &str) -> Error {
    let machine = text::one_line(&machine.name);
    let remote = text::shell_word(remote);
    let refspec = text::shell_word(&format!("{commit}:refs/heads/test-{id}")).into_owned();
    Error::new(Code::Conflict, format!("this repository lacks the commit that {machine} built to test {id}"))
        .hint(format!("ask {machine} to run git push {remote} {refspec}, then run git fetch {remote}"))
}
