//! Recovering from a crash, a deleted workspace or a moved project, by comparing the record with git and the disk.

use super::job::{ForTask, OutsourcingJob, TemporaryChanged};
use super::promote::{NOT_ADVANCED, settle};
use super::session::AnyTask;
use super::{cleanup, mend, provision, rule};
use crate::git::{Presence, Repo};
use crate::model::rules::OutsourcingCommand;
use crate::model::temporary::{PROMOTION_UNDONE, PromotionState, Via};
use crate::ops::NOT_NOW;
use crate::ops::prelude::*;
use crate::views::attention::temporary_command;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Reconciled {
    One(Box<TemporaryChanged>),
    All { reconciled: Vec<TemporaryChanged> },
}

impl Reconciled {
    fn each(&self) -> &[TemporaryChanged] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::All { reconciled } => reconciled,
        }
    }
}

impl Outcome for Reconciled {
    fn text(&self) -> String {
        let receipts: Vec<_> = self.each().iter().map(Outcome::text).collect();
        if receipts.is_empty() { "NO_OUTSOURCED_TASKS".to_owned() } else { receipts.join("\n") }
    }

    fn exit_code(&self) -> u8 {
        if self.each().iter().any(|one| one.blocked) { NOT_NOW } else { 0 }
    }
}

/// Finishes whatever was begun, except that it never moves the main branch: that stays a step of its own.
pub fn reconcile(call: &Call, request: AnyTask) -> Result<Reconciled> {
    let one = |task: &str| begin(call, &(), task)?.finish(whatever_is_open);
    if let Some(given) = request.given() {
        return one(given).map(|one| Reconciled::One(Box::new(one)));
    }
    let snapshot = Snapshot::take(call, Check::AllTasks)?;
    let open = snapshot.tasks().open().filter(|task| task.temporary.as_ref().is_some_and(|it| !it.is_cleaned()));
    let mut faults = Faults::default();
    let reconciled = faults.each(open, |task| one(task.task_id.as_str()));
    faults.finish().map(|()| Reconciled::All { reconciled })
}

/// These commands share one action and have no flags, so `name` is what tells their retries apart.
fn begin<'a>(call: &'a Call, name: &impl Serialize, task: &str) -> Result<OutsourcingJob<'a>> {
    OutsourcingJob::begin(call, Action::Reconcile, name, None, |change| change.task(task))
}

fn whatever_is_open(job: &mut OutsourcingJob) -> Result<String> {
    let temp = job.outsourced()?.temp;
    if temp.is_cleaned() {
        return finish_cleanup(job);
    }
    let repo = job.repo()?;
    if let Some(delivery) = temp.delivery.as_ref().filter(|delivery| repo.has(&delivery.locator))
        && repo.ref_target(&delivery.protected_ref)?.is_none()
    {
        repo.require_writable()?;
        repo.protect(&delivery.protected_ref, &delivery.locator)?;
        job.changed = true;
    }
    if temp.cleanup_operation.is_some() {
        return finish_cleanup(job);
    }
    if !temp.promotion_is_open() && !repo.has_lost_promotion(&temp)? {
        return restore_workspace(job, &repo);
    }
    let settled = settle_promotion(job, &repo)?;
    restore_workspace(job, &repo).map(|_| settled)
}

pub fn reconcile_provision(call: &Call, request: ForTask) -> Result<TemporaryChanged> {
    begin(call, &"reconcile-provision", request.task.given())?.finish(|job| {
        let outsourced = job.outsourced()?;
        let workspace = job.workspace()?;
        let repo = job.repo()?;
        if outsourced.temp.cleanup_operation.is_some() || outsourced.temp.is_cleaned() {
            return Err(job.refusal("is past its provision", "reconcile"));
        }
        let absent = matches!(workspace.presence(&repo)?, Presence::Missing | Presence::Foreign);
        if absent && !outsourced.temp.operation.journal.is_verified() && repo.branch_tip(&workspace.branch)?.is_none() {
            const REASON: &str = "no-owned-resource";
            job.apply(OutsourcingCommand::FailProvision { reason: REASON.to_owned() })?;
            let [finish, reset] =
                ["reconcile", "reset-failed-provision --evidence TEXT"].map(|it| temporary_command(job.id(), it));
            job.blocked = Some(vec![format!("{finish} makes the workspace; {reset} returns the task to the queue")]);
            return Ok(receipt!("TEMP_RECONCILE_BLOCKED", job.id(), REASON));
        }
        restore_workspace(job, &repo)
    })
}

fn restore_workspace(job: &mut OutsourcingJob, repo: &Repo) -> Result<String> {
    let outsourced = job.outsourced()?;
    let workspace = job.workspace()?;
    let temp = &outsourced.temp;
    if !temp.operation.journal.is_verified() {
        repo.require_writable()?;
        provision::build(job, repo, Via::Reconcile)?;
    } else if !temp.is_undecided() {
        // Only its cleanup is left, which takes the workspace as it finds it.
        mend::relinked(job, repo, &workspace)?;
    } else {
        // The work is safe again either way, and whoever works there can repeat the setup by hand.
        if mend::make_whole(job, repo, &outsourced, &workspace)?
            && let Err(error) = provision::set_up_workspace(job, repo)
        {
            job.call.warn("TEMP_NOT_SET_UP", error);
        }
        let found = rule::on_disk(&workspace, job.layer.lang);
        if found.as_ref() != Some(&temp.rule.digest) {
            let digest = rule::write(job, &outsourced, "")?;
            // A session that may have read another text has to confirm again.
            if temp.promotion_state == PromotionState::NotSubmitted && (found.is_some() || digest != temp.rule.digest) {
                job.apply(OutsourcingCommand::ReissueRule { rule_digest: digest, evidence: None })?;
            }
        }
    }
    let receipt = receipt!("TEMP_RECONCILE_OK", job.id(), "verified");
    Ok(if job.changed { format!("{receipt} | {}", rule::field(&job.outsourced()?)) } else { receipt })
}

pub fn reconcile_promotion(call: &Call, request: ForTask) -> Result<TemporaryChanged> {
    begin(call, &"reconcile-promotion", request.task.given())?.finish(|job| {
        let outsourced = job.outsourced()?;
        if !matches!(outsourced.temp.promotion_state, PromotionState::Ready | PromotionState::Integrated) {
            return Err(job.refusal("has no promotion to reconcile", "show"));
        }
        let repo = job.repo()?;
        settle_promotion(job, &repo)
    })
}

fn settle_promotion(job: &mut OutsourcingJob, repo: &Repo) -> Result<String> {
    let id = job.id();
    let reason = if repo.has_lost_promotion(&job.outsourced()?.temp)? {
        job.apply(OutsourcingCommand::UndoPromotion)?;
        let abandon = temporary_command(id, "abandon --evidence TEXT");
        let advice = format_args!("the main branch has lost this work | if the user took it out on purpose: {abandon}");
        job.call.warn("TEMP_PROMOTION_UNDONE", advice);
        PROMOTION_UNDONE
    } else if settle(job, repo, Via::Reconcile, NOT_ADVANCED)? {
        return Ok(receipt!("TEMP_PROMOTION_RECONCILE_OK", id, "integrated"));
    } else {
        NOT_ADVANCED
    };
    job.blocked = Some(job.next_steps().1);
    Ok(receipt!("TEMP_PROMOTION_RECONCILE_BLOCKED", id, reason))
}

pub fn reconcile_cleanup(call: &Call, request: ForTask) -> Result<TemporaryChanged> {
    begin(call, &"reconcile-cleanup", request.task.given())?.finish(|job| {
        let temp = job.outsourced()?.temp;
        let workspace = job.workspace()?;
        if temp.cleanup_operation.is_some() && !temp.is_cleaned() {
            let repo = job.repo()?;
            if workspace.presence(&repo)? == Presence::Linked && repo.branch_tip(&workspace.branch)?.is_some() {
                const REASON: &str = "resources-still-present";
                job.apply(OutsourcingCommand::FailCleanup { reason: REASON.to_owned(), via: Via::Reconcile })?;
                job.blocked = Some(vec![temporary_command(job.id(), "cleanup")]);
                return Ok(receipt!("TEMP_CLEANUP_RECONCILE_BLOCKED", job.id(), REASON));
            }
        }
        finish_cleanup(job)
    })
}

fn finish_cleanup(job: &mut OutsourcingJob) -> Result<String> {
    let outsourced = job.outsourced()?;
    let receipt = receipt!("TEMP_CLEANUP_RECONCILE_OK", job.id(), "resources-archived");
    match &outsourced.temp.cleanup_operation {
        _ if outsourced.temp.is_cleaned() => Ok(receipt),
        None => Err(job.refusal("has no cleanup to reconcile", "show")),
        Some(begun) => {
            cleanup::clean(job, &begun.evidence, begun.discard_ignored, Via::Reconcile)?;
            Ok(receipt + &cleanup::receipt_tail(&job.outsourced()?))
        }
    }
}
