//! Moving the main branch. But for the team's records, the tree that enters it is always exactly the tested one.

use super::checking::{can_retest, is_outdated, require_checks_pass, retest};
use super::job::{ForTask, OutsourcingJob, TemporaryChanged};
use crate::git::Repo;
use crate::model::rules::OutsourcingCommand;
use crate::model::temporary::{Integration, Outsourced, Via, require_in_bounds};
use crate::ops::prelude::*;
use crate::store::checks;
use crate::store::lock::Lock;
use crate::views::refusal::about_outsourced;

/// Version 2.0.0 holds this one through every `temporary` command.
const MAIN_CHECKOUT_LOCK: &str = "temporary.lock";
pub(super) const NOT_ADVANCED: &str = "main-not-advanced";

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Promote {
    /// The branch to move; the main checkout must be on it [default: the one it was on at provision]
    #[arg(long, value_name = "BRANCH")]
    pub main_branch: Option<String>,
}

/// The main branch's name and tip. The recorded branch is preferred to the one that is checked out now.
pub(super) fn main_branch(repo: &Repo, outsourced: &Outsourced, given: Option<&str>) -> Result<(String, String)> {
    let temp = &outsourced.temp;
    let recorded = temp.test_plan.as_ref().map_or(&temp.workspace.main_branch, |plan| &plan.main_branch);
    let default = Some(recorded.clone()).filter(|name| !name.is_empty()).or_else(|| repo.current_branch());
    let name = text::line_or("--main-branch", given, 200, &default.unwrap_or_default())?;
    match repo.branch_tip(&name)? {
        Some(tip) => Ok((name, tip)),
        None => Err(Error::new(Code::NotFound, format!("there is no branch {name:?} for the work to enter"))
            .hint("name the project's main branch with --main-branch")),
    }
}

pub fn promote(call: &Call, request: ForTask<Promote>) -> Result<TemporaryChanged> {
    OutsourcingJob::run(call, Action::Promote, &request, |job| {
        bring_to_main(job, request.flags.main_branch.as_deref())?;
        let outsourced = job.outsourced()?;
        let done = outsourced.temp.promotion_operation.as_ref();
        let done = done.ok_or_else(|| job.refusal("is promoted already", "show"))?;
        let tree = format!("tree:{}", done.tree_oid);
        let commit = format!("commit:{}", done.candidate_commit);
        Ok(receipt!("TEMP_PROMOTE_OK", job.id(), done.main_branch, tree, commit))
    })
}

/// Promotes the task, from wherever an earlier try stopped.
pub(super) fn bring_to_main(job: &mut OutsourcingJob, branch: Option<&str>) -> Result<()> {
    if job.outsourced()?.temp.promotion_is_open() {
        let repo = job.repo()?;
        settle(job, &repo, Via::Reconcile, NOT_ADVANCED)?;
    }
    if job.outsourced()?.temp.promotion_before_cleanup().is_some() {
        let repo = job.repo()?;
        if repo.has_lost_promotion(&job.outsourced()?.temp)? {
            job.apply(OutsourcingCommand::UndoPromotion)?;
        }
    }
    if !job.outsourced()?.temp.is_promoted() {
        advance(job, branch)?;
    }
    Ok(())
}

fn advance(job: &mut OutsourcingJob, given: Option<&str>) -> Result<()> {
    let outsourced = job.outsourced()?;
    let test = outsourced.passed_test()?;
    // The audit of a test that the Python scripts recorded may be gone.
    let audit = job.look(|change| match change.task(&test.test_task_id) {
        Err(_) if !test.has_digest() => Ok(None),
        audit => audit.map(|audit| Some(audit.task_id)),
    })?;
    match job.check(start(audit, ["", "", "", ""])) {
        // The rules ask for the checks last, and those run below.
        Err(error) if error.code == Code::CheckFailed => {}
        checked => checked?,
    }
    let repo = job.writable_repo()?;
    let (_lock, branch, old) = lock_main_branch(job, &repo, given)?;
    let outsourced = job.outsourced()?;
    let test = outsourced.passed_test()?;
    let write_paths = &outsourced.temp.impact.write_paths;
    if repo.current_branch().as_ref() != Some(&branch) {
        return Err(Error::new(Code::Conflict, format!("the main checkout is not on {branch}"))
            .hint(format!("run this again once whoever works there has switched back to {branch}")));
    }
    let target = target(&repo, &outsourced, test, (&branch, &old))?;
    require_in_bounds("the promotion", &repo.changed(&old, &target)?, write_paths)
        .map_err(|error| error.hint_command(format!("temporary integrate {}", job.id())))?;
    let leftovers = repo.require_free(&old, &target, write_paths, outsourced.temp.promotion_operation.is_some())?;
    let tree_oid = repo.tree_of(&target)?;
    let unfetched = repo.unfetched_submodules(&old, &target)?;
    job.apply(start(audit, [&branch, &old, &target, &tree_oid]))?;
    // Git can report a failure after it has moved the branch, so `settle` looks at the branch itself.
    let failure = repo.fast_forward(&target, &leftovers).err();
    let failure = failure.unwrap_or_else(|| Error::new(Code::Conflict, format!("{branch} did not move to {target}")));
    if !settle(job, &repo, Via::Itself, &failure.message)? {
        return Err(failure.hint("once that is mended: ").and_command(format!("temporary promote {}", job.id())));
    }
    warn_of_submodules(job, &branch, unfetched)
}

/// Takes the lock of the main checkout, and returns it with the main branch's name and tip. Checks run before that,
/// and again if another task has moved the branch meanwhile.
fn lock_main_branch(job: &mut OutsourcingJob, repo: &Repo, given: Option<&str>) -> Result<(Lock, String, String)> {
    const TRIES: usize = 20;
    for _ in 0..TRIES {
        let outsourced = job.outsourced()?;
        let test = outsourced.passed_test()?;
        let (branch, tip) = main_branch(repo, &outsourced, given)?;
        if can_retest(&checks::load(&job.layer), repo, &outsourced, &tip)? {
            retest(job, repo, (&branch, &tip))?;
        } else if !outsourced.task.checks.is_empty() && !is_outdated(repo, &outsourced, test, &tip)? {
            require_checks_pass(job, repo, &test.tested_commit)?;
        }
        let lock = job.layer.lock(MAIN_CHECKOUT_LOCK)?;
        if repo.branch_tip(&branch)?.as_ref() == Some(&tip) {
            return Ok((lock, branch, tip));
        }
    }
    Err(Error::new(Code::Conflict, format!("the main branch moved {TRIES} times while this command ran"))
        .hint("run it again when the branch is at rest"))
}

fn start(test: Option<TaskId>, move_of_branch: [&str; 4]) -> OutsourcingCommand {
    let [main_branch, old, target, tree] = move_of_branch.map(str::to_owned);
    OutsourcingCommand::StartPromotion { main_branch, old, target, tree, test }
}

fn warn_of_submodules(job: &OutsourcingJob, branch: &str, unfetched: Vec<(String, String)>) -> Result<()> {
    let workspace = job.workspace()?;
    for (path, commit) in unfetched {
        let source = text::shell_word(&workspace.path.join(&path).to_string_lossy()).into_owned();
        let fetch = format!("git -C {} fetch {source} {commit}", text::shell_word(&path));
        let lacks = format!("the main checkout's submodule {path} lacks {commit}, which {branch} now names");
        job.call.warn("TEMP_SUBMODULE", format_args!("{lacks}; unless it was pushed, before the cleanup: {fetch}"));
    }
    Ok(())
}

/// Where the branch goes: the tested commit, or its merge with the records that were committed since.
fn target(repo: &Repo, outsourced: &Outsourced, test: &Integration, (branch, old): (&str, &str)) -> Result<String> {
    let id = outsourced.id();
    let tested = &test.tested_commit;
    if repo.tree_of(tested)? != test.tree_oid {
        return Err(about_outsourced(id, "has a tested commit whose tree is not the one on record", "integrate"));
    }
    if repo.adds_only_records(outsourced, tested, old)? {
        return Ok(old.to_owned());
    }
    if !repo.adds_only_records(outsourced, &test.tested_base, old)? {
        let fault = format!("was tested on an earlier {branch}, which has since changed outside the layer");
        return Err(Error { code: Code::Conflict, ..about_outsourced(id, fault, "integrate") });
    }
    let tree = repo.tree_with_records(outsourced, tested, old)?;
    if tree == test.tree_oid && repo.contains(tested, old)? {
        return Ok(tested.clone());
    }
    repo.commit_tree(&tree, [old, tested], &format!("Merge {id} into {branch}"))
}

/// Closes the journal by what the branch holds now, however far it has moved since. Says whether it was promoted.
pub(super) fn settle(job: &mut OutsourcingJob, repo: &Repo, via: Via, reason: &str) -> Result<bool> {
    let outsourced = job.outsourced()?;
    let promotion = outsourced.temp.promotion_operation.as_ref();
    let promotion = promotion.ok_or_else(|| job.refusal("has no promotion to reconcile", "show"))?;
    if outsourced.temp.is_promoted() {
        return Ok(true);
    }
    let tip = repo.branch_tip(&promotion.main_branch)?;
    let arrived = tip.map_or(Ok(false), |tip| repo.contains(&tip, &promotion.candidate_commit))?;
    let reason = reason.to_owned();
    job.apply(if arrived {
        OutsourcingCommand::FinishPromotion { via }
    } else {
        OutsourcingCommand::FailPromotion { reason }
    })?;
    Ok(arrived)
}
