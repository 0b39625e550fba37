//! Tasks: the record, how it moves, and the rules across tasks.

mod action;
mod agenda;
mod brief;
mod callers;
mod impact;
mod notice;
mod record;
mod report;
mod review;
mod summary;
mod tasks;
mod transitions;
mod validate;

pub use self::action::Action;
pub use self::agenda::{Agenda, Calling};
pub use self::brief::{Amendment, Brief, no_confirmation, no_report};
pub use self::impact::{Admission, Footprint, Impact};
pub use self::notice::Notice;
pub use self::record::*;
pub use self::report::AuditReport;
pub use self::review::{Review, ReviewState};
pub use self::summary::{Closure, Key, Summary};
pub use self::tasks::{Damage, Dependency, Progress, Tasks};
pub use self::transitions::{Closing, Delivery, extend_unique};
