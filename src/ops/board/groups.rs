//! The ways in which the board sorts open work. Most are sections of `status`.

use crate::model::task::{Dependency, State, Summary};
use crate::model::{Lang, TaskId, text, words};
use crate::ops::status::{Entry, StatusSurvey};
use crate::store::project_files;
use crate::views::status::{Item, ItemKind, Tone, Topic};

/// How much of a title, and of a note or reason, a card keeps, in bytes.
const TITLE: usize = 180;
const DETAIL: usize = 240;

words! {
    TaskGroup {
        User = "user",
        Working = "working",
        Outsourced = "outsourced",
        Questions = "questions",
        Ready = "ready",
        Blocked = "blocked",
        Planned = "planned",
        Results = "results",
        Proposals = "proposals",
        Requests = "requests",
        Stale = "stale",
        Problems = "problems",
    }
}

impl TaskGroup {
    fn topic(self) -> Option<Topic> {
        match self {
            Self::Working | Self::Ready => None,
            Self::User => Some(Topic::User),
            Self::Outsourced => Some(Topic::Outsourced),
            Self::Questions => Some(Topic::Questions),
            Self::Blocked => Some(Topic::Blocked),
            Self::Planned => Some(Topic::Planned),
            Self::Results => Some(Topic::Results),
            Self::Proposals => Some(Topic::Proposals),
            Self::Requests => Some(Topic::Requests),
            Self::Stale => Some(Topic::Stale),
            Self::Problems => Some(Topic::Problems),
        }
    }

    pub fn heading(self, lang: Lang) -> &'static str {
        match self.topic() {
            Some(topic) => topic.heading(lang),
            None if self == Self::Working => lang.pick("进行中", "In hand"),
            None => lang.pick("待领取", "Ready"),
        }
    }

    pub fn entries<'a>(self, survey: &StatusSurvey<'a>) -> Vec<Entry<'a>> {
        if let Some(topic) = self.topic() {
            return survey.entries(topic);
        }
        let departments = survey.departments.iter().map(|(name, _)| *name);
        if self == Self::Working {
            return departments
                .flat_map(|name| survey.tasks.claimed(name))
                .map(|task| Entry::Task(ItemKind::Working, task))
                .collect();
        }
        departments.flat_map(|name| survey.ready(name)).map(|task| Entry::Task(ItemKind::Plain, task)).collect()
    }
}

/// An entry as a card. It calls the tasks that it waits for by their titles.
pub fn card(survey: &StatusSurvey<'_>, entry: Entry<'_>) -> Item {
    let Entry::Task(kind, task) = entry else { return survey.item(entry) };
    let mut item = Item { title: text::cut(&task.title, TITLE).into_owned(), ..survey.task(kind, task) };
    if kind == ItemKind::Blocked || kind == ItemKind::Planned {
        let title = |other: &Dependency| match survey.tasks.get(other.task_id) {
            Some(other) => format!("“{}”", text::cut(&other.title, TITLE / 3)),
            None => other.task_id.to_string(),
        };
        item.detail = survey.obstacles(task, &item.waits_for, title);
        // Its heading says this already.
        item.flags.retain(|flag| !(task.is(State::Blocked) && flag.text == task.label(survey.lang)));
    }
    item.detail = text::cut(&item.detail, DETAIL).into_owned();
    item
}

/// A task outside any group, where the card itself has to say what state it is in.
pub fn labelled(survey: &StatusSurvey<'_>, task: &Summary) -> Item {
    let mut item = card(survey, Entry::Task(ItemKind::Plain, task));
    item.flags.insert(0, Tone::of(task).flag(task.label(survey.lang)));
    item
}

/// Any task, from the survey if that knows it and else from its file.
pub fn summary(survey: &StatusSurvey<'_>, id: TaskId) -> Option<Summary> {
    survey.tasks.get(id).cloned().or_else(|| {
        let mut task = survey.snapshot.index.files().read(id)?.ok()?.summary();
        project_files::fill_old_verdict(&survey.snapshot.layer, &mut task);
        Some(task)
    })
}
