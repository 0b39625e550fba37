//! What a release wrote must open whole in every later one. Never regenerate or edit a fixture in
//! `tests/fixtures/released/`; add the next release's beside it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, field, fixture};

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
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(names.contains("2.0.0-zh") && names.contains("2.0.0-en"), "{names:?}");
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
