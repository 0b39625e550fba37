//! `agent-team log …`

mod append;
mod list;

use serde::Serialize;

pub(super) use self::append::event_with_key;
pub use self::append::{Append, Appended, append};
pub use self::list::{Events, List, list, week_files};
pub(super) use self::list::{unreadable, warn_of_unreadable};
use crate::model::log::Event;

/// The most characters in a field of an event.
const FIELD: usize = 500;

/// An event and where it is kept.
#[derive(Clone, Debug, Serialize)]
pub struct Logged {
    #[serde(flatten)]
    pub event: Event,
    pub department: String,
    pub path: String,
}
