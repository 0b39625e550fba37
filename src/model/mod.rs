//! Records, validated values, and every rule as a pure function. Nothing here touches a file,
//! reads the clock or prints.

mod action;
pub mod attention;
pub mod checks;
pub mod conflict;
pub mod credentials;
pub mod dispatch;
pub mod endings;
mod escape;
pub mod evidence;
pub mod formatting;
pub mod foundation;
pub mod front_matter;
pub mod handover;
pub mod host;
pub mod ids;
pub mod json;
pub mod lang;
pub mod limits;
pub mod log;
pub mod managed;
pub mod merge;
pub mod mistakes;
pub mod paths;
pub mod principal;
pub mod protocol;
pub mod role;
pub mod rules;
pub mod run;
pub mod search;
pub mod sharing;
pub mod staffing;
pub mod task;
pub mod team;
pub mod temporary;
pub mod text;
pub mod user;
mod words;

pub use self::action::Action;
pub use self::ids::TaskId;
pub use self::lang::Lang;
pub(crate) use self::words::words;
