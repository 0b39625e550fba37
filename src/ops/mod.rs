//! One function for each command: a typed request in, a typed outcome out. It checks the arguments,
//! and changes the layer through a `Change` or looks at it through a `Snapshot`. Nothing here prints.

pub mod board;
mod call;
pub mod change;
pub mod check;
pub mod demo;
pub mod derived;
pub mod doctor;
pub mod expert;
mod handoff;
pub mod handover;
pub mod hook;
pub mod hosted;
pub mod init;
pub mod log;
pub mod mistake;
pub mod notify;
pub mod onboard;
mod outcome;
mod prelude;
mod request;
mod review;
pub mod roles;
pub mod run;
pub mod scaffold;
pub mod schema;
pub mod search;
pub mod session;
pub mod setup;
mod shown;
mod sites;
pub mod snapshot;
pub mod status;
pub mod sync;
pub mod task;
pub mod temporary;
mod unshared;
pub mod user;

pub use self::call::Call;
pub use self::outcome::{NOT_NOW, Outcome, how_to_get_the_rest, list_text};
pub use self::request::{file_text, long_text, request_digest};
