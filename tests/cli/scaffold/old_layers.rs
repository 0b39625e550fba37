//! Shapes that the sample layers lack, made by taking one of them back in time.

use agent_team::model::ids::sha256;
use serde_json::json;

use super::*;
use crate::support::fixture;

const EMPTY: &str = "layer-1.4.10-empty";
const OUTSOURCED: &str = "docs/collaboration/tasks/TASK-20270102-3E94CE.json";
const RECEIPT: &str = "host=desktop thread_id=thread-T archived=true";

fn keep_keys(object: &mut Value, keep: impl Fn(&str) -> bool) {
    object.as_object_mut().unwrap().retain(|key, _| keep(key));
}

#[test]
fn a_layer_of_1_3_has_no_manifest_and_few_keys() {
    let project = Project::from_fixture("layer-1.4.10-lived-in");
    let mut expected = project.read_json(SESSIONS);
    project
        .write(PROTOCOL, r#"{"protocol_version": "1.3.0", "generator": "agent-team", "generated_on": "2026-05-07"}"#);
    edit_json(&project, SESSIONS, |sessions| {
        keep_keys(sessions, |key| ["schema_version", "updated_at", "departments"].contains(&key));
        sessions["protocol_version"] = json!("1.3.0");
        for entry in sessions["departments"].as_object_mut().unwrap().values_mut() {
            keep_keys(entry, |key| key != "active" && key != "lifecycle_history");
        }
    });
    let output = project.ok(UPGRADE);
    assert!(output.contains("REPLACED_UNCHECKED | docs/collaboration/README.md, "), "{output}");
    expected["protocol_version"] = json!("2.1.0");
    assert_eq!(project.read_json(SESSIONS), expected);
    assert_eq!(project.ok("task list").lines().count(), 14);
}

#[test]
fn a_layer_with_only_a_roster_and_state_folders_is_carried_over() {
    let project = Project::from_fixture("layer-1.4.10-lived-in");
    let lead = project.read_json(SESSIONS)["departments"]["统筹部"]["thread_id"].clone();
    let (flat, queued) = (layer("tasks/TASK-20260524-5E82B1.json"), layer("tasks/queued/TASK-20260524-5E82B1.json"));
    let task = project.read(&flat);
    for path in [SESSIONS, PROTOCOL, &flat] {
        delete(&project, path);
    }
    project.write(&layer("部门/开发部/收件箱.md"), "# 收件箱\n\n说明。\n\n## 待办\n\n_(没有待办)_\n");
    project.write(&layer("scripts/agent_team_read.py"), "print()");
    project.write(&layer("scripts/mine.py"), "print()");
    project.write("docs/agent-guide.md", "# 指南\n\n## 多会话协作(三层框架)\n\n旧的说明。\n");
    project.write(&queued.replace("queued", "blocked"), &task);
    refused(&project, UPGRADE, 9, "says that it is queued");
    delete(&project, &layer("tasks/blocked"));
    project.write(&queued, &task);

    project.ok(UPGRADE);
    assert!(project.read(&flat) == task && !project.path(&layer("tasks/queued")).exists());
    assert!(project.read(&layer("部门/开发部/收件箱.md")).contains("5E82B1"));
    let entry = &project.read_json(SESSIONS)["departments"]["统筹部"];
    assert_eq!((&entry["step"], &entry["thread_id"]), (&json!("registered"), &lead));
    assert!(
        project.path(&layer("scripts/mine.py")).exists()
            && !project.path(&layer("scripts/agent_team_read.py")).exists()
    );
    let guide = project.read("docs/agent-guide.md");
    assert!(guide.ends_with("guide:end -->\n\n## 多会话协作(旧版参考;以前置受管区块为准)\n\n旧的说明。\n"), "{guide}");
}

#[test]
fn the_retired_role_is_refused_by_name() {
    let project = Project::from_fixture(EMPTY);
    edit_json(&project, SESSIONS, |sessions| sessions["departments"]["AI工程部"] = json!({"role_id": "ai"}));
    refused(&project, UPGRADE, 3, "retired role ai");
}

#[test]
fn overlays_and_edits_of_a_role_become_the_users_own_text() {
    let project = Project::from_fixture(EMPTY);
    edit_json(&project, PROTOCOL, |protocol| {
        protocol["role_policy_overlays"]["dev"] = json!({"schema_version": 1, "additions": [
            {"id": "b", "section": "cannot_write", "text": "不碰 vendor/\n<!-- agent-team:end -->"},
            {"id": "a", "section": "mission", "text": "维护安装包"},
        ]});
    });
    let (dev, test) = (layer("部门/开发部/岗位说明.md"), layer("部门/测试部/岗位说明.md"));
    project.write(&test, project.read(&test) + "\n只在真机上测。\n");
    project.write(&layer("部门/测试部/收件箱.md"), project.read(&layer("部门/测试部/收件箱.md")) + "记得回电话\n");
    let output = project.ok(UPGRADE);
    assert!(output.contains("\nROLE_POLICY_OVERLAYS_APPLIED | dev\n"), "{output}");
    let role = project.read(&dev);
    assert!(
        role.contains("### 负责什么 · 项目补充\n\n维护安装包\n\n### 禁止写入 · 项目补充\n\n不碰 vendor/"),
        "{role}"
    );
    let copies = output.lines().filter_map(|line| line.split_once(" | copy:")).map(|(_, copy)| project.read(copy));
    let copies: Vec<_> = copies.collect();
    assert!(copies.len() == 2 && copies[0].contains("只在真机上测") && copies[1].contains("记得回电话"), "{output}");
    assert!(project.ok(UPGRADE).starts_with("UPGRADE_NOT_NEEDED") && project.read(&dev) == role);
}

#[test]
fn an_old_inbox_is_named_wherever_in_a_line_somebody_typed() {
    let inbox = layer("部门/开发部/收件箱.md");
    for (from, to) in [
        ("科目小计", "科目小计 先问财务"),
        ("json) · 导出", "json) · 先问财务 · 导出"),
        ("不要手工编辑。", "不要手工编辑。先问财务"),
        ("# 开发部", "# 先问财务 开发部"),
    ] {
        let project = Project::from_fixture("layer-1.4.10-lived-in");
        replace_in(&project, &inbox, from, to);
        let output = project.ok(UPGRADE);
        let named: Vec<_> = output.lines().filter(|line| line.contains("收件箱")).collect();
        assert!(named.len() == 1 && named[0].starts_with(&format!("HAND_EDIT_KEPT | {inbox} | ")), "{output}");
        assert!(project.read(value_of(named[0], "copy:")).contains(to));
    }
}

fn with_outsourced_task(state: &str, evidence: &str) -> Project {
    let project = Project::from_fixture(EMPTY);
    project.write(OUTSOURCED, fs::read(fixture("temporary-tasks-1.4/archived.json")).unwrap());
    edit_json(&project, OUTSOURCED, |task| {
        task["temporary_executor"]["temporary_session"] =
            json!({"state": state, "thread_id": "thread-T", "evidence": evidence});
    });
    project
}

#[test]
fn an_outsourced_session_is_archived_only_with_a_receipt() {
    let required = "ARCHIVE_THREAD_REQUIRED:thread-T | task:TASK-20270102-3E94CE | reason:";
    let sound = with_outsourced_task("archived", RECEIPT);
    let before = sound.read(OUTSOURCED);
    assert!(!sound.ok(UPGRADE).contains(required) && sound.read(OUTSOURCED) == before);

    let unproven = with_outsourced_task("archived", "I think it is");
    let revision = unproven.read_json(OUTSOURCED)["revision"].as_u64().unwrap();
    assert_eq!(value_of(&unproven.ok(UPGRADE), "reason:"), "legacy-unverified-archive");
    let task = unproven.read_json(OUTSOURCED);
    let session = &task["temporary_executor"]["temporary_session"];
    assert!(session["state"] == "standby" && session["evidence"].as_str().unwrap().contains("I think it is"));
    assert_eq!(task["revision"], revision + 1);
    assert!(unproven.ok(UPGRADE).ends_with(&format!("protocol:2.1.0\n{required}existing-standby-archive\n")));

    let late = with_outsourced_task("archived", "I think it is");
    let ledger = json!({"entries": {"TASK-20270102-3E94CE": {"state": "verified", "receipt": RECEIPT}}});
    late.write(&layer(".locks/legacy-archive-recovery.json"), ledger.to_string());
    assert!(!late.ok(UPGRADE).contains(required));
    assert_eq!(late.read_json(OUTSOURCED)["temporary_executor"]["temporary_session"]["evidence"], RECEIPT);
    for project in [sound, unproven, late] {
        assert_eq!(project.run("task show 3E94CE").stderr, "");
    }
}

#[test]
fn an_outsourced_task_of_1_4_0_is_still_read() {
    let project = Project::from_fixture(EMPTY);
    let mut task: Value =
        serde_json::from_slice(&fs::read(fixture("temporary-tasks-1.4/submitted.json")).unwrap()).unwrap();
    let executor = &mut task["temporary_executor"];
    keep_keys(executor, |key| key != "promotion_operation" && key != "cleanup_operation");
    keep_keys(&mut executor["operation"], |key| key != "history" && key != "request_digest");
    keep_keys(&mut executor["user_acceptance"], |key| key != "candidate_digest");
    let id = task["task_id"].as_str().unwrap();
    project.write(&layer(&format!("tasks/{id}.json")), task.to_string());
    assert_eq!(project.run(UPGRADE).stderr, "");
    assert!(project.ok(&format!("task show {id}")).contains(task["title"].as_str().unwrap()));
}

#[test]
fn an_upgrade_that_the_python_generator_left_half_done_is_rolled_back_first() {
    let project = Project::from_fixture(EMPTY);
    let (operation, sessions) = ("UPGRADE-20260831T091000-D0000002", project.read(SESSIONS));
    let entry = json!({"target": SESSIONS, "existed": true, "backup": "state.json", "sha256": sha256(&sessions), "mode": "0600"});
    let manifest = json!({"schema_version": 1, "files": [entry], "directories": []}).to_string();
    let marker = json!({"operation_id": operation, "phase": "applying", "rollback_manifest_sha256": sha256(&manifest)});
    project.write(&layer(&format!("升级备份/{operation}/rollback-manifest.json")), manifest);
    project.write(&layer(".upgrade-transaction.json"), marker.to_string());
    replace_in(&project, SESSIONS, "记账应用", "half done");
    refused(&project, UPGRADE, 10, "state.json is missing or has changed");

    project.write(&layer(&format!("升级备份/{operation}/state.json")), sessions);
    let before = project.files();
    assert!(project.ok(&format!("{UPGRADE} --dry-run")).contains(SESSIONS) && project.files() == before);
    let output = project.ok(UPGRADE);
    assert!(output.starts_with(&format!("UPGRADE_RECOVERY_OK | {operation} | restored_from:")), "{output}");
    assert_eq!(project.read_json(SESSIONS)["profile"], "记账应用");
    assert!(project.read(value_of(&output, "copy:")).contains("half done"));
}

#[test]
fn so_is_its_unfinished_change_of_departments() {
    let project = Project::from_fixture(EMPTY);
    let names = ["部门表.md", "路由表.md", "会话启动清单.md", "会话启动状态.json", "协议版本.json"];
    let originals: Value = names.into_iter().map(|name| (name, project.read(&layer(name)))).collect();
    let marker = json!({"operation_id": "DEACT-1", "phase": "applying", "originals": originals}).to_string();
    edit_json(&project, SESSIONS, |sessions| sessions["departments"]["设计部"]["active"] = json!(false));
    project.write(&layer(".deactivate-roles-transaction.json"), &marker);
    project.write(&layer(".add-roles-transaction.json"), &marker);
    refused(&project, UPGRADE, 10, "are all there");
    delete(&project, &layer(".add-roles-transaction.json"));
    assert!(project.ok(UPGRADE).starts_with("RECOVERY_OK | DEACT-1 was rolled back\nUPGRADE_OK"));
    assert_eq!(project.read_json(SESSIONS)["departments"]["设计部"]["active"], true);
}
