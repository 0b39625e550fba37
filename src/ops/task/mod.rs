//! `agent-team task …`

mod amend;
mod arguments;
mod close;
mod complete;
mod create;
pub(super) mod handoff;
mod health;
mod list;
mod queue;
mod result;
mod review;
mod show;
mod step;
mod work;

pub use self::amend::*;
pub use self::arguments::*;
pub use self::close::*;
pub use self::complete::*;
pub use self::create::*;
pub use self::handoff::Handoff;
pub use self::health::*;
pub use self::list::*;
pub use self::queue::*;
pub use self::result::*;
pub use self::review::{report_changed, review, reviews_of};
pub use self::show::*;
pub use self::step::TaskChanged;
pub use self::work::*;
