//! The task that a command means when it names none.

use crate::model::principal::{Identity, Principal};
use crate::model::task::{State, Summary, Tasks};
use crate::model::team::Team;
use crate::ops::prelude::*;

/// The open tasks that the caller has begun, or else those that its department has.
fn own_tasks<'a>(by: &Principal, team: &Team, tasks: &'a Tasks, suits: impl Fn(&Summary) -> bool) -> Vec<&'a Summary> {
    if let Identity::Temporary { task_id, .. } = by.identity {
        return tasks.get(task_id).into_iter().collect();
    }
    let name = by.name(team);
    let begun = || tasks.open().filter(|task| task.temporary.is_none() && !task.question_only && suits(task));
    let by_name: Vec<_> = begun().filter(|task| name.as_ref() == Some(&task.claimed_by)).collect();
    if !by_name.is_empty() {
        return by_name;
    }
    begun().filter(|task| by.department() == Some(&task.department)).collect()
}

/// The one task that the caller is working on.
pub fn task_in_hand(by: &Principal, team: &Team, tasks: &Tasks) -> Option<TaskId> {
    match own_tasks(by, team, tasks, |task| task.is(State::Claimed))[..] {
        [only] => Some(only.task_id),
        _ => None,
    }
}

/// The task in hand, or else the only paused one. Nothing is guessed among several.
pub(super) fn meant_task(by: &Principal, team: &Team, tasks: &Tasks) -> Result<TaskId> {
    let mut candidates = own_tasks(by, team, tasks, |task| task.is(State::Claimed));
    if candidates.is_empty() {
        candidates = own_tasks(by, team, tasks, |task| task.execution_state.is_paused());
    }
    let fault = match candidates[..] {
        [only] => return Ok(only.task_id),
        [] if by.name(team).is_none() => "the caller is no registered session".to_owned(),
        [] => format!("{} has no task in hand", by.author(team)),
        _ => format!("it could be {}", text::list(candidates.iter().map(|task| task.task_id))),
    };
    Err(Error::invalid(format!("name the task, because {fault}")).about("--task-id").hint_command("task list --open"))
}

/// As [`meant_task`] for a change. With nothing in hand, it may be the retry of the step that put a task down.
pub(super) fn task_to_change(change: &mut Change) -> Result<TaskId> {
    if task_in_hand(&change.by, &change.team, change.tasks()).is_none() {
        let is_put_down = |task: &Summary| !task.is(State::Queued) || task.released;
        let own = change.tasks().open().filter(|task| is_put_down(task));
        let own = own.filter(|task| {
            change.by.department() == Some(&task.department)
                || change.by.name(&change.team).as_ref() == Some(&task.claimed_by)
        });
        let mut own: Vec<_> = own.map(|task| (task.since, task.task_id)).collect();
        own.sort_unstable();
        let request = change.request.clone();
        for (_, id) in own.into_iter().rev() {
            if change.record(id)?.is_result_of(&request) {
                return Ok(id);
            }
        }
    }
    meant_task(&change.by, &change.team, change.tasks())
}
