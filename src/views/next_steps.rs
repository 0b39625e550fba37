//! The commands that move a task on from where it stands. Words in capitals are for the caller to fill in.

use crate::model::task::{State, Summary, Tasks};

/// What `task show` and onboarding offer. Steps that need the user are never among them.
pub fn for_task(task: &Summary, tasks: &Tasks) -> Vec<String> {
    let id = task.task_id;
    let command = |rest: &str| {
        let (name, flags) = rest.split_once(' ').unwrap_or((rest, ""));
        format!("agent-team task {name} {id} {flags}").trim_end().to_owned()
    };
    let complete = match task.is_audit() {
        true => "complete --report REPORT --artifact REPORT --verified TEXT --unverified TEXT --mistake-check TEXT",
        false => "complete --artifact PATH --verified TEXT --unverified TEXT --mistake-check TEXT",
    };
    let free = task.authorization_state.allows_work() && tasks.unmet(task).is_empty();
    let steps: &[&str] = match task.execution_state {
        _ if !task.is_open() => &[],
        _ if task.temporary.is_some() => return vec![format!("agent-team temporary show {id}")],
        State::Queued if task.proposed => &["accept", "decline --reason TEXT"],
        State::Queued if free => &["claim"],
        State::Claimed => &["note --text TEXT", complete, "block --reason TEXT", "wait --for user --reason TEXT"],
        State::WaitingInput if task.asks.is_some() => &["answer --text TEXT"],
        State::Blocked | State::WaitingInput if free => &["resume", "release"],
        State::Completed => &["ack", "rework --reason TEXT"],
        _ => &[],
    };
    steps.iter().map(|step| command(step)).collect()
}
