//! What got a receipt stays in force, whatever git does to the working tree.

mod conflicts;
mod documents;
mod formatters;
mod git_commands;
mod layers;
#[cfg(unix)]
mod layouts;
mod table;
mod versions;
mod waiting;

use crate::field_faults::EVENT;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, field, task_path};

const HANDOVER: &str = "docs/collaboration/departments/dev/handover.md";

fn layer(file: &str) -> String {
    format!("{LAYER}/{file}")
}

/// Saves a file as git and many editors do: as a new file under the old name.
fn replace(project: &Project, path: &str, text: &str) {
    std::fs::remove_file(project.path(path)).unwrap();
    project.write(path, text);
}

/// An English team that is committed on `main`, with one queued task.
fn committed() -> (Project, String) {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.commit("Start");
    (team, id)
}

/// Adds a mistake that cites the event which was logged last. `place` may name another checkout with `-C`.
fn add_mistake(project: &Project, place: &str, flags: &str) {
    let events = project.json(&format!("{place} log list --limit 1"));
    let event = events["events"][0]["event_id"].as_str().unwrap();
    project.ok(&format!("{place} mistake add --wrong guessed --right ask --event {event} {flags}"));
}

fn state(project: &Project, id: &str) -> String {
    project.json(&format!("task show {id}"))["task"]["execution_state"].as_str().unwrap().to_owned()
}

fn files_behind(project: &Project) -> u64 {
    project.json("status")["files_behind"].as_u64().unwrap_or(0)
}

fn take_all_back(project: &Project) {
    project.git("reset -q --hard");
    project.git("clean -qfdx");
}

/// Runs a git command that may stop at a conflict, and returns whether it went through.
fn try_git(project: &Project, line: &str) -> bool {
    project.program("git").args(line.split(' ')).env("GIT_EDITOR", "true").output().unwrap().status.success()
}
