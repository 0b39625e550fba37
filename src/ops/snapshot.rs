//! How an operation looks at the layer: as it is now, without waiting for any lock.

use std::collections::BTreeSet;

use super::{Call, derived, review};
use crate::error::Result;
use crate::model::TaskId;
use crate::model::checks::ProjectChecks;
use crate::model::dispatch::DispatchControl;
use crate::model::lang::in_project;
use crate::model::principal::Principal;
use crate::model::rules::LayerState;
use crate::model::task::{Damage, State, Summary, Tasks};
use crate::model::team::Team;
use crate::store::sharing::Sharing;
use crate::store::{Check, Index, Layer, checks, damaged_file};

#[derive(Debug)]
pub struct Snapshot {
    pub layer: Layer,
    pub team: Team,
    /// The freeze switch, or why it cannot be read.
    pub dispatch: Result<DispatchControl>,
    pub checks: ProjectChecks,
    /// Set if the team is shared through a remote.
    pub sharing: Option<Sharing>,
    pub index: Index,
    /// The audits whose files [`Self::check_passes`] has found to be changed.
    outdated: BTreeSet<TaskId>,
}

impl Snapshot {
    /// Reports on the team take [`Check::AllTasks`]. Damaged records are named in a warning.
    pub fn take(call: &Call, check: Check) -> Result<Self> {
        let layer = call.layer()?;
        let team = layer.team()?;
        Self::of(call, layer, team, check)
    }

    /// As [`Self::take`], for a caller who has read the team already.
    pub fn of(call: &Call, layer: Layer, team: Team, check: Check) -> Result<Self> {
        let index = Index::load(&layer, &team, check)?;
        index.save_if_free();
        warn_of_damage(call, &index.tasks().damaged);
        let snapshot = Self {
            dispatch: layer.dispatch(),
            checks: checks::load(&layer),
            sharing: layer.sharing(),
            layer,
            team,
            index,
            outdated: BTreeSet::new(),
        };
        if check == Check::AllTasks {
            derived::renew(call, &snapshot.layer, &snapshot.state());
        } else {
            derived::make_missing_in(call, &snapshot.layer, &snapshot.team);
        }
        Ok(snapshot)
    }

    /// Builds the cache of a fresh clone ahead of time, so that no later command waits for it.
    pub fn prepare(call: &Call) {
        if call.layer().is_ok_and(|layer| !layer.has_task_cache()) {
            // Whatever fails here is reported by the command that meets it.
            let _ = Self::take(call, Check::AllTasks);
        }
    }

    pub fn tasks(&self) -> &Tasks {
        self.index.tasks()
    }

    /// How many files git has taken back. It needs [`Check::AllTasks`].
    pub fn behind_count(&self) -> usize {
        self.index.behind_count() + self.layer.behind_besides_tasks().len()
    }

    pub fn principal(&self, call: &Call) -> Result<Principal> {
        call.principal(&self.team, self.tasks())
    }

    pub fn state(&self) -> LayerState<'_> {
        LayerState {
            outdated: &self.outdated,
            checks: &self.checks,
            here: self.sharing.as_ref().map(|sharing| &sharing.machine),
            ..LayerState::new(self.layer.lang, &self.team, self.tasks(), &self.dispatch)
        }
    }

    /// Checks that the files of the wanted results are still the ones that passed their audits.
    pub fn check_passes(&mut self, is_wanted: impl Fn(&Summary) -> bool) {
        let works = self.tasks().iter().filter(|task| is_wanted(task));
        let passes: Vec<_> = works.flat_map(|work| review::passes(&self.index, work)).collect();
        self.outdated.extend(passes.iter().filter(|pass| !pass.holds(&self.layer)).map(|pass| pass.audit));
    }

    /// The same for every result that awaits the lead, if `department` is the lead's.
    pub fn check_passes_for(&mut self, department: &str) {
        let is_lead = self.team.lead().0 == department;
        self.check_passes(|task| is_lead && task.is(State::Completed));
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
