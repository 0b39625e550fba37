//! Giving a department a session, and the lead's changes to one.

use clap::Args;
use serde::Serialize;

use super::entry::{SessionChanged, TEXT, require_unused_thread, update};
use crate::error::{Code, Error, Faults, Result};
use crate::model::evidence;
use crate::model::task::State;
use crate::model::team::{self, Department, Mode, Step};
use crate::model::text::{self, receipt};
use crate::ops::Call;
use crate::ops::change::Change;
use crate::ops::task::ActorArg;

#[derive(Clone, Debug, Args, Serialize)]
pub struct Mark {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    /// created, then onboarded, then registered; or failed
    #[arg(long)]
    pub step: Step,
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
    let decide = |change: &mut Change, entry: &mut Department| {
        let is_first = entry.thread_id.is_empty();
        entry.mark(request.step, thread.as_deref(), &evidence, &note)?;
        if is_first && !entry.thread_id.is_empty() { require_unused_thread(change, &entry.thread_id) } else { Ok(()) }
    };
    update(Change::begin(call)?, &request.department, ("mark", &request), decide, marked)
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
    let decide = |change: &mut Change, entry: &mut Department| {
        let default = change.layer.lang.pick("一步登记", "registered in one step");
        let evidence = evidence::line_or("--evidence", request.evidence.as_deref(), default)?;
        if entry.thread_id.is_empty() {
            require_unused_thread(change, &thread)?;
        }
        entry.register(&thread, &evidence, "")
    };
    update(Change::begin(call)?, &request.department, ("register", &request), decide, marked)
}

/// `--thread-id`, or else the caller's own session. An id is never invented.
pub fn thread_or_own(call: &Call, given: Option<&str>) -> Result<String> {
    match (given, call.caller.session_ids.as_slice()) {
        (Some(given), _) => team::thread_id("--thread-id", given),
        (None, [own]) => team::thread_id("the host's session id", own),
        (None, []) => Err(Error::invalid("--thread-id is needed, because no host gave this shell a session id")),
        (None, _) => Err(Error::invalid("--thread-id is needed, because several hosts gave this shell a session id")),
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
    let change = Change::begin(call)?;
    change.lead("--actor", request.actor.actor.as_deref())?;
    let decide = |_: &mut Change, entry: &mut Department| {
        // `evidence` is left alone: it may be an archive receipt.
        (entry.notification_mode, entry.note) = (request.mode, evidence::line("--evidence", &request.evidence)?);
        Ok(())
    };
    let receipt = |name: &str, entry: &Department| receipt!("SESSION_NOTIFICATION_OK", name, entry.notification_mode);
    update(change, &request.department, ("set-notification", &request), decide, receipt)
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
    let change = Change::begin(call)?;
    let lead = change.lead("--actor", request.actor.actor.as_deref())?;
    let evidence = evidence::line("--evidence", &request.evidence)?;
    let decide = |change: &mut Change, entry: &mut Department| {
        entry.retire(&evidence, &lead, &change.now.stamp())?;
        let (name, _) = change.team.find(&request.department)?;
        if let Some(held) = change.tasks().claimed(name).next().map(|task| task.task_id) {
            return Err(Error::new(Code::Conflict, format!("it is still working on {held}"))
                .hint_command(format!("task release {held} --reason TEXT")));
        }
        let left = change.tasks().open().filter(|task| task.department == name && !task.is(State::Completed)).count();
        if left > 0 {
            let list = format!("agent-team task list --open --department {}", entry.role_id);
            call.warn("NO_SESSION", format_args!("{name} has {left} open task(s) that nobody will see | {list}"));
        }
        Ok(())
    };
    let receipt = |name: &str, entry: &Department| {
        let retired = entry.lifecycle_history.last().map_or("", |event| &event.thread_id);
        receipt!("SESSION_RETIRED", name, format!("thread_id={retired}"))
    };
    update(change, &request.department, ("retire", &request), decide, receipt)
}
