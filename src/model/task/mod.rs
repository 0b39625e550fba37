//! Tasks: the record, how one moves, and how they depend on and judge each other.

mod asks;
mod brief;
mod check_runs;
mod dependencies;
mod history;
mod impact;
mod origin;
mod record;
mod report;
mod summary;
mod tasks;
mod transitions;
mod validate;
mod verdicts;

pub use self::brief::{Amendment, Brief, WORDING, no_confirmation, no_report};
pub use self::check_runs::*;
pub use self::dependencies::{Dependency, Progress};
pub use self::history::{HistoryEntry, MovedFrom};
pub use self::impact::{Admission, Footprint, Impact};
pub use self::origin::{Lack, Origin};
pub use self::record::*;
pub use self::report::AuditReport;
pub use self::summary::{Closure, Key, Summary};
pub use self::tasks::{Damage, Tasks};
pub use self::transitions::{Closing, Delivery, IDLE, UNFINISHED, extend_unique};
pub use self::verdicts::{Failure, Review, ReviewState};
