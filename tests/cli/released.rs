//! What a release wrote must open whole in every later one. Never regenerate or edit a fixture in
//! `tests/fixtures/released/`; add the next release's beside it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{AS_LEAD, CHECKED, COPIES, LAYER, Project, copy_tree, feed, field, fixture, quote};

/// Whether everything in `stored` is in `read` too.
fn holds(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(read), Value::Object(stored)) => {
            stored.iter().all(|(key, value)| read.get(key).is_some_and(|read| holds(read, value)))
        }
        (Value::Array(read), Value::Array(stored)) => {
            read.len() == stored.len() && read.iter().zip(stored).all(|(a, b)| holds(a, b))
        }
        _ => read == stored,
    }
}

#[test]
fn every_released_layer_opens_whole_and_work_goes_on() {
    let names: BTreeSet<_> = fixture("released")
        .read_dir()
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.path().join(LAYER).exists())
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    assert!(["2.0.0-zh", "2.0.0-en", "2.1.0-zh"].iter().all(|name| names.contains(*name)), "{names:?}");
    for name in names {
        let project = Project::from_fixture(&format!("released/{name}"));
        let stored = project.files();
        let texts = |part: &'static str| {
            let files =
                stored.iter().filter(move |(path, _)| path.starts_with(LAYER) && path.to_string_lossy().contains(part));
            files.map(|(_, bytes)| String::from_utf8(bytes.clone()).unwrap())
        };
        project.ok("scaffold . --upgrade-collaboration");
        assert_eq!(project.json("doctor")["healthy"], true, "{name}");

        let tasks: Vec<Value> = texts("TASK-").filter_map(|text| serde_json::from_str(&text).ok()).collect();
        assert!(tasks.iter().any(|task| task.get("temporary_executor").is_some()), "{name}");
        assert_eq!(project.json("task list")["total"], tasks.len(), "{name}");
        for task in &tasks {
            let shown = project.json(&format!("task show {}", task["task_id"].as_str().unwrap()));
            assert!(holds(&shown["task"], task), "{name}: {task}");
        }
        let sessions: Value = texts(".json")
            .filter_map(|text| serde_json::from_str::<Value>(&text).ok())
            .find(|record| record.get("role_order").is_some())
            .unwrap();
        assert!(holds(&project.json("session show")["departments"], &sessions["departments"]), "{name}");
        let events: usize = texts("-W").map(|text| text.matches(" | fact:").count()).sum();
        assert!(
            events > 0 && project.json("log list")["total"] == events && project.json("mistake list")["total"] == 1,
            "{name}"
        );

        ["status", "onboard --department do", "expert prompt --department do"]
            .iter()
            .for_each(|line| drop(project.ok(line)));
        let waiting = field(&project.ok("task list --state waiting_input"), 0);
        project.ok(&format!("task resume {waiting}"));
        project.ok(&format!("task complete {waiting} --artifact docs {CHECKED}"));
        project.ok(&format!("task ack {waiting} {AS_LEAD}"));
    }
}

#[test]
fn the_safe_copies_of_2_1_0_stand_in_for_lost_files() {
    let project = Project::from_fixture("released/2.1.0-zh");
    let read = |project: &Project| ["task list", "log list", "mistake list"].map(|line| project.json(line));
    let whole = read(&Project::from_fixture("released/2.1.0-zh"));
    // Git cannot hold their real path.
    copy_tree(&project.path("safe-copies"), &project.path(COPIES));
    for folder in ["tasks", "部门"] {
        std::fs::remove_dir_all(project.path(&format!("{LAYER}/{folder}"))).unwrap();
    }
    assert_eq!(whole[0]["total"], 13);
    assert_eq!(read(&project), whole);
}

#[test]
fn a_team_that_2_1_0_shared_and_ran_goes_on_where_it_stopped() {
    let stored = fixture("released/2.1.0-shared");
    let mut project = Project::empty();
    let remote = project.outside().join("remote.git");
    project.git(&format!("init -q --bare -b main {}", quote(&remote)));
    let mut import = project.program("git");
    import.current_dir(&remote).args(["fast-import", "--quiet"]);
    assert_eq!(feed(import, std::fs::read(stored.join("remote.fast-import")).unwrap()).code, Some(0));
    project.git(&format!("clone -q {} .", quote(&remote)));
    copy_tree(&stored.join("machine"), &project.path(COPIES));
    let home = project.outside().join("user");
    let key = agent_team::model::ids::short_digest(project.root.as_os_str().as_encoded_bytes());
    copy_tree(&stored.join("user"), &home.join("projects").join(key));
    project.set_env("AGENT_TEAM_HOME", home.to_str().unwrap());

    project.ok("sync");
    assert_eq!(project.json("doctor")["healthy"], true);
    let files = project.git("ls-tree -r --name-only origin/agent-team tasks");
    assert_eq!(files.lines().count(), 3);
    for file in files.lines() {
        let task: Value = serde_json::from_str(&project.git(&format!("show origin/agent-team:{file}"))).unwrap();
        let shown = project.json(&format!("task show {}", task["task_id"].as_str().unwrap()));
        assert!(holds(&shown["task"], &task), "{task}");
    }
    assert!(project.ok("log list").contains("The list is printed weekly"));
    let status = project.ok("status");
    for words in ["held here", "held by office", "3 turns in a row", "at least $0.25, at least 1500 tokens, 4 turns"] {
        assert!(status.contains(words), "{words}: {status}");
    }
    assert!(project.ok("status --section allowed").contains("git status"));
    assert_eq!(project.json("check list")["checks"][0]["approved"], true);
    project.ok("reply run:2 --yes");
    assert!(project.ok("task next --department do --claim").starts_with("TASK_CLAIMED"));
}
