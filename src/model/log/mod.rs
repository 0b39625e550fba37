//! The fact log: one line for each event, one file for each department and ISO week.

mod event;
mod reading;
mod week;

pub use self::event::{Event, EventType, ExecutorType, Initiator, PROJECT};
pub use self::week::{Week, is_week_name};
