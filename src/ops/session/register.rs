//! Giving a department a session, and the lead's changes to one.

use super::entry::{SessionChanged, TEXT, update};
use crate::model::rules::SessionCommand;
use crate::model::team::{self, Department, Mode, SessionStep};
use crate::ops::prelude::*;
use crate::ops::task::ActorArg;

#[derive(Clone, Debug, Args, Serialize)]
pub struct Mark {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// created, then onboarded, then registered; or failed
    #[arg(long)]
    pub step: SessionStep,
    /// The session's id in its host
    #[arg(long)]
    pub thread_id: Option<String>,
    /// What shows that the step happened
    #[arg(long)]
    pub evidence: String,
    /// Anything else worth keeping
    #[arg(long)]
    pub note: Option<String>,
}

pub fn mark(call: &Call, request: Mark) -> Result<SessionChanged> {
    let mut faults = Faults::default();
    let thread = request.thread_id.as_ref().map(|thread| faults.take(team::thread_id("--thread-id", thread)));
    let evidence = faults.take(evidence::line("--evidence", &request.evidence));
    let note = faults.take(text::line_or("--note", request.note.as_deref(), TEXT, ""));
    faults.finish()?;
    let command = SessionCommand::Mark { step: request.step, thread, evidence, note };
    update(Change::begin(call)?, &request.department, ("mark", &request), command, marked)
}

fn marked(name: &str, entry: &Department) -> String {
    let thread = if entry.thread_id.is_empty() { "-" } else { &entry.thread_id };
    receipt!("SESSION_OK", name, entry.step, thread, entry.operation_id)
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Register {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// The session's id [default: the one that the host gives this shell]
    #[arg(long)]
    pub thread_id: Option<String>,
    /// What shows that the session has taken over
    #[arg(long)]
    pub evidence: Option<String>,
}

pub fn register(call: &Call, mut request: Register) -> Result<SessionChanged> {
    let thread = thread_or_own(call, request.thread_id.as_deref())?;
    request.thread_id = Some(thread.clone());
    let change = Change::begin(call)?;
    let default = change.layer.lang.pick("一步登记", "registered in one step");
    let evidence = evidence::line_or("--evidence", request.evidence.as_deref(), default)?;
    let command = SessionCommand::Register { thread: thread.clone(), evidence };
    let registered = update(change, &request.department, ("register", &request), command, marked)?;
    Ok(registered.with_onboarding(call, &thread))
}

/// `--thread-id`, or else the caller's own session. An id is never invented.
pub fn thread_or_own(call: &Call, given: Option<&str>) -> Result<String> {
    let needed = |hosts: &str| {
        Err(Error::flag("--thread-id", format!("is needed, because {hosts} gave this shell a session id")))
    };
    match (given, call.caller.own_session()) {
        (Some(given), _) => team::thread_id("--thread-id", given),
        (None, Some(own)) => team::thread_id("the host's session id", own),
        (None, None) if call.caller.session_ids.is_empty() => needed("no host"),
        (None, None) => needed("several hosts"),
    }
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct SetNotification {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// auto: a tool wakes the session; manual: the user relays messages
    #[arg(long)]
    pub mode: Mode,
    /// Where the user agreed
    #[arg(long)]
    pub evidence: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn set_notification(call: &Call, request: SetNotification) -> Result<SessionChanged> {
    let mut change = Change::begin(call)?;
    change.permit(Action::SetNotification, "--actor", request.actor.actor.as_deref())?;
    let command = SessionCommand::SetNotification {
        mode: request.mode,
        evidence: evidence::line("--evidence", &request.evidence)?,
    };
    let receipt = |name: &str, entry: &Department| receipt!("SESSION_NOTIFICATION_OK", name, entry.notification_mode);
    update(change, &request.department, ("set-notification", &request), command, receipt)
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Retire {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// The session's archive receipt: host=TOOL thread_id=ID archived=true
    #[arg(long)]
    pub evidence: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn retire(call: &Call, request: Retire) -> Result<SessionChanged> {
    let mut change = Change::begin(call)?;
    change.permit(Action::RetireSession, "--actor", request.actor.actor.as_deref())?;
    let command = SessionCommand::Retire { receipt: evidence::line("--evidence", &request.evidence)? };
    let receipt = |name: &str, entry: &Department| {
        let retired = entry.lifecycle_history.last().map_or("", |event| &event.thread_id);
        receipt!("SESSION_RETIRED", name, format!("thread_id={retired}"))
    };
    update(change, &request.department, ("retire", &request), command, receipt)
}
