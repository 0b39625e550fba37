//! The commands of the user's own terminal.

use std::path::PathBuf;

use super::act::{ActRequest, Acted, NO, Obstacle, YES, act, act_as, find_item, require_user};
use crate::model::attention::{Attention, Who, attention};
use crate::model::user::{Act, ActFault, Item, Offer, Offers, Place};
use crate::ops::long_text;
use crate::ops::prelude::*;
use crate::views::user as words;

#[derive(Clone, Debug, Args)]
pub struct Reply {
    /// A task's id or a unique ending of it, the id of a session to archive, check:NAME, or run:N for what `run`
    /// asks. Without it, all that you can answer is listed
    #[arg(value_name = "ID")]
    pub item: Option<String>,
    /// Your answer to a question, or a comment with --yes or --no. With no answer, the item is only shown
    #[arg(allow_negative_numbers = true)]
    pub text: Option<String>,
    /// Approve the task or the check, accept the result, confirm that the session is archived, allow a command
    /// once, or let `run` go on
    #[arg(long, requires = "item", conflicts_with = "no")]
    pub yes: bool,
    /// Allow this command to this department from now on
    #[arg(long, requires = "item", conflicts_with_all = ["yes", "no"])]
    pub always: bool,
    /// Refuse the task or the command, reject the result, or take back grant:N
    #[arg(long, requires = "item")]
    pub no: bool,
    /// Record nothing unless the item is still what was shown with this digest
    #[arg(long, value_name = "DIGEST", requires = "item")]
    pub shown: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Replied {
    Acted(Acted),
    Shown {
        items: Vec<ShownItem>,
        #[serde(skip)]
        lang: Lang,
    },
}

#[derive(Debug, Serialize)]
pub struct ShownItem {
    pub item: Item,
    pub wording: String,
    pub acts: Vec<Offer>,
}

impl Outcome for Replied {
    fn text(&self) -> String {
        match self {
            Self::Acted(acted) => acted.text(),
            Self::Shown { items, lang } if items.is_empty() => {
                lang.pick("没有可以在这里答复的事。", "There is nothing to answer here.").to_owned()
            }
            Self::Shown { items, .. } => items.iter().map(ShownItem::text).collect::<Vec<_>>().join("\n\n"),
        }
    }
}

impl ShownItem {
    fn text(&self) -> String {
        let wording =
            if self.wording.is_empty() { String::new() } else { format!("\n{}", words::set_off(&self.wording)) };
        let acts = self.acts.iter().map(|offer| format!("\n  {}: {}", offer.label, words::command(offer)));
        format!("{}{wording}{}", self.item, acts.collect::<String>())
    }
}

pub fn reply(call: &Call, given: Reply) -> Result<Replied> {
    let Some(item) = given.item.clone().filter(|_| given.text.is_some() || given.yes || given.no || given.always)
    else {
        let layer = call.layer()?;
        let lang = layer.lang;
        let items = show(call, layer, given.item.as_deref()).map_err(|obstacle| obstacle.in_words(lang))?;
        return Ok(Replied::Shown { items, lang });
    };
    let (word, candidates): (_, &[Act]) = match (given.yes, given.no) {
        _ if given.always => (Act::AllowAlways.as_str(), &[]),
        (true, _) => (YES, &[Act::Approve, Act::Accept, Act::Archive, Act::Unfreeze, Act::Answer]),
        (_, true) => (NO, &[Act::Refuse, Act::Reject, Act::Answer]),
        _ => ("", &[Act::Answer]),
    };
    let request = ActRequest { act: word.to_owned(), shown: given.shown, ..request(Act::Answer, item, given.text) };
    let choose = |offers: &Offers, item: &Item| match (offers.first_of(item, candidates), item) {
        (Some(act), _) => Ok(act),
        (None, Item::Session(_)) if given.yes => Ok(Act::Archive),
        (None, Item::Check(_)) if given.yes => Ok(Act::Approve),
        (None, _) => Err(ActFault::NotOpen),
    };
    Ok(Replied::Acted(act_as(call, &request, choose)?))
}

/// One item, or all that wait for an act of the user's.
fn show(call: &Call, layer: Layer, given: Option<&str>) -> Result<Vec<ShownItem>, Obstacle> {
    require_user(call)?;
    let of_run = given.and_then(Item::of_run);
    if of_run.is_some() {
        return super::run::show(&layer, of_run);
    }
    let mut shown = if given.is_none() { super::run::show(&layer, None)? } else { Vec::new() };
    let team = layer.team()?;
    let mut snapshot = Snapshot::of(call, layer, team, Check::AllTasks)?;
    let named = given.map(|given| find_item(&snapshot.team, &mut snapshot.index, given)).transpose()?;
    let state = snapshot.state();
    let agenda = attention(&state);
    let asked = || agenda.all().filter(|it| it.who == Who::User).filter_map(Attention::item).collect();
    for item in named.map_or_else(asked, |item| vec![item]) {
        let offers = Offers { state, agenda: &agenda };
        let mut acts = offers.open(&item);
        acts.retain(|offer| offer.is_asked || given.is_some());
        if shown.iter().any(|other| other.item == item) || (acts.is_empty() && given.is_none()) {
            continue;
        }
        let task = item.task_id().and_then(|id| snapshot.index.files().read(id)?.ok());
        let wording = words::wording(&state, &item, task.as_ref(), &acts);
        shown.push(ShownItem { item, wording, acts });
    }
    Ok(shown)
}

fn request(act: Act, item: String, text: Option<String>) -> ActRequest {
    let text = text.unwrap_or_default();
    ActRequest { item, act: act.to_string(), text, shown: None, once: String::new(), place: Place::Terminal }
}

#[derive(Clone, Debug, Args)]
pub struct Tell {
    /// What you want; may hold line breaks
    #[arg(required_unless_present = "text_file")]
    pub text: Vec<String>,
    /// Read it from this file, or from standard input if it is `-`
    #[arg(long, value_name = "PATH", conflicts_with = "text")]
    pub text_file: Option<PathBuf>,
}

pub fn tell(call: &Call, given: Tell) -> Result<Acted> {
    let text = long_text(call, "--text", None, given.text_file.as_deref())?.or(Some(given.text.join(" ")));
    Ok(act(call, request(Act::Tell, Item::TEAM.to_owned(), text))?)
}

#[derive(Clone, Debug, Args)]
pub struct Stop {
    /// The task's id, or any unique ending of it
    pub task: String,
    #[command(flatten)]
    pub why: Why,
}

#[derive(Clone, Debug, Args)]
pub struct Why {
    /// Why
    pub text: Option<String>,
}

pub fn stop(call: &Call, given: Stop) -> Result<Acted> {
    act(call, request(Act::Stop, given.task, given.why.text)).map_err(|refused| match Error::from(refused) {
        error if error.code == Code::WrongState => error
            .hint("this task has not begun, is finished, or is stopped already. To have it dropped, ask the lead: ")
            .and_command("tell TEXT"),
        error => error,
    })
}

pub fn freeze(call: &Call, given: Why) -> Result<Acted> {
    Ok(act(call, request(Act::Freeze, Item::TEAM.to_owned(), given.text))?)
}

pub fn unfreeze(call: &Call, given: Why) -> Result<Acted> {
    Ok(act(call, request(Act::Unfreeze, Item::TEAM.to_owned(), given.text))?)
}
