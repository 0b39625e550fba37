//! Putting a question to the user, with no task to invent.

use super::arguments::{ActorArg, OptionsArg, own_department};
use super::create::fresh_id;
use super::run::{TaskChanged, begin, finish, handled};
use crate::model::rules::{Command, NewQuestion};
use crate::ops::change::Applied;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct AskUser {
    /// The question; it may hold line breaks
    pub text: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: OptionsArg,
    /// The department that asks [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn ask(call: &Call, request: AskUser) -> Result<TaskChanged> {
    let mut change = begin(call, Action::Ask, &request.actor, &request)?;
    let mut faults = Faults::default();
    let text = faults.take(text::long("TEXT", &request.text).and_then(|text| evidence::answer("TEXT", text)));
    let options = faults.take(request.options.checked());
    let department = faults.take(own_department(&change.by, &change.team, request.department.as_deref()));
    faults.finish()?;
    let (task_id, applied) = match asked_before(&mut change)? {
        Some(task_id) => (task_id, Applied::default()),
        None => {
            let task_id = fresh_id(&change);
            (task_id, change.apply(Command::Ask(NewQuestion { task_id, department, text, options }))?)
        }
    };
    let asked = handled(&mut change, task_id, &applied)?;
    finish(change, vec![asked])
}

/// The open question that this very command has asked. Once that is answered, the same words ask anew.
fn asked_before(change: &mut Change) -> Result<Option<TaskId>> {
    let open = Vec::from_iter(change.tasks().open().filter(|task| task.question_only).map(|task| task.task_id));
    let request = change.request.clone();
    for id in open {
        if change.record(id)?.history.first().is_some_and(|first| first.request == request) {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
