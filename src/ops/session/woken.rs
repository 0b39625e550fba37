//! How far the turn that `notify` last gave a department has come. It is kept on this machine only, beside the locks.

use crate::model::lang::LOCKS;
use crate::model::team::Department;
use crate::ops::prelude::*;
use crate::store::lock::Lock;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WokenTurn {
    /// The process that sees the turn through.
    pub process: u32,
    pub thread_id: String,
    pub task_id: TaskId,
    pub is_received: bool,
    /// The first few calls that were denied, each as its tool and its command.
    pub denied: Vec<String>,
    pub failure: Option<TurnFailure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnFailure {
    /// In seconds since 1970.
    pub at: i64,
    pub cause: String,
}

impl WokenTurn {
    /// The last one of the department's present session.
    pub fn read(layer: &Layer, department: &Department) -> Option<Self> {
        let bytes = disk::read(&layer.path(&file(department)).ok()?, 100_000).ok()??;
        let turn: Self = serde_json::from_slice(&bytes).ok()?;
        (department.acting_thread() == Some(&turn.thread_id)).then_some(turn)
    }

    pub(super) fn save(&self, layer: &Layer, department: &Department) -> Result<()> {
        let text = serde_json::to_vec(self).map_err(|error| Error::new(Code::Io, error.to_string()))?;
        disk::replace_unsynced(&layer.path_for_writing(&file(department))?, text)
    }
}

fn file(department: &Department) -> String {
    format!("{LOCKS}/turn-{}.json", department.role_id)
}

/// Whoever gives a department's session a turn holds this until the turn has ended, so that it never has two at once.
pub fn lock_turn(layer: &Layer, department: &Department) -> Result<Option<Lock>> {
    layer.lock_if_free(&format!("turn-{}.lock", department.role_id))
}
