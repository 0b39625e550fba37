//! Listing and searching tasks.

use crate::model::search::Query;
use crate::model::task::{Damage, State, Summary};
use crate::model::text::field;
use crate::ops::prelude::*;
use crate::ops::{how_to_get_the_rest, list_text, search};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct List {
    /// Only this department's tasks
    #[arg(long)]
    pub department: Option<String>,
    /// Only tasks in this state; resolved ones are in none
    #[arg(long)]
    pub state: Option<State>,
    /// Only tasks that still need somebody
    #[arg(long)]
    #[serde(default)]
    pub open: bool,
    /// Only tasks that hold all these words
    #[arg(long, value_name = "WORDS")]
    pub search: Option<String>,
    /// At most this many, the oldest first
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

/// A task in a list.
#[derive(Clone, Debug, Serialize)]
pub struct TaskRow {
    #[serde(flatten)]
    pub task: Summary,
    pub label: &'static str,
    pub path: String,
}

impl TaskRow {
    pub fn new(task: Summary, lang: Lang) -> Self {
        Self { label: task.label(lang), path: task.task_id.path(), task }
    }

    pub fn line(&self) -> String {
        let Self { task, label, path } = self;
        let id = task.task_id;
        let department = field(&task.department);
        let title = field(&task.title);
        let verdict = task.verdict_word().map(|word| format!(" | verdict:{word}")).unwrap_or_default();
        format!("{id} | {label} | {department} | {title} | {path} | revision:{}{verdict}", task.revision)
    }
}

#[derive(Debug, Serialize)]
pub struct TaskList {
    pub tasks: Vec<TaskRow>,
    /// How many match, listed or not.
    pub total: usize,
    /// How to get the rest, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<Damage>,
}

pub fn list(call: &Call, request: List) -> Result<TaskList> {
    let only_open = request.open || request.state.is_some_and(|state| state != State::Acknowledged);
    let query = request.search.as_ref().map(|words| Query::parse("--search", words)).transpose()?;
    let Snapshot { layer, team, mut index, .. } = Snapshot::take(call, Check::AllTasks)?;
    let in_state = |task: &&Summary| request.state.is_none_or(|state| task.is(state));
    let mut tasks = if only_open { index.tasks().open().filter(in_state).cloned().collect() } else { index.all()? };
    let damaged = index.tasks().damaged.clone();
    if let Some(query) = query {
        let matching = search::matching_tasks(&layer, &team, &query)?;
        tasks.retain(|task| matching.contains(&task.task_id));
    }
    let department = request
        .department
        .as_ref()
        .map(|name| team.find(name).map_err(|error| error.at_flag("--department")))
        .transpose()?;
    tasks.retain(|task| {
        department.is_none_or(|(name, _)| task.department == name)
            && request.state.is_none_or(|state| task.is(state))
            && (task.is_open() || !request.open)
    });
    tasks.sort_by_cached_key(Summary::arrival_order);
    let total = tasks.len();
    tasks.truncate(request.limit.unwrap_or(total));
    let more = how_to_get_the_rest(tasks.len(), total);
    Ok(TaskList { tasks: tasks.into_iter().map(|task| TaskRow::new(task, layer.lang)).collect(), total, more, damaged })
}

impl Outcome for TaskList {
    fn text(&self) -> String {
        list_text(self.tasks.iter().map(TaskRow::line).collect(), self.total, &no_tasks(&self.damaged))
    }
}

/// A damaged record may be the very task that was looked for, so it is never shown as absent.
pub(super) fn no_tasks(damaged: &[Damage]) -> String {
    match damaged.iter().filter(|damage| damage.id().is_some()).count() {
        0 => "NO_TASKS".to_owned(),
        count => format!("NO_READABLE_MATCH | damaged={count} | agent-team doctor"),
    }
}
