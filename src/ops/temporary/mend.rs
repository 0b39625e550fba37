//! Making a workspace whole, whatever is left of it. Nothing is deleted on the way.

use super::job::OutsourcingJob;
use crate::error::{Code, Error, Result};
use crate::git::{Presence, Repo, Workspace};
use crate::model::temporary::{Outsourced, tip_ref};

/// Says whether the files had to be checked out afresh.
pub(super) fn make_whole(
    job: &mut OutsourcingJob,
    repo: &Repo,
    outsourced: &Outsourced,
    workspace: &Workspace,
) -> Result<bool> {
    let presence = relinked(job, repo, workspace)?;
    match &presence {
        Presence::Linked => {}
        Presence::Foreign => return Err(workspace.foreign()),
        presence => {
            make_again(job, repo, outsourced, workspace, presence)?;
            job.changed = true;
        }
    }
    if !workspace.is_marked() {
        workspace.write_marker()?;
        job.changed = true;
    }
    Ok(presence != Presence::Linked)
}

fn make_again(
    job: &OutsourcingJob,
    repo: &Repo,
    outsourced: &Outsourced,
    workspace: &Workspace,
    presence: &Presence,
) -> Result<()> {
    let temp = &outsourced.temp;
    let base = &outsourced.temp.workspace.base_revision;
    let tip = repo.branch_tip(&workspace.branch)?;
    if !temp.operation.journal.is_verified() && tip.as_ref().is_some_and(|tip| tip != base) {
        let message = format!("the branch {} holds commits that are not this provision's", workspace.branch);
        return Err(Error::new(Code::Conflict, message)
            .hint("have its owner rename it, then: ")
            .and_command(format!("temporary reconcile {}", job.id())));
    }
    workspace.require_branch_free(repo, presence)?;
    repo.require_writable()?;
    keep_loose_commits(job, repo, workspace, tip.clone())?;
    if *presence == Presence::Broken {
        let kept = workspace.set_aside()?;
        job.call.warn("TEMP_KEPT", format_args!("the unusable workspace, with all its files, is now {kept}"));
    }
    if tip.is_some() || !temp.operation.journal.is_verified() {
        return workspace.create(repo, base);
    }
    let start = latest_work(repo, outsourced, &workspace.branch)?;
    let note = format_args!("{} was gone, and starts again at {start}, the latest of its work here", workspace.branch);
    workspace.create(repo, &start).inspect(|()| job.call.warn("TEMP_BRANCH_LOST", note))
}

/// Where a lost branch starts again: at the candidate or else the base, unless a remote's copy of it is further on.
fn latest_work(repo: &Repo, Outsourced { temp, .. }: &Outsourced, branch: &str) -> Result<String> {
    let candidate = temp.candidate.as_ref().map(|candidate| &candidate.locator).filter(|commit| repo.has(commit));
    let mut latest = candidate.unwrap_or(&temp.workspace.base_revision).clone();
    for fetched in repo.fetched_tips(branch)? {
        if repo.contains(&fetched, &latest)? {
            latest = fetched;
        }
    }
    Ok(latest)
}

/// Gives a ref to the work that the old worktree knew of and the branch, which is at `tip`, does not hold.
fn keep_loose_commits(job: &OutsourcingJob, repo: &Repo, workspace: &Workspace, tip: Option<String>) -> Result<()> {
    let keep = |commit: &str, what: &str| {
        let name = tip_ref(job.id(), commit);
        repo.protect(&name, commit).map(|()| job.call.warn("TEMP_KEPT", format_args!("{what} is now {name}")))
    };
    let head = workspace.last_head(repo)?;
    for stray in workspace.endangered_commits(repo, None, &Vec::from_iter(tip.iter().chain(&head).cloned()))? {
        keep(&stray, "work that was staged or on no branch there")?;
    }
    let detached = head.filter(|head| tip.as_ref() != Some(head));
    detached.map_or(Ok(()), |head| keep(&head, "the workspace had left its branch; its last commit"))
}

/// What lies at the workspace's path, once the links of a moved project are put right.
pub(super) fn relinked(job: &mut OutsourcingJob, repo: &Repo, workspace: &Workspace) -> Result<Presence> {
    job.changed |= workspace.hide_again()?;
    match workspace.presence(repo)? {
        Presence::Moved => {
            repo.require_writable()?;
            workspace.relink(repo)?;
            job.changed = true;
            workspace.presence(repo)
        }
        presence => Ok(presence),
    }
}
