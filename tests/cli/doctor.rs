//! `doctor` names everything at once, and `--fix` touches only what is derived or provably safe.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::field_faults::EVENT;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, field, task_path};

fn kinds(team: &Project, line: &str, list: &str) -> BTreeSet<String> {
    let reply: Value = serde_json::from_str(&team.run(&format!("{line} --json")).stdout).unwrap();
    let findings = reply[list].as_array().unwrap();
    assert!(findings.iter().all(|it| it["file"].as_str().unwrap().starts_with(LAYER) && it["remedy"] != ""), "{reply}");
    findings.iter().map(|it| it["kind"].as_str().unwrap().to_owned()).collect()
}

fn set(words: &str) -> BTreeSet<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn a_fresh_layer_has_no_finding() {
    assert_eq!(Project::team().ok("doctor"), "DOCTOR_OK | tasks=0 | damage=0 | warnings=0 | fixed=0\n");
}

#[test]
fn every_finding_comes_at_once_and_a_fix_changes_no_record() {
    let team = Project::team();
    team.write(".gitignore", "/build/\n");
    team.commit("Start");
    ["build/out.txt", "gone.txt"].iter().for_each(|file| team.write(file, "x"));
    let delivered = team.claimed("design", "");
    team.ok(&format!("task complete {delivered} --artifact build/out.txt --artifact gone.txt {CHECKED}"));
    std::fs::remove_file(team.path("gone.txt")).unwrap();
    let (dead, cut) = (team.enqueue("design", ""), team.enqueue("design", ""));
    team.enqueue("design", &format!("--after {dead}"));
    team.ok(&format!("task resolve {dead} --state abandoned --reason r --evidence e {AS_LEAD}"));
    team.multiply(&team.claimed("dev", ""), 1);
    team.write(&task_path(&cut), "{");
    let week = field(&team.ok(&format!("{EVENT} --fact ours")), 4);
    team.write(&week, team.read(&week) + &team.read(&week).replace("fact:ours", "fact:theirs"));
    team.write(&format!("{LAYER}/tasks/notes.txt"), "mine");
    team.write(&format!("{LAYER}/departments/dev/logs/.agent-team-abc123.tmp"), "half");
    team.lose(&format!("{LAYER}/departments/test/role.md"));

    let fixable = set("wrong_derived_file merged_log leftover");
    let lasting = set(
        "damaged_record double_claim dead_dependency stray_file missing_document stale_handover missing_artifact ignored_artifact",
    );
    let before = team.files();
    assert_eq!(kinds(&team, "doctor", "findings"), &fixable | &lasting);
    assert!(team.run("doctor").code == Some(1) && team.files() == before);

    assert_eq!(kinds(&team, "doctor --fix", "fixed"), fixable);
    assert_eq!(kinds(&team, "doctor", "findings"), lasting);
    let after = team.files();
    assert!(
        before
            .iter()
            .filter(|(path, _)| path.starts_with(format!("{LAYER}/tasks")))
            .all(|(path, bytes)| after[path] == *bytes)
    );
    assert_eq!(team.json("log list")["total"], 2);
}

#[test]
fn a_damaged_session_state_does_not_hide_the_other_findings() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.write(&task_path(&id), team.read(&task_path(&id)).replace("\"title\"", "\"titel\""));
    team.write(&format!("{LAYER}/sessions.json"), "[]");
    let text = team.run("doctor").stdout;
    assert!(
        text.contains("damage=2") && text.contains("missing field `title`") && text.contains("sessions.json"),
        "{text}"
    );
}

#[test]
fn a_cycle_that_a_merge_made_is_found_and_can_be_undone() {
    let team = Project::team();
    let first = team.enqueue("dev", "");
    let second = team.enqueue("dev", &format!("--after {first}"));
    let mut record = team.task(&first);
    record["after"] = serde_json::json!([second]);
    team.write(&task_path(&first), record.to_string());
    assert!(kinds(&team, "doctor", "findings").contains("cycle"));
    team.ok(&format!("task amend {first} --no-after --reason merge {AS_LEAD}"));
    team.ok("doctor");
}

#[test]
fn a_deleted_record_is_named_until_it_is_restored() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    let week = field(&team.ok(&format!("{EVENT} --fact kept")), 4);
    team.commit("Records");
    let before = team.files();
    for file in [task_path(&id), week, format!("{LAYER}/mistakes.md")] {
        team.lose(&file);
    }
    assert_eq!(kinds(&team, "doctor --fix", "findings"), set("deleted_record"));
    for finding in team.json("doctor")["findings"].as_array().unwrap() {
        team.git(finding["remedy"].as_str().unwrap().split_once(": git ").unwrap().1);
    }
    team.ok("doctor --fix");
    assert_eq!(team.files(), before);
}

#[test]
fn a_repair_says_what_it_could_only_start_afresh() {
    let team = Project::team();
    for file in ["mistakes.md", "protocol.json"] {
        team.lose(&format!("{LAYER}/{file}"));
        let ran = team.run("scaffold . --upgrade-collaboration");
        assert!(ran.stderr.contains(&format!("RECORD_LOST | {LAYER}/{file}")), "{ran:?}");
    }
}
