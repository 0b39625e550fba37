//! `new`, `avatars` and `pack`.

use super::*;

/// Fills every gap as an author would, with different words for each kind of gap.
fn fill_gaps(project: &Project, package: &str) {
    for (path, bytes) in project.files().into_iter().filter(|(path, _)| path.starts_with(package)) {
        let text = String::from_utf8(bytes).unwrap().replace("[TODO: ", "[");
        project.write(path.to_str().unwrap(), text);
    }
}

#[test]
fn a_new_package_lacks_nothing_but_its_marked_gaps_and_images() {
    let project = shop();
    for (name, flags) in [
        ("one", "agent"),
        ("two", "agent --language en"),
        ("three", "team"),
        ("four-team", "team --language en --member aa --member bb"),
    ] {
        project.ok(&format!("expert new {name} --category 04-DataAI --type {flags}"));
        let (code, unfilled) = verdict(&project, name);
        assert_eq!((code, rules(&unfilled)), (1, ["AVA-01", "PKG-07"].into()), "{unfilled:#}");
        assert!(unfilled["gaps"].as_array().unwrap().len() > 20);
        fill_gaps(&project, name);
        assert_eq!(verdict(&project, name).0, 0);
    }
    assert_in_order(&project.read("one/agents/one.md"), &["## 核心能力", "## 工作流程", "## 输出规范", "## 注意事项"]);
    let lead = [
        "maxTurns: 150",
        "主理人",
        "## 团队成员",
        "| analyst |",
        "## 路由",
        "（SOP）",
        "最终报告",
        "（铁律）",
        "严禁行为",
        "## 协作规则",
    ];
    assert_in_order(&project.read("three/agents/three-team-lead.md"), &lead);
    assert_eq!(
        project.read_json(&format!("four-team/{MANIFEST}"))["teamInfo"]["memberAgents"],
        serde_json::json!(["aa", "bb"])
    );
    project.refused("expert new one --type agent", "already exists");
    project.refused("expert new ../Bad --type agent --member x", "--member goes with");
}

#[test]
fn new_takes_the_agents_and_skills_of_a_project_but_no_tools_or_secrets() {
    let project = shop();
    project.write(
        "old/.claude/agents/Code Reviewer.md",
        "---\ndescription: Reviews: carefully\ntools: Bash\n---\nRead the diff.\n",
    );
    project.write("old/.claude/agents/tester.md", "Run the tests.");
    project.write("old/.claude/skills/lint/SKILL.md", "Lint it.");
    project.write("old/.claude/skills/lint/.env", "KEY=1");
    project.ok("expert new code-team --type team --from old");
    let reviewer = project.read("code-team/agents/code-reviewer.md");
    assert_in_order(&reviewer, &["Reviews: carefully", "Read the diff.", "SendMessage"]);
    assert!(!reviewer.contains("tools") && !project.path("code-team/skills/lint/.env").exists());
    assert_eq!(project.read_json(&format!("code-team/{MANIFEST}"))["skills"][0], "./skills/lint");
    fill_gaps(&project, "code-team");
    assert_eq!(verdict(&project, "code-team").0, 0);

    project.ok("expert new editor --type agent --from packages/changelog-editor");
    assert!(project.ok("expert prompt editor").contains("Put each subject in exactly one group."));
    project.refused("expert new none --type agent --from src", "has no agents");
}

#[test]
fn avatar_prompts_come_from_each_agents_own_file() {
    let project = shop();
    let single = project.json("expert avatars packages/changelog-editor");
    let [prompt] = column(&single["images"], "prompt")[..] else { panic!("{single}") };
    let suffix =
        "Bust shot, facing forward. Clean simple blue-purple-toned background. High quality, professional, natural.";
    assert_in_order(
        prompt,
        &["Professional cartoon-style illustration avatar,", "温知新", "识别破坏性改动", "读完给出的提交记录", suffix],
    );
    assert!(!prompt.contains("consistent art style"));

    let team = project.json("expert avatars packages/menu-planning-team");
    let prompts = column(&team["images"], "prompt");
    assert_eq!(prompts.len(), 4);
    assert!(prompts.iter().all(|prompt| prompt.contains("consistent art style") && prompt.contains("navy slate-blue")));
    assert_in_order(prompts[0], &["weekly menu", "Phase 1", "Cost Estimator", "team composition."]);
    assert!(prompts[2].contains("过敏原") && !prompts[3].contains("过敏原"));
}

#[test]
fn missing_avatars_are_listed_in_the_readme_until_they_exist() {
    let project = shop();
    let readme = "packages/bird-survey-team/README.md";
    project.write(readme, "# Mine\n");
    assert!(project.ok("expert avatars packages/bird-survey-team").contains("Clean simple background."));
    assert_eq!(project.read(readme), "# Mine\n");
    for _ in 0..2 {
        project.ok("expert avatars packages/bird-survey-team --readme");
    }
    assert_eq!(project.read(readme).matches("avatars/").count(), 1);
    assert_in_order(&project.read(readme), &["# Mine", "avatars/tally-keeper.png", "Tally Keeper"]);
    project.write("packages/bird-survey-team/avatars/tally-keeper.png", "image");
    project.ok("expert avatars packages/bird-survey-team --readme");
    assert_eq!(project.read(readme), "# Mine\n");
}

#[test]
fn pack_is_reproducible_and_leaves_out_what_is_private() {
    let project = shop();
    project.write("packages/changelog-editor/.mcp.json", r#"{"mcpServers": {}}"#);
    project.ok("expert pack packages/changelog-editor");
    let first = fs::read(project.path("changelog-editor.zip")).unwrap();
    for file in [
        ".env",
        "node_modules/a.js",
        "skills/group-commits/__pycache__/a.pyc",
        "Thumbs.db",
        "dist/a",
        ".created-by-session",
    ] {
        project.write(&format!("packages/{EDITOR}/{file}"), "x");
    }
    append(&project, "packages/changelog-editor/README.md", "");
    for _ in 0..2 {
        project.ok("expert pack packages/changelog-editor -o packages/changelog-editor/out.zip");
    }
    assert!(fs::read(project.path("packages/changelog-editor/out.zip")).unwrap() == first);
    let archive = zip::ZipArchive::new(std::io::Cursor::new(first)).unwrap();
    let names: Vec<_> = archive.file_names().map(|name| name.unwrap().replace("changelog-editor/", "")).collect();
    let expected = [
        MANIFEST,
        ".mcp.json",
        "README.md",
        "agents/changelog-editor.md",
        "avatars/expert.png",
        "skills/group-commits/SKILL.md",
    ];
    assert_eq!(names, expected);
    assert_eq!(verdict(&project, "changelog-editor.zip").0, 0);
}

#[test]
fn pack_refuses_an_invalid_package_a_secret_and_somebody_elses_file() {
    let project = shop();
    project.refused("expert pack packages/bird-survey-team", "TEAM-04");
    project.refused("expert pack packages/changelog-editor -o docs/spec.md", "not an earlier build");
    project.write("packages/changelog-editor/.mcp.json", project.read("packages/coupon-finder/.mcp.json"));
    assert!(!project.refused("expert pack packages/changelog-editor", ".mcp.json:9").contains("not-a-real-key"));
    project.ok("expert pack packages/changelog-editor --allow-secrets");
}

#[cfg(unix)]
#[test]
fn a_package_made_in_an_empty_folder_is_there_for_a_shell_that_stands_in_it() {
    use std::os::unix::fs::MetadataExt;
    let project = with_library(Project::new());
    fs::create_dir(project.path("here")).unwrap();
    let folder = || fs::metadata(project.path("here")).unwrap().ino();
    let before = folder();
    let mut new = project.command("expert new poet --type agent --output .");
    assert!(new.current_dir(project.path("here")).output().unwrap().status.success());
    assert_eq!(folder(), before);
    project.ok("expert new poet --type agent");
    let names = |folder: &str| {
        let entries = project.path(folder).read_dir().unwrap();
        entries.map(|entry| entry.unwrap().file_name()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(names("here"), names("poet"));
    assert_eq!(project.read(&format!("here/{MANIFEST}")), project.read(&format!("poet/{MANIFEST}")));
}
