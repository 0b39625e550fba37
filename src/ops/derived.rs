//! Keeping the inboxes and the roster in step with the records.

use crate::model::attention::{Agenda, attention};
use crate::model::lang::LOCKS;
use crate::model::rules::LayerState;
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::store::{Index, LAYER_LOCK, repository};
use crate::views::derived::DerivedFile;

/// How the name of a derived file's spare begins. It lies beside the locks, and holds that file's previous text.
const SPARE: &str = "spare-";

/// The derived files that differ from what the records say, each with its correct text.
pub(super) fn outdated(layer: &Layer, state: &LayerState, agenda: &Agenda) -> Vec<DerivedFile> {
    let mut all = DerivedFile::of(state, agenda);
    all.retain(|derived| !layer.read(&derived.file).is_ok_and(|found| found.is_some_and(|it| derived.matches(&it))));
    all
}

/// Writes these files, and returns those that could not be written, with the cause. The caller holds the layer's lock.
pub(super) fn rewrite(call: &Call, layer: &Layer, tasks: &Tasks, outdated: Vec<DerivedFile>) -> Vec<(String, Error)> {
    let failure = |derived: DerivedFile| write(call, layer, tasks, &derived).err().map(|error| (derived.file, error));
    outdated.into_iter().filter_map(failure).collect()
}

fn write(call: &Call, layer: &Layer, tasks: &Tasks, derived: &DerivedFile) -> Result<()> {
    // The file is read again just before it is replaced, because a person who edits it takes no lock.
    if let Some(bytes) = disk::read(&layer.path(&derived.file)?, disk::RECORD_LIMIT)?
        && !disk::decode(bytes.clone()).is_ok_and(|found| !derived.has_foreign_lines(&found, layer.lang, tasks))
    {
        let path = in_project(&derived.file);
        let copy = layer.copy_aside(&derived.file, &bytes)?;
        call.warn("EDIT_KEPT", format_args!("{path} is generated, so what was typed into it is now in {copy}"));
    }
    let spare = layer.folder().join(LOCKS).join(format!("{SPARE}{}.cache", ids::short_digest(&derived.file)));
    disk::replace_with_spare(&layer.path_for_writing(&derived.file)?, &spare, &derived.text)
}

/// Removes what the derived files said before their last change.
pub(super) fn remove_spares(layer: &Layer) -> Result<()> {
    let folder = layer.path(LOCKS)?;
    let names = disk::list(&folder)?;
    names.iter().filter(|name| name.starts_with(SPARE)).try_for_each(|name| disk::remove(&folder.join(name)))
}

/// Ends a change whose whole purpose is the derived files, so one that cannot be written is a refusal.
pub fn rebuild(change: Change) -> Result<()> {
    let state = change.state();
    let mut faults = Faults::default();
    rewrite(change.call, &change.layer, change.tasks(), outdated(&change.layer, &state, &attention(&state)))
        .into_iter()
        .for_each(|(_, error)| faults.add(error));
    faults.finish()?;
    change.commit().map(drop)
}

/// Makes the files that are missing, as in a fresh clone, unless the command has seen to that. Each front end calls
/// this after a command that succeeded.
pub fn make_missing(call: &Call) {
    if call.derived_files_are_unchecked.get()
        && let Ok(layer) = call.layer()
        && let Ok(team) = layer.team()
    {
        make_missing_in(call, &layer, &team);
    }
}

/// The same for a command that has read the team. It costs one `stat` a file.
pub(super) fn make_missing_in(call: &Call, layer: &Layer, team: &Team) {
    let missing = DerivedFile::files(layer.lang, team).filter(|file| !layer.folder().join(file).exists());
    catch_up(call, layer, missing.collect());
}

/// For a report, which has all the tasks at hand. It also renews the files that a pull has left out of date.
pub(super) fn renew(call: &Call, layer: &Layer, state: &LayerState) {
    catch_up(call, layer, outdated(layer, state, &attention(state)).into_iter().map(|it| it.file).collect());
}

/// Writes these files on behalf of a read. So it never waits, fails, replaces what somebody typed or changes a file
/// that git tracks or has stashed, which would make `git stash pop` or a merge refuse.
fn catch_up(call: &Call, layer: &Layer, mut files: Vec<String>) {
    call.derived_files_are_unchecked.set(false);
    // Where git or the user has taken the layer's files away, a read puts none back.
    if files.is_empty() || !layer.folder().join(layer.names().protocol).exists() {
        return;
    }
    files.retain(|file| layer.folder().join(file).exists() || !layer.is_stashed(file));
    let paths = repository::unseen_by_git(layer.root(), files.iter().map(|file| layer.folder().join(file)).collect());
    if paths.is_empty() {
        return;
    }
    // The records are read again under the lock, so that an older inbox cannot replace a newer one.
    let Ok(Some(_lock)) = layer.lock_if_free(LAYER_LOCK) else { return };
    let Ok(team) = layer.team() else { return };
    let Ok(index) = Index::load(layer, &team, Check::OpenTasks) else { return };
    for derived in DerivedFile::all(layer.lang, &team, index.tasks()) {
        let is_ours = |found: Option<String>| {
            found.is_none_or(|found| !derived.has_foreign_lines(&found, layer.lang, index.tasks()))
        };
        if paths.contains(&layer.folder().join(&derived.file)) && layer.read(&derived.file).is_ok_and(is_ours) {
            let _ = write(call, layer, index.tasks(), &derived);
        }
    }
}
