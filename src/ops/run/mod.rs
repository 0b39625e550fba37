//! `agent-team run`: plain code that gives each department's session a turn when `attention` has something for it.
//!
//! The [`Supervisor`] watches the layer on the caller's thread, and has `model::run` decide who gets a turn. Each seat
//! has a worker thread, which owns its host and sees one turn through at a time.

mod hosts;
mod job;
mod line;
mod opening;
mod request;
mod roll;
mod round;
mod sessions;
mod standing;
mod supervisor;
mod turn;
mod windows;
mod worker;

pub use self::line::Line;
pub use self::request::Request;
pub use self::supervisor::Supervisor;

/// In seconds since 1970.
fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}
