//! The user's acts, as the forms of a live page.

use crate::model::task::Task;
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::ops::user::{Act, Item, Offer, open_acts};
use crate::views::status;

/// A box for text, and a button for each act that answers the same thing.
#[derive(Debug, Serialize)]
pub struct Form {
    /// There is at least one, and all have the same item and digest.
    offers: Vec<Offer>,
}

/// The form with those of `acts` that `item` waits for.
pub fn asked(survey: &StatusSurvey<'_>, item: &Item, acts: &[Act]) -> Option<Form> {
    let mut offers = open_acts(survey, item);
    offers.retain(|offer| offer.is_asked && acts.contains(&offer.act));
    if offers.is_empty() { None } else { Some(Form { offers }) }
}

/// What the user may do to a task without being asked: stop it, judge its result, or take back their "no".
pub fn unasked(survey: &StatusSurvey<'_>, task: &Task) -> Vec<Form> {
    let mut offers = open_acts(survey, &Item::Task(task.task_id));
    offers.retain(|offer| !offer.is_asked);
    let forms = offers.chunk_by(|one, other| one.act.ask() == other.act.ask());
    forms.map(|offers| Form { offers: offers.to_vec() }).collect()
}

/// The form for an act on the team as a whole, if that act is open.
pub fn for_team(survey: &StatusSurvey<'_>, act: Act) -> Option<Form> {
    let offer = open_acts(survey, &Item::Team).into_iter().find(|offer| offer.act == act)?;
    Some(Form { offers: vec![offer] })
}

/// The form for something that lies in the records of `run`.
pub fn for_run(survey: &StatusSurvey<'_>, shown: &status::Item) -> Option<Form> {
    let offers = survey.run.records.offers(&shown.run_ask.as_ref()?.item, survey.lang);
    if offers.is_empty() { None } else { Some(Form { offers }) }
}
