//! What waits on the user, with all that they need in order to decide.

use std::cmp::Reverse;

use super::forms::{self, Form};
use crate::model::attention::Who;
use crate::model::task::Task;
use crate::model::temporary::{rule_path, workspace_path};
use crate::ops::prelude::*;
use crate::ops::status::{Entry, StatusSurvey, asked_text, reason_for_consent};
use crate::ops::user::{self, Act};
use crate::views::attention::status;
use crate::views::board::{Arrival, Arrivals};
use crate::views::run::item_line;
use crate::views::status::{Item, ItemKind};

/// How much of a text a card in a list keeps, in bytes. The task's own page has all of it.
const TEXT: usize = 900;
/// How many of a result's files a card in a list names.
const FILES: usize = 4;
/// How many of the latest asks a page knows of, so that it can notify the user of a new one.
const ARRIVALS: usize = 12;

#[derive(Debug, Serialize)]
pub struct AskCard {
    #[serde(flatten)]
    item: Item,
    /// Why a go-ahead is needed, if the detail does not say that. For a check: what approving it means.
    reason: String,
    /// The work that a go-ahead starts, if the detail is not that.
    brief: String,
    /// What the user is to open in a trial.
    to_open: Vec<String>,
    /// For an outsourced task that has no session at work: the file that its session starts from.
    rule_file: Option<String>,
    /// The answers that a question offers.
    options: Vec<String>,
    /// `None` for an errand, and for what the freeze holds.
    form: Option<Form>,
    has_session: bool,
    /// Whether something was left out.
    is_cut: bool,
}

impl AskCard {
    pub fn whole(survey: &StatusSurvey<'_>, entry: Entry<'_>) -> Self {
        let item = survey.item(entry);
        let record = item.task_id.and_then(|id| survey.snapshot.index.files().read(id)?.ok());
        let department = survey.snapshot.team.departments.get(&item.department);
        let mut card = Self {
            form: form_for(survey, &item),
            has_session: department.is_some_and(|department| department.acting_thread().is_some()),
            item,
            options: Vec::new(),
            reason: String::new(),
            brief: String::new(),
            to_open: Vec::new(),
            rule_file: None,
            is_cut: false,
        };
        if let Some(record) = record {
            card.fill_from(&record, survey.lang);
        }
        if card.item.kind == ItemKind::Check
            && let Ok(check) = survey.snapshot.checks.approvable(&card.item.title)
        {
            card.reason = check.meaning(survey.lang).to_owned();
        }
        card
    }

    pub fn for_list(survey: &StatusSurvey<'_>, entry: Entry<'_>) -> Self {
        let mut card = Self::whole(survey, entry);
        // Anything but a task has no page of its own, and a command must never be approved in part.
        if card.item.task_id.is_none() || card.item.run_ask.is_some() {
            return card;
        }
        card.is_cut = card.to_open.len() > FILES;
        card.to_open.truncate(FILES);
        for text in [&mut card.item.detail, &mut card.reason, &mut card.brief] {
            card.is_cut |= text.len() > TEXT;
            *text = text::cut(text, TEXT).into_owned();
        }
        card
    }

    fn fill_from(&mut self, record: &Task, lang: Lang) {
        if let Some(text) = asked_text(self.item.kind, record, lang) {
            self.item.detail = text;
        }
        let unless_shown = |text: &str| if text == self.item.detail { String::new() } else { text.to_owned() };
        match self.item.kind {
            ItemKind::Question => self.options = record.question.iter().flat_map(|it| it.options.clone()).collect(),
            ItemKind::Authorization => {
                self.reason = unless_shown(reason_for_consent(record).unwrap_or_default());
                self.brief = unless_shown(&record.details);
            }
            ItemKind::Trial if record.temporary_executor.is_some() => {
                let workspace = workspace_path(record.task_id);
                let paths = record.impact_declaration.iter().flat_map(|impact| &impact.write_paths);
                self.to_open = paths.map(|path| format!("{workspace}/{path}")).collect();
            }
            ItemKind::Trial => {
                let folder = &record.delivered_in;
                let place = |path: &String| if folder.is_empty() { path.clone() } else { format!("{folder}/{path}") };
                self.to_open = record.artifacts.iter().map(place).chain(record.external_artifacts.clone()).collect();
            }
            ItemKind::Relay => self.rule_file = Some(rule_path(record.task_id, lang)),
            _ => {}
        }
    }
}

fn form_for(survey: &StatusSurvey<'_>, item: &Item) -> Option<Form> {
    let task = item.task_id.map(user::Item::Task);
    let (subject, acts): (_, &[Act]) = match item.kind {
        ItemKind::Question => (task?, &[Act::Answer]),
        ItemKind::Authorization => (task?, &[Act::Approve, Act::Refuse]),
        ItemKind::Trial => (task?, &[Act::Accept, Act::Reject]),
        ItemKind::Archive => (task.unwrap_or_else(|| user::Item::Session(item.title.clone())), &[Act::Archive]),
        ItemKind::Check => (user::Item::Check(item.title.clone()), &[Act::Approve]),
        ItemKind::Frozen => (user::Item::Team, &[Act::Unfreeze]),
        _ => return forms::for_run(survey, item),
    };
    forms::asked(survey, &subject, acts)
}

/// The latest of the things that wait on the user. One that concerns no task has no time, and counts as the latest.
pub fn arrivals(survey: &StatusSurvey<'_>) -> Arrivals {
    let asks = survey.agenda.all().filter(|it| it.who == Who::User);
    let mut asks: Vec<_> = asks.map(|it| (it.task.map(|task| task.updated_at.seconds()), it)).collect();
    asks.sort_by_key(|(changed, _)| Reverse(changed.unwrap_or(i64::MAX)));
    let latest = asks.iter().take(ARRIVALS).map(|(changed, it)| {
        let subject = it.task.map(|task| task.title.as_str()).or(it.check_name()).unwrap_or(it.department);
        Arrival {
            key: format!("{:016x}", it.key()),
            changed: *changed,
            task_id: it.task_id(),
            text: format!("{} {}", text::cut(subject, 120), status(it, survey.lang)),
        }
    });
    let of_run = survey.run.records.open_items().map(|it| Arrival {
        key: it.digest(),
        changed: None,
        task_id: None,
        text: text::cut(format!("{} {}", it.department, item_line(it, survey.lang)).trim_start(), 200).into_owned(),
    });
    Arrivals {
        latest: of_run.chain(latest).collect(),
        others_changed: asks.get(ARRIVALS).and_then(|(changed, _)| *changed),
    }
}
