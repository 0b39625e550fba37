//! What a shared team's users are told of other machines: who holds what, and where a result's files are.

use crate::error::{Code, Error};
use crate::model::rules::HoldFault;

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
