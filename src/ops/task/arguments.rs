//! Arguments that several task commands share.

use std::path::PathBuf;

use super::in_hand::task_to_change;
use crate::model::principal::Principal;
use crate::model::task::{Task, extend_unique};
use crate::model::team::Team;
use crate::ops::long_text;
use crate::ops::prelude::*;

// One task, named by position or by flag. (A doc comment here would replace each command's help.)
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[group(required = true, multiple = false)]
pub struct TaskArg {
    /// The task's id, or any unique ending of it
    #[arg(value_name = "TASK")]
    #[serde(skip)]
    pub task: Option<String>,
    /// The task's id, or any unique ending of it
    #[arg(long, value_name = "TASK")]
    #[schemars(with = "String")]
    pub task_id: Option<String>,
}

impl TaskArg {
    pub fn given(&self) -> &str {
        self.task.as_deref().or(self.task_id.as_deref()).unwrap_or_default()
    }
}

impl From<TaskId> for TaskArg {
    fn from(id: TaskId) -> Self {
        Self { task: None, task_id: Some(id.to_string()) }
    }
}

// The same, for a step that its holder takes.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[group(multiple = false)]
pub struct OwnTaskArg {
    /// The task's id, or any unique ending of it [default: the caller's task in hand]
    #[arg(value_name = "TASK")]
    #[serde(skip)]
    pub task: Option<String>,
    /// The task's id, or any unique ending of it
    #[arg(long, value_name = "TASK")]
    pub task_id: Option<String>,
}

impl OwnTaskArg {
    pub fn given(&self) -> Option<&str> {
        self.task.as_deref().or(self.task_id.as_deref())
    }
}

/// How a command says which task it changes.
pub trait Target: Args + Serialize {
    fn find(&self, change: &mut Change) -> Result<Task>;
}

impl Target for TaskArg {
    fn find(&self, change: &mut Change) -> Result<Task> {
        change.task(self.given())
    }
}

impl Target for OwnTaskArg {
    fn find(&self, change: &mut Change) -> Result<Task> {
        match self.given() {
            Some(given) => change.task(given),
            None => task_to_change(change).and_then(|id| change.record(id).cloned()),
        }
    }
}

// Several tasks.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct TaskArgs {
    /// Task ids, or unique endings of them
    #[arg(value_name = "TASK")]
    #[serde(skip)]
    pub tasks: Vec<String>,
    /// Task ids, or unique endings of them
    #[arg(long = "task-id", value_name = "TASK")]
    pub task_ids: Vec<String>,
}

impl TaskArgs {
    pub fn given(&self) -> Vec<String> {
        [&self.tasks[..], &self.task_ids].concat()
    }
}

// The session that acts.
#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct ActorArg {
    /// Who acts, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long)]
    pub actor: Option<String>,
}

// The arguments of a command that changes one task: which task, the command's own flags, and who acts.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct OnTask<Flags: Args, Which: Args = TaskArg> {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: Which,
    #[command(flatten)]
    #[serde(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub type OnOwnTask<Flags> = OnTask<Flags, OwnTaskArg>;

// What binds an answer to the wording that was shown.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct ShownArg {
    /// Refuse if the text was changed after the user saw it. `task show` gives this digest
    #[arg(long, value_name = "DIGEST")]
    pub shown: Option<String>,
}

// The answers that a question offers.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct OptionsArg {
    /// An answer to choose from (repeatable)
    #[arg(long = "option", value_name = "TEXT")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
}

impl OptionsArg {
    pub(super) fn checked(&self) -> Result<Vec<String>> {
        const MOST: usize = 10;
        let mut faults = Faults::default();
        // One that could not be given as an answer is no option.
        let options = faults.each(&self.options, |it| evidence::answer("--option", text::line("--option", it, 200)?));
        faults.require(options.len() <= MOST, format_args!("--option can be given {MOST} times at most"));
        for (at, option) in options.iter().enumerate() {
            faults.require(!options[..at].contains(option), format_args!("--option {option:?} is given twice"));
        }
        faults.finish().map(|()| options)
    }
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
    pub(super) fn read(&mut self, call: &Call) -> Result<String> {
        self.text = long_text(call, "--text", self.text.as_deref(), self.text_file.take().as_deref())?;
        self.text.clone().ok_or_else(|| Error::invalid("--text is missing"))
    }
}

/// The existing, readable tasks that a repeatable flag names, each once.
pub(super) fn existing_tasks(change: &mut Change, flag: &str, given: &[String]) -> Result<Vec<TaskId>> {
    let mut faults = Faults::default();
    let found =
        faults.each(given, |given| change.task(given).map(|task| task.task_id).map_err(|error| error.at_flag(flag)));
    let mut ids = Vec::new();
    extend_unique(&mut ids, &found);
    faults.finish().map(|()| ids)
}

/// The active departments that `--review-by` names, each once.
pub(super) fn reviewers(team: &Team, given: &[String]) -> Result<Vec<String>> {
    let mut faults = Faults::default();
    let mut names = Vec::new();
    for (name, _) in faults.each(given, |given| team.find_active(given).map_err(|error| error.at_flag("--review-by"))) {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
    faults.finish().map(|()| names)
}

/// The department that `--department` names, or else the caller's own.
pub fn own_department(by: &Principal, team: &Team, given: Option<&str>) -> Result<String> {
    if let Some(given) = given {
        return team.find(given).map(|(name, _)| name.to_owned()).map_err(|error| error.at_flag("--department"));
    }
    let needed = || Error::flag("--department", "is needed, because the caller is no registered session");
    by.department().map(str::to_owned).ok_or_else(needed)
}
