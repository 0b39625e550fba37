//! Running a task's checks. No lock is held meanwhile.

use std::path::Path;

use super::shell;
use crate::model::checks::{ProjectChecks, SETUP, ShellCommand};
use crate::model::json::Extra;
use crate::model::rules::{Command, TaskCommand, checks_due, require_approved};
use crate::model::task::{CheckRun, State, Task};
use crate::ops::prelude::*;
use crate::ops::task::{ActorArg, OnOwnTask, Target};
use crate::store::{checks, working_tree};

/// How much of a failure's output a refusal quotes, in bytes.
const QUOTED: usize = 3000;

/// A run that has just ended.
pub struct FinishedRun {
    pub run: CheckRun,
    output: String,
}

impl FinishedRun {
    /// Runs a command that the caller has found approved. `tree` names what `folder` holds.
    pub fn of(
        layer: &Layer,
        id: TaskId,
        (name, command): (&str, &ShellCommand),
        folder: &Path,
        tree: &str,
    ) -> Result<Self> {
        let at = layer.now()?.stamp();
        let ended = shell::run(command, folder)?;
        let run = CheckRun {
            name: name.to_owned(),
            command: command.shown(),
            exit_code: ended.exit_code,
            timed_out: ended.timed_out,
            duration_ms: ended.duration.as_millis() as u64,
            tree: tree.to_owned(),
            at,
            // The result is worth more than its output.
            output: checks::save_output(layer, id, name, &ended.output).unwrap_or_default(),
            extra: Extra::default(),
        };
        Ok(Self { run, output: ended.output })
    }

    /// Refuses with the end of the output of each that failed. The output is indented, so it cannot pose as ours.
    pub fn require_passed(finished: &[Self]) -> Result<()> {
        let describe = |Self { run, output }: &Self| {
            let place = if run.output.is_empty() { String::new() } else { format!(" (output in {})", run.output) };
            let end = shell::end_of(output.trim_end(), QUOTED).lines().map(|line| format!("\n    {line}"));
            let command = text::one_line(&run.command);
            let kind = if run.name == SETUP { "the workspace's" } else { "check" };
            format!("{kind} {}: {command}{place}{}", run.describe(Lang::En), end.collect::<String>())
        };
        let failures: Vec<_> = finished.iter().filter(|it| !it.run.passed()).map(describe).collect();
        if failures.is_empty() { Ok(()) } else { Err(Error::new(Code::CheckFailed, failures.join("\n"))) }
    }
}

/// Runs each of the checks `names`, even after a failure, so that one refusal can name them all.
pub fn run_each(
    layer: &Layer,
    checks: &ProjectChecks,
    (task, names): (&Task, &[String]),
    folder: &Path,
    tree: &str,
) -> Result<Vec<FinishedRun>> {
    require_approved(checks, task, names)?;
    let run = |name: &String| FinishedRun::of(layer, task.task_id, (name, &checks.find(name)?.command), folder, tree);
    names.iter().map(run).collect()
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct RunChecks {
    /// Run even those that have passed on the files as they are
    #[arg(long)]
    pub again: bool,
}

#[derive(Debug, Serialize)]
pub struct ChecksPassed {
    pub task_id: TaskId,
    /// The fingerprint of the working tree.
    pub tree: String,
    pub checks: Vec<PassedCheck>,
}

#[derive(Debug, Serialize)]
pub struct PassedCheck {
    #[serde(flatten)]
    pub run: CheckRun,
    /// True if it had passed on this tree before, and was not run again.
    pub reused: bool,
}

impl PassedCheck {
    fn fields(&self) -> String {
        let how = if self.reused { "passed_before" } else { "passed" };
        receipt!(self.run.name, how, format!("duration_ms:{}", self.run.duration_ms))
    }
}

impl Outcome for ChecksPassed {
    fn text(&self) -> String {
        let rows: Vec<_> =
            self.checks.iter().map(|it| format!("CHECK_OK | {} | {}", self.task_id, it.fields())).collect();
        if rows.is_empty() { receipt!("NO_CHECKS", self.task_id) } else { rows.join("\n") }
    }
}

pub fn check(call: &Call, request: OnOwnTask<RunChecks>) -> Result<ChecksPassed> {
    let mut change = begin(call, &request.actor)?;
    let task = request.task.find(&mut change)?;
    let layer = change.layer.clone();
    drop(change);
    let purpose = if request.flags.again { Purpose::RunAgain } else { Purpose::Run };
    in_working_tree(call, &layer, &task, &request.actor, purpose)
}

fn begin<'a>(call: &'a Call, actor: &ActorArg) -> Result<Change<'a>> {
    let mut change = Change::begin(call)?;
    change.permit(Action::Check, "--actor", actor.actor.as_deref())?;
    Ok(change)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Run,
    RunAgain,
    Complete,
}

/// Has every check of the task pass in the caller's checkout of the project.
fn in_working_tree(
    call: &Call,
    layer: &Layer,
    task: &Task,
    actor: &ActorArg,
    purpose: Purpose,
) -> Result<ChecksPassed> {
    let task_id = task.task_id;
    if task.checks.is_empty() {
        return Ok(ChecksPassed { task_id, tree: String::new(), checks: Vec::new() });
    }
    let checks = checks::load(layer);
    let folder = layer.place.worktree.as_deref().unwrap_or(layer.root());
    let tree = working_tree::fingerprint(layer, folder);
    let mut due = checks_due(&checks, task, &tree)?;
    if purpose == Purpose::RunAgain {
        due.clone_from(&task.checks);
    }
    let mut finished = Vec::new();
    if call.may_run_commands && !due.is_empty() {
        finished = run_each(layer, &checks, (task, &due), folder, &tree)?;
        if working_tree::fingerprint(layer, folder) != tree {
            let advice = "the result is for the files as they were; have git ignore what the checks write";
            call.warn("CHECK_TREE_CHANGED", format_args!("files changed while the checks ran | {advice}"));
        }
        record(call, task_id, actor, &finished, purpose)?;
    } else if !due.is_empty() {
        require_approved(&checks, task, &due)?;
    }
    FinishedRun::require_passed(&finished).map_err(|error| with_way_on(error, task))?;
    let earlier = task.check_runs.iter().filter(|run| task.checks.contains(&run.name) && !due.contains(&run.name));
    let mut passed: Vec<_> = earlier.map(|run| PassedCheck { run: run.clone(), reused: true }).collect();
    passed.extend(finished.into_iter().map(|it| PassedCheck { run: it.run, reused: false }));
    Ok(ChecksPassed { task_id, tree, checks: passed })
}

fn with_way_on(failure: Error, task: &Task) -> Error {
    let id = task.task_id;
    if task.execution_state != State::Claimed {
        return failure.hint_command(format!("task show {id}"));
    }
    let pause = if task.temporary_executor.is_some() { "temporary pause" } else { "task block" };
    failure
        .hint("correct the work and run this again; if you cannot: ")
        .and_command(format!("{pause} {id} --reason TEXT"))
}

fn record(call: &Call, id: TaskId, actor: &ActorArg, finished: &[FinishedRun], purpose: Purpose) -> Result<()> {
    let runs = finished.iter().map(|it| it.run.clone()).collect();
    let command = TaskCommand::RecordChecks { runs, is_for_completion: purpose == Purpose::Complete };
    let mut change = begin(call, actor)?;
    change.apply(Command::Task(id, command.into()))?;
    change.commit().map(drop)
}

/// What `task complete` knows of its task's checks.
#[derive(Default)]
pub struct CompletionGate {
    task: Option<(Layer, Task)>,
    tree: String,
}

impl CompletionGate {
    /// The rules ask for checks last. So `hand_in` is tried without them, and a slow check runs only if nothing else
    /// is amiss. It must call [`Self::watch`].
    pub fn around<T>(call: &Call, actor: &ActorArg, hand_in: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let mut gate = Self::default();
        let first_try = hand_in(&mut gate);
        let is_for_checks = first_try.as_ref().is_err_and(|error| error.code == Code::CheckFailed);
        let Some((layer, task)) = gate.task.take().filter(|_| is_for_checks) else { return first_try };
        let passed = in_working_tree(call, &layer, &task, actor, Purpose::Complete)?;
        for check in &passed.checks {
            call.warn("CHECK_OK", check.fields());
        }
        gate.tree = passed.tree;
        hand_in(&mut gate)
    }

    pub fn watch(&mut self, change: &mut Change, task: &Task) {
        change.working_tree.clone_from(&self.tree);
        self.task = (!task.checks.is_empty()).then(|| (change.layer.clone(), task.clone()));
    }
}

/// The values of `--check`, each once. An unreadable file is refused too, since it may name a department's defaults.
pub fn known_names(checks: &ProjectChecks, given: &[String]) -> Result<Vec<String>> {
    checks.require_readable()?;
    let mut faults = Faults::default();
    let mut names = Vec::new();
    for name in given {
        if faults.keep(checks.find(name).map_err(|error| error.at_flag("--check"))).is_some() && !names.contains(name) {
            names.push(name.clone());
        }
    }
    faults.finish().map(|()| names)
}
