//! The next step of an outsourced task, where it depends on git or the workspace as well as on the records.

use super::checking::{can_retest, is_outdated};
use super::promote::main_branch;
use crate::git::Repo;
use crate::model::attention::{NextStep, attention};
use crate::model::rules::LayerState;
use crate::model::temporary::{Outsourced, Stage};
use crate::ops::prelude::*;
use crate::views::attention::commands;
use crate::views::outsourcing::first_step;

/// What has to happen before the next command. A freeze stops every step but the archiving.
pub(super) fn first(state: &LayerState, outsourced: &Outsourced, workspace_is_whole: bool) -> Option<String> {
    if outsourced.temp.stage() < Stage::Archiving && state.dispatch.as_ref().is_ok_and(|dispatch| dispatch.is_frozen())
    {
        return Some("new work is frozen, so wait until the user has that lifted".to_owned());
    }
    if outsourced.needs_mending(workspace_is_whole) { None } else { first_step(outsourced, state.lang) }
}

/// `workspace_is_whole` says whether the workspace and its rule file are as they were left.
pub(super) fn steps(
    layer: &Layer,
    state: &LayerState,
    outsourced: &Outsourced,
    workspace_is_whole: bool,
) -> Vec<String> {
    let id = outsourced.id();
    let agenda = attention(state);
    let of =
        |task| Vec::from_iter(agenda.all().filter(|it| it.task_id() == Some(task)).flat_map(|it| it.steps.clone()));
    let mut steps = match agenda.waiting.get(&id) {
        _ if outsourced.needs_mending(workspace_is_whole) || is_undone(layer, outsourced) => {
            vec![NextStep::Do(Action::Reconcile, id)]
        }
        // While it waits for its audit, the next steps are that audit's.
        Some(audit) if outsourced.task.execution_state.is_finished() => agenda.next_steps(*audit),
        Some(_) => agenda.next_steps(id),
        None => of(id),
    };
    if let Some(step) = steps.iter_mut().find(|step| **step == NextStep::Land(id))
        && needs_new_audit(layer, state, outsourced)
    {
        *step = NextStep::Do(Action::Integrate, id);
    }
    commands(&steps, state.tasks)
}

/// Whether the main branch has outdated the test, and checks cannot renew it.
fn needs_new_audit(layer: &Layer, state: &LayerState, outsourced: &Outsourced) -> bool {
    let Ok(test) = outsourced.passed_test() else { return false };
    let moved = Repo::open(layer.root()).and_then(|repo| {
        let (_, tip) = main_branch(&repo, outsourced, None)?;
        Ok(is_outdated(&repo, outsourced, test, &tip)? && !can_retest(state.checks, &repo, outsourced, &tip)?)
    });
    moved.unwrap_or(false)
}

/// Whether the main branch has lost the promoted work.
fn is_undone(layer: &Layer, outsourced: &Outsourced) -> bool {
    outsourced.temp.promotion_before_cleanup().is_some()
        && !layer.is_elsewhere(outsourced.temp.machine.as_ref())
        && Repo::open(layer.root()).and_then(|repo| repo.has_lost_promotion(&outsourced.temp)).unwrap_or(false)
}
