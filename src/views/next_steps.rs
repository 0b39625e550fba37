//! The commands that move a task on from where it stands. Words in capitals are for the caller to fill in.

use crate::model::task::{Review, State, Summary, Tasks};

/// What `task show` and onboarding offer. Steps that need the user are never among them, nor those that a freeze,
/// other work or a review would refuse.
pub fn for_task(task: &Summary, tasks: &Tasks, frozen: bool) -> Vec<String> {
    let id = task.task_id;
    let step = |rest: &str| {
        let (name, flags) = rest.split_once(' ').unwrap_or((rest, ""));
        Some(format!("agent-team task {name} {id} {flags}").trim_end().to_owned())
    };
    let new_work = |rest: &str| step(rest).filter(|_| !frozen);
    // If other work is in the way, the refusal knows what comes first.
    let start = |name: &str| {
        new_work(name).and_then(|own| {
            tasks.require_startable(task).map_or_else(|error| error.hint.map(|hint| hint.to_string()), |()| Some(own))
        })
    };
    let complete = match task.is_audit() {
        true => "complete --report REPORT --artifact REPORT --verified TEXT --unverified TEXT --mistake-check TEXT",
        false => "complete --artifact PATH --verified TEXT --unverified TEXT --mistake-check TEXT",
    };
    let free = task.authorization_state.allows_work() && tasks.unmet(task).is_empty();
    let steps = match task.execution_state {
        _ if !task.is_open() => vec![],
        _ if task.temporary.is_some() => vec![Some(format!("agent-team temporary show {id}"))],
        State::Queued if task.proposed => vec![new_work("accept"), step("decline --reason TEXT")],
        State::Queued if free => vec![start("claim")],
        State::Claimed => {
            ["note --text TEXT", complete, "block --reason TEXT", "wait --for user --reason TEXT"].map(step).into()
        }
        State::WaitingInput if task.asks.is_some() => vec![step("answer --text TEXT")],
        State::Blocked | State::WaitingInput if free => vec![start("resume"), step("release")],
        State::Completed => {
            let reviews: Vec<_> =
                tasks.reviews_of(id).into_iter().map(|it| Review::of(it, Some(task), false)).collect();
            let read = Review::objecting(&reviews).map(|review| format!("agent-team task show {}", review.task_id));
            vec![read.or_else(|| step("ack")), new_work("rework --reason TEXT")]
        }
        _ => vec![],
    };
    steps.into_iter().flatten().collect()
}
