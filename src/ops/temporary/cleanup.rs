//! Absorbing what the work taught, and removing its workspace without losing anything.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::ValueEnum;

use super::job::{EvidenceArg, ForTask, NoteArg, OutsourcingJob, TemporaryChanged};
use super::mend::relinked;
use super::rule;
use crate::git::{Presence, Repo, ScratchCheckout, Workspace};
use crate::model::rules::OutsourcingCommand;
use crate::model::temporary::{Absorbed, Outsourced, Scope, Via, tip_ref};
use crate::ops::prelude::*;
use crate::views::refusal::about_outsourced;

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum AbsorbedFlag {
    Completed,
    NotApplicable,
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Absorb {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: EvidenceArg,
    /// One scope, or several (repeatable, or with commas)
    #[arg(long = "scope", value_name = "SCOPE", required = true, value_delimiter = ',')]
    pub scopes: Vec<Scope>,
    /// Whether it was done, or there was nothing to keep
    #[arg(long, default_value = "completed")]
    pub state: AbsorbedFlag,
}

pub fn absorb(call: &Call, request: ForTask<Absorb>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.given.evidence)?;
    let scopes = Vec::from_iter(request.flags.scopes.iter().copied().collect::<BTreeSet<_>>());
    let state = match request.flags.state {
        AbsorbedFlag::Completed => Absorbed::Completed,
        AbsorbedFlag::NotApplicable => Absorbed::NotApplicable,
    };
    OutsourcingJob::run(call, Action::Absorb, &request, |job| {
        job.apply(OutsourcingCommand::Absorb { scopes: scopes.clone(), state, evidence })?;
        let fields: String = scopes.iter().map(|scope| format!(" | {scope}:{state}")).collect();
        Ok(receipt!("TEMP_ABSORPTION_OK", job.id()) + &fields)
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Cleanup {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: NoteArg,
    /// Delete the workspace's ignored files instead of moving them to .agent-team/kept/
    #[arg(long)]
    pub discard_ignored: bool,
}

pub fn cleanup(call: &Call, request: ForTask<Cleanup>) -> Result<TemporaryChanged> {
    OutsourcingJob::run(call, Action::Cleanup, &request, |job| {
        let evidence = request.flags.given.or(job.layer.lang.pick("工作已结束", "the work has ended"))?;
        if !job.outsourced()?.temp.is_cleaned() {
            clean(job, &evidence, request.flags.discard_ignored, Via::Itself)?;
        }
        let outsourced = job.outsourced()?;
        let kept = match outsourced.temp.delivery {
            Some(_) => "protected_delivery_retained",
            None => "no_delivery_user_abandoned",
        };
        Ok(receipt!("TEMP_CLEANUP_OK", job.id(), kept) + &receipt_tail(&outsourced))
    })
}

/// The end of a cleanup's receipt: what the lead has to do, and where everything was kept.
pub(super) fn receipt_tail(outsourced: &Outsourced) -> String {
    let action = outsourced.thread().map(|thread| format!("ARCHIVE_THREAD_REQUIRED:{thread}"));
    let mut fields = vec![action.unwrap_or_else(|| "NO_THREAD_ARCHIVE_REQUIRED".to_owned())];
    if let Some(cleanup) = &outsourced.temp.cleanup_operation {
        fields.extend(cleanup.kept_refs.iter().map(|name| format!("kept_ref:{name}")));
        fields.extend((!cleanup.kept_files.is_empty()).then(|| format!("kept_files:{}", cleanup.kept_files)));
    }
    fields.iter().map(|field| format!(" | {}", text::field(field))).collect()
}

/// What a cleanup found in the workspace.
struct Removal {
    presence: Presence,
    unsaved: Vec<PathBuf>,
    /// The last commit of the workspace's branch.
    tip: Option<String>,
    /// Every commit that would otherwise be left without a ref.
    heads: BTreeSet<String>,
}

/// Does a cleanup, or what is left of one. Each step can be repeated, and none deletes what has not been kept.
pub(super) fn clean(job: &mut OutsourcingJob, evidence: &str, discard_ignored: bool, via: Via) -> Result<()> {
    let outsourced = job.outsourced()?;
    let workspace = job.workspace()?;
    let id = job.id();
    outsourced.require_cleanable()?;
    let repo = job.writable_repo()?;
    require_protected(&repo, &outsourced)?;
    if repo.has_lost_promotion(&outsourced.temp)? {
        return Err(job.refusal("was promoted, but the main branch no longer holds its work", "reconcile"));
    }
    let earlier = outsourced.temp.cleanup_operation.as_ref();
    let presence = relinked(job, &repo, &workspace)?;
    workspace.require_branch_free(&repo, &presence)?;
    let edited = rule::on_disk(&workspace, job.layer.lang).as_ref() != Some(&outsourced.temp.rule.digest);
    let unsaved = match presence {
        Presence::Linked => {
            let rule = (job.layer.names().temporary_rules, edited);
            workspace.unsaved(&repo, rule, discard_ignored, earlier.is_some())?
        }
        _ => Vec::new(),
    };
    let tip = repo.branch_tip(&workspace.branch)?;
    let journalled = earlier.map(|cleanup| cleanup.workspace_head.clone());
    let heads = [tip.clone(), workspace.last_head(&repo)?, journalled.clone()].into_iter().flatten();
    let mut heads: Vec<_> = heads.filter(|commit| repo.has(commit)).collect();
    let candidate = outsourced.temp.candidate.as_ref().map(|candidate| candidate.locator.as_str());
    heads.extend(workspace.endangered_commits(&repo, candidate, &heads)?);
    let removal = Removal { presence, unsaved, heads: heads.into_iter().collect(), tip };

    let mut kept_refs: BTreeSet<_> = removal.heads.iter().map(|commit| tip_ref(id, commit)).collect();
    kept_refs.extend(earlier.iter().flat_map(|cleanup| cleanup.kept_refs.clone()));
    job.apply(OutsourcingCommand::StartCleanup {
        head: removal.tip.clone().or(journalled).unwrap_or_default(),
        evidence: evidence.to_owned(),
        discard_ignored,
        kept_refs: kept_refs.into_iter().collect(),
        via,
    })?;
    match remove(job, &repo, &workspace, &removal) {
        Ok(()) => close(job, &workspace, via),
        Err(error) => {
            // If this fails too, the journal still says `started`, which leads to the same remedy.
            let _ = job.apply(OutsourcingCommand::FailCleanup { reason: error.message.clone(), via: Via::Itself });
            Err(error.hint("once that is mended: ").and_command(format!("temporary reconcile {}", id)))
        }
    }
}

/// A delivery whose commit is gone, as in a fresh clone, has nothing left to lose.
fn require_protected(repo: &Repo, outsourced: &Outsourced) -> Result<()> {
    let Some(delivery) = outsourced.temp.delivery.as_ref().filter(|it| repo.has(&it.locator)) else { return Ok(()) };
    let name = &delivery.protected_ref;
    let commit = &delivery.locator;
    match repo.ref_target(name)? {
        Some(held) if held == *commit => Ok(()),
        None => Err(about_outsourced(
            outsourced.id(),
            format_args!("has lost {name}, which keeps its delivery"),
            "reconcile",
        )),
        Some(held) => Err(Error::new(Code::Conflict, format!("somebody moved {name} from the delivery to {held}"))
            .hint(format!("if the user agrees, put it back: git update-ref {} {commit}", text::shell_word(name)))),
    }
}

fn remove(job: &OutsourcingJob, repo: &Repo, workspace: &Workspace, removal: &Removal) -> Result<()> {
    removal.heads.iter().try_for_each(|commit| repo.protect(&tip_ref(job.id(), commit), commit))?;
    match removal.presence {
        Presence::Linked => workspace.discard(&removal.unsaved)?,
        Presence::Broken | Presence::Moved => drop(workspace.set_aside()?),
        Presence::Missing => disk::remove_if_empty(&workspace.path)?,
        Presence::Foreign => job.call.warn("TEMP_LEFT_ALONE", workspace.foreign()),
    }
    workspace.unregister(repo)?;
    workspace.empty_trash()?;
    ScratchCheckout::new(repo, job.layer.root(), job.id()).remove()?;
    removal.tip.iter().try_for_each(|tip| repo.delete_branch(&workspace.branch, tip))
}

fn close(job: &mut OutsourcingJob, workspace: &Workspace, via: Via) -> Result<()> {
    let kept_files =
        if workspace.kept_files.holds_anything()? { workspace.kept_files.folder.clone() } else { String::new() };
    let mut delivered = job.outsourced()?.temp.impact.write_paths;
    delivered.retain(|path| job.layer.root().join(path).exists());
    job.apply(OutsourcingCommand::FinishCleanup { kept_files, delivered, via })
}
