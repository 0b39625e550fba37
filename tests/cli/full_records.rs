//! A record that can grow no further can still be closed.

use crate::support::{AS_LEAD, CHECKED, Project, task_path};

/// Pads a task's first history entry until its record is as large as it may grow.
pub fn fill(team: &Project, id: &str) {
    let mut task = team.task(id);
    task["history"][0]["text"] = "x".repeat(4 << 20).into();
    team.write(&task_path(id), task.to_string());
    team.refused(&format!("task note {id} --text more"), "limit of 4 MiB");
}

#[test]
fn by_finishing_it() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    fill(&team, &id);
    team.ok(&format!("task complete {id} --artifact src/app.txt {CHECKED}"));
    team.ok(&format!("task ack {id} {AS_LEAD}"));
    team.claimed("dev", "");
}

#[test]
fn by_giving_it_up() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    fill(&team, &id);
    team.ok(&format!("task release {id}"));
    team.enqueue("dev", &format!("--replaces {id}"));
    assert_eq!(team.task(&id)["resolution"]["state"], "superseded");
}

#[test]
fn by_the_users_acceptance_of_what_they_had_rejected() {
    let team = Project::team();
    let id = team.acknowledged("dev", "");
    team.ok(&format!("task trial {id} --state rejected --evidence slow {AS_LEAD}"));
    let mut task = team.task(&id);
    task["history"][0]["text"] = "x".repeat(4 << 20).into();
    team.write(&task_path(&id), task.to_string());
    team.ok(&format!("task trial {id} --state accepted --evidence 'It will do' {AS_LEAD}"));
    assert!(team.ok("status").contains("0 open"));
    team.refused(&format!("task trial {id} --state accepted --evidence again {AS_LEAD}"), "limit of 4 MiB");
}
