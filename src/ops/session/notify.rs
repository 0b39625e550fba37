//! Waking a department's session with a task's id and status. The task's own text is never sent.

use super::launch::HostArgs;
use crate::host::drive::WakeResult;
use crate::model::team::Mode;
use crate::ops::prelude::*;
use crate::ops::task::TaskArg;
use crate::store::lock::Lock;

#[derive(Clone, Debug, Args)]
pub struct Notify {
    /// Whom to wake: a department's name or role id
    #[arg(long)]
    pub department: String,
    #[command(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    pub host: HostArgs,
}

#[derive(Debug, Serialize)]
pub struct Notified {
    pub department: String,
    pub task_id: TaskId,
    pub thread_id: String,
    pub message: String,
    pub delivery: WakeResult,
}

impl Outcome for Notified {
    fn text(&self) -> String {
        receipt!("SESSION_NOTIFIED", self.department, self.task_id, self.thread_id, self.delivery)
    }
}

pub fn notify(call: &Call, request: Notify) -> Result<Notified> {
    let Snapshot { layer, team, mut index, .. } = Snapshot::take(call, Check::OpenTasks)?;
    let (name, entry) = team.find_active(&request.department).map_err(|error| error.at_flag("--department"))?;
    let id = index.resolve(request.task.given())?;
    let message = format!("{id} {}: agent-team task show {id}", index.read(id)?.summary().label(layer.lang));
    let thread = entry.acting_thread().ok_or_else(|| {
        Error::new(Code::WrongState, format!("{name} has no registered session"))
            .hint("if the user wants one: ")
            .and_command(format!("session launch --department {} --host HOST", entry.role_id))
    })?;
    let by_hand = format!("ask the user to paste this to {name} (session {thread}): {message}");
    if entry.notification_mode == Mode::Manual {
        let cause = format!("{name} is in manual notification mode, so the user carries its messages");
        return Err(Error::new(Code::NeedsUser, cause).hint(by_hand));
    }
    if call.caller.session_ids.iter().any(|own| own == thread) {
        return Err(Error::invalid(format!("{name} is this session")).hint_command(format!("task show {id}")));
    }
    let recorded = entry.host_of(thread);
    if let Some((recorded, given)) = recorded.zip(request.host.host).filter(|(recorded, given)| recorded != given) {
        let message = format!("--host is {given}, but the session of {name} runs in {recorded}");
        return Err(Error::new(Code::Conflict, message).hint("run the same command without --host"));
    }
    let driver = request.host.driver(&layer, recorded.or(request.host.host))?;
    let turn = layer.lock_if_free(&format!("turn-{}.lock", entry.role_id))?.map(Lock::into_file);
    let delivery = driver.wake(thread, &message, turn).map_err(|error| error.hint(by_hand))?;
    Ok(Notified { department: name.to_owned(), task_id: id, thread_id: thread.to_owned(), message, delivery })
}
