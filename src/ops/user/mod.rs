//! The user's own acts, from the board and from their terminal. Each has the user as its principal.

mod act;
mod run;
mod terminal;

pub use self::act::{ActRequest, Acted, NotActed, act};
pub use self::terminal::*;
use crate::model::user::Offers;
pub use crate::model::user::{Act, Item, Offer, Place};
use crate::ops::status::StatusSurvey;

/// The acts that are open to the user on an item, those that it asks for first. Each has its button's words and the
/// `item`, `act` and `shown` to send. [`Item::Team`] gives the request to the lead, and the freeze or its end.
pub fn open_acts(survey: &StatusSurvey<'_>, item: &Item) -> Vec<Offer> {
    Offers { state: survey.snapshot.state(), agenda: &survey.agenda }.open(item)
}
