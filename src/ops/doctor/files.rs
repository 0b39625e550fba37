//! Findings in the layer's other files, and the repairs that can lose nothing.

use std::collections::BTreeSet;

use super::FindingKind::*;
use super::{FIX, FindingList};
use crate::error::Result;
use crate::model::handover::Flaw;
use crate::model::lang::{LOCKS, TASKS, in_project};
use crate::model::log::Week;
use crate::model::task::Tasks;
use crate::model::team::{PinnedExpert, Team};
use crate::model::{Lang, conflict, mistakes, paths, text};
use crate::ops::{handover, log};
use crate::store::task_files::looks_like_record;
use crate::store::{Layer, Transaction, disk};
use crate::views::derived::DerivedFile;

/// Every file of the layer but for the locks, the backups and what macOS leaves, by its path within it.
pub fn walk(layer: &Layer) -> impl Iterator<Item = String> {
    let skipped = [LOCKS, layer.names().backups];
    let entries = walkdir::WalkDir::new(layer.folder()).min_depth(1).into_iter();
    let entries =
        entries.filter_entry(move |entry| entry.depth() > 1 || !skipped.iter().any(|name| entry.file_name() == *name));
    let is_file = |entry: &walkdir::DirEntry| {
        !entry.file_type().is_dir() && !disk::is_desktop_litter(&entry.file_name().to_string_lossy())
    };
    entries.flatten().filter(is_file).filter_map(|entry| {
        Some(entry.path().strip_prefix(layer.folder()).ok()?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    })
}

/// The rest of a path that lies in `tasks/`.
fn in_tasks(file: &str) -> Option<&str> {
    file.strip_prefix(TASKS)?.strip_prefix('/')
}

fn upgrade_command(layer: &Layer) -> String {
    format!("agent-team {}", layer.place.upgrade_arguments())
}

fn is_leftover(file: &str) -> bool {
    file.rsplit('/').next().is_some_and(disk::is_leftover)
}

pub(super) fn leftovers_and_strays(layer: &Layer, present: &BTreeSet<String>, findings: &mut FindingList) {
    for file in present {
        if is_leftover(file) {
            findings.add(Leftover, file, "a write began here and never finished", FIX);
        } else if in_tasks(file).is_some_and(|name| !looks_like_record(name) && name != ".gitkeep") {
            findings.add(StrayFile, file, "it is no task record, and is not read", "move it out of tasks/");
        } else if file.starts_with('.') && file.ends_with("-transaction.json") {
            findings.add(Unfinished, file, "a scaffold operation was interrupted", upgrade_command(layer));
        }
    }
}

/// Finds records that are gone from the disk but still tracked by git. No command of ours removes such a file.
pub(super) fn deleted<'a>(
    layer: &Layer,
    team: &Team,
    gone: impl Iterator<Item = &'a String>,
    findings: &mut FindingList,
) {
    let names = layer.names();
    let is_record = |file: &str| {
        let of_department = |name: &String| {
            [names.handover, names.logs, names.reports]
                .iter()
                .any(|own| paths::within_exactly(file, &names.of(name, own)))
        };
        in_tasks(file).is_some_and(looks_like_record)
            || file == names.mistakes
            || team.departments.keys().any(of_department)
    };
    for file in gone.filter(|file| is_record(file)) {
        let path = layer.folder().join(file);
        let remedy =
            format!("unless the user meant that: git restore -- {}", text::shell_word(&path.to_string_lossy()));
        findings.add(DeletedRecord, file, "it is gone, and git still has it", remedy);
    }
}

pub(super) fn derived(layer: &Layer, team: &Team, tasks: &Tasks, findings: &mut FindingList) {
    for expected in DerivedFile::all(layer.lang, team, tasks) {
        let is_link = layer.path(&expected.file).is_err();
        let (message, remedy) = match layer.read(&expected.file) {
            Ok(Some(found)) if expected.matches(&found) => continue,
            Ok(Some(_)) => ("it does not say what the records do".to_owned(), FIX),
            Ok(None) => ("it is missing".to_owned(), FIX),
            Err(error) => {
                (error.message, if is_link { "remove the link, then: agent-team task rebuild-index" } else { FIX })
            }
        };
        findings.add(WrongDerived, &expected.file, message, remedy);
    }
}

pub(super) fn documents(layer: &Layer, team: &Team, tasks: &Tasks, findings: &mut FindingList) {
    let names = layer.names();
    let own = team
        .active()
        .flat_map(|(name, _)| [names.onboarding, names.role, names.handover].map(|file| names.of(name, file)));
    let shared = ["README.md", names.routing, names.launch, names.task_flow, names.mistakes].map(str::to_owned);
    for file in own.chain(shared).filter(|file| !layer.folder().join(file).exists()) {
        // Starting an empty one would hide the loss.
        if !findings.0.iter().any(|other| other.kind == DeletedRecord && other.file == in_project(&file)) {
            findings.add(MissingDocument, &file, "it is missing", upgrade_command(layer));
        }
    }
    let pinned = team.active().flat_map(|(_, department)| &department.experts).map(PinnedExpert::folder);
    for folder in pinned.collect::<BTreeSet<_>>().iter().filter(|folder| !layer.folder().join(folder).is_dir()) {
        let remedy = "restore it from git, or have the lead run agent-team expert use again";
        findings.add(MissingDocument, folder, "a pinned expert is missing", remedy);
    }
    for (name, _) in team.active() {
        let file = names.of(name, names.handover);
        let flaws = handover::read(layer, name).judge(name, tasks).excuse_if_idle(name, tasks).flaws.into_iter();
        // Markers are a finding of their own.
        for flaw in flaws.filter(|flaw| *flaw != Flaw::Conflicted && layer.folder().join(&file).exists()) {
            let remedy = format!("have the session of {name} update it");
            findings.add(StaleHandover, &file, flaw.describe(Lang::En), remedy);
        }
    }
}

/// A week file folded into one, if a merge left it doubled.
fn folded(layer: &Layer, text: String) -> Result<Option<Week>> {
    let doubled = Week::is_doubled(&text);
    let week = Week::parse(text, layer.lang)?;
    Ok(doubled.then_some(week))
}

/// The list of mistakes with each entry whole, if a merge ran some into each other.
fn untangled(layer: &Layer, text: &str) -> Option<String> {
    Some(mistakes::untangle(text, layer.lang)).filter(|whole| whole != text && !conflict::has_markers(text))
}

fn unreadable_lines(file: &str, numbers: &[usize], findings: &mut FindingList) {
    if !numbers.is_empty() {
        findings.add(UnreadableLine, file, log::unreadable(numbers), "give it the form of the entries beside it");
    }
}

pub(super) fn mistakes(layer: &Layer, findings: &mut FindingList) {
    let file = layer.names().mistakes;
    match layer.read(file) {
        Ok(None) => {}
        Ok(Some(text)) => {
            unreadable_lines(file, &mistakes::unreadable_lines(&text), findings);
            if untangled(layer, &text).is_some() {
                findings.add(MergedLog, file, "a merge ran two entries into each other", FIX);
            }
        }
        Err(error) => findings.add_unreadable(file, error),
    }
}

pub(super) fn logs(layer: &Layer, team: &Team, findings: &mut FindingList) {
    for (name, _) in team.ordered() {
        let files = log::week_files(layer, name).unwrap_or_else(|error| {
            let folder = layer.names().of(name, layer.names().logs);
            findings.add(DamagedRecord, &folder, error.message, "put a real folder in its place");
            Vec::new()
        });
        for file in &files {
            let text = layer.read_week(file).map(Option::unwrap_or_default);
            text.iter().for_each(|text| unreadable_lines(file, &Week::unreadable_lines(text), findings));
            match text.and_then(|text| folded(layer, text)) {
                Ok(None) => {}
                Ok(Some(_)) => findings.add(MergedLog, file, "a merge left two week files end to end", FIX),
                Err(error) => findings.add_unreadable(file, error),
            }
        }
    }
}

/// With the layer's lock held, no write is under way anywhere.
pub(super) fn repair(transaction: &mut Transaction) -> Result<()> {
    let layer = transaction.layer.clone();
    let weeks = transaction.team.departments.keys().flat_map(|name| log::week_files(&layer, name).unwrap_or_default());
    for file in weeks.collect::<Vec<_>>() {
        if let Ok(Some(text)) = layer.read_week(&file)
            && let Ok(Some(week)) = folded(&layer, text)
        {
            transaction.stage_text(file, week.into_text());
        }
    }
    let list = layer.names().mistakes;
    if let Some(whole) = layer.read(list).ok().flatten().and_then(|text| untangled(&layer, &text)) {
        transaction.stage_text(list.to_owned(), whole);
    }
    walk(&layer).filter(|file| is_leftover(file)).try_for_each(|file| disk::remove(&layer.folder().join(file)))
}
