//! Carrying on in a project that ran on the Python scripts. The numbers are rows of the fixture's `QUIRKS.md`.

use serde_json::json;

use crate::support::{CHECKED, LAYER, Project, field, quote};

const CLOSING: &str = "--reason 已无用 --evidence 用户同意";

/// The upgraded fixture, from a fresh clone, with the lead as the caller.
fn upgraded(fixture: &str) -> Project {
    let mut project = Project::from_fixture(fixture);
    if !fixture.contains("1.5") {
        project.commit("Weeks of work");
        project.git("clone -q . ../clone");
        project.root = project.outside().join("clone");
    }
    project.ok("scaffold . --upgrade-collaboration");
    let lead = project.json("session show")["departments"]["统筹部"]["thread_id"].as_str().unwrap().to_owned();
    project.set_env("AGENT_TEAM_ACTOR", &format!("统筹部/{lead}"));
    project
}

fn lived_in() -> Project {
    upgraded("layer-1.4.10-lived-in")
}

fn endings(project: &Project, flags: &str) -> Vec<String> {
    let mut endings: Vec<_> =
        project.ok(&format!("task list {flags}")).lines().map(|row| row[14..20].to_owned()).collect();
    endings.sort();
    endings
}

#[test]
fn every_task_is_what_it_really_is() {
    let project = lived_in();
    for (state, expected) in [
        ("acknowledged", &["0D6EF8", "4B7E21", "70A9C3", "C8F135"][..]),
        ("completed", &["B2C749"]),
        ("claimed", &["17D3A8", "A35C90"]),
        ("blocked", &["2F68B4", "381452"]),
        ("waiting_input", &["F09B62"]),
        ("queued", &["5E82B1", "6A41DE"]),
    ] {
        assert_eq!(endings(&project, &format!("--state {state}")), expected);
    }
    // 6, 7, 9
    assert_eq!((endings(&project, "").len(), endings(&project, "--open").len()), (14, 8));
    assert_eq!(field(&project.ok("task show E51D07"), 1), "已取代");
    project.refused("task resume 9C03AD", "is closed (superseded by");
    assert!(!project.read(&format!("{LAYER}/部门/开发部/收件箱.md")).contains("9C03AD"));
    // 15, 32, 34
    assert_eq!(project.read(&format!("{LAYER}/部门/统筹部/收件箱.md")).matches("A35C90`").count(), 1);
    assert_eq!(project.ok("mistake list"), "NO_MISTAKES\n");
    let lines =
        project.files().values().map(|bytes| String::from_utf8_lossy(bytes).matches(" | fact:").count()).sum::<usize>();
    assert_eq!(project.json("log list")["total"], lines);
    // 5, 31: warnings at most
    let examined = project.ok("doctor");
    assert!(
        examined.contains("missing_artifact") && examined.contains("names closed tasks: TASK-20260520-0D6EF8"),
        "{examined}"
    );
    // 10, 24
    let status = project.json("status");
    assert!(
        project.ok("status --section stale").contains("381452")
            && status["sections"]["results"].to_string().contains("fail")
    );
}

#[test]
fn work_goes_on_and_a_rewrite_changes_only_what_the_step_does() {
    let project = lived_in();
    // 11, 12, 13
    project.refused("task resume F09B62", "needs the user's confirmation");
    project.refused("task claim 6A41DE", "needs the user's confirmation");
    project.ok(&format!("task supersede F09B62 --replacement-task 17D3A8 {CLOSING}"));
    // 14, 18 to 23
    let before = project.task("TASK-20260524-5E82B1");
    for id in ["17D3A8", "A35C90"] {
        project.ok(&format!("task complete {id} --artifact docs/spec.md {CHECKED}"));
    }
    project.ok("task claim 5E82B1");
    let mut after = project.task("TASK-20260524-5E82B1");
    for key in ["execution_state", "claimed_by", "revision", "updated_at"] {
        after[key] = before[key].clone();
    }
    after.as_object_mut().unwrap().remove("history");
    assert_eq!(after, before);
    let before = project.task("TASK-20260522-C8F135");
    project.ok("task rework C8F135 --reason 再改一版");
    let after = project.task("TASK-20260522-C8F135");
    assert_eq!(
        json!([after["impact_declaration"], after["earlier_rounds"][0]["acknowledged_by"]]),
        json!([before["impact_declaration"], before["acknowledged_by"]])
    );
    // 24
    assert!(project.ok("task ack B2C749 17D3A8").contains("verdict:fail"));
    project.ok("task rework B2C749 --reason 再查");
    assert_eq!(project.task("TASK-20260520-B2C749")["earlier_rounds"][0]["verdict"]["decision"], "fail");
    // 2
    let logged = project.ok("log append --department 自动化部 --type MILESTONE --initiator agent --fact 备份在跑 --result 正常 --pointer docs");
    assert!(project.read(&field(&logged, 4)).contains("fact:备份在跑"));
    project.ok("doctor");
}

#[test]
fn a_dead_replacement_can_be_closed_either_way() {
    // 8
    for line in ["resolve 2F68B4 --state abandoned", "supersede 2F68B4 --replacement-task 0D6EF8"] {
        let project = lived_in();
        let replaced = project.task("TASK-20260512-9C03AD");
        project.ok(&format!("task {line} {CLOSING}"));
        assert_eq!(project.task("TASK-20260512-9C03AD"), replaced);
        ["task list", "task doctor", "task rebuild-index", "doctor"].iter().for_each(|line| drop(project.ok(line)));
    }
}

#[test]
fn a_session_switches_and_the_order_of_departments_holds() {
    let project = lived_in();
    // 25, 27, 28
    let design = project.json("session show")["departments"]["设计部"].clone();
    assert_eq!(json!([design["step"], design["previous_thread_id"]]), json!(["registered", ""]));
    assert!(design["evidence"].as_str().unwrap().contains("archived=true"));
    project.ok("session begin-switch --department design --reason 用户要求");
    project.ok("session register --department design --thread-id fresh");
    project.ok(&format!(
        "session finish-switch --department design --evidence 'host=app thread_id={} archived=true'",
        design["thread_id"].as_str().unwrap()
    ));
    // 26
    let roster = project.read(&format!("{LAYER}/部门表.md"));
    assert!(roster.contains("| fresh |") && roster.find("测试部") < roster.find("自动化部"), "{roster}");
    assert!(project.read(&format!("{LAYER}/会话启动状态.json")).contains(design["evidence"].as_str().unwrap()));
}

#[test]
fn the_open_tasks_of_a_1_5_layer_can_be_finished() {
    let project = upgraded("layer-1.5.1-small");
    assert_eq!(endings(&project, "--open"), ["A00001", "A00005", "A00006"]);
    let gate = "TASK-20260903-A00006";
    let (attempts, report) =
        (project.task(gate)["gate_attempts"].clone(), quote(project.audit_report(gate, "pass", "")));
    project.ok(&format!("task complete {gate} --report {report} --artifact {report} {CHECKED}"));
    for id in ["A00005", "A00001"] {
        project.ok(&format!("task resume {id}"));
        project.ok(&format!("task complete {id} --artifact docs/spec.md {CHECKED}"));
    }
    project.ok("task ack A00001 A00005 A00006");
    assert_eq!(
        (project.ok("task list --open").as_str(), &project.task(gate)["gate_attempts"]),
        ("NO_TASKS\n", &attempts)
    );
    project.ok("doctor");
}
