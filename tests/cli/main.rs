//! Tests that run the real executable. They are one program, so that it is linked once.
#![allow(clippy::disallowed_methods, reason = "tests play the user, who edits files directly")]

#[cfg(unix)]
mod automatic;
mod doctor;
mod expert;
mod field_faults;
mod hook;
mod log;
mod manual;
mod mcp;
mod onboard;
mod scaffold;
mod session;
mod setup;
mod support;
mod task_corrections;
mod task_life;
