//! Tests that run the real executable. They are one program, so that it is linked once.
#![allow(clippy::disallowed_methods, reason = "tests play the user, who edits files directly")]

mod any_sequence;
mod architecture;
mod ask;
mod attention;
#[cfg(unix)]
mod automatic;
mod board;
mod board_pages;
mod board_server;
mod call_counts;
mod callers;
#[cfg(unix)]
mod checks;
mod crashes;
mod credentials;
mod docs;
mod doctor;
mod evidence;
mod expert;
mod field_faults;
mod file_systems;
mod full_records;
mod generated;
mod hints;
mod hook;
mod in_git;
mod init;
mod keeping;
mod limits;
mod lived_in;
mod log;
mod manual;
mod mcp;
#[cfg(unix)]
mod notify;
mod onboard;
mod parsers;
mod plan;
mod released;
#[cfg(unix)]
mod run;
mod run_records;
mod saved_files;
mod scaffold;
mod search;
mod session;
mod setup;
mod sharing;
mod short_paths;
mod sites;
#[cfg(unix)]
mod skill;
mod status;
mod support;
mod task_corrections;
mod task_guards;
mod task_life;
mod temporary;
mod user_acts;
mod verdicts;
mod wording;
