//! Tests that run the real executable. They are one program, so that it is linked once.
#![allow(clippy::disallowed_methods, reason = "tests play the user, who edits files directly")]

mod expert;
mod manual;
mod scaffold;
mod setup;
mod support;
