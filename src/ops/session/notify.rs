//! Waking a department's session with a task's id and status. The task's own text is never sent.
//!
//! A host lives only as long as the process that drives it, and the turn may outlast this command. So the command starts
//! a copy of itself for the turn, and watches that for a while.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::host::{TurnArgs, one_turn, with_experts};
use super::woken::{TurnFailure, WokenTurn, lock_turn};
use crate::clock::Moment;
use crate::host::drive::{self, Event, FailureKind, Opening, Options, Usage, WindowCheck};
use crate::model::team::{Department, Mode};
use crate::model::{credentials, words};
use crate::ops::prelude::*;
use crate::ops::task::TaskArg;
use crate::process::{self, ProcessTree};
use crate::store::run::RunView;

/// How long a woken session is watched for an early failure, such as a spent quota, before it is left to work.
const WATCH_TIME: Duration = Duration::from_secs(20);
/// How long a session at work may be silent, unless `--timeout` allows more.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);
const DENIALS_KEPT: usize = 10;

#[derive(Clone, Debug, Args)]
pub struct Notify {
    /// Whom to wake: a department's name or role id
    #[arg(long)]
    pub department: String,
    #[command(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    pub host: TurnArgs,
    /// Wait for the end of the turn, however long it takes
    #[arg(long)]
    pub wait: bool,
}

words! {
    WakeResult {
        /// The session had the message and ended its turn.
        Answered = "answered",
        /// The session has the message and is still at work.
        Working = "working",
        /// The host keeps the message until the session is free or opened again, or `run` will give it a turn.
        Queued = "queued",
    }
}

#[derive(Debug, Serialize)]
pub struct Notified {
    pub department: String,
    pub task_id: TaskId,
    pub thread_id: String,
    pub message: String,
    #[serde(flatten)]
    pub woken: Woken,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Woken {
    pub delivery: WakeResult,
    /// What the session asked to do and was denied, since nobody was there to allow it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// What the turn used, if it has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl Outcome for Notified {
    fn text(&self) -> String {
        let receipt = receipt!("SESSION_NOTIFIED", self.department, self.task_id, self.thread_id, self.woken.delivery);
        self.woken.denied.iter().fold(receipt, |text, denied| format!("{text}\ndenied: {denied}"))
    }
}

pub fn notify(call: &Call, request: Notify) -> Result<Notified> {
    let snapshot = Snapshot::take(call, Check::OpenTasks)?;
    if let Ok((name, _)) = snapshot.team.find(&request.department) {
        let waking =
            |error: Error| error.hint("that machine tells it of the task after both have run ").and_command("sync");
        snapshot.state().require_not_elsewhere(name).map_err(|refusal| waking(refusal.into()))?;
    }
    let Snapshot { layer, team, mut index, .. } = snapshot;
    let (name, entry) = team.find_active(&request.department).map_err(|error| error.at_flag("--department"))?;
    let id = index.resolve(request.task.given())?;
    let message = format!("{id} {}: agent-team task show {id}", index.read(id)?.summary().label(layer.lang));
    // A run tells the department of whatever it has to do, within the run's limits.
    if RunView::of(layer.root()).is_ok_and(|run| run.drives(name)) {
        let woken = Woken { delivery: WakeResult::Queued, denied: Vec::new(), usage: None };
        let thread_id = entry.acting_thread().unwrap_or("-").to_owned();
        return Ok(Notified { department: name.to_owned(), task_id: id, thread_id, message, woken });
    }
    call.require_no_run("session notify")?;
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
    let given = request.host.host()?;
    if let Some((recorded, given)) = recorded.zip(given).filter(|(recorded, given)| recorded != given) {
        let message = format!("--host is {given}, but the session of {name} runs in {recorded}");
        return Err(Error::new(Code::Conflict, message).hint("run the same command without --host"));
    }
    let program = request.host.program(&layer, recorded.or(given))?;
    let options =
        with_experts(call, &layer, &team, name, request.host.options(program, Opening::Resume(thread.into())))?;
    let waking = Waking { layer: &layer, entry, thread, task_id: id, message: &message, args: &request.host };
    let woken = if request.wait { waking.see_through(options) } else { waking.in_background(&options) };
    let woken = woken.map_err(|error| error.hint(by_hand))?;
    Ok(Notified { department: name.to_owned(), task_id: id, thread_id: thread.to_owned(), message, woken })
}

struct Waking<'a> {
    layer: &'a Layer,
    entry: &'a Department,
    thread: &'a str,
    task_id: TaskId,
    message: &'a str,
    args: &'a TurnArgs,
}

impl Waking<'_> {
    /// Runs the turn in this process.
    fn see_through(&self, options: Options) -> Result<Woken> {
        let program = options.program.clone();
        let host = program.host;
        let limit = self.args.common.limit();
        let queue = |why: &str| match drive::queue(&program, self.thread, self.message, limit) {
            Ok(true) => Ok(Woken { delivery: WakeResult::Queued, denied: Vec::new(), usage: None }),
            Ok(false) => Err(Error::new(Code::External, format!("{host}: {why}, and gets no second turn beside that"))),
            Err(failure) => Err(failure.to_error(host)),
        };
        const IN_A_WINDOW: &str = "the session is open in a window";
        let Some(_turn) = lock_turn(self.layer, self.entry)? else {
            return queue("the session is still at work on an earlier message");
        };
        if WindowCheck::start(&program, self.thread, false).and_then(WindowCheck::is_open_elsewhere) == Some(true) {
            return queue(IN_A_WINDOW);
        }

        let mut turn = WokenTurn {
            process: std::process::id(),
            thread_id: self.thread.to_owned(),
            task_id: self.task_id,
            is_received: false,
            denied: Vec::new(),
            failure: None,
        };
        let advice = self.layer.lang.pick(
            "没有人在场批准命令，请用 MCP 服务器 agent-team 的工具，例如 task_show。",
            "Nobody is here to approve a command, so use the tools of the MCP server agent-team, such as task_show.",
        );
        let ended = one_turn(options, &format!("{}\n{advice}", self.message), limit, |event| {
            if turn.note(event) {
                turn.save(self.layer, self.entry)?;
            }
            Ok(turn.is_received.then_some(limit.max(SILENCE_LIMIT)))
        })?;
        match ended {
            Ok(ended) => Ok(Woken { delivery: WakeResult::Answered, denied: turn.denied, usage: Some(ended.usage) }),
            Err(failure) if failure.kind == FailureKind::OpenElsewhere => queue(IN_A_WINDOW),
            Err(failure) => {
                let error = failure.to_error(host);
                turn.failure = Some(TurnFailure { at: Moment::now(None)?.seconds(), cause: error.message.clone() });
                turn.save(self.layer, self.entry)?;
                Err(error)
            }
        }
    }

    /// Runs the turn in a copy of this program, and waits until it ends or is well under way.
    fn in_background(&self, options: &Options) -> Result<Woken> {
        let failed = |error: std::io::Error| Error::new(Code::Io, format!("cannot start the turn: {error}"));
        // A file, because the copy must not wait for a reader that has left.
        let mut output = tempfile::tempfile().map_err(failed)?;
        let mut command = self.command(options);
        command.stdin(Stdio::null()).stdout(output.try_clone().map_err(failed)?).stderr(Stdio::null());
        let mut copy = ProcessTree::spawn(command).map_err(failed)?;
        let started = Instant::now();
        let mut received_at = None;
        while copy.status().is_none() {
            let turn = WokenTurn::read(self.layer, self.entry).filter(|turn| turn.process == copy.id());
            if let Some(turn) = turn.filter(|turn| turn.is_received && turn.failure.is_none())
                && received_at.get_or_insert_with(Instant::now).elapsed() >= WATCH_TIME.min(self.args.common.limit())
            {
                copy.release();
                return Ok(Woken { delivery: WakeResult::Working, denied: turn.denied, usage: None });
            }
            process::pause(started);
        }
        let mut text = String::new();
        output.rewind().and_then(|()| output.read_to_string(&mut text)).map_err(failed)?;
        serde_json::from_str(&text).map_err(|_| {
            let reply: Value = serde_json::from_str(&text).unwrap_or_default();
            let cause = reply["error"]["message"].as_str().unwrap_or("the process that ran the turn was killed");
            Error::new(Code::External, cause)
        })
    }

    /// This same request, with `--wait`.
    fn command(&self, options: &Options) -> Command {
        let mut command = Command::new(&options.own_program);
        command.current_dir(self.layer.root()).args(["session", "notify", "--wait", "--json"]);
        command.arg(format!("--department={}", self.entry.role_id)).arg(format!("--task-id={}", self.task_id));
        command.arg(format!("--host={}", options.program.host)).arg(format!("--timeout={}", self.args.common.timeout));
        command.arg(format!("--permission-mode={}", options.mode));
        command.args(self.args.acp.iter().map(|line| format!("--acp={line}")));
        command.args(options.model.iter().map(|model| format!("--model={model}")));
        command
    }
}

impl WokenTurn {
    /// Returns whether the event changed anything.
    fn note(&mut self, event: &Event) -> bool {
        match event {
            Event::Received => self.is_received = true,
            Event::Permission(request) if self.denied.len() < DENIALS_KEPT => {
                let call = format!("{} {}", request.grant.tool, request.grant.command);
                self.denied.push(text::cut(text::one_line(&credentials::redact(&call)).trim(), 500).into_owned());
            }
            _ => return false,
        }
        true
    }
}
