//! Absorbing what the work taught, and removing its workspace without losing anything.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::job::{Job, TemporaryChanged, WithEvidence};
use super::mend::relinked;
use super::rule;
use crate::error::{Code, Error, Result};
use crate::git::{Presence, Repo, Workspace};
use crate::model::evidence;
use crate::model::json::Extra;
use crate::model::temporary::{self, Absorbed, Journal, Outsourced, Scope, Via, command, tip_ref};
use crate::model::text;
use crate::model::text::receipt;
use crate::ops::Call;
use crate::store::disk;

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Absorption {
    Completed,
    NotApplicable,
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Absorb {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: WithEvidence,
    /// One scope, or several (repeatable, or with commas)
    #[arg(long = "scope", value_name = "SCOPE", required = true, value_delimiter = ',')]
    pub scopes: Vec<Scope>,
    /// Whether it was done, or there was nothing to keep
    #[arg(long, default_value = "completed")]
    pub state: Absorption,
}

pub fn absorb(call: &Call, request: Absorb) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.given.evidence)?;
    let scopes = Vec::from_iter(request.scopes.iter().copied().collect::<BTreeSet<_>>());
    let state = match request.state {
        Absorption::Completed => Absorbed::Completed,
        Absorption::NotApplicable => Absorbed::NotApplicable,
    };
    Job::run(call, ("absorb", &request), &request.given.task, |job| {
        let why = format!("{}: {evidence}", text::list(&scopes));
        job.step(&why, |outsourced, edit| outsourced.absorb(&scopes, state, &evidence, edit.at()))?;
        let fields: String = scopes.iter().map(|scope| format!(" | {scope}:{state}")).collect();
        Ok(receipt!("TEMP_ABSORPTION_OK", job.id()) + &fields)
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Cleanup {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: WithEvidence,
    /// Delete the workspace's ignored files instead of moving them to .agent-team/kept/
    #[arg(long)]
    pub discard_ignored: bool,
}

pub fn cleanup(call: &Call, request: Cleanup) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.given.evidence)?;
    Job::run(call, ("cleanup", &request), &request.given.task, |job| {
        if !job.outsourced()?.temp.is_cleaned() {
            clean(job, &evidence, request.discard_ignored, Via::Itself)?;
        }
        let outsourced = job.outsourced()?;
        let kept = match outsourced.temp.delivery {
            Some(_) => "protected_delivery_retained",
            None => "no_delivery_user_abandoned",
        };
        Ok(receipt!("TEMP_CLEANUP_OK", job.id(), kept) + &aftermath(&outsourced))
    })
}

/// The end of a cleanup's receipt: what the lead has to do, and where everything was kept.
pub(super) fn aftermath(outsourced: &Outsourced) -> String {
    let action = outsourced.thread().map(|thread| format!("ARCHIVE_THREAD_REQUIRED:{thread}"));
    let mut fields = vec![action.unwrap_or_else(|| "NO_THREAD_ARCHIVE_REQUIRED".to_owned())];
    if let Some(cleanup) = &outsourced.temp.cleanup_operation {
        fields.extend(cleanup.kept_refs.iter().map(|name| format!("kept_ref:{name}")));
        fields.extend((!cleanup.kept_files.is_empty()).then(|| format!("kept_files:{}", cleanup.kept_files)));
    }
    fields.iter().map(|field| format!(" | {}", text::field(field))).collect()
}

/// What a cleanup found, and so has to do.
struct Removal {
    presence: Presence,
    unsaved: Vec<PathBuf>,
    /// The branch's.
    tip: Option<String>,
    /// Every commit that would otherwise be left without a ref.
    heads: BTreeSet<String>,
}

/// Does a cleanup, or what is left of one. Each step can be repeated, and none deletes what has not been kept.
pub(super) fn clean(job: &mut Job, evidence: &str, discard_ignored: bool, via: Via) -> Result<()> {
    let (outsourced, workspace, id) = (job.outsourced()?, job.workspace()?, job.id());
    outsourced.require_cleanable()?;
    let repo = job.writable_repo()?;
    require_protected(&repo, &outsourced)?;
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
    heads.extend(workspace.strays(&repo, candidate, &heads)?);
    let removal = Removal { presence, unsaved, heads: heads.into_iter().collect(), tip };

    let mut kept_refs: BTreeSet<_> = removal.heads.iter().map(|commit| tip_ref(id, commit)).collect();
    kept_refs.extend(earlier.iter().flat_map(|cleanup| cleanup.kept_refs.clone()));
    job.update(|outsourced, edit| {
        edit.unfinished("started");
        let continued = earlier.filter(|_| via == Via::Reconcile).map(|cleanup| cleanup.journal.clone());
        outsourced.temp.cleanup_operation = Some(temporary::Cleanup {
            journal: continued.unwrap_or_else(|| Journal::start("CLEANUP", edit.change.now)),
            workspace: workspace.relative.clone(),
            branch: workspace.branch.clone(),
            workspace_head: removal.tip.clone().or(journalled).unwrap_or_default(),
            evidence: evidence.to_owned(),
            discard_ignored,
            kept_refs: kept_refs.into_iter().collect(),
            kept_files: String::new(),
            extra: earlier.map_or_else(Extra::default, |cleanup| cleanup.extra.clone()),
        });
        Ok(())
    })?;
    match remove(job, &repo, &workspace, &removal) {
        Ok(()) => close(job, &workspace, via),
        Err(error) => {
            // If this fails too, the journal still says `started`, which leads to the same remedy.
            let _ = fail(job, &error.message, Via::Itself);
            Err(error.hint(format!("once that is mended: {}", command(id, "reconcile"))))
        }
    }
}

/// A delivery whose commit is gone, as in a fresh clone, has nothing left to lose.
fn require_protected(repo: &Repo, outsourced: &Outsourced) -> Result<()> {
    let Some(delivery) = outsourced.temp.delivery.as_ref().filter(|it| repo.has(&it.locator)) else { return Ok(()) };
    let (name, commit) = (&delivery.protected_ref, &delivery.locator);
    match repo.ref_target(name)? {
        Some(held) if held == *commit => Ok(()),
        None => Err(outsourced.refusal(format_args!("has lost {name}, which keeps its delivery"), "reconcile")),
        Some(held) => Err(Error::new(Code::Conflict, format!("somebody moved {name} from the delivery to {held}"))
            .hint(format!("if the user agrees, put it back: git update-ref {} {commit}", text::shell_word(name)))),
    }
}

fn remove(job: &Job, repo: &Repo, workspace: &Workspace, removal: &Removal) -> Result<()> {
    removal.heads.iter().try_for_each(|commit| repo.protect(&tip_ref(job.id(), commit), commit))?;
    match removal.presence {
        Presence::Linked => workspace.discard(&removal.unsaved)?,
        Presence::Broken | Presence::Moved => drop(workspace.set_aside()?),
        Presence::Missing => disk::remove_if_empty(&workspace.path)?,
        Presence::Foreign => job.call.warn("TEMP_LEFT_ALONE", workspace.foreign()),
    }
    workspace.unregister(repo)?;
    workspace.empty_bin()?;
    removal.tip.iter().try_for_each(|tip| repo.delete_branch(&workspace.branch, tip))
}

fn close(job: &mut Job, workspace: &Workspace, via: Via) -> Result<()> {
    let kept = workspace.keeper.holds_anything()?.then(|| workspace.keeper.folder.clone());
    let closed = job.update(|outsourced, edit| {
        if let Some(cleanup) = &mut outsourced.temp.cleanup_operation {
            (cleanup.kept_files, edit.event.text) = (kept.unwrap_or_default(), cleanup.evidence.clone());
        }
        let mut delivered = outsourced.temp.impact.write_paths.clone();
        delivered.retain(|path| edit.change.layer.root().join(path).exists());
        outsourced.close(delivered, via, edit.lang(), edit.at());
        Ok(())
    });
    closed.map(drop)
}

pub(super) fn fail(job: &mut Job, reason: &str, via: Via) -> Result<Outsourced> {
    job.update(|outsourced, edit| {
        edit.unfinished("failed");
        if let Some(cleanup) = &mut outsourced.temp.cleanup_operation {
            edit.event.text = cleanup.journal.fail(reason, via, edit.at());
        }
        Ok(())
    })
}
