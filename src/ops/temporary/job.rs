//! An outsourcing command under way: git steps, with a `Change` to the record before and after each.

use super::next;
use crate::git::{Repo, Workspace};
use crate::model::rules::{Command, OutsourcingCommand, require_unfrozen};
use crate::model::task::Task;
use crate::model::team::Team;
use crate::model::temporary::{Judgement, Outsourced};
use crate::ops::prelude::*;
use crate::ops::task::TaskArg;
use crate::ops::{NOT_NOW, request_digest};
use crate::store::lock::Lock;
use crate::views::refusal::{about_outsourced, with_remedy};

/// Each outsourced task has a lock of its own, so that one's slow checkout or check holds up no other.
pub fn lock_name(id: TaskId) -> String {
    format!("temporary-{id}.lock")
}

// The arguments of a command on one outsourced task: which task, and the command's own flags.
#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct ForTask<Flags: Args = ()> {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub flags: Flags,
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct EvidenceArg {
    /// Why, or where the user said so
    #[arg(long, value_name = "TEXT")]
    pub evidence: String,
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct NoteArg {
    /// A remark for the record
    #[arg(long, value_name = "TEXT")]
    pub evidence: Option<String>,
}

impl NoteArg {
    /// The checked remark, or else the tool's own words.
    pub(super) fn or(&self, default: &str) -> Result<String> {
        evidence::optional("--evidence", self.evidence.as_deref(), default)
    }
}

#[derive(Debug, Serialize)]
pub struct TemporaryChanged {
    pub receipt: String,
    pub task: Task,
    /// True if nothing had to be written.
    pub idempotent: bool,
    /// True for a verdict of "not now".
    pub blocked: bool,
    /// The commands that can be run next.
    pub next: Vec<String>,
    /// The rules that a session has just confirmed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub guidance: String,
}

impl Outcome for TemporaryChanged {
    fn text(&self) -> String {
        self.receipt.clone()
    }

    fn guidance(&self) -> &str {
        &self.guidance
    }

    fn exit_code(&self) -> u8 {
        if self.blocked { NOT_NOW } else { 0 }
    }
}

/// A command under way. It holds its task's lock throughout, and the layer's only between git steps.
pub(super) struct OutsourcingJob<'a> {
    pub call: &'a Call,
    pub layer: Layer,
    pub team: Team,
    /// The record as it was last read or written.
    pub task: Task,
    /// Whether the last change to the record came from this same command.
    pub is_retry: bool,
    /// Whether the record, git or the workspace was changed.
    pub changed: bool,
    /// Set for a verdict of "not now": the steps that would change it.
    pub blocked: Option<Vec<String>>,
    /// How thoroughly the next save reads the other tasks.
    pub next_check: Check,
    /// Set by a step that admission has put off.
    pub postponed: Option<Judgement>,
    pub guidance: String,
    action: Action,
    /// The lead's name as `--acknowledged-by` gave it.
    label: Option<String>,
    request: String,
    /// The change that `begin` opened. It is kept so that a command without git reads the layer only once.
    held: Option<Change<'a>>,
    _lock: Lock,
}

impl<'a> OutsourcingJob<'a> {
    /// Runs `body`, which returns the receipt, on the task that `request` names.
    pub fn run(
        call: &'a Call,
        action: Action,
        request: &ForTask<impl Args + Serialize>,
        body: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<TemporaryChanged> {
        Self::begin(call, action, request, None, |change| change.task(request.task.given()))?.finish(body)
    }

    /// `label` is the caller's name, if a flag of the command gave it. `find` picks the task.
    pub fn begin(
        call: &'a Call,
        action: Action,
        request: &impl Serialize,
        label: Option<String>,
        find: impl FnOnce(&mut Change) -> Result<Task>,
    ) -> Result<Self> {
        let layer = call.layer()?;
        let mut change = Change::begin_at(call, layer.clone(), Check::OpenTasks)?;
        let mut task = find(&mut change)?;
        let name = lock_name(task.task_id);
        let lock = match layer.lock_if_free(&name)? {
            Some(lock) => lock,
            None => {
                // Its holder needs the layer's lock to finish.
                drop(change);
                let lock = layer.lock(&name)?;
                change = Change::begin_at(call, layer.clone(), Check::OpenTasks)?;
                task = change.record(task.task_id)?.clone();
                lock
            }
        };
        let request = request_digest(action.as_str(), request);
        let is_retry = task.is_result_of(&request);
        change.state().require_workspace_here(&task, action)?;
        if action == Action::Cleanup
            && let Some(machine) = change.state().workspace_elsewhere(&task.summary())
        {
            call.warn(
                "TEMP_KEPT",
                format_args!("its workspace and branch stay on {}; remove them there with git", machine.name),
            );
        }
        // Refused before any git step. A retry starts no new work.
        if !is_retry {
            require_unfrozen(&change.state(), action.effect())?;
        }
        let mut job = Self {
            call,
            layer,
            team: change.team.clone(),
            task,
            is_retry,
            changed: false,
            blocked: None,
            next_check: Check::OpenTasks,
            postponed: None,
            guidance: String::new(),
            action,
            label,
            request,
            held: Some(change),
            _lock: lock,
        };
        job.held = Some(job.change()?);
        Ok(job)
    }

    pub fn finish(mut self, body: impl FnOnce(&mut Self) -> Result<String>) -> Result<TemporaryChanged> {
        let receipt = body(&mut self).map_err(|error| match &self.task.temporary_executor {
            Some(_) if error.code != Code::Invalid => {
                error.or_hint(|it| it.hint_command(format!("temporary show {}", self.id())))
            }
            _ => error,
        })?;
        if !self.changed {
            // The first try may have died before its sync, or before the inboxes.
            self.change()?.commit()?;
        }
        let remedy =
            self.postponed.as_ref().map(|judgement| vec![with_remedy(judgement).hint.unwrap_or_default().to_string()]);
        let remedies = self.blocked.take().or(remedy);
        let idempotent = !self.changed;
        let blocked = remedies.is_some();
        let (first, next) = remedies.map_or_else(|| self.next_steps(), |steps| (None, steps));
        // On standard error, so that standard output stays the one line that scripts read.
        first.iter().for_each(|step| self.call.warn("FIRST", step));
        next.iter().for_each(|step| self.call.warn("NEXT", step));
        Ok(TemporaryChanged {
            receipt: text::retried(receipt, idempotent),
            task: self.task,
            idempotent,
            blocked,
            next,
            guidance: self.guidance,
        })
    }

    /// Runs `body` as the command `action`, for a command that takes several steps. The history names each step, and
    /// each is permitted and retried as if it had been given alone.
    pub fn part<T>(&mut self, action: Action, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let request = request_digest(action.as_str(), &self.request);
        let is_retry = std::mem::replace(&mut self.is_retry, self.task.is_result_of(&request));
        let request = std::mem::replace(&mut self.request, request);
        let action = std::mem::replace(&mut self.action, action);
        let done = body(self);
        self.action = action;
        self.request = request;
        self.is_retry = is_retry;
        done
    }

    /// What has to happen first, if anything, and the commands that follow.
    pub fn next_steps(&self) -> (Option<String>, Vec<String>) {
        let snapshot = Snapshot::of(self.call, self.layer.clone(), self.team.clone(), Check::OpenTasks);
        let Some((snapshot, outsourced)) = snapshot.ok().zip(self.outsourced().ok()) else { return Default::default() };
        let state = snapshot.state();
        (next::first(&state, &outsourced, true), next::steps(&self.layer, &state, &outsourced, true))
    }

    /// A refusal for what git or the workspace shows. `next` is the subcommand that its hint names.
    pub fn refusal(&self, fault: impl std::fmt::Display, next: &str) -> Error {
        about_outsourced(self.id(), fault, next)
    }

    pub fn id(&self) -> TaskId {
        self.task.task_id
    }

    pub fn outsourced(&self) -> Result<Outsourced> {
        Ok(self.task.clone().try_into()?)
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::of(self.layer.root(), &self.outsourced()?)
    }

    /// The only way to git. It frees the layer's lock, so no department waits for a child process.
    pub fn repo(&mut self) -> Result<Repo> {
        self.held = None;
        Repo::open(self.layer.root())
    }

    pub fn writable_repo(&mut self) -> Result<Repo> {
        let repo = self.repo()?;
        repo.require_writable().map(|()| repo)
    }

    /// Reads other tasks. The layer's lock is free afterwards.
    pub fn look<T>(&mut self, read: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        read(&mut self.change()?)
    }

    fn change(&mut self) -> Result<Change<'a>> {
        let check = std::mem::replace(&mut self.next_check, Check::OpenTasks);
        if check == Check::AllTasks {
            self.held = None;
        }
        let mut change = self.held.take().map_or_else(|| Change::begin_at(self.call, self.layer.clone(), check), Ok)?;
        let flag = if self.action == Action::ReceiveDelivery && self.call.actor.is_none() {
            "--acknowledged-by"
        } else {
            "--actor"
        };
        change.permit(self.action, flag, self.label.as_deref())?;
        change.request.clone_from(&self.request);
        // After these two somebody else must act, so the change reports that as it does for any task.
        change.explained = (![Action::Submit, Action::PauseOutsourced].contains(&self.action)).then_some(self.id());
        Ok(change)
    }

    /// Refuses now what [`Self::apply`] would refuse after the next git step.
    pub fn check(&mut self, command: OutsourcingCommand) -> Result<()> {
        let command = Command::Outsourcing(self.id(), self.action, command.into());
        self.look(|change| change.decide(&command).map(drop))
    }

    pub fn apply(&mut self, command: OutsourcingCommand) -> Result<()> {
        let command = Command::Outsourcing(self.id(), self.action, command.into());
        self.save(|_| Ok(command))
    }

    /// Reads the record afresh, since a note may have come meanwhile, and saves what becomes of it.
    pub fn save(&mut self, prepare: impl FnOnce(&mut Change) -> Result<Command>) -> Result<()> {
        let mut change = self.change()?;
        if change.record(self.id())?.temporary_executor != self.task.temporary_executor {
            let message = format!("something else changed the executor of {} while this command ran", self.id());
            return Err(Error::new(Code::Conflict, message));
        }
        let command = prepare(&mut change)?;
        let applied = change.apply(command)?;
        let task = change.record(self.id())?.clone();
        change.commit()?;
        self.task = task;
        self.changed |= !applied.records.is_empty();
        self.postponed = applied.postponed;
        Ok(())
    }
}
