//! `agent-team status`

mod items;
mod run;
mod survey;
mod wording;

use std::collections::BTreeSet;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

pub use self::survey::{Entry, StatusSurvey, project_name};
pub use self::wording::{asked_text, reason_for_consent};
use super::snapshot::Snapshot;
use super::{Call, Outcome};
use crate::clock::Timestamp;
use crate::error::Result;
use crate::model::Lang;
use crate::model::json::is_default;
use crate::store::Check;
use crate::views::status::{FreezeNotice, Screen, Section, Topic, further_lines, quotas};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// Only this section, with nothing left out
    #[arg(long, value_name = "NAME")]
    pub section: Option<Topic>,
    /// The width of the terminal that will show it.
    #[arg(skip)]
    #[serde(skip)]
    pub columns: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub project: String,
    pub now: Timestamp,
    /// How many tasks somebody still has to act on.
    pub open: usize,
    pub frozen: Option<FreezeNotice>,
    /// How many files git has taken back. Their safe copies are in force.
    #[serde(skip_serializing_if = "is_default")]
    pub files_behind: usize,
    #[serde(serialize_with = "by_topic")]
    pub sections: Vec<Section>,
    #[serde(skip)]
    has_damage: bool,
    #[serde(skip)]
    lang: Lang,
    #[serde(skip)]
    columns: Option<usize>,
}

fn by_topic<S: Serializer>(sections: &[Section], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sections.iter().map(|section| (section.topic, section)))
}

pub fn status(call: &Call, Request { section, columns }: Request) -> Result<Status> {
    let mut snapshot = Snapshot::take(call, Check::AllTasks)?;
    let files_behind = snapshot.behind_count();
    let survey = StatusSurvey::of(&mut snapshot)?;
    let topics = section.as_ref().map_or(Topic::value_variants(), std::slice::from_ref);
    let mut entries: Vec<_> = topics.iter().map(|topic| (*topic, survey.entries(*topic))).collect();
    if section.is_none() {
        entries.retain(|(topic, entries)| !topic.is_about_run() || (!entries.is_empty() && *topic != Topic::Allowed));
    }
    // A task stands in the first section that has it. What `run` says of a task does not count as its place.
    let mut listed = BTreeSet::new();
    for (topic, entries) in entries.iter_mut().filter(|(topic, _)| !topic.is_about_run()) {
        entries.retain(|entry| {
            let is_of_run = matches!(entry, Entry::Other(item) if item.run_ask.is_some());
            is_of_run || entry.task_id().is_none_or(|id| listed.insert(id)) || *topic <= Topic::Departments
        });
    }
    let totals: Vec<_> = entries.iter().map(|(topic, entries)| (*topic, entries.len())).collect();
    let further: Vec<_> =
        survey.run_asks().iter().map(|it| further_lines(it, columns, false, survey.lang).len()).collect();
    let quotas = if section.is_some() { vec![usize::MAX] } else { quotas(&totals, &further, columns) };
    let sections = entries.into_iter().zip(quotas);
    Ok(Status {
        sections: sections.map(|((topic, entries), quota)| survey.section(topic, entries, quota)).collect(),
        project: survey.project(),
        now: survey.now.stamp(),
        open: survey.tasks.unsettled().count(),
        frozen: survey.freeze(),
        files_behind,
        has_damage: survey.tasks.damaged.iter().any(|damage| damage.id().is_some()),
        lang: survey.lang,
        columns,
    })
}

impl Outcome for Status {
    fn text(&self) -> String {
        let Self { project, open, frozen, sections, lang, columns, .. } = self;
        Screen {
            lang: *lang,
            columns: *columns,
            project,
            open: *open,
            frozen: frozen.as_ref(),
            files_behind: self.files_behind,
            has_damage: self.has_damage,
            sections,
        }
        .render()
    }
}
