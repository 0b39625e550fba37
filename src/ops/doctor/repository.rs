//! Findings that take git to see: what it ignores, what it tracks, and what the main branch has lost.

use std::collections::{BTreeMap, BTreeSet};

use super::FindingKind::*;
use super::{FIX, FindingList};
use crate::git::Repo;
use crate::model::lang::LAYER;
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::ops::unshared;
use crate::store::draft::Draft;
use crate::store::task_files::TaskFiles;
use crate::upgrade::Refresh;
use crate::views::attention::temporary_command;
use crate::views::derived::DerivedFile;
use crate::views::documents::Documents;

/// What git is asked about.
pub(super) struct Examined<'a> {
    pub layer: &'a Layer,
    pub team: &'a Team,
    pub tasks: &'a Tasks,
    /// Every file of the layer, by its path within it.
    pub present: &'a BTreeSet<String>,
    /// Each artifact that exists, with the latest task that named it.
    pub artifacts: &'a BTreeMap<String, TaskId>,
}

/// Outside a repository there is nothing to find. If git fails, that is a finding, because its checks were not made.
pub(super) fn examine(examined: &Examined, findings: &mut FindingList) {
    let asked = Repo::find(examined.layer.root()).and_then(|repo| match repo {
        Some(repo) => ask(&repo, examined, findings),
        None => Ok(()),
    });
    if let Err(error) = asked {
        let remedy = error.hint.as_ref().map_or("have the user mend that".to_owned(), ToString::to_string);
        findings.add(GitFailed, "", format!("deleted and ignored records were not looked for: {error}"), remedy);
    }
}

fn ask(repo: &Repo, examined: &Examined, findings: &mut FindingList) -> Result<()> {
    let Examined { layer, team, tasks, present, artifacts } = *examined;
    let tracked = repo.tracked_in_layer()?;
    super::files::deleted(layer, team, tracked.difference(present), findings);
    super::sharing::tracked_records(layer, &tracked, findings);
    if ignored_records(repo, examined, &tracked, findings)? {
        tracked_derived_files(layer, team, &tracked, findings);
    }
    // A report of a shared team is ignored on purpose, and reaches a clone by the branch.
    let travels = |path: &str| {
        let file = path.strip_prefix(&in_project("")).unwrap_or_default();
        layer.is_off_code(file) || layer.is_off_code(&format!("{file}/file"))
    };
    for ignored in repo.ignored(&Vec::from_iter(artifacts.keys().filter(|path| !travels(path)).cloned()))? {
        let Some(id) = artifacts.get(&ignored.path) else { continue };
        let message = format!("git ignores its artifact {}, so a clone will not have it", ignored.path);
        findings.add(IgnoredArtifact, &id.file(), message, "keep a copy where git tracks it, if it matters");
    }
    undone_promotions(repo, layer, tasks, findings)
}

/// Returns whether the layer's own ignore rules are the present ones.
fn ignored_records(
    repo: &Repo,
    Examined { layer, team, present, .. }: &Examined,
    tracked: &BTreeSet<String>,
    findings: &mut FindingList,
) -> Result<bool> {
    if let Some(whole) = unshared::ignored_layer(repo)? {
        findings.add(IgnoredRecord, "", whole.message, whole.remedy);
        return Ok(false);
    }
    // A file that git has taken back is a finding of its own, and is judged once it is restored.
    if layer.behind_besides_tasks().iter().any(|it| it.file == ".gitignore") {
        return Ok(false);
    }
    let are_current = renewed_rules(layer, team).map(|(draft, _)| draft.edits().next().is_none());
    match &are_current {
        Ok(true) => {}
        Ok(false) => {
            let message = "it lets git track the inboxes and the roster, and lets the project's rules hide records";
            findings.add(OldIgnoreRules, ".gitignore", message, FIX);
        }
        Err(error) => findings.add(OldIgnoreRules, ".gitignore", &error.message, format!("mend that, then: {FIX}")),
    }
    for hidden in unshared::ignored_files(repo, layer, team, present, tracked)? {
        let remedy = if are_current.as_ref().is_ok_and(|current| !current) { FIX.to_owned() } else { hidden.remedy };
        findings.add(IgnoredRecord, &hidden.file, hidden.message, remedy);
    }
    Ok(are_current.unwrap_or(false))
}

/// Plans the present ignore rules. A hand edit within their block is copied aside.
fn renewed_rules(layer: &Layer, team: &Team) -> Result<(Draft, Refresh)> {
    let mut draft = Draft::new(layer.root());
    let mut refresh = Refresh::new(layer.lang, layer.now()?);
    refresh.document(&mut draft, &Documents::new(layer.lang, team).ignore_rules())?;
    Ok((draft, refresh))
}

pub(super) fn renew_ignore_rules(change: &Change) -> Result<()> {
    let (draft, refresh) = renewed_rules(&change.layer, &change.team)?;
    draft.apply()?;
    change.layer.keep_edits(&draft)?;
    for kept in refresh.kept {
        change
            .call
            .warn("EDIT_KEPT", format_args!("what was typed into our block of {} is now in {}", kept.path, kept.copy));
    }
    Ok(())
}

/// The index is the user's, so this only prints the command.
fn tracked_derived_files(layer: &Layer, team: &Team, tracked: &BTreeSet<String>, findings: &mut FindingList) {
    let files: Vec<_> = DerivedFile::files(layer.lang, team).filter(|file| tracked.contains(file)).collect();
    let Some(first) = files.first() else { return };
    let words: Vec<_> = files.iter().map(|file| text::shell_word(&format!("{LAYER}/{file}")).into_owned()).collect();
    let root = layer.root().to_string_lossy();
    let command = format!("git -C {} rm --cached --force --quiet -- {}", text::shell_word(&root), words.join(" "));
    let message =
        format!("git still tracks {} of the inboxes and the roster, which change with the records", files.len());
    findings.add(TrackedDerived, first, message, format!("untrack them, which deletes nothing, and commit: {command}"));
}

fn undone_promotions(repo: &Repo, layer: &Layer, tasks: &Tasks, findings: &mut FindingList) -> Result<()> {
    let files = TaskFiles::of_any_team(layer)?;
    for task in tasks.iter().filter(|task| task.temporary.as_ref().is_some_and(|it| it.promoted && !it.is_cleaned())) {
        let id = task.task_id;
        if let Some(executor) = files.read(id).and_then(|task| task.ok()?.temporary_executor)
            && !layer.is_elsewhere(executor.machine.as_ref())
            && repo.has_lost_promotion(&executor)?
        {
            let message = "it was promoted, but the main branch no longer holds its work";
            findings.add(UndonePromotion, &id.file(), message, temporary_command(id, "reconcile"));
        }
    }
    Ok(())
}
