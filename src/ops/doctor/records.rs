//! Findings in the task records, and between them.

use std::collections::{BTreeMap, BTreeSet};

use super::FindingKind::*;
use super::FindingList;

use crate::error::HOW_TO_GET_ACCESS;
use crate::git::Workspace;
use crate::model::attention::{Matter, NextStep, Who, attention};
use crate::model::dispatch::DispatchControl;
use crate::model::rules::LayerState;
use crate::model::task::{Damage, Task, Tasks};
use crate::model::team::Team;
use crate::model::temporary::Outsourced;
use crate::ops::prelude::*;
use crate::ops::review::report_changed;
use crate::store::task_files::TaskFiles;
use crate::store::{damaged_file, how_to_restore, project_files};
use crate::views::attention::{commands, temporary_command};

/// Returns every readable task, closed ones too, and each artifact that exists with the latest task that named it.
pub(super) fn examine(
    layer: &Layer,
    team: Option<&Team>,
    findings: &mut FindingList,
) -> Result<(Tasks, BTreeMap<String, TaskId>)> {
    let files = team.map_or_else(|| TaskFiles::of_any_team(layer), |team| TaskFiles::new(layer, team))?;
    let (read, damaged) = files.parse_all(|task| {
        let mut summary = task.summary();
        let changed = report_changed(layer, &task);
        project_files::fill_old_verdict(layer, &mut summary);
        let unfinished = unfinished_outsourcing(layer, &task);
        // An outsourced task's artifact is its workspace, which is ignored and goes by design.
        // Another machine's result need not have come here.
        let is_foreign = layer.is_elsewhere(task.origin.as_ref().map(|origin| &origin.machine));
        let artifacts = if task.temporary_executor.is_some() || is_foreign { Vec::new() } else { task.artifacts };
        Some((Box::new(summary), changed, unfinished, artifacts))
    })?;
    for damage in &damaged {
        let file = damaged_file(damage);
        if damage.cause == Damage::FORBIDDEN {
            findings.add(ForbiddenRecord, &file, &damage.cause, HOW_TO_GET_ACCESS);
        } else if damage.id().is_some() {
            findings.add(DamagedRecord, &file, &damage.cause, how_to_restore(&file));
        } else {
            findings.add(StrayFile, &file, "it is not read, because its name is no task id", "move it out of tasks/");
        }
    }
    let mut tasks = Tasks::new(BTreeMap::new(), damaged);
    let mut delivered = BTreeMap::new();
    for (task, report_changed, unfinished, artifacts) in read {
        let id = task.task_id;
        if let Some(message) = unfinished {
            findings.add(Unfinished, &id.file(), message, temporary_command(id, "reconcile"));
        }
        if report_changed {
            let message = format!("{} changed after the audit; the recorded verdict stands", task.report);
            findings.add(ChangedReport, &id.file(), message, "restore the report, or have it audited again");
        }
        for artifact in artifacts {
            let latest = delivered.entry(artifact).or_insert(id);
            *latest = id.max(*latest);
        }
        tasks.known_mut().insert(id, task);
    }
    double_claims(&tasks, findings);
    team.inspect(|team| {
        dead_dependencies(&LayerState::new(layer.lang, team, &tasks, &Ok(DispatchControl::default())), findings)
    });
    cycles_and_lost_replacements(&tasks, findings);
    missing_artifacts(layer, &mut delivered, findings);
    Ok((tasks, delivered))
}

fn unfinished_outsourcing(layer: &Layer, task: &Task) -> Option<&'static str> {
    let executor = task.temporary_executor.as_ref()?;
    if layer.is_elsewhere(executor.machine.as_ref()) {
        return None;
    }
    if executor.needs_reconcile() {
        return Some("a git step of its outsourcing was begun and never finished");
    }
    let outsourced = Outsourced::try_from(task.clone()).ok()?;
    let is_there = Workspace::of(layer.root(), &outsourced).is_ok_and(|workspace| workspace.is_marked());
    outsourced.needs_mending(is_there).then_some("its workspace is not in this checkout")
}

fn double_claims(tasks: &Tasks, findings: &mut FindingList) {
    for department in tasks.open().map(|task| &task.department).collect::<BTreeSet<_>>() {
        let claimed: Vec<_> = tasks.claimed(department).map(|task| task.task_id).collect();
        if let [_, .., last] = claimed.as_slice() {
            let message = format!("{department} has claimed {} at once", text::list(&claimed));
            let remedy = format!("keep one and give back the rest: agent-team task release {last} --reason TEXT");
            findings.add(DoubleClaim, &last.file(), message, remedy);
        }
    }
}

fn dead_dependencies(state: &LayerState, findings: &mut FindingList) {
    let agenda = attention(state);
    let stranded = agenda.of(Who::Department(state.team.lead().0)).filter(|it| it.matter == Matter::Stranded);
    for (it, task) in stranded.filter_map(|it| Some((it, it.task?))) {
        for dead in state.tasks.unmet(task).iter().filter(|dependency| dependency.progress.is_dead()) {
            let remedy = match it.steps.first() {
                Some(NextStep::Doctor) => "repair that record first, as its own finding says".to_owned(),
                _ => format!("the lead runs {}", commands(&it.steps, state.tasks).join(", or ")),
            };
            let message = format!("it waits for {}", dead.describe(Lang::En));
            findings.add(DeadDependency, &task.task_id.file(), message, remedy);
        }
    }
}

fn cycles_and_lost_replacements(tasks: &Tasks, findings: &mut FindingList) {
    let mut in_cycle = BTreeSet::new();
    let suspects = tasks.leading_to_cycles();
    for task in tasks.open().filter(|task| task.is_unfinished() && suspects.contains(&task.task_id)) {
        let id = task.task_id;
        if let Some(cycle) = (!in_cycle.contains(&id)).then(|| tasks.cycle_through(task)).flatten() {
            let remedy = format!(
                "the lead changes what it waits for (agent-team task amend {id} --no-after --reason TEXT) or closes it"
            );
            findings.add(Cycle, &id.file(), format!("each waits for the next: {}", text::list(&cycle)), remedy);
            in_cycle.extend(cycle);
        }
    }
    for (task, gone) in tasks.iter().filter_map(|task| Some((task, task.replacement()?))) {
        if tasks.get(gone).is_none() && !tasks.is_damaged(gone) {
            let message = format!("its replacement {gone} does not exist");
            findings.add(DeadDependency, &task.task_id.file(), message, how_to_restore(&gone.file()));
        }
    }
}

/// Names the artifacts that are gone, and takes them out of `delivered`.
fn missing_artifacts(layer: &Layer, delivered: &mut BTreeMap<String, TaskId>, findings: &mut FindingList) {
    let paths: Vec<_> = delivered.keys().cloned().collect();
    for path in project_files::missing(layer, "", &paths) {
        let message = format!("its artifact {path} is gone");
        findings.add(MissingArtifact, &delivered[path].file(), message, "restore it, if it still matters");
        delivered.remove(path);
    }
}
