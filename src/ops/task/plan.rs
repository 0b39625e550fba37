//! Queuing a whole plan: it is checked whole, and an item that was queued before is not queued again.

use std::path::PathBuf;

use clap::Arg;
use serde_json::Value;

use super::arguments::ActorArg;
use super::create::{Enqueue, enqueue, new_task, stage};
use super::plan_items::{Item, in_order, read_items};
use super::run::{TaskChanged, TaskReceipt, begin, finish};
use crate::model::front_matter;
use crate::ops::prelude::*;
use crate::ops::{file_text, request_digest};

/// In bytes.
const FILE_LIMIT: u64 = 1 << 20;

const USAGE: &str = "agent-team task enqueue --department <DEPARTMENT> --title <TITLE> --details <DETAILS> \
    --acceptance-exit <ACCEPTANCE_EXIT> --failure-path <TEXT> [OPTIONS]
       agent-team task enqueue --plan <FILE>";

// The flags of `task enqueue`: those of one task, or else a plan.
#[derive(Clone, Debug, Args)]
#[command(override_usage = USAGE, mut_args = unless_plan)]
pub struct EnqueueFlags {
    #[command(flatten)]
    pub task: Enqueue,
    /// Queue a YAML or JSON list of tasks (`-` is standard input). Each item has these flags as fields, such as
    /// `acceptance_exit` and `failure_paths`, and a `key` by which `after` and `reviews` can name it
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
}

/// Lets `--plan` stand in for the flags that one task needs.
fn unless_plan(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "details" | "failure_paths" => arg.required(false).required_unless_present("plan"),
        _ if arg.is_required_set() => {
            arg.required(false).required_unless_present("plan").default_value("").hide_default_value(true)
        }
        _ => arg,
    }
}

pub fn enqueue_or_plan(call: &Call, EnqueueFlags { task, plan }: EnqueueFlags) -> Result<TaskChanged> {
    let Some(file) = plan else { return enqueue(call, task) };
    let actor = task.actor.clone();
    if task != (Enqueue { actor: actor.clone(), ..Enqueue::default() }) {
        return Err(Error::flag("--plan", "takes no flag of a single task; give that as a field of each item"));
    }
    let text = file_text(&file, FILE_LIMIT).map_err(|error| error.at_flag("--plan"))?;
    let mut list = front_matter::document(&text).map_err(|error| {
        error.at(file.display()).hint("indent with spaces, and put quotes around a text that holds `: `")
    })?;
    call.remove_credentials(&mut list);
    let Value::Array(plan) = list else {
        return Err(Error::invalid(format!("{} must hold a list, with `- ` before each task", file.display())));
    };
    enqueue_plan(call, Plan { plan, actor })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Plan {
    /// Instead of one task: several, each with these fields and a `key` that `after` and `reviews` can name
    #[schemars(with = "Vec<serde_json::Map<String, Value>>")]
    pub plan: Vec<Value>,
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn enqueue_plan(call: &Call, Plan { plan, actor }: Plan) -> Result<TaskChanged> {
    let mut faults = Faults::default();
    let items = read_items(plan, &mut faults);
    let actor = actor.actor.or_else(|| items.iter().find_map(|item| item.task.actor.actor.clone()));
    let mut change = begin(call, Action::Enqueue, &ActorArg { actor: actor.clone() }, &())?;
    let mut made: Vec<Option<TaskReceipt>> = items.iter().map(|_| None).collect();
    let mut closings = Vec::new();
    for at in in_order(&items, &mut faults) {
        // A key whose own item has a fault is left out, so that the rest of this item is checked too.
        let resolved = |name: &String| match items.iter().position(|other| other.key == *name) {
            Some(other) => made[other].as_ref().map(|it| it.task.task_id.to_string()),
            None => Some(name.clone()),
        };
        let item = &items[at];
        let mut task = item.task.clone();
        task.brief.after = task.brief.after.iter().filter_map(resolved).collect();
        task.brief.reviews = task.brief.reviews.as_ref().and_then(resolved);
        task.actor.actor = task.actor.actor.or(actor.clone());
        if let Some((mut queued, closed)) = faults.keep(queue(&mut change, item, task).map_err(|it| item.blame(it))) {
            queued.receipt += &format!(" | key:{}", text::field(&item.key));
            made[at] = Some(queued);
            closings.extend(closed);
        }
    }
    faults.finish().map_err(|error| error.hint("nothing was queued; mend these, and give the whole plan again"))?;
    let mut outcome = finish(change, made.into_iter().flatten().collect())?;
    outcome.receipts.extend(closings);
    Ok(outcome)
}

/// An item is known again by its key and its fields, so a plan can be repeated, also with more items.
fn queue(change: &mut Change, item: &Item, mut task: Enqueue) -> Result<(TaskReceipt, Option<String>)> {
    change.permit(Action::Enqueue, "--actor", task.actor.actor.take().as_deref())?;
    change.request = request_digest(&format!("plan {}", item.key), &task);
    let prefix = format!("plan/{}/", item.key);
    task.brief.client_key.get_or_insert(format!("{prefix}{}", change.request));
    let new = new_task(change, &task)?;
    let edited = change.tasks().open().find(|it| it.client_key.starts_with(&prefix) && it.title == new.brief.title);
    if let Some(id) = edited.map(|it| it.task_id)
        && new.made_before.is_none()
        && new.replaces != Some(id)
    {
        let fault = format!("it was queued as {id} with other fields; use `task amend`, or add `replaces: {id}`");
        return Err(Error::new(Code::Conflict, fault));
    }
    let (queued, closed) = stage(change, new)?;
    if !queued.task.summary().is_open() {
        let id = queued.task.task_id;
        let text = format!("{} was queued as {id}, which is closed | to have it done again, change its key", item.key);
        change.call.warn("PLAN_ITEM_CLOSED", text);
    }
    Ok((queued, closed))
}
