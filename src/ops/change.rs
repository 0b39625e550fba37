//! The two ways an operation sees the layer: to change it, or to report on it.

use std::ops::{Deref, DerefMut};

use super::{Call, derived};
use crate::clock::Moment;
use crate::error::Result;
use crate::model::lang::in_project;
use crate::model::task::{Damage, Task, Tasks};
use crate::model::team::Team;
use crate::store::{Depth, Index, Layer, Transaction, damaged_file};

/// A [`Transaction`] that ends by bringing the inboxes and the roster up to date.
#[must_use]
pub struct Change<'a> {
    pub call: &'a Call,
    /// Read after the lock was taken, so that changes are in time order.
    pub now: Moment,
    transaction: Transaction,
}

impl<'a> Change<'a> {
    pub fn begin(call: &'a Call) -> Result<Self> {
        Self::begin_at(call, call.layer()?, Depth::Open)
    }

    pub fn begin_at(call: &'a Call, layer: Layer, depth: Depth) -> Result<Self> {
        let transaction = Transaction::begin(layer, depth)?;
        Ok(Self { call, now: transaction.layer.now()?, transaction })
    }

    pub fn tasks(&self) -> &Tasks {
        self.index.tasks()
    }

    /// The record that an id, or a unique ending of one, names.
    pub fn task(&mut self, given: &str) -> Result<Task> {
        let id = self.index.resolve(given)?;
        self.index.read(id)
    }

    /// The lead's actor name, if the caller is the lead.
    pub fn lead(&self, flag: &str, given: Option<&str>) -> Result<String> {
        self.team.require_lead(flag, given, &self.call.caller)
    }

    pub fn require_unfrozen(&self) -> Result<()> {
        self.layer.dispatch()?.require_unfrozen()
    }

    /// Once the records are saved the command has succeeded; a derived file that cannot follow is a warning.
    pub fn commit(mut self) -> Result<()> {
        let outdated = self.transaction.commit_while(derived::outdated)?;
        for (file, error) in derived::rewrite(self.call, &self.layer, self.tasks(), outdated) {
            let (token, remedy) = match file == self.layer.names().roster {
                true => ("SESSION_INDEX_STALE", "session rebuild-registry"),
                false => ("TASK_INDEX_STALE", "task rebuild-index"),
            };
            self.call.warn(token, format_args!("{error} | once that is mended: agent-team {remedy}"));
        }
        warn_of_damage(self.call, &self.tasks().damaged);
        Ok(())
    }
}

impl Deref for Change<'_> {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        &self.transaction
    }
}

impl DerefMut for Change<'_> {
    fn deref_mut(&mut self) -> &mut Transaction {
        &mut self.transaction
    }
}

/// The layer as it is now, read without waiting for any lock.
#[derive(Debug)]
pub struct Snapshot {
    pub layer: Layer,
    pub team: Team,
    pub index: Index,
}

impl Snapshot {
    /// Reports on the team take [`Depth::All`]. Damaged records are named in a warning.
    pub fn take(call: &Call, depth: Depth) -> Result<Self> {
        let layer = call.layer()?;
        let team = layer.team()?;
        Self::of(call, layer, team, depth)
    }

    /// As [`Self::take`], for a caller who has read the team already.
    pub fn of(call: &Call, layer: Layer, team: Team, depth: Depth) -> Result<Self> {
        let mut index = Index::load(&layer, &team, depth)?;
        index.save_if_free();
        warn_of_damage(call, &index.tasks().damaged);
        Ok(Self { layer, team, index })
    }

    pub fn tasks(&self) -> &Tasks {
        self.index.tasks()
    }
}

pub fn warn_of_damage(call: &Call, damaged: &[Damage]) {
    const NAMED: usize = 10;
    for damage in damaged.iter().take(NAMED) {
        call.warn("TASK_DAMAGED", format_args!("{} | {}", in_project(&damaged_file(damage)), damage.cause));
    }
    if damaged.len() > NAMED {
        call.warn("TASK_DAMAGED", format_args!("and {} more | agent-team doctor", damaged.len() - NAMED));
    }
}
