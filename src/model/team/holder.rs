//! Which machine holds a department of a shared team. `docs/sharing.md` gives the rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Department, Team};
use crate::model::json::Extra;

/// One clone of the project. Two clones on one computer count as two machines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    pub id: String,
    /// What people know it by. It may change, and no rule reads it.
    pub name: String,
}

impl Machine {
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// It changes only with a push that the remote has accepted, so all machines agree on the holder for each number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    /// Absent once the department's session is retired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    /// Rises by one whenever the machine changes.
    pub number: u32,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A department under one of its numbers. A step that was taken under an earlier number, and had not reached the remote
/// when the number rose, is not in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hold {
    pub department: String,
    pub number: u32,
}

impl Department {
    /// The machine that holds it.
    pub fn machine(&self) -> Option<&Machine> {
        self.holder.as_ref()?.machine.as_ref()
    }

    pub fn is_held_by(&self, machine: &Machine) -> bool {
        self.machine().is_some_and(|holder| holder.is(machine))
    }

    /// 0 if no machine has ever held it.
    pub fn holder_number(&self) -> u32 {
        self.holder.as_ref().map_or(0, |holder| holder.number)
    }

    /// Gives it to `machine`, or to nobody, under the next number.
    pub fn set_holder(&mut self, machine: Option<&Machine>) {
        let number = self.holder_number().saturating_add(1);
        let extra = self.holder.take().map(|holder| holder.extra).unwrap_or_default();
        self.holder = Some(Holder { machine: machine.cloned(), number, extra });
    }
}

impl Team {
    /// The department under its present number.
    pub fn hold(&self, department: &str) -> Hold {
        let number = self.departments.get(department).map_or(0, Department::holder_number);
        Hold { department: department.to_owned(), number }
    }

    /// Whether the department has changed hands since.
    pub fn has_ended(&self, hold: &Hold) -> bool {
        hold.number < self.hold(&hold.department).number
    }

    /// The departments that have a session and no holder, as they do when a team is first shared.
    pub fn sessions_without_holder(&self) -> impl Iterator<Item = &str> {
        let unheld = self.active().filter(|(_, entry)| entry.machine().is_none() && entry.threads().next().is_some());
        unheld.map(|(name, _)| name)
    }
}
