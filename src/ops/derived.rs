//! Keeping the inboxes and the roster in step with the records.

use crate::model::attention::{Agenda, attention};
use crate::model::rules::LayerState;
use crate::model::task::Tasks;
use crate::ops::prelude::*;
use crate::views::derived::DerivedFile;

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
    disk::replace_unsynced(&layer.path_for_writing(&derived.file)?, &derived.text)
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
