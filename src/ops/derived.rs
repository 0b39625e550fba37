//! Keeping the inboxes and the roster in step with the records.

use super::Call;
use super::change::Change;
use crate::error::{Error, Faults, Result};
use crate::model::lang::in_project;
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::store::{Layer, disk};
use crate::views::derived::Derived;
use crate::views::inbox;

/// Rewrites those that differ, and returns each that it could not, with the cause. The caller holds the layer's lock.
pub fn refresh(call: &Call, layer: &Layer, team: &Team, tasks: &Tasks) -> Vec<(String, Error)> {
    let failure = |derived: Derived| write(call, layer, tasks, &derived).err().map(|error| (derived.file, error));
    Derived::all(layer.lang, team, tasks).into_iter().filter_map(failure).collect()
}

fn write(call: &Call, layer: &Layer, tasks: &Tasks, derived: &Derived) -> Result<()> {
    if let Some(bytes) = disk::read(&layer.path(&derived.file)?, disk::RECORD_LIMIT)? {
        let is_ours = |line: &str| inbox::is_generated(line, layer.lang, tasks);
        match disk::decode(bytes.clone()) {
            Ok(found) if derived.matches(&found) => return Ok(()),
            Ok(found) if !derived.has_foreign_lines(&found, is_ours) => {}
            _ => {
                let (path, copy) = (in_project(&derived.file), layer.copy_aside(&derived.file, &bytes)?);
                call.warn("EDIT_KEPT", format_args!("{path} is generated, so what was typed into it is now in {copy}"));
            }
        }
    }
    disk::replace_unsynced(&layer.path_for_writing(&derived.file)?, &derived.text)
}

/// Ends a change whose whole purpose is the derived files, so one that cannot be written is a refusal.
pub fn rebuild(change: Change) -> Result<()> {
    let mut faults = Faults::default();
    refresh(change.call, &change.layer, &change.team, change.tasks())
        .into_iter()
        .for_each(|(_, error)| faults.add(error));
    faults.finish()?;
    change.commit()
}
