//! Giving a task its executor, branch, worktree and rule file.

use super::admission::{ImpactAt, ManualArg, require_parent};
use super::job::{EvidenceArg, ForTask, OutsourcingJob, TemporaryChanged};
use super::mend::make_whole;
use super::rule;
use crate::git::{Presence, Repo};
use crate::model::checks::SETUP;
use crate::model::rules::{OutsourcingCommand, require_approved, require_outsourceable};
use crate::model::task::Task;
use crate::model::temporary::{
    Assignment, Outsourced, Via, WorkspaceRecord, branch_ending, require_in_bounds, workspace_path,
};
use crate::ops::check;
use crate::ops::prelude::*;
use crate::store::checks;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Provision {
    #[command(flatten)]
    #[serde(flatten)]
    pub impact: ImpactAt,
    /// For the record: how you know that watchers, builders and sync tools skip .agent-team/
    #[arg(long, value_name = "TEXT")]
    pub scan_boundary_evidence: Option<String>,
    /// Refuse unless the task belongs to this department
    #[arg(long, value_name = "DEPARTMENT")]
    pub parent_department: Option<String>,
    /// The executor's id in the task and the log [default: temp- and the end of the task's id]
    #[arg(long, value_name = "ID")]
    pub executor_id: Option<String>,
    /// The session's name [default: from the task's title]
    #[arg(long, value_name = "NAME")]
    pub display_name: Option<String>,
    /// What to do; may hold line breaks [default: the task's details]
    #[arg(long, value_name = "TEXT")]
    pub current_brief: Option<String>,
    /// A name for this request, so that repeating it changes nothing [default: the task's id]
    #[arg(long, value_name = "KEY")]
    pub client_key: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub manual: ManualArg,
}

impl Provision {
    fn assignment(&self, task: &Task, lang: Lang) -> Result<Assignment> {
        let id = task.task_id.as_str();
        let mut faults = Faults::default();
        let executor = format!("temp-{}", id[id.len() - 6..].to_lowercase());
        let name: String =
            lang.pick("临时外包：", "Outsourced: ").chars().chain(task.title.chars()).take(100).collect();
        let (footprint, base_revision) = faults.take(self.impact.checked());
        let unstated = lang.pick("未说明", "not stated");
        let scan = evidence::optional("--scan-boundary-evidence", self.scan_boundary_evidence.as_deref(), unstated);
        let brief = self.current_brief.as_deref().map(|brief| text::long("--current-brief", brief));
        let assignment = Assignment {
            executor_id: faults.take(text::line_or("--executor-id", self.executor_id.as_deref(), 200, &executor)),
            display_name: faults.take(text::line_or("--display-name", self.display_name.as_deref(), 100, &name)),
            brief: brief.map_or_else(|| task.details.clone(), |brief| faults.take(brief)),
            client_key: faults.take(text::line_or("--client-key", self.client_key.as_deref(), 200, id)),
            scan_boundary_evidence: faults.take(scan),
            footprint,
            base_revision,
        };
        faults.finish().map(|()| assignment)
    }
}

pub fn provision(call: &Call, request: ForTask<Provision>) -> Result<TemporaryChanged> {
    let flags = &request.flags;
    flags.manual.checked()?;
    OutsourcingJob::run(call, Action::Provision, &request, |job| {
        require_parent(&job.team, &job.task, flags.parent_department.as_deref())?;
        let given = flags.assignment(&job.task, job.layer.lang)?;
        let receipt = |token: &str, outsourced: &Outsourced| {
            receipt!(token, outsourced.id(), outsourced.temp.workspace.path, rule::field(outsourced))
        };
        if let Ok(earlier) = job.outsourced() {
            require_same_request(&earlier, &given)?;
            if earlier.temp.operation.journal.is_verified() {
                earlier.require_provisioned()?;
                return Ok(receipt("TEMP_PROVISION_IDEMPOTENT", &earlier));
            }
            let repo = job.writable_repo()?;
            return Ok(receipt("TEMP_PROVISION_OK", &build(job, &repo, Via::Reconcile)?));
        }
        let task = job.task.clone();
        job.look(|change| {
            require_outsourceable(&change.state(), &task)?;
            Ok(require_approved(&change.checks, &task, &[SETUP])?)
        })?;
        let repo = job.writable_repo()?;
        let workspace = plan(job, &repo, &given)?;
        warn_of_unmerged_base(job, &repo, &workspace, &given)?;
        let admission = flags.manual.facts(job, &repo, &given.footprint.write_paths)?;
        job.apply(OutsourcingCommand::StartProvision { assignment: given, workspace, admission })?;
        Ok(receipt("TEMP_PROVISION_OK", &build(job, &repo, Via::Itself)?))
    })
}

fn require_same_request(earlier: &Outsourced, given: &Assignment) -> Result<()> {
    let operation = &earlier.temp.operation;
    let base = &earlier.temp.workspace.base_revision;
    let is = |base: &str| given.digest(&earlier.task, base) == operation.request_digest;
    // The Python scripts digested the base's full id.
    let same = is(&given.base_revision) || (given.base_revision == "HEAD" && is(base));
    let message = if operation.client_key != given.client_key {
        format!("{} already has the executor {}", earlier.id(), earlier.temp.executor_id)
    } else if same {
        return Ok(());
    } else {
        format!("IDEMPOTENCY_CONFLICT | {} was provisioned with other arguments", earlier.id())
    };
    Err(Error::new(Code::Conflict, message))
}

/// Plans the workspace. Its folder and branch must not exist yet, so that whatever is there later is known to be ours.
fn plan(job: &OutsourcingJob, repo: &Repo, given: &Assignment) -> Result<WorkspaceRecord> {
    let base = repo.resolve("--base-revision", &given.base_revision)?;
    // Git cannot have both a branch `codex` and one below it.
    let separator = if repo.branch_tip("codex")?.is_some() { '-' } else { '/' };
    let branch = format!("codex{separator}{}", branch_ending(job.id()));
    let folder = workspace_path(job.id());
    let taken = match repo.branch_tip(&branch)? {
        Some(_) => format!("the branch {branch}"),
        None if !disk::list(&disk::real_path(job.layer.root(), &folder)?)?.is_empty() => folder,
        None => {
            return Ok(WorkspaceRecord::planned(&job.task, branch, base, repo.current_branch().unwrap_or_default()));
        }
    };
    Err(Error::new(Code::Conflict, format!("{taken} exists already, and is not this provision's"))
        .hint("have its owner rename it, then run this again"))
}

/// Commits that the base has and the main branch lacks would enter with the delivery. That is only a warning, because
/// they may still be merged before it.
fn warn_of_unmerged_base(
    job: &OutsourcingJob,
    repo: &Repo,
    workspace: &WorkspaceRecord,
    given: &Assignment,
) -> Result<()> {
    let base = &workspace.base_revision;
    let branch = &workspace.main_branch;
    if let Some(tip) = repo.branch_tip(branch)?
        && let Some(fork) = repo.merge_base(&tip, base)?
        && let Err(error) = require_in_bounds("the base", &repo.changed(&fork, base)?, &given.footprint.write_paths)
    {
        let remedy = format!("before `integrate`, merge the base into {branch}, or rebase the work onto {branch}");
        job.call.warn("TEMP_BASE_AHEAD", format_args!("{}; {remedy}", error.message));
    }
    Ok(())
}

/// Finishes a provision that the journal shows as begun, from wherever it stopped.
pub(super) fn build(job: &mut OutsourcingJob, repo: &Repo, via: Via) -> Result<Outsourced> {
    let outsourced = job.outsourced()?;
    let workspace = job.workspace()?;
    let made = make_whole(job, repo, &outsourced, &workspace)
        .and_then(|_| set_up_workspace(job, repo))
        .and_then(|()| rule::write(job, &outsourced, ""));
    match made {
        Ok(rule_digest) => {
            job.apply(OutsourcingCommand::FinishProvision { rule_digest, via }).and_then(|()| job.outsourced())
        }
        Err(error) => {
            // If this fails too, the journal still says `started`, which leads to the same remedy.
            let _ = job.apply(OutsourcingCommand::FailProvision { reason: error.message.clone() });
            Err(error.or_hint(|it| {
                it.hint("once that is mended: ").and_command(format!("temporary reconcile {}", job.id()))
            }))
        }
    }
}

pub(super) fn set_up_workspace(job: &OutsourcingJob, repo: &Repo) -> Result<()> {
    let folder = repo.project_in(&job.workspace()?.path);
    check::set_up(job.call, &job.layer, &checks::load(&job.layer), &job.task, &folder)
}

pub fn reset_failed_provision(call: &Call, request: ForTask<EvidenceArg>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.evidence)?;
    OutsourcingJob::run(call, Action::ResetProvision, &request, |job| {
        if !job.is_retry {
            let outsourced = job.outsourced()?;
            let workspace = job.workspace()?;
            outsourced.require_resettable()?;
            let repo = job.writable_repo()?;
            if !matches!(workspace.presence(&repo)?, Presence::Missing | Presence::Foreign) {
                return Err(job.refusal("has a workspace, so its provision can be finished", "reconcile"));
            }
            workspace.unregister(&repo)?;
            // Git leaves the new branch behind when the checkout fails. At its base it holds nothing.
            let base = &outsourced.temp.workspace.base_revision;
            if repo.branch_tip(&workspace.branch)?.as_ref() == Some(base) {
                repo.delete_branch(&workspace.branch, base)?;
            }
            job.apply(OutsourcingCommand::Reset { evidence })?;
        }
        Ok(receipt!("TEMP_PROVISION_RESET_OK", job.id()))
    })
}
