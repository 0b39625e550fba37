//! `--upgrade-collaboration`: settling an interrupted operation, then upgrading or repairing the layer.

use std::path::Path;
use std::sync::Arc;

use super::receipt::kept_lines;
use super::{Request, exit};
use crate::model::lang::{LOCKS, UPGRADE_MARKER};
use crate::model::paths;
use crate::model::protocol::{self, VERSION};
use crate::ops::prelude::*;
use crate::ops::snapshot::warn_of_damage;
use crate::store::LAYER_LOCK;
use crate::store::draft::{Draft, Edit, ROLLBACK_FAILED};
use crate::store::lock::{Lock, PATIENCE};
use crate::upgrade::{self, Kept, LayerVersion, OLD_LOCKS, UpgradePlan};

/// How many files a list in the receipt names.
const LISTED: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct Upgraded {
    pub dry_run: bool,
    pub needed: bool,
    /// The receipt of settling an interrupted operation first.
    pub recovery: Option<String>,
    pub recovery_kept: Vec<Kept>,
    pub changes: Vec<FileChange>,
    #[serde(flatten)]
    pub plan: Option<UpgradePlan>,
}

#[derive(Debug, Serialize)]
pub struct FileChange {
    action: &'static str,
    path: String,
}

pub(super) fn upgrade(call: &Call, root: &Path, request: &Request) -> Result<Upgraded> {
    let mut layer = current_layer(root)?;
    let stored = LayerVersion::read(&in_force(root, layer.as_ref())?)?;
    if request.language.is_some_and(|lang| lang != stored.lang) {
        let message = format!("the layer's language is {}, and an upgrade does not change it", stored.lang);
        return Err(Error::new(Code::Usage, message).exit(exit::ROLES));
    }
    let now = stored.now(request.timezone.as_deref())?;
    let locked = |error: Error| error.exit(exit::LOCKED);
    let _locks =
        if request.dry_run { Vec::new() } else { lock(root, layer.as_mut(), stored.is_old()).map_err(locked)? };
    let mut outcome = Upgraded { dry_run: request.dry_run, ..Upgraded::default() };
    if let Some(recovery) = upgrade::recovery(root, now)? {
        if request.dry_run {
            call.warn("RECOVERY_NEEDED", "an interrupted scaffold is settled first; only that much can be shown");
            return Ok(Upgraded { needed: true, changes: changes(&recovery.draft, ""), ..outcome });
        }
        recovery.draft.apply().map_err(|error| error.exit(ROLLBACK_FAILED))?;
        outcome.recovery = Some(recovery.receipt);
        outcome.recovery_kept = recovery.kept;
    }
    let plan = plan_and_apply(call, root, layer, request).inspect_err(|_| {
        // No receipt will be printed, but the user must still hear that the recovery changed files.
        let lines = outcome.recovery.iter().cloned().chain(kept_lines(&outcome.recovery_kept));
        lines.for_each(|line| call.warn("SETTLED_FIRST", line));
    })?;
    Ok(Upgraded { needed: plan.is_needed(), changes: changes(&plan.draft, &plan.backup), plan: Some(plan), ..outcome })
}

/// The layer, unless it has yet to be upgraded or cannot be opened. The upgrade then finds out why.
fn current_layer(root: &Path) -> Result<Option<Layer>> {
    match Layer::open(root) {
        Err(error) if error.code == Code::NoLayer => Err(error.exit(exit::LAYER)),
        // A clone that has not joined would be given fresh records in place of the team's.
        Err(error) if error.code == Code::WrongState => Err(error.exit(exit::LAYER)),
        opened => Ok(opened.ok()),
    }
}

/// A draft that begins by restoring whatever git has taken back.
fn in_force(root: &Path, layer: Option<&Layer>) -> Result<Draft> {
    let mut draft = Draft::new(root);
    layer.iter().try_for_each(|layer| layer.plan_restoring(&mut draft, |_| true))?;
    Ok(draft)
}

fn plan_and_apply(call: &Call, root: &Path, layer: Option<Layer>, request: &Request) -> Result<UpgradePlan> {
    let plan = upgrade::plan(in_force(root, layer.as_ref())?, request.timezone.as_deref())?;
    plan.warnings.iter().for_each(|(token, message)| call.warn(token, message));
    warn_of_damage(call, &plan.damaged);
    if request.dry_run {
        return Ok(plan);
    }
    if plan.is_needed() { plan.transaction()?.apply() } else { plan.draft.apply() }?;
    // Opening a layer for the first time copies all of it.
    if let Err(error) = layer.map_or_else(|| Layer::open(root).map(drop), |layer| layer.keep_edits(&plan.draft)) {
        call.warn("NO_SAFE_COPY", error);
    }
    // The upgrade has succeeded. If tidying fails, the next upgrade tidies up.
    if let Err(error) = tidy(root, &plan) {
        call.warn("NOT_TIDIED", error);
    }
    Ok(plan)
}

fn tidy(root: &Path, plan: &UpgradePlan) -> Result<()> {
    disk::remove(&root.join(in_project(UPGRADE_MARKER)))?;
    // Unlike the layer, `docs` has no rule that hides such scraps from git.
    disk::remove_leftovers(&root.join("docs"))?;
    plan.old_folders().iter().try_for_each(|folder| disk::remove_if_empty(&plan.draft.path(folder)?))
}

/// Keeps out every other command and, on an older layer, every version of the Python scripts.
fn lock(root: &Path, layer: Option<&mut Layer>, is_old: bool) -> Result<Vec<Arc<Lock>>> {
    let mut locks = Vec::new();
    let mut names = if is_old { OLD_LOCKS.to_vec() } else { vec![LAYER_LOCK] };
    if let Some(layer) = layer {
        locks.push(layer.lock_records()?);
        names.retain(|name| *name != LAYER_LOCK);
    }
    let folder = disk::make_folders(root, &in_project(LOCKS))?;
    for name in names {
        locks.push(Arc::new(Lock::take(&folder.join(name), PATIENCE)?));
    }
    Ok(locks)
}

fn changes(draft: &Draft, backup: &str) -> Vec<FileChange> {
    let edits = draft.edits().filter(|edit| !paths::within_exactly(&edit.path, backup));
    let action = |edit: &Edit| match (&edit.before, &edit.after) {
        (None, _) => "create",
        (Some(_), Some(_)) => "replace",
        (Some(_), None) => "remove",
    };
    edits.map(|edit| FileChange { action: action(edit), path: edit.path.clone() }).collect()
}

impl Upgraded {
    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.recovery.iter().cloned().collect();
        let version = format!("protocol:{VERSION}");
        match &self.plan {
            _ if !self.needed => lines.push(receipt!("UPGRADE_NOT_NEEDED", version)),
            Some(plan) if !self.dry_run => {
                let backup = format!("backup:{}", plan.draft.root().join(&plan.backup).display());
                lines.push(receipt!("UPGRADE_OK", plan.operation_id, version, backup));
            }
            plan => {
                let from = plan.as_ref().map_or("-", |plan| &plan.from_protocol);
                let count = format!("changes={}", self.changes.len());
                lines.push(receipt!("UPGRADE_DRY_RUN", format!("from:{from}"), version, count, "nothing was written"));
            }
        }
        let is_repair =
            self.plan.as_ref().is_some_and(|plan| !protocol::is_before(&plan.from_protocol, protocol::OLDEST));
        if self.dry_run || is_repair {
            lines.extend(bounded(self.changes.iter().map(|change| receipt!(change.action, change.path))));
        }
        lines.extend(self.plan.iter().flat_map(findings));
        lines.extend(kept_lines(&self.recovery_kept));
        lines
    }
}

fn findings(plan: &UpgradePlan) -> Vec<String> {
    let mut lines = Vec::new();
    if !plan.overlays.is_empty() {
        lines.push(receipt!("ROLE_POLICY_OVERLAYS_APPLIED", plan.overlays.join(",")));
    }
    lines.extend(plan.archives.iter().map(|archive| {
        let thread = format!("ARCHIVE_THREAD_REQUIRED:{}", archive.thread_id);
        receipt!(thread, format!("task:{}", archive.task_id), format!("reason:{}", archive.reason))
    }));
    lines.extend(kept_lines(&plan.kept));
    if !plan.unchecked.is_empty() {
        let advice = format!("if anyone edited these by hand, their text is in {}", plan.backup);
        lines.push(receipt!("REPLACED_UNCHECKED", text::list(&plan.unchecked), advice));
    }
    lines.extend(plan.moved.iter().map(|moved| receipt!("RECORD_MOVED", moved.from, moved.to)));
    if plan.frozen {
        let advice = "only the user can lift it: agent-team task unfreeze-new-work --help";
        lines.push(receipt!("WORK_MODE", "frozen", advice));
    }
    lines.extend(bounded(plan.mentions.iter().map(|path| receipt!("OLD_SCRIPT_MENTIONED", path))));
    if !plan.mentions.is_empty() {
        let advice =
            "In those files, `python3 …/agent_team_task.py` is now `agent-team task`, and likewise for the others.";
        lines.push(advice.to_owned());
    }
    lines
}

fn bounded(lines: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let total = lines.len();
    lines.take(LISTED).chain((total > LISTED).then(|| format!("… {} more; --json lists all {total}", total - LISTED)))
}
