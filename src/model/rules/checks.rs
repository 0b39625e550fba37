//! Checks as a gate: a result goes on only with a pass of each, for the files as they are.

use super::{Deciding, Refusal, Result};
use crate::model::checks::ProjectChecks;
use crate::model::task::Task;

#[derive(Clone, Debug, PartialEq)]
pub enum CheckFault {
    /// The task has this check, and `checks.toml` no longer does.
    Undefined(String),
    Unapproved(Vec<String>),
    /// No pass is on record for this tree.
    NotPassed(Vec<String>),
}

/// The task's checks that have no pass on record for `tree`.
pub fn checks_due(checks: &ProjectChecks, task: &Task, tree: &str) -> Result<Vec<String>> {
    let mut due = Vec::new();
    for name in &task.checks {
        checks.require_readable()?;
        let undefined = || Refusal::Checks(task.task_id, CheckFault::Undefined(name.clone()));
        let check = checks.checks.get(name).ok_or_else(undefined)?;
        if task.pass_of(name, &check.command, tree).is_none() {
            due.push(name.clone());
        }
    }
    Ok(due)
}

/// Refuses to run for this task what the user has not approved.
pub fn require_approved(checks: &ProjectChecks, task: &Task, names: &[impl AsRef<str>]) -> Result<()> {
    checks.require_readable()?;
    let missing = checks.unapproved(names);
    if missing.is_empty() { Ok(()) } else { Err(Refusal::Checks(task.task_id, CheckFault::Unapproved(missing))) }
}

impl Deciding<'_> {
    pub(super) fn require_checks_passed(&self, task: &Task, tree: &str) -> Result<()> {
        let due = checks_due(self.state.checks, task, tree)?;
        if due.is_empty() { Ok(()) } else { Err(Refusal::Checks(task.task_id, CheckFault::NotPassed(due))) }
    }

    /// Gives a task its department's checks, and says which of its checks wait on the user.
    pub(super) fn add_default_checks(&mut self, task: &mut Task) {
        let checks = self.state.checks;
        checks.add_defaults(&mut task.checks, self.state.team, &task.department);
        for line in checks.unknown_departments(self.state.team) {
            self.warn("CHECKS_FILE", line);
        }
        let missing = checks.unapproved(&task.checks).join(" ");
        if !missing.is_empty() {
            let remedy = format!("in their own terminal: agent-team check approve {missing}");
            self.warn("WAITS_ON_USER", format!("{} has checks that the user must approve | {remedy}", task.task_id));
        }
    }
}
