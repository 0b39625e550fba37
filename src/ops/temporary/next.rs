//! The next step of an outsourced task, where it depends on more than its own record.

use super::promote::main_branch;
use super::standing::objection;
use crate::error::Result;
use crate::git::Repo;
use crate::model::task::{Decision, State};
use crate::model::team::Team;
use crate::model::temporary::{Integration, Outsourced, Stage, command};
use crate::store::{Depth, Index, Layer};
use crate::views::next_steps::for_task;
use crate::views::outsourcing::{first_step, next_steps};

/// What has to happen before the next command. A freeze stops every step but the archiving.
pub(super) fn first(layer: &Layer, outsourced: &Outsourced, workspace_is_whole: bool) -> Option<String> {
    if outsourced.temp.stage() < Stage::Archiving && layer.dispatch().is_ok_and(|dispatch| dispatch.is_frozen()) {
        return Some("new work is frozen, so wait until the user has that lifted".to_owned());
    }
    first_step(outsourced, layer.lang).filter(|_| !outsourced.needs_mending(workspace_is_whole))
}

/// `workspace_is_whole` says whether the workspace and its rule file are as they were left.
pub(super) fn steps(layer: &Layer, team: &Team, outsourced: &Outsourced, workspace_is_whole: bool) -> Vec<String> {
    next_steps(outsourced, workspace_is_whole, || {
        test_steps(layer, team, outsourced).unwrap_or_else(|_| vec!["agent-team doctor".to_owned()])
    })
}

/// From the lead's acknowledgement to the promotion.
fn test_steps(layer: &Layer, team: &Team, outsourced: &Outsourced) -> Result<Vec<String>> {
    let one = |rest: &str| vec![command(outsourced.id(), rest)];
    let (plan, test) = (outsourced.temp.test_plan.as_ref(), outsourced.temp.integration.as_ref());
    let planned = plan.and_then(|plan| Some((plan.test_task_id?, (&*plan.commit, &*plan.tree))));
    let recorded = outsourced.recorded_audit().zip(test.map(|test| (&*test.tested_commit, &*test.tree_oid)));
    let mut index = Index::load(layer, team, Depth::Open)?;
    let mut audits =
        planned.into_iter().chain(recorded).filter_map(|(id, tested)| Some((index.read(id).ok()?, tested)));
    let standing = audits.find(|(audit, _)| audit.resolution.is_none());

    if let Some((audit, tested)) = &standing {
        if audit.execution_state != State::Acknowledged {
            return Ok(for_task(&audit.summary(), index.tasks(), !layer.takes_new_work()));
        }
        let has_failed = index.tasks().get(audit.task_id).is_some_and(|it| it.verdict == Some(Decision::Fail));
        if !has_failed && let Some(objection) = objection(layer, &mut index, outsourced, audit, *tested)? {
            return Ok(objection.next);
        }
        if !test.is_some_and(|test| test.is_verdict_of(audit)) {
            let is_default = outsourced.default_audit() == Some(audit.task_id);
            let flag = if is_default { String::new() } else { format!(" --test-task-id {}", audit.task_id) };
            return Ok(one(&format!("record-integration-test{flag}")));
        }
    }
    Ok(one(match test {
        Some(test) if test.result == Decision::Fail => "rework --evidence TEXT",
        Some(test) if (standing.is_some() || !test.has_digest()) && !is_outdated(layer, outsourced, test) => "promote",
        _ => "integrate",
    }))
}

/// Whether the main branch has changed outside the layer since the test.
fn is_outdated(layer: &Layer, outsourced: &Outsourced, test: &Integration) -> bool {
    let moved = Repo::open(layer.root()).and_then(|repo| {
        let (_, tip) = main_branch(&repo, outsourced, None)?;
        Ok(!repo.adds_only_records(&test.tested_base, &tip)? && !repo.adds_only_records(&test.tested_commit, &tip)?)
    });
    moved.unwrap_or(false)
}
