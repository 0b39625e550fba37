//! A department's steps on the task in hand.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, existing_tasks};
use super::complete::artifacts;
use super::review::fingerprint;
use super::step::{Step, TaskChanged, plain};
use crate::error::{Code, Error, Faults, Result};
use crate::model::role::Tier;
use crate::model::task::{Event, Task, USER};
use crate::model::text;
use crate::ops::change::Change;
use crate::ops::{Call, long_text};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Any label [default: AGENT_TEAM_ACTOR, the host's session, then the department's name]
    #[arg(long, alias = "actor")]
    pub claimed_by: Option<String>,
}

pub fn claim(call: &Call, request: Claim) -> Result<TaskChanged> {
    begin_claim(Change::begin(call)?, request.claimed_by.as_deref())?.run(&request.task, take, plain("TASK_CLAIMED"))
}

/// A claim's only argument is who claims, so `claim` and `next --claim` know each other's retries.
pub(super) fn begin_claim<'a>(change: Change<'a>, claimed_by: Option<&str>) -> Result<Step<'a>> {
    Step::new(change, "claim", "--claimed-by", claimed_by, &())
}

pub(super) fn take(step: &mut Step, task: &mut Task, event: &mut Event) -> Result<()> {
    event.by = step.identity.label_or(&task.department);
    task.claim(&event.by)?;
    require_startable(step, task)?;
    if let Some(subject) = &mut task.reviews {
        let judged = step.change.tasks().successor(subject.task_id);
        let judged = step.change.index.read(judged)?;
        (subject.task_id, subject.round) = (judged.task_id, judged.round());
        subject.artifacts_sha256 = fingerprint(&step.change.layer, &judged);
    }
    Ok(())
}

fn require_startable(step: &Step, task: &Task) -> Result<()> {
    step.change.require_unfrozen()?;
    let mut faults = Faults::default();
    faults.keep(require_fit(step, task));
    faults.keep(step.change.team.find_active(&task.department));
    faults.keep(step.change.tasks().require_startable(&task.summary()));
    faults.finish()
}

/// Makers do not audit, and a temporary session does only the task that it was made for.
pub(super) fn require_fit(step: &Step, task: &Task) -> Result<()> {
    if let Some(session) =
        step.identity.session.as_ref().filter(|session| task.is_audit() && session.tier == Tier::Execution)
    {
        let message =
            format!("{} is an audit, and {} is an execution department's session", task.task_id, session.actor());
        return Err(
            Error::new(Code::WrongActor, message).hint(format!("leave it to the session of {}", task.department))
        );
    }
    if let Some(session) = &step.identity.session {
        let tasks = step.change.tasks();
        let subject = task.reviews.as_ref().and_then(|subject| tasks.get(tasks.successor(subject.task_id)));
        if let Some(own) = subject.filter(|subject| subject.claimed_by == session.actor()) {
            return Err(Error::new(
                Code::WrongActor,
                format!("{} made {}, so it cannot audit it", own.claimed_by, own.task_id),
            )
            .hint("leave it to a session that had no part in the work"));
        }
        if session.department != task.department {
            let message = format_args!(
                "{} is a task of {}, and the caller is {}",
                task.task_id,
                task.department,
                session.actor()
            );
            step.change.call.warn("TASK_OF_ANOTHER_DEPARTMENT", message);
        }
    }
    let is_caller = |thread: &String| {
        step.identity.label.as_ref() == Some(thread) || step.change.call.caller.session_ids.contains(thread)
    };
    let own =
        step.change.tasks().open().find(|other| other.temporary.as_ref().is_some_and(|it| is_caller(&it.thread_id)));
    match own.filter(|_| step.identity.session.is_none()) {
        Some(own) => {
            Err(Error::new(Code::WrongActor, format!("the temporary session of {} takes no other task", own.task_id))
                .hint(format!("agent-team temporary show {}", own.task_id)))
        }
        None => Ok(()),
    }
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// What is in the way [default with --on: those tasks]
    #[arg(long, required_unless_present = "on")]
    pub reason: Option<String>,
    /// A task that must be acknowledged before this one resumes (repeatable)
    #[arg(long, value_name = "TASK")]
    #[serde(default)]
    pub on: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn block(call: &Call, request: Block) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let on = existing_tasks(&mut step.change, "--on", &request.on)?;
        event.text = match request.reason.as_deref() {
            None if !on.is_empty() => {
                format!("{}{}", step.change.layer.lang.pick("等待 ", "waits for "), text::list(&on))
            }
            reason => text::line("--reason", reason.unwrap_or_default(), 2000)?,
        };
        task.block(&event.text, &on)
    };
    Step::anyone(call, "block", &request.actor, &request)?.run(&request.task, decide, plain("TASK_BLOCKED"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// The question, or what is awaited
    #[arg(long, alias = "text")]
    pub reason: String,
    /// Who should answer: `user` or a department
    #[arg(long = "for", value_name = "WHO")]
    #[serde(rename = "for")]
    pub addressee: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn wait(call: &Call, request: Wait) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let mut faults = Faults::default();
        event.text = faults.take(text::line("--reason", &request.reason, 2000));
        let to = request.addressee.as_deref().map(|given| match given.trim() {
            USER => USER,
            given => faults
                .take(step.change.team.find_active(given).map(|(name, _)| name).map_err(|error| error.at("--for"))),
        });
        faults.finish()?;
        if let Some(open) = task.question.as_ref().filter(|question| question.answer.is_empty()) {
            call.warn("TASK_QUESTION_REPLACED", format_args!("{} had not answered: {}", open.to, task.block_reason));
        }
        task.wait(&event.text, to.map(str::to_owned))
    };
    Step::anyone(call, "wait", &request.actor, &request)?.run(&request.task, decide, plain("TASK_WAITING_INPUT"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct TextArg {
    /// May hold line breaks
    #[arg(long, required_unless_present = "text_file")]
    #[schemars(with = "String")]
    pub text: Option<String>,
    /// Read the text from this file, or from standard input if it is `-`
    #[arg(long, value_name = "PATH", conflicts_with = "text")]
    #[serde(skip)]
    pub text_file: Option<PathBuf>,
}

impl TextArg {
    /// Reads and checks the text, and keeps it so that the retry digest covers a file's content.
    fn read(&mut self) -> Result<String> {
        self.text = long_text("--text", self.text.as_deref(), self.text_file.take().as_deref())?;
        self.text.clone().ok_or_else(|| Error::invalid("--text is missing"))
    }
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub text: TextArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn answer(call: &Call, mut request: Answer) -> Result<TaskChanged> {
    let answer = request.text.read()?;
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let to = task.question.as_ref().map_or(USER, |question| &question.to);
        // The user may answer in the asking department's own window, or in the lead's.
        let speaks_for = if to == USER { &task.department } else { to };
        if let Some(other) =
            step.identity.session.as_ref().filter(|it| it.tier != Tier::Management && it.department != speaks_for)
        {
            return Err(Error::new(
                Code::WrongActor,
                format!("the question is for {to}, not for {}", other.department),
            )
            .hint(format!("add what you know instead: agent-team task note {} --text TEXT", task.task_id)));
        }
        if !task.authorization_state.allows_work() {
            let remedy =
                format!("if the user agreed, the lead records that: agent-team task authorize {} --help", task.task_id);
            call.warn("TASK_NEEDS_USER", format_args!("an answer is not an authorization | {remedy}"));
        }
        event.text = answer;
        task.answer(&event.text)
    };
    Step::anyone(call, "answer", &request.actor, &request)?.run(&request.task, decide, plain("TASK_ANSWERED"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Resume {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn resume(call: &Call, request: Resume) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, _: &mut Event| {
        task.resume()?;
        require_startable(step, task)
    };
    Step::anyone(call, "resume", &request.actor, &request)?.run(&request.task, decide, plain("TASK_RESUMED"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Why it goes back to the queue
    #[arg(long)]
    pub reason: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn release(call: &Call, request: Release) -> Result<TaskChanged> {
    let decide = |_: &mut Step, task: &mut Task, event: &mut Event| {
        event.text = text::line_or("--reason", request.reason.as_deref(), 2000, "")?;
        event.previous.insert("claimed_by".to_owned(), task.claimed_by.as_str().into());
        task.release()
    };
    Step::anyone(call, "release", &request.actor, &request)?.run(&request.task, decide, plain("TASK_RELEASED"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub text: TextArg,
    /// A file or folder that the note is about (repeatable)
    #[arg(long = "artifact", value_name = "PATH")]
    #[serde(default)]
    pub artifacts: Vec<String>,
    /// The business stage that the task has reached
    #[arg(long)]
    pub domain_stage: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn note(call: &Call, mut request: Note) -> Result<TaskChanged> {
    let note = request.text.read()?;
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let mut faults = Faults::default();
        faults.keep(task.require_open("given a note"));
        (event.text, event.artifacts) = (note, faults.take(artifacts(&step.change.layer, &request.artifacts)));
        let stage = request.domain_stage.as_deref().map(|stage| faults.take(text::line("--domain-stage", stage, 200)));
        if let Some(stage) = stage.filter(|stage| *stage != task.domain_stage) {
            event.previous.insert("domain_stage".to_owned(), std::mem::replace(&mut task.domain_stage, stage).into());
        }
        faults.finish()
    };
    Step::anyone(call, "note", &request.actor, &request)?.run(&request.task, decide, plain("TASK_NOTED"))
}
