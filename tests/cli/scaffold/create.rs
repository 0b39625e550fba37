use std::process::Stdio;

use serde_json::json;

use super::*;
use crate::support::{Ran, quote};

pub const MINIMAL: &str = "scaffold . --session-mode auto --allow-without-foundation --create-minimal-foundation \
    --foundation-goal 'Feed a village\n## Boundary\nnone <!--' --foundation-deliverable 'A menu' --foundation-audience Cooks \
    --foundation-acceptance 'All eat' --foundation-resources 'One pot' --foundation-risks Rain";

#[test]
fn a_new_layer_has_every_document_and_pending_sessions() {
    let mut project = Project::new();
    project.set_env("AGENT_TEAM_TEST_NOW", "2026-08-03T10:00+00:00");
    let output = project.ok("scaffold . --profile 记账应用 --session-mode manual --foundation-file ./docs//spec.md");
    assert!(output.starts_with("SCAFFOLD_OK | ") && output.contains("- 审核层 · 测试部 (test)"), "{output}");

    let original = Project::from_fixture("layer-1.4.10-empty");
    for path in original.files().keys() {
        assert!(project.root.join(path).is_file(), "{}", path.display());
    }
    let mut expected = original.read_json(SESSIONS);
    expected["protocol_version"] = json!("2.1.0");
    assert_eq!(project.read_json(SESSIONS), expected);
    assert_eq!(project.read_json(&layer("dispatch-control.json"))["mode"], "normal");
    assert!(project.read("docs/agent-guide.md").contains("受管协议版本:2.1.0"));
    assert!(project.read("docs/progress.md").starts_with("# 项目进度"));
    assert_eq!(fs::read_dir(project.path("docs")).unwrap().count(), 4, "nothing else is left in docs");
    assert!(project.ok(UPGRADE).starts_with("UPGRADE_NOT_NEEDED | protocol:2.1.0"));
}

#[test]
fn an_english_layer_with_every_role_holds_no_chinese() {
    let project = Project::new();
    let roles = project.json("roles")["roles"].as_array().unwrap().clone();
    let ids: Vec<_> = roles.iter().map(|role| role["id"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), 15);
    let output = project.ok(&format!("{CREATE} --language en --roles {}", ids.join(",")));
    for (path, bytes) in project.files().into_iter().chain([("output".into(), output.into_bytes())]) {
        let text = format!("{} {}", path.display(), String::from_utf8(bytes).unwrap());
        assert!(!text.contains(|c| ('\u{3000}'..='\u{ffef}').contains(&c)), "{text}");
    }
    assert!(project.read(&layer("departments/finance/role.md")).contains(roles[14]["duty"].as_str().unwrap()));
}

#[test]
fn roles_says_when_each_is_needed_in_the_layers_language() {
    let english = Project::new().ok("roles");
    assert!(english.contains("security | security | audit\n    The risk gate") && english.is_ascii(), "{english}");
    assert!(scaffolded("").ok("roles").contains("security | 安全部 | 审核层"));
    assert!(scaffolded("").ok("roles").contains("何时需要:涉及隐私"));
}

#[test]
fn each_refusal_has_its_exit_code_and_leaves_nothing() {
    let project = Project::new();
    project.write("docs/blank.md", "\u{feff} \r\n");
    project.write("docs/huge.md", "x".repeat(256 * 1024 + 1));
    project.write("docs/latin.md", b"caf\xe9");
    project.write("notes/collaboration/a.md", "text");
    project.write("docs/brief.MD", "text");
    for (flags, code, cause) in [
        ("--foundation-file docs/none.md", 2, "does not exist"),
        ("--foundation-file docs/blank.md", 2, "is blank"),
        ("--foundation-file docs/huge.md", 2, "256 KiB"),
        ("--foundation-file docs/latin.md", 2, "UTF-8"),
        ("--foundation-file src/app.txt", 2, ".md"),
        ("--foundation-file ../project/docs/spec.md", 2, ".."),
        ("--foundation-file notes/collaboration/a.md", 2, "collaboration folder"),
        ("--foundation-file docs/brief.MD", 2, "--allow-without-foundation"),
        ("--create-minimal-foundation", 2, "exclude each other"),
        ("--foundation-goal x", 2, "--create-minimal-foundation"),
        ("--timezone Mars/Olympus", 2, "--timezone"),
        ("--roles lead,do", 4, "no active audit department"),
        ("--roles ,", 4, "no active management department"),
        ("--roles lead,do,do,review", 4, "twice"),
        (
            "--roles lead,do,ai,wizard,review",
            4,
            "retired: product owns AI behaviour, and dev builds it; there is no role",
        ),
        ("--custom-role legal", 4, "ID:NAME:KIND:DUTY"),
        ("--custom-role boss:老板:management:Rule", 4, "execution or audit"),
        ("--custom-role dev:工程部:execution:Build", 4, "dev is a built-in role"),
        ("--custom-role qa:测试部:audit:Check", 4, "测试部 is a built-in role"),
        ("--custom-role x:../x:audit:Check", 4, "cannot name a folder"),
        ("--custom-role aux:Help:audit:Check", 4, "aux cannot name a folder on Windows"),
        ("--custom-role x:Con:audit:Check", 4, "Con cannot name a folder on Windows"),
        ("--custom-role ../x:X:audit:Check", 4, "the id"),
        ("--custom-role x:X:audit:", 4, "the duty is blank"),
        ("--custom-role a:Law:audit:x --custom-role b:law:audit:y", 4, "already names the role a"),
        ("--add-roles dev --upgrade-collaboration", 4, "exclude one another"),
        ("--deactivate-roles do", 4, "go together"),
        ("--dry-run", 4, "--upgrade-collaboration"),
        ("--add-roles dev", 3, "there is no docs/collaboration"),
        ("--upgrade-collaboration", 3, "there is no docs/collaboration"),
    ] {
        refused(&project, &format!("{CREATE} {flags}"), code, cause);
    }
    refused(&project, "scaffold nowhere", 1, "nowhere");
    refused(&project, "scaffold src/app.txt", 1, "not a folder");
    refused(&project, "scaffold . --roles nobody", 5, "--session-mode");
    refused(&project, "scaffold . --session-mode auto --roles nobody", 2, "--foundation-file docs/spec.md");
    project.ok(&format!("{CREATE} --foundation-file docs/brief.MD --allow-without-foundation --profile ''"));
    assert_eq!(project.read_json(SESSIONS)["profile"], "待确认");
}

#[test]
fn a_retry_writes_nothing_and_anything_else_is_refused() {
    let mut project = Project::new();
    project.set_env("AGENT_TEAM_TEST_NOW", "2027-01-04T10:00+00:00");
    project.ok(CREATE);
    let before = project.files();
    assert!(project.ok(CREATE).lines().next().unwrap().ends_with(" | idempotent"));
    assert!(project.files() == before);
    for flags in ["--roles lead,dev,test", "--language en", "--roles nobody", "--session-mode auto"] {
        refused(&project, &format!("{CREATE} {flags}"), 3, "already exists");
    }
    project.ok("session register --department lead --thread-id first");
    refused(&project, CREATE, 3, "already exists");
}

#[test]
fn a_minimal_foundation_needs_all_six_answers_and_keeps_them_as_text() {
    let project = Project::new();
    delete(&project, "docs");
    let partial = MINIMAL.split(" --foundation-resources").next().unwrap();
    refused(&project, partial, 2, "--foundation-resources is missing; --foundation-risks is missing");
    refused(&project, &format!("{MINIMAL} --foundation-risks {}", "险".repeat(2001)), 2, "the limit is 2000");
    refused(&project, &MINIMAL.replace("--allow-without-foundation", ""), 2, "--allow-without-foundation");
    assert!(!project.path("docs").exists());
    project.write("docs/overview.md", "mine");
    refused(&project, MINIMAL, 2, "docs/overview.md exists");
    delete(&project, "docs");

    project.ok(&format!("{MINIMAL} --language en"));
    let overview = project.read("docs/overview.md");
    assert!(overview.contains("## Goal\n\nFeed a village\n\\## Boundary\nnone &lt;!--\n"), "{overview}");
    assert!(project.read("docs/agent-guide.md").contains("## The foundation"));
}

#[test]
fn the_users_guide_and_progress_file_are_kept_as_they_were_saved() {
    let project = Project::new();
    let guide = "\u{feff}# 我们的指南\r\n\r\n先读这里。";
    project.write("docs/progress.md", b"\xff mine");
    project.write("docs/agent-guide.md", "<!-- agent-team-guide:end -->\n");
    refused(&project, CREATE, 6, "docs/agent-guide.md: it must hold");
    project.write("docs/agent-guide.md", guide);
    project.ok(CREATE);
    let written = project.read("docs/agent-guide.md");
    assert!(written.starts_with(&format!("{guide}\r\n\r\n<!-- agent-team-guide:start -->\r\n")), "{written}");
    assert!(!written.replace("\r\n", "").contains('\n'));
    assert_eq!(fs::read(project.path("docs/progress.md")).unwrap(), b"\xff mine");
}

#[test]
fn a_custom_role_is_a_department_like_any_other() {
    let custom = "--roles 'lead, legal,do' --custom-role 'legal:法务部:audit:Check contracts: <b>all</b>'";
    for (language, folder) in [("zh", "部门/法务部/岗位说明.md"), ("en", "departments/legal/role.md")] {
        let project = scaffolded(&format!("{custom} --language {language}"));
        let role = project.read(&layer(folder));
        assert!(role.contains("# 法务部") && role.contains("Check contracts: &lt;b>all&lt;/b>"), "{role}");
        assert!(role.contains("不修复、不放行") || role.contains("neither fix nor release"), "{role}");
        assert!(project.ok(UPGRADE).starts_with("UPGRADE_NOT_NEEDED"));
    }
    assert_eq!(scaffolded(custom).read_json(SESSIONS)["role_order"], json!(["lead", "legal", "do"]));
}

#[test]
fn a_pinned_zone_decides_the_date() {
    let mut project = Project::new();
    project.set_env("AGENT_TEAM_TEST_NOW", "2027-01-03T20:00+00:00");
    project.ok(&format!("{CREATE} --timezone Asia/Shanghai"));
    assert_eq!(project.read_json(SESSIONS)["created_at"], "2027-01-04");
    assert_eq!(project.read_json(PROTOCOL)["timezone"], "Asia/Shanghai");
    project.ok(&format!("{UPGRADE} --timezone Europe/Oslo"));
    assert_eq!(project.read_json(PROTOCOL)["timezone"], "Europe/Oslo");
}

#[cfg(unix)]
#[test]
fn no_link_is_followed_out_of_the_project() {
    for link in ["docs", LAYER, "docs/spec.md", "docs/progress.md", "docs/agent-guide.md", "docs/.collaboration-build"]
    {
        let project = Project::new();
        let elsewhere = project.outside().join("elsewhere");
        fs::create_dir(&elsewhere).unwrap();
        if project.path(link).exists() {
            delete(&project, link);
        }
        let to = if link.ends_with(".md") { elsewhere.join("new.md") } else { elsewhere.clone() };
        std::os::unix::fs::symlink(to, project.path(link)).unwrap();
        refused(&project, CREATE, 1, "is a link");
        assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0, "{link}");
    }
    let project = Project::new();
    std::os::unix::fs::symlink(&project.root, project.outside().join("door")).unwrap();
    project.ok(&CREATE.replace("scaffold .", "scaffold ../door"));
    assert!(project.path(SESSIONS).is_file());
}

#[test]
fn a_linked_worktree_gets_no_layer_of_its_own() {
    let project = Project::new();
    project.commit("Start");
    project.git("worktree add -q ../side");
    let side = quote(project.outside().join("side"));
    refused(&project, &format!("-C {side} {CREATE}"), 1, "linked worktree");
    project.ok(CREATE);
    project.ok(&format!("scaffold {side} --add-roles dev"));
    assert!(project.path(&layer("部门/开发部")).is_dir() && !project.outside().join("side").join(LAYER).exists());
}

#[test]
fn of_several_creations_at_once_exactly_one_wins() {
    let project = Project::new();
    let start = |role: &str| {
        let mut command = project.command(&format!("{CREATE} --roles lead,{role},review"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let runs = ["do", "dev", "data", "auto", "design", "content"].map(start);
    let runs = runs.map(|child| Ran::from(child.wait_with_output().unwrap()));
    assert_eq!(runs.iter().filter(|ran| ran.code == Some(0)).count(), 1, "{runs:?}");
    assert!(runs.iter().all(|ran| matches!(ran.code, Some(0 | 3 | 7))), "{runs:?}");
    assert_eq!(fs::read_dir(project.path(&layer("部门"))).unwrap().count(), 3);
    assert!(project.ok(UPGRADE).starts_with("UPGRADE_NOT_NEEDED"));
}

#[test]
fn no_second_layer_is_made_within_a_projects_docs() {
    let project = scaffolded("");
    project.write("docs/notes/docs/spec.md", project.read("docs/spec.md"));
    for folder in ["docs", "docs/notes"] {
        project.refused(&format!("-C {folder} {CREATE}"), "which has a layer");
    }
}
