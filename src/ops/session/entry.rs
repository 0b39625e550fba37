//! What the commands that change a department's session share.

use crate::model::attention::attention;
use crate::model::rules::{Command, SessionCommand};
use crate::model::team::Department;
use crate::ops::prelude::*;
use crate::ops::{onboard, request_digest, shown, sync};

/// The limit of notes, in characters.
pub(super) const TEXT: usize = 1000;

#[derive(Debug, Serialize)]
pub struct SessionChanged {
    pub receipt: String,
    pub department: String,
    pub session: Department,
    /// True if nothing had to be written.
    pub idempotent: bool,
    /// The text of `onboard`, for a session that has just taken the department.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub guidance: String,
}

impl SessionChanged {
    /// Adds the department's onboarding, unless the caller is known to be another session than `thread`.
    pub(super) fn with_onboarding(mut self, call: &Call, thread: &str) -> Self {
        if call.caller.own_session().is_some_and(|own| own != thread) {
            return self;
        }
        let snapshot = Snapshot::take(call, Check::AllTasks);
        // The session is on record by now, so a failure here must not look like a refusal.
        match snapshot.and_then(|mut snapshot| onboard::of_department(call, &mut snapshot, self.department.clone())) {
            Ok(onboarded) => self.guidance = onboarded.text,
            Err(error) => {
                let department = text::shell_word(&self.session.role_id);
                call.warn("NOT_ONBOARDED", format_args!("{error} | agent-team onboard --department {department}"));
            }
        }
        self
    }
}

impl Outcome for SessionChanged {
    fn text(&self) -> String {
        text::retried(self.receipt.clone(), self.idempotent)
    }

    fn guidance(&self) -> &str {
        &self.guidance
    }
}

/// Applies a command to one department and saves it. `request` is the command's name and its arguments.
pub(super) fn update(
    change: Change,
    department: &str,
    (name, request): (&str, &impl Serialize),
    command: SessionCommand,
    receipt: impl FnOnce(&str, &Department) -> String,
) -> Result<SessionChanged> {
    let request = request_digest(name, request);
    let by = change.by.clone();
    let apply = |change: &mut Change| {
        change.request.clone_from(&request);
        change.by.clone_from(&by);
        let acting = change.team.find(department).ok().and_then(|(_, entry)| entry.acting_thread().map(str::to_owned));
        let idempotent = change.apply(Command::Session(department.to_owned(), command.clone()))?.records.is_empty();
        let (name, entry) = change.team.find(department).map(|(name, entry)| (name.to_owned(), entry.clone()))?;
        if entry.acting_thread().is_some_and(|thread| acting.as_deref() != Some(thread)) {
            shown::mark_all(&change.layer, &change.team, &attention(&change.state()), &name);
        }
        Ok((name, entry, idempotent))
    };
    let needs_push = needs_accepted_push(&change, department, &command);
    let (name, entry, idempotent) = save(change, needs_push, apply)?;
    Ok(SessionChanged {
        receipt: receipt(&name, &entry),
        department: name,
        session: entry,
        idempotent,
        guidance: String::new(),
    })
}

pub fn needs_accepted_push(change: &Change, department: &str, command: &SessionCommand) -> bool {
    let is_here = change.team.find(department).is_ok_and(|(name, _)| change.state().is_here(name));
    change.sharing.is_some() && command.needs_accepted_push(is_here)
}

/// Saves what `stage` stages. If that `needs_push`, it is staged afresh on what the remote has, and saved only once the
/// remote has accepted it.
pub fn save<T>(mut change: Change, needs_push: bool, mut stage: impl FnMut(&mut Change) -> Result<T>) -> Result<T> {
    if needs_push {
        let call = change.call;
        drop(change);
        return sync::agree(call, stage);
    }
    let staged = stage(&mut change)?;
    change.commit().map(|_| staged)
}
