//! `install`, `update`, `remove`, `list`, `show` and `recommend`.

use super::*;

const REGISTRY: &str = "workbuddy/plugins/marketplaces/my-experts/.codebuddy-plugin/marketplace.json";
const OWN: &str = "workbuddy/plugins/marketplaces/my-experts/plugins";

#[test]
fn a_package_that_loads_is_installed_whole_with_the_audits_summary() {
    let project = shop();
    let receipt = project.ok("expert install packages/bird-survey-team");
    assert_in_order(
        &receipt,
        &["EXPERT_INSTALLED | bird-survey-team | 0.9.1 | team", "AUD-01", "AUD-11", "3 to 5 times"],
    );
    let files = project.files();
    for (path, bytes) in files.iter().filter_map(|(path, bytes)| Some((path.strip_prefix("packages").ok()?, bytes))) {
        assert!(!path.starts_with(BIRDS) || files[&std::path::Path::new("home/experts").join(path)] == *bytes);
    }
    assert!(project.ok("expert install packages/bird-survey-team").contains("| idempotent"));
    assert!(project.files() == files);
    project.ok("expert remove bird-survey-team");
    assert!(project.ok("expert list").starts_with("EXPERT_LIST | 0"));
    project.refused("expert remove bird-survey-team", "not in library");
    project.refused("expert remove ../../packages", "not in library");
}

#[cfg(target_os = "linux")]
#[test]
fn the_library_is_in_the_data_folder_by_default_and_keeps_modes() {
    use std::os::unix::fs::PermissionsExt;
    let mut project = shop();
    project.set_env("AGENT_TEAM_HOME", " ");
    fs::set_permissions(project.path("packages/coupon-finder/bin/coupon-sync"), fs::Permissions::from_mode(0o755))
        .unwrap();
    project.write("packages/coupon-finder/.env", "A=b");
    project.ok("expert install packages/coupon-finder");
    let installed = project.outside().join("home/.local/share/agent-team/experts/Coupon_Finder");
    let mode = |file: &str| fs::metadata(installed.join(file)).unwrap().permissions().mode();
    assert_eq!((mode("bin/coupon-sync") & 0o100, mode(".env") & 0o777), (0o100, 0o600));
}

#[test]
fn update_reads_each_source_again_and_one_failure_stops_no_other() {
    let project = shop();
    for package in [EDITOR, MENU, BIRDS] {
        project.ok(&format!("expert install packages/{package}"));
    }
    edit_manifest(&project, MENU, |json| json["version"] = "2.0.0".into());
    delete(&project, "packages/menu-planning-team/README.md");
    delete(&project, "packages/bird-survey-team");
    let ran = project.run("expert update --all");
    assert_eq!(ran.code, Some(1));
    assert_in_order(
        &ran.stdout,
        &[
            "EXPERT_UPDATED | menu-planning-team | 2.0.0",
            "replaced 1.0.0",
            "EXPERT_CURRENT | changelog-editor",
            "is gone",
        ],
    );
    assert!(!project.path("home/experts/menu-planning-team/README.md").exists());
    assert!(!project.path("home/.agent-team/backups").exists());
    project.refused("expert update bird-survey-team", "is gone");
    project.refused("expert update nothing", "did not install");
}

#[test]
fn edits_to_an_installed_copy_are_never_lost() {
    let project = shop();
    for command in ["expert update changelog-editor", "expert remove changelog-editor"] {
        project.ok("expert install packages/changelog-editor");
        project.write("home/experts/changelog-editor/mine.md", command);
        append(&project, "packages/changelog-editor/README.md", "more");
        let receipt = project.ok(command);
        let backup = receipt.lines().find_map(|line| line.strip_prefix("the former files are kept in ")).unwrap();
        assert_eq!(project.read(&format!("{backup}/mine.md")), command);
    }
}

#[test]
fn workbuddy_gets_the_package_and_one_entry_and_keeps_all_others() {
    let mut project = shop();
    project.set_env("CODEBUDDY_SESSION_ID", "session-1");
    let theirs = "{\n    \"zeta\": 1.50,\n    \"plugins\": [\n        {\"source\": \"./plugins/别的\", \"name\": \"other\", \"x\": [1]}\n    ]\n}\n";
    project.write(REGISTRY, theirs);
    project.ok("expert install packages/changelog-editor --workbuddy");
    assert_eq!(project.read(&format!("{OWN}/changelog-editor/.created-by-session")), "session-1");
    edit_manifest(&project, EDITOR, |json| json["description"] = "Says \"new\"\\\n.".into());
    project.ok("expert update changelog-editor");
    let entries = project.read_json(REGISTRY)["plugins"].take();
    assert_eq!(column(&entries, "source"), ["./plugins/别的", "./plugins/changelog-editor"]);
    assert_eq!(entries[1]["description"], "Says \"new\"\\\n.");
    assert_eq!(column(&project.json("expert list")["experts"], "source"), ["workbuddy/my-experts"]);
    project.refused("expert remove changelog-editor", "remove changelog-editor --workbuddy");
    project.ok("expert remove changelog-editor --workbuddy");
    assert_eq!(project.read(REGISTRY), theirs);
    project.write(REGISTRY, "{\"plugins\": [");
    project.refused("expert install packages/changelog-editor --workbuddy", "marketplace.json cannot be used");
}

#[test]
fn a_package_written_in_workbuddys_folder_is_registered_where_it_is() {
    let project = shop();
    copy_tree(&fixture("experts/changelog-editor"), &project.path(&format!("{OWN}/changelog-editor")));
    project.ok("expert install changelog-editor --workbuddy");
    assert_eq!(column(&project.read_json(REGISTRY)["plugins"], "name"), [EDITOR]);
    assert!(project.ok("expert remove changelog-editor --workbuddy").contains("the former files are kept"));
}

#[test]
fn installs_at_the_same_time_all_reach_the_registry() {
    let project = shop();
    let start = |package| {
        let mut command = project.command(&format!("expert install packages/{package} --workbuddy"));
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    for mut child in [EDITOR, MENU, BIRDS, COUPONS, EDITOR, MENU].map(start) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(project.read_json(REGISTRY)["plugins"].as_array().unwrap().len(), 4);
}

#[test]
fn marketplaces_are_further_sources_and_a_damaged_package_stops_only_itself() {
    let project = shop();
    let market = "workbuddy/plugins/marketplaces/experts/plugins";
    copy_tree(&fixture("experts/menu-planning-team"), &project.path(&format!("{market}/another-folder")));
    project.write(&format!("{market}/plain/{MANIFEST}"), r#"{"name": "plain"}"#);
    project.write(&format!("{market}/broken/{MANIFEST}"), "{");
    let ran = project.run("expert list");
    assert_in_order(&ran.stdout, &["EXPERT_LIST | 1", "menu-planning-team | team | 1.0.0 | workbuddy/experts"]);
    assert!(ran.stderr.starts_with("EXPERT_UNREADABLE") && ran.stderr.contains("broken"));
    let card = [
        "菜单规划团队",
        "Menus / 菜单",
        "opening prompt",
        "Is this menu balanced?",
        "汤有序",
        "应均衡",
        "钱有数",
        "3 to 5 times",
    ];
    assert_in_order(&project.ok("expert show menu-planning-team"), &card);
    project.refused("expert show plain", "plugin without a persona");
    project.ok("expert install menu-planning-team");
    assert_eq!(project.json("expert show menu-planning-team")["source"], "library");
}

#[test]
fn recommend_ranks_in_both_languages_and_names_the_words() {
    let project = shop();
    for package in [EDITOR, MENU, BIRDS, COUPONS] {
        project.ok(&format!("expert install packages/{package}"));
    }
    for (question, best, word) in [
        ("Can you write the notes for our releases?", EDITOR, "releases"),
        ("帮我写一份发布说明", EDITOR, "发布说明"),
        ("下周食堂吃什么", MENU, "食堂"),
        ("we are planning to count birds", BIRDS, "birds"),
    ] {
        let first = project.json(&format!("expert recommend '{question}'"))["experts"][0].take();
        assert!(first["name"] == best && first["matched"].as_array().unwrap().contains(&word.into()), "{first:#}");
    }
    assert!(project.ok("expert recommend what is the 量子").starts_with("EXPERT_MATCHES | 0"));
    assert!(project.ok("expert recommend plan --limit 1").contains("… and 1 more"));
}

#[test]
fn the_commands_in_a_hint_name_the_folder_that_was_given() {
    let project = shop();
    project.ok(&format!("expert install packages/{EDITOR}"));
    project.write(&format!("plugin/{MANIFEST}"), r#"{"name": "plain"}"#);
    for (arguments, hint) in [
        (format!("expert remove {EDITOR} --workbuddy"), "it is in library: agent-team -C packages expert remove"),
        ("expert remove nobody".to_owned(), "hint: agent-team -C packages expert list"),
        (format!("expert pack {COUPONS}"), "hint: agent-team -C packages expert validate"),
        (format!("expert prompt {EDITOR}:nobody"), "hint: agent-team -C packages expert validate"),
        ("expert show ../plugin".to_owned(), "or team; agent-team -C packages expert new --from"),
        ("scaffold . --session-mode manual".to_owned(), "in agent-team -C packages scaffold --help"),
    ] {
        project.refused(&format!("-C packages {arguments}"), hint);
    }
}
