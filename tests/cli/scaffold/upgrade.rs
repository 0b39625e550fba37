//! Upgrading the sample layers, and repairing a current one.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::json;

use super::*;

const LIVED_IN: &str = "layer-1.4.10-lived-in";
const SLICED: &str = "layer-1.5.1-small";

/// The files that the upgrade changed or removed, each of which must be in its backup as it was.
fn upgrade_with_backup(project: &Project) -> (String, Vec<PathBuf>) {
    let before = project.files();
    let output = project.ok(UPGRADE);
    assert!(output.starts_with("UPGRADE_OK | UPGRADE-"), "{output}");
    let (after, backup) = (project.files(), Path::new(value_of(&output, "backup:")));
    let changed: Vec<_> = before.keys().filter(|path| before.get(*path) != after.get(*path)).cloned().collect();
    for path in &changed {
        let copy = path.strip_prefix(LAYER).unwrap_or(Path::new("project-docs-agent-guide.md"));
        assert_eq!(fs::read(backup.join(copy)).unwrap(), before[path], "{}", path.display());
    }
    assert!(project.ok(UPGRADE).starts_with("UPGRADE_NOT_NEEDED") && project.files() == after);
    (output, changed)
}

#[test]
fn a_lived_in_clone_keeps_every_record_and_every_word_of_its_users() {
    let origin = Project::from_fixture(LIVED_IN);
    origin.write(".gitignore", "/build/\n");
    origin.write("AGENTS.md", "Run python3 docs/collaboration/scripts/agent_team_task.py list\n");
    origin.write(&layer("scripts/agent_team_task.py"), "print()\n");
    origin.commit("Weeks of work");
    let project = clone(&origin, "");
    project.write("build/copy.md", "agent_team_task.py");
    let mut sessions = project.read_json(SESSIONS);
    let (output, changed) = upgrade_with_backup(&project);

    for path in changed.iter().map(|path| path.to_string_lossy()) {
        let untouchable =
            ["TASK-", "日志", "交接班文档", "错题集", "眼下的分工"].iter().any(|part| path.contains(part));
        assert!(!untouchable && !Path::new(&*path).iter().any(|part| part == "报告"), "{path}");
    }
    sessions["protocol_version"] = json!("2.1.0");
    assert_eq!(project.read_json(SESSIONS), sessions);
    assert!(!project.path(&layer("scripts")).exists());

    assert_eq!(output.matches("HAND_EDIT_KEPT").count(), 1, "{output}");
    assert_eq!(value_of(&output, "copy:"), layer("README.before-upgrade.md"));
    assert_eq!(project.read(&layer("README.before-upgrade.md")), origin.read(&layer("README.md")));
    assert!(project.read(&layer("README.md")).contains("](README.before-upgrade.md)"));

    let mentioned: Vec<_> = output.lines().filter_map(|line| line.strip_prefix("OLD_SCRIPT_MENTIONED | ")).collect();
    assert_eq!(mentioned[0], "AGENTS.md");
    assert!(mentioned.len() == 7 && mentioned[1..].iter().all(|path| path.ends_with("交接班文档.md")), "{output}");
    let inbox = project.read(&layer("部门/开发部/收件箱.md"));
    assert!(inbox.contains("5E82B1") && !inbox.contains("E51D07") && !inbox.contains(".py"), "{inbox}");
    assert_eq!(project.git("status --porcelain -- docs/collaboration/升级备份 docs/collaboration/.locks"), "");
}

#[test]
fn line_endings_are_no_hand_edit() {
    let origin = Project::from_fixture("layer-1.4.10-empty");
    origin.commit("Add the layer");
    let project = clone(&origin, "-c core.autocrlf=true");
    for path in [SESSIONS, PROTOCOL, &layer("README.md")] {
        project.write(path, format!("\u{feff}{}", project.read(path)));
    }
    let role = layer("部门/开发部/岗位说明.md");
    project.write(&role, project.read(&role).replace('\r', " ").trim_end());
    project.write(&layer("tasks/.gitkeep"), "");
    assert!(!upgrade_with_backup(&project).0.contains("HAND_EDIT_KEPT"));
}

#[test]
fn a_dry_run_lists_what_the_upgrade_changes_and_writes_nothing() {
    let project = Project::from_fixture(LIVED_IN);
    let before = project.files();
    let output = project.ok(&format!("{UPGRADE} --dry-run"));
    assert!(output.starts_with("UPGRADE_DRY_RUN | from:1.4.10 | protocol:2.1.0 | "), "{output}");
    let planned = project.json(&format!("{UPGRADE} --dry-run"))["changes"].as_array().unwrap().clone();
    assert!(project.files() == before && !project.path(&layer(".locks")).exists());
    let replaced = planned.iter().filter(|change| change["action"] != "create");
    let mut replaced: Vec<_> = replaced.map(|change| PathBuf::from(change["path"].as_str().unwrap())).collect();
    replaced.sort();
    assert_eq!(upgrade_with_backup(&project).1, replaced);
}

#[test]
fn the_records_in_the_locks_folder_move_out_and_the_generated_handover_block_goes() {
    let project = Project::from_fixture(SLICED);
    project.write(&layer(".locks/unknown/notes.json"), "{}");
    let moves = [
        ("dispatch-control.json", "dispatch-control.json"),
        ("slice-control.json", "legacy/slice-control.json"),
        ("unknown/notes.json", "legacy/unknown/notes.json"),
    ]
    .map(|(from, to)| (project.read(&layer(&format!(".locks/{from}"))), layer(to)));
    let (output, changed) = upgrade_with_backup(&project);
    assert!(changed.iter().all(|path| !path.to_string_lossy().contains("TASK-")));
    delete(&project, &layer(".locks"));
    for (record, place) in moves {
        assert_eq!(project.read(&place), record);
        assert!(output.contains(&format!(" | {place}\n")), "{output}");
    }
    let handover = project.read(&layer("部门/执行部/交接班文档.md"));
    assert!(
        handover.starts_with("# 执行部 · 交接班文档\n\n> 角色 ID") && handover.contains("Hand-written pitfall"),
        "{handover}"
    );
    assert!(project.read(&layer("部门/执行部/收件箱.md")).contains("A00001"), "a task that 1.5 hid is back");
    assert_eq!(project.read_json(PROTOCOL)["upgrade_identity"]["source_protocol"], "1.4.15");
}

#[test]
fn a_freeze_is_carried_over_and_a_lost_switch_counts_as_frozen() {
    let [frozen, lost] = [SLICED; 2].map(Project::from_fixture);
    edit_json(&frozen, &layer(".locks/dispatch-control.json"), |dispatch| {
        dispatch["history"].as_array_mut().unwrap().pop();
        dispatch["mode"] = json!("frozen");
    });
    delete(&lost, &layer(".locks"));
    for (project, losses) in [(frozen, 0), (lost, 2)] {
        let ran = project.run(UPGRADE);
        assert!(ran.stdout.contains("WORK_MODE | frozen"), "{ran:?}");
        assert_eq!(ran.stderr.matches("RECORD_LOST").count(), losses);
        assert!(project.ok("task work-mode").starts_with("WORK_MODE | frozen"));
    }
}

#[test]
fn what_cannot_be_carried_over_stops_the_upgrade() {
    let journal = layer(".locks/gate-verdict-transaction.json");
    let inbox = layer("部门/执行部/收件箱.md");
    for (path, content, cause) in [
        (journal.as_str(), "{}", "gate-verdict-transaction.json"),
        (&inbox, "# 收件箱\n\n## 待办\n\n- 写价格页\n", "tasks as prose, starting with \"- 写价格页\""),
        (PROTOCOL, r#"{"protocol_version": "2.2.0"}"#, "newer than"),
        (PROTOCOL, "{", "协议版本.json is damaged"),
        (SESSIONS, r#"{"departments": {"统筹部": 7}}"#, "会话启动状态.json is damaged"),
        (SESSIONS, r#"{"departments": {}}"#, "no active management department"),
        (&layer(".locks/dispatch-control.json"), "[]", ".locks/dispatch-control.json is damaged"),
        (&layer("legacy/slice-control.json"), "{}", "a different file"),
    ] {
        let project = Project::from_fixture(SLICED);
        project.write(path, content);
        refused(&project, UPGRADE, 9, cause);
    }
    refused(&Project::from_fixture(SLICED), &format!("{UPGRADE} --language en"), 4, "language is zh");
}

#[test]
fn a_damaged_task_is_named_and_stops_only_itself() {
    let project = Project::from_fixture(LIVED_IN);
    let task = layer("tasks/TASK-20260524-5E82B1.json");
    project.write(&task, "{\"cut");
    let ran = project.run(UPGRADE);
    assert!(ran.stdout.starts_with("UPGRADE_OK") && ran.stderr.contains(&task), "{ran:?}");
    assert_eq!(project.read(&task), "{\"cut");
}

#[cfg(unix)]
#[test]
fn a_link_in_the_layer_is_never_written_through() {
    for link in ["模板", "部门/执行部", "README.md", "tasks"] {
        let project = Project::from_fixture(SLICED);
        fs::rename(project.path(&layer(link)), project.path("moved")).unwrap();
        std::os::unix::fs::symlink(project.path("moved"), project.path(&layer(link))).unwrap();
        refused(&project, UPGRADE, 3, "is a link");
    }
}

#[test]
fn the_upgrade_waits_for_each_lock_of_the_old_scripts() {
    for name in ["project-control.lock", "tasks.lock", "identity.lock"] {
        let project = Project::from_fixture(SLICED);
        let lock = fs::File::open(project.path(&layer(&format!(".locks/{name}")))).unwrap();
        lock.lock().unwrap();
        let mut child = project.command(UPGRADE).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(500));
        edit_json(&project, SESSIONS, |sessions| sessions["profile"] = json!("written under the lock"));
        assert!(child.try_wait().unwrap().is_none(), "{name}");
        drop(lock);
        assert!(child.wait().unwrap().success());
        assert_eq!(project.read_json(SESSIONS)["profile"], "written under the lock");
    }
}

#[test]
fn a_current_layer_gets_back_what_it_lacks() {
    let project = scaffolded("--language en");
    project.ok("session register --department lead --thread-id first");
    project.ok(
        "task enqueue --actor lead/first --department do --title Soup --details D --acceptance-exit A --failure-path F",
    );
    let role = layer("departments/review/role.md");
    project.write(&role, project.read(&role) + "\nAlso taste it.\n");
    let whole = project.files();
    for lost in ["departments/do", "roster.md", "templates", ".gitignore", "mistakes.md"] {
        project.lose(&layer(lost));
    }
    project.lose(&layer("README.md"));
    replace_in(&project, &role, "## Duty", "## My duty");
    let (output, _) = upgrade_with_backup(&project);
    assert!(project.read(value_of(&output, "copy:")).contains("## My duty"));
    delete(&project, &layer("backups"));
    let mut repaired = project.files();
    // It holds the date of the repair.
    let version_file = PathBuf::from(layer("protocol.json"));
    repaired.insert(version_file.clone(), whole[&version_file].clone());
    assert!(repaired == whole);

    project.lose(&layer("protocol.json"));
    upgrade_with_backup(&project);
    project.lose(&layer("sessions.json"));
    refused(&project, UPGRADE, 9, "sessions.json is damaged: it is missing");
}

#[test]
fn a_document_whose_markers_are_broken_is_kept_whole() {
    let project = scaffolded("");
    replace_in(&project, &layer("README.md"), "<!-- agent-team:end -->", "我的话");
    let (output, _) = upgrade_with_backup(&project);
    assert!(project.read(value_of(&output, "copy:")).contains("我的话"));
}

#[test]
fn a_line_typed_into_an_old_inbox_or_a_handovers_block_is_kept_and_named() {
    let (inbox, handover) = (layer("部门/执行部/收件箱.md"), layer("部门/执行部/交接班文档.md"));
    let end = "<!-- agent-team current-slice:end";
    for (path, before, note) in [
        (&inbox, "## 待领取", "## 备忘"),
        (&inbox, "## 待领取", "> 记得回电话"),
        (&inbox, "## 待领取", "# 我的"),
        (&handover, end, "- 记得回电话"),
    ] {
        let project = Project::from_fixture(SLICED);
        replace_in(&project, path, before, &format!("{note}\n{before}"));
        let output = project.ok(UPGRADE);
        assert_eq!(output.matches("HAND_EDIT_KEPT").count(), 1, "{output}");
        assert!(project.read(value_of(&output, "copy:")).contains(note));
    }
    let project = Project::from_fixture(SLICED);
    delete(&project, &layer(".locks/hot-state.json"));
    project.write(&inbox, "# 收件箱\n\n> 记得回电话\n");
    let output = project.ok(UPGRADE);
    let unchecked = output.lines().find(|line| line.starts_with("REPLACED_UNCHECKED")).unwrap();
    assert!(unchecked.contains(&handover) && unchecked.contains(&inbox), "{output}");
}

#[test]
fn a_department_folder_that_was_deleted_is_reported_as_lost() {
    let project = Project::from_fixture(LIVED_IN);
    delete(&project, &layer("部门/开发部"));
    let warnings = project.run(UPGRADE).stderr;
    assert_eq!(warnings.matches("RECORD_LOST").count(), 1, "{warnings}");
    assert!(warnings.contains("开发部/交接班文档.md was missing"), "{warnings}");
}
