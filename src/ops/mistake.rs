//! `agent-team mistake …`

use super::log;
use crate::model::mistakes::{self, Mistake};
use crate::model::rules::Command;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Add {
    /// The situation, in one line
    #[arg(long)]
    pub title: String,
    /// What was done
    #[arg(long)]
    pub wrong: String,
    /// What to do instead
    #[arg(long)]
    pub right: String,
    /// The id of the logged event that it came from, or a unique ending of it
    #[arg(long, alias = "event-id", value_name = "ID")]
    pub event: String,
    /// Where it happened [default: the event's department]
    #[arg(long)]
    pub department: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Added {
    pub mistake: Mistake,
    pub path: String,
    pub idempotent: bool,
}

pub fn add(call: &Call, request: Add) -> Result<Added> {
    let mut faults = Faults::default();
    let title = faults.take(text::line("--title", &request.title, 200));
    let wrong = faults.take(text::line("--wrong", &request.wrong, 1000));
    let right = faults.take(text::line("--right", &request.right, 1000));
    let cited = faults.keep(cited_event(call, &request.event));
    faults.finish()?;
    let cited = cited.expect("there was no fault");

    let mut change = Change::begin(call)?;
    let (department, _) = change.team.find(request.department.as_ref().unwrap_or(&cited.department))?;
    let date = change.now.date();
    let department = department.to_owned();
    let event = cited.event.event_id;
    let mistake = Mistake { date, department, title, wrong, right, event };
    let same = |other: &Mistake| *other == Mistake { date: other.date.clone(), ..mistake.clone() };
    let earlier = read(&change.layer)?.into_iter().find(same);
    let file = change.layer.names().mistakes;
    if earlier.is_none() {
        change.apply(Command::AddMistake(mistake.clone()))?;
    }
    change.commit()?;
    Ok(Added { idempotent: earlier.is_some(), mistake: earlier.unwrap_or(mistake), path: in_project(file) })
}

fn cited_event(call: &Call, given: &str) -> Result<log::Logged> {
    let id = text::line("--event", given, 200)?;
    let mut found = log::list(call, log::List { id: Some(id.clone()), ..Default::default() })?;
    match found.events.pop() {
        Some(event) if found.total == 1 => Ok(event),
        Some(_) => Err(Error::invalid(format!("--event: {} event ids end in {id}; give more of the id", found.total))),
        None => Err(Error::new(Code::NotFound, format!("--event: no logged event has the id {id}"))
            .hint("log the correction first, and cite its id: ")
            .and_command("log append --help")),
    }
}

impl Outcome for Added {
    fn text(&self) -> String {
        let receipt = receipt!("MISTAKE_OK", self.mistake.date, self.mistake.department, self.mistake.event, self.path);
        text::retried(receipt, self.idempotent)
    }
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct List {
    /// Only this department's
    #[arg(long)]
    pub department: Option<String>,
    /// The newest this many [default: 50]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Mistakes {
    /// Newest first.
    pub mistakes: Vec<Mistake>,
    pub total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

pub fn list(call: &Call, request: List) -> Result<Mistakes> {
    let layer = call.layer()?;
    let file = layer.names().mistakes;
    let text = layer.read(file)?.unwrap_or_default();
    log::warn_of_unreadable(call, file, &mistakes::unreadable_lines(&text));
    let mut mistakes = mistakes::parse(&text);
    if let Some(given) = &request.department {
        let team = layer.team()?;
        let (name, entry) = team.find(given).map_err(|error| error.at_flag("--department"))?;
        mistakes.retain(|mistake| mistake.department == name || mistake.department == entry.role_id);
    }
    let total = mistakes.len();
    mistakes.truncate(request.limit.unwrap_or(50));
    Ok(Mistakes { more: super::how_to_get_the_rest(mistakes.len(), total), mistakes, total })
}

pub(super) fn read(layer: &Layer) -> Result<Vec<Mistake>> {
    Ok(mistakes::parse(&layer.read(layer.names().mistakes)?.unwrap_or_default()))
}

impl Outcome for Mistakes {
    fn text(&self) -> String {
        let rows = self.mistakes.iter().map(|Mistake { date, department, title, wrong, right, event }| {
            receipt!(
                date,
                department,
                title,
                format!("wrong:{wrong}"),
                format!("right:{right}"),
                format!("event:{event}")
            )
        });
        super::list_text(rows.collect(), self.total, "NO_MISTAKES")
    }
}
