//! Bringing a department of a shared team to this machine.

use super::entry::{SessionChanged, update};
use crate::model::rules::SessionCommand;
use crate::model::team::Department;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Transfer {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// What the user said
    #[arg(long)]
    pub evidence: String,
}

pub fn transfer(call: &Call, request: Transfer) -> Result<SessionChanged> {
    let command = SessionCommand::Transfer { evidence: evidence::line("--evidence", &request.evidence)? };
    let receipt = |name: &str, entry: &Department| {
        let machine = entry.machine().map_or("", |machine| &machine.name);
        receipt!("SESSION_TRANSFERRED", name, machine, format!("number:{}", entry.holder_number()))
            + &archives_required(entry)
    };
    let mut changed = update(Change::begin(call)?, &request.department, ("transfer", &request), command, receipt)?;
    if changed.session.acting_thread().is_none() {
        let role = text::shell_word(&changed.session.role_id);
        changed.guidance = format!(
            "NEXT | open its session here: agent-team session launch --department {role} --host HOST; \
             or in a fresh session: agent-team session register --department {role}"
        );
    }
    Ok(changed)
}

/// How a receipt ends that has replaced sessions.
pub(super) fn archives_required(entry: &Department) -> String {
    entry.pending_archives.iter().map(|old| format!(" | ARCHIVE_THREAD_REQUIRED:{}", text::field(old))).collect()
}
