//! A task's checks on the tree that is to enter the main branch, and how they can stand in for a second audit.

use super::job::OutsourcingJob;
use crate::git::{Merge, Repo, ScratchCheckout};
use crate::model::checks::{ProjectChecks, SETUP};
use crate::model::rules::{Command, OutsourcingCommand, TaskCommand, checks_due, require_approved};
use crate::model::temporary::{Integration, Outsourced, integration_ref, require_in_bounds};
use crate::ops::check::{FinishedRun, run_each, set_up};
use crate::ops::prelude::*;
use crate::store::checks;

/// Has each of the task's checks pass on `commit`, in a checkout that holds nothing else.
pub(super) fn require_checks_pass(job: &mut OutsourcingJob, repo: &Repo, commit: &str) -> Result<()> {
    let id = job.id();
    let layer = job.layer.clone();
    let checks = checks::load(&layer);
    let tree = repo.tree_of(commit)?;
    let due = checks_due(&checks, &job.task, &tree)?;
    let scratch = ScratchCheckout::new(repo, layer.root(), id);
    if due.is_empty() {
        // An earlier run may have failed to remove it.
        return scratch.remove();
    }
    require_approved(&checks, &job.task, &[&due[..], &[SETUP.to_owned()]].concat())?;
    let finished = scratch.make(commit).and_then(|folder| {
        set_up(job.call, &layer, &checks, &job.task, &folder)?;
        run_each(&layer, &checks, (&job.task, &due), &folder, &tree)
    });
    if let Err(error) = scratch.remove() {
        job.call.warn("TEMP_LEFT_ALONE", error);
    }
    let finished = finished?;
    let runs = finished.iter().map(|it| it.run.clone()).collect();
    let record = TaskCommand::RecordChecks { runs, is_for_completion: false };
    job.part(Action::Check, |job| job.save(|_| Ok(Command::Task(id, record.into()))))?;
    FinishedRun::require_passed(&finished).map_err(|error| {
        error
            .at(format_args!("on commit {commit}"))
            .hint("if the work is at fault, send it back: ")
            .and_command(format!("temporary rework {id} --evidence TEXT"))
    })?;
    for FinishedRun { run, .. } in &finished {
        job.call.warn("CHECK_OK", receipt!(run.name, "passed", format!("duration_ms:{}", run.duration_ms)));
    }
    Ok(())
}

/// Whether the main branch, now at `tip`, has changed since the test in more than the team's records.
pub(super) fn is_outdated(repo: &Repo, outsourced: &Outsourced, test: &Integration, tip: &str) -> Result<bool> {
    Ok(!repo.adds_only_records(outsourced, &test.tested_base, tip)?
        && !repo.adds_only_records(outsourced, &test.tested_commit, tip)?)
}

/// Whether the task's checks can renew its passed test. They cannot if the branch's history was rewritten, because a
/// merge would then bring back what was taken out.
pub(super) fn can_retest(checks: &ProjectChecks, repo: &Repo, outsourced: &Outsourced, tip: &str) -> Result<bool> {
    let Ok(test) = outsourced.passed_test() else { return Ok(false) };
    Ok(checks.may_retest()
        && !outsourced.task.checks.is_empty()
        && is_outdated(repo, outsourced, test, tip)?
        && repo.contains(tip, &test.tested_base)?)
}

/// Merges the tested commit with the main branch, and takes that as tested once the checks have passed on it.
pub(super) fn retest(job: &mut OutsourcingJob, repo: &Repo, (branch, tip): (&str, &str)) -> Result<()> {
    let id = job.id();
    let outsourced = job.outsourced()?;
    let tested = &outsourced.passed_test()?.tested_commit;
    let commit = match repo.merge(tip, tested, &format!("Merge {id} into {branch}"))? {
        Merge::Clean(commit) => commit,
        Merge::Conflicts(files) => {
            let message = format!("{id} now conflicts with {branch} in: {}", text::some_of(&files, ", "));
            return Err(Error::new(Code::Conflict, message)
                .hint(format!("send it back, to be rebased onto {branch}: "))
                .and_command(format!("temporary rework {id} --evidence TEXT")));
        }
    };
    require_in_bounds("the merge", &repo.changed(tip, &commit)?, &outsourced.temp.impact.write_paths)?;
    require_checks_pass(job, repo, &commit)?;
    repo.protect(&integration_ref(id, &commit), &commit)?;
    let command = OutsourcingCommand::Retest { tree: repo.tree_of(&commit)?, commit, base: tip.to_owned() };
    job.part(Action::Retest, |job| job.apply(command))
}
