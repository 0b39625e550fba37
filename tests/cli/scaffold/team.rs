use std::process::Stdio;

use serde_json::json;

use super::*;

const DEACTIVATE: &str = "scaffold . --deactivation-evidence 'The user agreed' --deactivate-roles";

#[test]
fn adding_roles_gives_the_layer_that_creating_with_them_would() {
    let custom = "--custom-role legal:法务部:audit:审合同";
    let [mut grown, mut whole] = [Project::new(), Project::new()];
    grown.set_env("AGENT_TEAM_TEST_NOW", "2027-01-04T10:00+00:00");
    whole.set_env("AGENT_TEAM_TEST_NOW", "2027-01-04T10:00+00:00");
    grown.ok(CREATE);
    let output = grown.ok(&format!("scaffold . --add-roles dev,do {custom}"));
    assert!(output.contains("- 执行层 · 开发部 (dev) · 新增并登记") && output.contains("已存在跳过: do"), "{output}");
    whole.ok(&format!("{CREATE} --roles lead,do,review,dev {custom}"));
    assert!(grown.files() == whole.files());

    assert!(grown.ok(&format!("scaffold . --add-roles {custom}")).contains(" | idempotent\n"));
    assert!(grown.files() == whole.files());
    refused(&grown, "scaffold . --add-roles --custom-role legal:法务部:audit:别的", 4, "a different role legal");
    refused(&grown, "scaffold . --add-roles ,", 4, "names no role");
    refused(&grown, "scaffold . --add-roles data,wizard", 4, "wizard");
    refused(&grown, "scaffold src --add-roles data", 3, "the project above it");
    grown.ok("-C src scaffold . --add-roles data");
}

#[test]
fn a_clone_with_crlf_and_stray_files_is_still_current() {
    let project = scaffolded("");
    project.ok("session register --department lead --thread-id first");
    project.commit("Add the layer");
    assert!(!project.git("ls-files").contains(".locks"));
    let clone = clone(&project, "-c core.autocrlf=true");
    assert!(clone.read(&layer("README.md")).contains("\r\n"));
    clone.write(&layer("tasks/.DS_Store"), "x");
    clone.write(&layer("部门/.DS_Store"), "x");
    let before = clone.files();
    let made = ["部门/执行部/收件箱.md", "部门/检验部/收件箱.md", "部门/统筹部/收件箱.md", "部门表.md"];
    let made = made.map(|file| format!("create | {}\n", layer(file))).concat();
    assert_eq!(clone.ok(UPGRADE), format!("UPGRADE_NOT_NEEDED | protocol:2.1.0\n{made}"));
    let mut after = clone.files();
    after.retain(|path, _| !path.ends_with("收件箱.md") && !path.ends_with("部门表.md"));
    assert!(after == before && clone.path(&layer("部门/执行部/日志")).is_dir());
    assert_eq!(clone.read(&layer("部门表.md")), project.read(&layer("部门表.md")));
    assert!(!clone.ok("scaffold . --add-roles dev").contains("HAND_EDIT_KEPT"));
    assert_eq!(clone.read_json(SESSIONS)["departments"]["统筹部"]["thread_id"], "first");
}

#[test]
fn text_outside_a_block_stays_and_an_edit_inside_is_copied_aside() {
    let project = scaffolded("");
    let routing = layer("路由表.md");
    project.write(&routing, project.read(&routing) + "\n周五不发布。\n");
    replace_in(&project, &routing, "## 统一路由规则", "## 我改的标题");
    let output = project.ok("scaffold . --add-roles dev");
    assert!(project.read(value_of(&output, "copy:")).contains("## 我改的标题"));
    let text = project.read(&routing);
    assert!(text.contains("| 开发部 |") && text.ends_with("\n周五不发布。\n") && !text.contains("我改的"), "{text}");
}

#[test]
fn somebody_elses_folder_is_not_taken_over() {
    let project = scaffolded("");
    project.write(&layer("部门/开发部/岗位说明.md"), "mine");
    refused(&project, "scaffold . --add-roles dev", 3, "is no department's");
}

#[test]
fn a_frozen_or_older_layer_takes_no_new_department() {
    let project = scaffolded("");
    project.ok("session register --department lead --thread-id first");
    project.ok("task freeze-new-work --actor 统筹部/first --evidence 'Too much is open'");
    refused(&project, "scaffold . --add-roles dev", 5, "P0_FREEZE_ACTIVE");
    refused(&Project::from_fixture("layer-1.4.10-empty"), "scaffold . --add-roles data", 3, "--upgrade-collaboration");
}

#[test]
fn a_department_is_deactivated_without_loss_and_can_come_back() {
    let project = scaffolded("--roles lead,do,dev,review");
    let handover = layer("部门/开发部/交接班文档.md");
    project.write(&handover, "我的笔记");
    assert_eq!(project.ok(&format!("{DEACTIVATE} dev")), "DEACTIVATE_ROLES_OK | roles=dev | evidence_recorded=true\n");
    let entry = &project.read_json(SESSIONS)["departments"]["开发部"];
    assert_eq!((&entry["active"], &entry["evidence"]), (&json!(false), &json!("The user agreed")));
    assert!(
        !project.read(&layer("路由表.md")).contains("开发部")
            && !project.read(&layer("会话启动清单.md")).contains("开发部")
    );
    assert!(project.read(&layer("部门表.md")).contains("| 开发部 | `dev` | 待登记 | manual | 已停用 |"));

    let before = project.files();
    assert!(project.ok(&format!("{DEACTIVATE} 开发部")).ends_with(" | idempotent\n") && project.files() == before);
    refused(&project, &format!("{DEACTIVATE} dev --deactivation-evidence Again"), 4, "already deactivated");

    assert!(project.ok("scaffold . --add-roles dev").contains("已重新启用部门:\n- 执行层 · 开发部 (dev)\n"));
    let history = &project.read_json(SESSIONS)["departments"]["开发部"]["lifecycle_history"];
    assert_eq!([&history[0]["event"], &history[1]["event"]], ["deactivated", "reactivated"]);
    assert_eq!(project.read(&handover), "我的笔记");
}

#[test]
fn a_department_that_is_needed_or_busy_stays() {
    let project = scaffolded("--roles lead,do,dev,data,review");
    project.ok("session register --department lead --thread-id first");
    project.ok("session register --department dev --thread-id second");
    let receipt = project.ok("task enqueue --actor 统筹部/first --department data --title T --details D \
         --acceptance-exit A --failure-path F");
    let task = crate::support::field(&receipt, 1);
    for (roles, cause) in [
        ("lead", "is the lead"),
        ("review", "no active audit department"),
        ("growth", "no department"),
        ("do,dev", "still has a session"),
        ("data", &task),
        ("do --deactivation-evidence ' '", "is blank"),
    ] {
        refused(&project, &format!("{DEACTIVATE} {roles}"), 4, cause);
    }
    project.ok(&format!("task resolve {task} --actor 统筹部/first --state abandoned --reason R --evidence E"));
    project.ok(&format!("{DEACTIVATE} data"));
}

#[test]
fn changes_of_team_and_registrations_at_once_all_last() {
    let project = scaffolded("");
    let adds = ["dev", "data", "auto"].map(|role| format!("scaffold . --add-roles {role}"));
    let registrations =
        ["lead", "do", "review"].map(|role| format!("session register --department {role} --thread-id t-{role}"));
    let start = |line: &String| project.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = adds.iter().chain(&registrations).map(start).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    let sessions = project.read_json(SESSIONS);
    let departments = sessions["departments"].as_object().unwrap();
    assert_eq!((departments.len(), departments.values().filter(|entry| entry["step"] == "registered").count()), (6, 3));
}

#[test]
fn two_clones_merge_their_tasks_and_logs_without_conflict() {
    let project = scaffolded("");
    project.ok("session register --department lead --thread-id first");
    project.commit("Add the layer");
    let other = clone(&project, "");
    for (side, word) in [(&project, "ours"), (&other, "theirs")] {
        side.ok(&format!(
            "task enqueue --actor 统筹部/first --department do --title {word} --details D \
             --acceptance-exit A --failure-path F"
        ));
        side.ok(&format!(
            "log append --department do --type MILESTONE --initiator agent --fact {word} --result R \
             --pointer docs/spec.md"
        ));
        side.commit(word);
    }
    project.git(&format!("pull -q --no-rebase --no-edit {} main", crate::support::quote(&other.root)));
    let week = fs::read_dir(project.path(&layer("部门/执行部/日志"))).unwrap().next().unwrap().unwrap().path();
    for text in [fs::read_to_string(week).unwrap(), project.ok("task list")] {
        assert!(text.contains("ours") && text.contains("theirs"), "{text}");
    }
}

#[test]
fn a_numbered_role_is_a_second_department_with_the_same_rules() {
    for (language, given, first, second) in [
        ("en", "dev2,test2", "departments/dev/role.md", "departments/dev2/role.md"),
        ("zh", "开发部2,test2", "部门/开发部/岗位说明.md", "部门/开发部2/岗位说明.md"),
    ] {
        let team = Project::team_with(&format!("--language {language}"), &["lead", "dev", "test"]);
        team.ok(&format!("scaffold . --add-roles {given}"));
        let rules = |file: &str| team.read(&layer(file)).replace("dev2", "dev").replace("开发部2", "开发部");
        let [first, second] = [first, second].map(rules);
        assert!(first.lines().filter(|line| !line.starts_with("<!--")).all(|line| second.contains(line)), "{second}");
        team.claimed("dev", "");
        team.claimed("dev2", "");
        assert_eq!(team.task(&team.enqueue("test2", ""))["completion_class"], "audit");
        assert_eq!(team.json("scaffold . --add-roles dev2")["idempotent"], true);
        team.refused("scaffold . --add-roles lead2", "only one lead");
    }
}
