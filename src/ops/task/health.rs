//! Checking every task record, and rebuilding what is derived from them.

use crate::model::dispatch::WorkMode;
use crate::ops::derived;
use crate::ops::prelude::*;
use crate::ops::snapshot::warn_of_damage;
use crate::store::task_files::TaskFiles;
use crate::store::{damaged, damaged_file};

#[derive(Debug, Serialize)]
pub struct TasksValidated {
    pub count: usize,
    pub work_mode: WorkMode,
}

impl Outcome for TasksValidated {
    fn text(&self) -> String {
        format!("TASK_DOCTOR_OK | tasks={} | full_history_validated=true | work_mode={}", self.count, self.work_mode)
    }
}

/// Validates every record. `agent-team doctor` does this and much more.
pub fn doctor(call: &Call, (): ()) -> Result<TasksValidated> {
    let layer = call.layer()?;
    let (sound, broken) = TaskFiles::new(&layer, &layer.team()?)?.parse_all(|_| Some(()))?;
    let mut faults = Faults::default();
    let (records, strays): (Vec<_>, Vec<_>) = broken.into_iter().partition(|damage| damage.id().is_some());
    warn_of_damage(call, &strays);
    records.iter().for_each(|damage| faults.add(damaged(&damaged_file(damage), Error::invalid(&damage.cause))));
    let work_mode = faults.take(layer.dispatch()).mode;
    faults.finish().map_err(|error| error.hint_command("doctor"))?;
    Ok(TasksValidated { count: sound.len(), work_mode })
}

#[derive(Clone, Debug, Default, Args)]
pub struct RebuildIndex {
    /// Accepted for scripts of protocol 1.5, and not needed
    #[arg(long, hide = true)]
    pub actor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Rebuilt {}

impl Outcome for Rebuilt {
    fn text(&self) -> String {
        "TASK_INDEX_OK".to_owned()
    }
}

pub fn rebuild_index(call: &Call, _: RebuildIndex) -> Result<Rebuilt> {
    derived::rebuild(Change::begin_at(call, call.layer()?, Check::AllTasks)?).map(|()| Rebuilt {})
}
