//! What the user's command is given for each thing that waits on them.

use std::path::PathBuf;

use crate::model::attention::{Attention, Matter, Who};
use crate::model::credentials;
use crate::model::task::Ask;
use crate::model::user::Item;
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::views::status::{self, ItemKind};

/// It goes to an outside service, so it holds neither the board's key nor a credential.
#[derive(Debug, Serialize)]
pub struct Notice {
    /// The same for as long as it is the same thing that waits.
    pub key: String,
    pub kind: ItemKind,
    /// What `agent-team reply` takes, unless the user can only pass a message on.
    pub item: Option<Item>,
    pub task_id: Option<TaskId>,
    pub project: String,
    pub project_folder: PathBuf,
    pub department: String,
    pub title: String,
    pub detail: String,
    /// All of that in a few lines, in the layer's language.
    pub message: String,
}

/// What waits on the user now, and whether that is surely all: a damaged record may hide more.
pub fn waiting(call: &Call) -> Result<(Vec<Notice>, bool)> {
    let mut snapshot = Snapshot::take(call, Check::OpenTasks)?;
    let survey = StatusSurvey::of(&mut snapshot)?;
    let notices = survey
        .agenda
        .all()
        .filter(|it| it.who == Who::User)
        .map(|it| notice(&survey, survey.item(survey.ask(it)), key(it), it.item()));
    let of_run = (survey.run.records.open_items())
        .map(|it| notice(&survey, survey.run_ask(it), it.digest(), Some(Item::Run(it.number))));
    Ok((of_run.chain(notices).collect(), survey.tasks.damaged.is_empty()))
}

fn notice(survey: &StatusSurvey<'_>, shown: status::Item, key: String, item: Option<Item>) -> Notice {
    let project = survey.project();
    let [title, detail] = [&shown.title, &shown.detail].map(|text| credentials::redact(text).into_owned());
    let wanted = shown.flags.first().map_or("", |flag| &flag.text);
    let heading: Vec<_> = [&*project, &shown.department, wanted].into_iter().filter(|it| !it.is_empty()).collect();
    let mut lines = vec![heading.join(" · "), title.clone(), detail.clone()];
    lines.retain(|line| !line.is_empty());
    lines.dedup();
    Notice {
        key,
        kind: shown.kind,
        item,
        task_id: shown.task_id,
        project,
        project_folder: survey.snapshot.layer.root().to_owned(),
        department: shown.department,
        title,
        detail,
        message: lines.join("\n"),
    }
}

/// A matter's own key moves with any change to its task, such as a new priority. For the user, only new words are news.
fn key(matter: &Attention<'_>) -> String {
    let identity = match (matter.matter, matter.task) {
        (Matter::Question, Some(task)) => format!("{:?} {}", task.guard(Ask::Question), task.since),
        (Matter::Consent, Some(task)) => format!("{:?}", task.guard(Ask::Consent)),
        (Matter::Trial, Some(task)) => format!("{:?}", task.guard(Ask::Trial)),
        (_, Some(task)) => task.round.to_string(),
        (_, None) => matter.key().to_string(),
    };
    ids::short_digest(format!("{} {:?} {identity}", matter.matter, matter.task_id().map(|id| id.to_string())))
}
