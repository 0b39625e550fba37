//! Results that cross machines: what is noted as one is handed in, and what is said to whoever lacks its files.

use crate::model::rules::LayerState;
use crate::model::task::{Origin, Task};
use crate::ops::prelude::*;
use crate::store::origin::{self, Reach};
use crate::store::{fingerprint, project_files};
use crate::views::holders::{MissingFiles, untested_commit};

/// `None` if the team is not shared. Faults in the paths are left for `complete` to report.
pub(super) fn of_result(layer: &Layer, artifacts: &[String], report: Option<&String>) -> Option<Box<Origin>> {
    let machine = layer.sharing()?.machine;
    let given = if artifacts.is_empty() { Vec::from_iter(report.cloned()) } else { artifacts.to_vec() };
    let stored =
        Vec::from_iter(given.iter().filter_map(|path| project_files::existing(layer, "--artifact", path).ok()));
    Some(origin::take(layer, machine, &stored, &project_files::delivered_in(layer, &given)).into())
}

/// Tells the maker of a result what the machines that will judge it or build on it still need.
pub(super) fn warn_if_awaited(call: &Call, state: &LayerState, task: &Task, origin: &Origin) {
    let dependents = state.tasks.dependents(task.task_id).map(|other| &other.department);
    let mut awaiting = Vec::from_iter(task.review_by.iter().chain(dependents).filter(|it| !state.is_here(it)));
    awaiting.sort();
    awaiting.dedup();
    if !awaiting.is_empty() && !origin.files_sha256.is_empty() {
        let step = if origin.uncommitted { "commit the artifacts as they are, and push" } else { "push this commit" };
        let why =
            format!("another machine may need these files for {}, and a sync carries no code", text::list(awaiting));
        call.warn("RESULT_TO_PUSH", format_args!("{why} | {step}"));
    }
}

/// What this machine lacks of a result, if anything.
pub fn missing_files<'a>(layer: &Layer, work: &'a Task) -> Option<MissingFiles<'a>> {
    missing(layer, work, &origin::reach(layer, work))
}

fn missing<'a>(layer: &Layer, work: &'a Task, reach: &Reach) -> Option<MissingFiles<'a>> {
    let Reach::Lacking(lack) = *reach else { return None };
    let remote = layer.sharing().map(|sharing| sharing.remote).unwrap_or_default();
    Some(MissingFiles { task_id: work.task_id, origin: work.origin.as_ref()?, lack, remote })
}

/// The fingerprint that an audit of `work` is bound to. It is refused unless this machine has the bytes that were handed in.
pub(super) fn fingerprint_to_judge(layer: &Layer, work: &Task) -> Result<String> {
    if let Some(executor) = &work.temporary_executor
        && let Some((machine, plan)) = executor.machine.as_ref().zip(executor.test_plan.as_ref())
        && let Some(sharing) = layer.sharing().filter(|sharing| !sharing.machine.is(machine))
        && !origin::has_commit(layer, &plan.commit)
    {
        return Err(untested_commit(work.task_id, &plan.commit, machine, &sharing.remote));
    }
    let reach = origin::reach(layer, work);
    match (&reach, missing(layer, work, &reach)) {
        (_, Some(missing)) => Err(missing.refuse_audit()),
        (Reach::In(place), _) => Ok(fingerprint::digest(layer, work, place)),
        _ => Ok(fingerprint::take(layer, work)),
    }
}

/// The results of other machines that a task builds on.
pub(super) fn foreign_inputs(change: &mut Change, task: &Task) -> Vec<Task> {
    if change.sharing.is_none() {
        return Vec::new();
    }
    let tasks = change.tasks();
    let inputs = task.after.iter().filter_map(|id| tasks.get(tasks.successor(*id)));
    // What waits for an audit builds on the work that the audit judged.
    let ids = Vec::from_iter(inputs.map(|input| tasks.subject_of(input).unwrap_or(input).task_id));
    ids.into_iter().filter_map(|id| change.record(id).ok().cloned()).filter(|input| input.origin.is_some()).collect()
}

/// Later work may have changed these files, so only a result that never arrived is named.
pub(super) fn warn_of_missing_inputs(call: &Call, layer: &Layer, inputs: &[Task]) {
    for missing in inputs.iter().filter_map(|input| missing_files(layer, input)).filter(MissingFiles::never_arrived) {
        call.warn("RESULT_NOT_HERE", format_args!("{} | {}", missing.cause(), missing.remedy()));
    }
}
