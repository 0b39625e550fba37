//! `setup`: only our own entries change, and they go again without a trace.

use serde_json::json;

use crate::support::Project;

const HOSTS: [&str; 3] = ["claude", "codex", "codebuddy"];
const SKILL: &str = ".claude/skills/agent-team/SKILL.md";
const SETTINGS: &str = "// mine\n{\n\t\"model\": \"opus\", // why\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t\
    {\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}\n\t\t]\n\t}\n}\n";
const SERVERS: &str = "{\n    \"mcpServers\": {\n        \"db\": {\"command\": \"db\"}\n    }\n}\n";
const CONFIG: &str = "a.x = 1 # why\nmodel   = 'o'\na.y = 2\n\n[mcp_servers.db]\ncommand = 'db'\n# last\n";

/// A project whose owner has settings for every host, each saved through `save`.
fn lived_in(save: impl Fn(&str) -> String) -> Project {
    let project = Project::new();
    for path in [".claude/settings.json", ".codex/hooks.json", ".codebuddy/settings.json"] {
        project.write(path, save(SETTINGS));
    }
    for path in ["CLAUDE.md", "AGENTS.md", "CODEBUDDY.md"] {
        project.write(path, save("# 我的\n\nBe brief.\n"));
    }
    project.write(".mcp.json", save(SERVERS));
    project.write(".codex/config.toml", save(CONFIG));
    project
}

fn backup_named_in(receipt: &str) -> &str {
    receipt.lines().find_map(|line| line.split_once("your text is kept in ")).expect(receipt).1
}

#[test]
fn a_subfolder_of_a_repository_without_a_layer_is_named() {
    let project = Project::new();
    project.commit("start");
    assert!(!project.run("setup --host claude").stderr.contains("SETUP_IN_SUBFOLDER"));
    let warning = project.run("-C src setup --host claude").stderr;
    assert!(warning.contains("SETUP_IN_SUBFOLDER") && warning.contains(project.path("src").to_str().unwrap()));
}

#[test]
fn each_host_gets_its_four_parts_and_no_permission() {
    let hook = json!([{"hooks": [{"type": "command", "command": "agent-team hook", "timeout": 10}]}]);
    let server = json!({"mcpServers": {"agent-team": {"type": "stdio", "command": "agent-team", "args": ["mcp"]}}});
    for (host, skills, instructions, hooks) in [
        ("claude", ".claude/skills", "CLAUDE.md", ".claude/settings.json"),
        ("codex", ".agents/skills", "AGENTS.md", ".codex/hooks.json"),
        ("codebuddy", ".codebuddy/skills", "CODEBUDDY.md", ".codebuddy/settings.json"),
    ] {
        let project = Project::new();
        let receipt = project.ok(&format!("setup --host {host}"));
        assert!(receipt.starts_with(&format!("SETUP_OK | {host} | ")) && receipt.contains("- trust this"), "{receipt}");
        assert!(project.read(&format!("{skills}/agent-team/SKILL.md")).starts_with("---\nname: agent-team\n"));
        assert!(project.read(instructions).contains("agent-team onboard"));
        let mut expected = json!({"hooks": {"SessionStart": hook, "Stop": hook}});
        if host == "claude" {
            expected["hooks"]["SessionEnd"] = hook.clone();
        }
        assert_eq!(project.read_json(hooks), expected);
        if host == "codex" {
            let table = "[mcp_servers.agent-team]\ncommand = \"agent-team\"\nargs = [\"mcp\"]\n";
            assert_eq!(project.read(".codex/config.toml"), table);
        } else {
            assert_eq!(project.read_json(".mcp.json"), server);
        }
        assert!(!project.outside().join("home").exists());

        project.ok(&format!("setup --host {host} --remove"));
        assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 2, "only docs and src are left");
    }
}

#[test]
fn the_users_files_come_back_byte_for_byte_however_they_were_saved() {
    let savings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
    ];
    for save in savings {
        let project = lived_in(save);
        let before = project.files();
        for host in HOSTS {
            project.ok(&format!("setup --host {host}"));
        }
        let installed = project.files();
        let settings = project.read(".claude/settings.json");
        assert!(settings.contains("\t\"model\": \"opus\", // why") && settings.contains("say done"), "{settings}");
        assert!(project.read(".codex/config.toml").starts_with(&save(CONFIG)));
        for path in before.keys().map(|path| path.to_str().unwrap()) {
            let text = project.read(path);
            assert!(!text.contains('\r') || !text.replace("\r\n", "").contains('\n'), "{path} mixes line endings");
        }
        for host in HOSTS {
            assert!(project.ok(&format!("setup --host {host}")).contains("changes=0 | idempotent"));
        }
        assert!(project.files() == installed);
        for host in HOSTS {
            project.ok(&format!("setup --host {host} --remove"));
        }
        assert!(project.files() == before, "{:?}", project.files().keys());
    }
}

#[test]
fn what_the_user_wrote_on_one_line_stays_on_one_line() {
    let mine = r#"{"hooks": [{"type": "command", "command": "say 好"}]}"#;
    for settings in [
        r#"{"model":"opus"}"#.to_owned(),
        format!("{{\n  \"hooks\": {{ \"PreToolUse\": [{mine}], }}\n}}\n"),
        format!("{{\"hooks\":{{\"Stop\":[{mine}]}},\"model\":\"opus\"}}\n"),
    ] {
        let project = Project::new();
        project.write(".claude/settings.json", &settings);
        project.ok("setup --host claude");
        let installed = project.read(".claude/settings.json");
        assert_eq!(installed.matches("agent-team hook").count(), 3);
        assert_eq!(installed.lines().count(), settings.lines().count(), "{installed}");
        project.ok("setup --host claude --remove");
        assert_eq!(project.read(".claude/settings.json"), settings);
    }
}

#[test]
fn a_clone_with_crlf_line_endings_is_up_to_date() {
    let project = Project::new();
    for host in HOSTS {
        project.ok(&format!("setup --host {host} --language en"));
    }
    project.commit("set up");
    project.git("clone -q -c core.autocrlf=true . ../clone");
    assert!(project.read("../clone/CLAUDE.md").contains("\r\n"));
    for host in HOSTS {
        assert!(project.ok(&format!("-C ../clone setup --host {host}")).contains("changes=0"));
    }
    for host in HOSTS {
        project.ok(&format!("-C ../clone setup --host {host} --remove"));
    }
    assert_eq!(std::fs::read_dir(project.path("../clone")).unwrap().count(), 3, "only .git, docs and src are left");
}

#[test]
fn a_dry_run_names_the_same_changes_and_makes_none() {
    let project = lived_in(str::to_owned);
    for command in ["setup --host codex", "setup --host codex --remove"] {
        let before = project.files();
        let planned = project.json(&format!("{command} --dry-run"));
        assert!(project.files() == before);
        assert_eq!(planned["changes"], project.json(command)["changes"]);
        assert!(project.files() != before);
    }
}

#[test]
fn settings_that_cannot_be_used_are_all_named_and_nothing_is_written() {
    let deep = "[".repeat(100_000);
    for (host, path, content, cause) in [
        ("claude", ".claude/settings.json", "{\"a\": 1 \"b\": 2}", "not JSON"),
        ("claude", ".claude/settings.json", &deep, "not JSON"),
        ("claude", ".claude/settings.json", "[]", "not a JSON object"),
        ("claude", ".claude/settings.json", "{\"hooks\": []}", "hooks is not an object"),
        ("claude", ".claude/settings.json", "{\"hooks\": {\"Stop\": {}}}", "Stop is not a list"),
        ("claude", ".claude/settings.json", "{\"hooks\": {}, \"hooks\": {}}", "hooks twice"),
        ("claude", ".mcp.json", "{\"mcpServers\": {\"agent-team\": {\"command\": \"x\"}}}", "another program"),
        ("claude", "CLAUDE.md", "<!-- agent-team-setup:start -->\n", "once each"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "on line 2"),
        ("codex", ".codex/config.toml", "mcp_servers = 1\n", "not a table"),
    ] {
        let project = Project::new();
        project.write(path, content);
        assert!(project.refused(&format!("setup --host {host}"), cause).contains(path));
    }
    let project = Project::new();
    project.write(".mcp.json", "{");
    project.write(".claude/settings.json", [0xff, 0xfe, b'{', 0]);
    assert!(project.refused("setup --host claude", ".mcp.json").contains("settings.json is not UTF-8"));
    project.refused("setup --host claude --remove", ".mcp.json");
}

#[test]
fn a_server_that_two_hosts_share_stays_until_the_last_is_removed() {
    let project = Project::new();
    project.ok("setup --host claude");
    project.ok("setup --host codebuddy");
    project.ok("setup --host claude --remove");
    assert!(project.read(".mcp.json").contains("agent-team") && !project.path(".claude").exists());
    project.ok("setup --host codebuddy --remove");
    assert!(!project.path(".mcp.json").exists());
}

#[test]
fn a_new_instructions_file_does_not_hide_the_users_agents_file() {
    let project = Project::new();
    project.write("AGENTS.md", "Be brief.\n");
    project.write("CODEBUDDY.md", "My own rules.\n");
    project.ok("setup --host claude");
    project.ok("setup --host codebuddy");
    assert!(project.read("CLAUDE.md").contains("\n@AGENTS.md\n"));
    assert!(!project.read("CODEBUDDY.md").contains("@AGENTS.md"), "it was hidden by the user's choice");
    assert_eq!(project.read("AGENTS.md"), "Be brief.\n");
}

#[test]
fn an_entry_that_the_user_adjusted_is_kept_and_copied_before_removal() {
    let inline = "mcp_servers = { db = { command = 'db' } }\n";
    for (host, path, start, from, to) in [
        ("claude", ".mcp.json", SERVERS, "\"command\": \"agent-team\"", "\"command\": \"/opt/bin/agent-team\""),
        ("claude", ".claude/settings.json", SETTINGS, "\"timeout\": 10", "\"timeout\": 30"),
        ("codex", ".codex/config.toml", CONFIG, "args = [\"mcp\"]", "args = [\"mcp\"]\nenabled = false"),
        ("codex", ".codex/config.toml", inline, "args = [\"mcp\"]", "args = [\"mcp\"], enabled = false"),
    ] {
        let project = Project::new();
        project.write(path, start);
        project.ok(&format!("setup --host {host}"));
        let adjusted = project.read(path).replace(from, to);
        assert!(adjusted.contains(to));
        project.write(path, &adjusted);
        assert!(project.ok(&format!("setup --host {host}")).contains("changes=0"));

        let receipt = project.ok(&format!("setup --host {host} --remove"));
        assert_eq!(project.read(backup_named_in(&receipt)), adjusted);
        let left = project.read(path);
        assert!(!left.contains("agent-team") && !left.contains("enabled") && left.contains("command"), "{left}");
        project.commit("all");
        assert!(!project.git("ls-files").contains("setup-backups"));
    }
}

#[test]
fn a_skill_keeps_the_users_words_or_a_copy_of_them() {
    let project = Project::new();
    project.write(SKILL, "---\nname: agent-team\n---\nAn older skill.\n");
    let receipt = project.ok("setup --host claude");
    assert!(project.read(backup_named_in(&receipt)).contains("An older skill."));

    project.write(SKILL, project.read(SKILL) + "Our own addition.\n");
    assert!(!project.ok("setup --host claude --language en").contains("kept in"));
    let skill = project.read(SKILL);
    assert!(skill.contains("description: Run a project") && skill.ends_with("Our own addition.\n"));

    project.write(SKILL, skill.replace("# Agent team", "# Edited"));
    let receipt = project.ok("setup --host claude");
    assert!(project.read(backup_named_in(&receipt)).contains("# Edited"));
    assert_eq!(project.read(SKILL), skill);

    project.write(".claude/skills/agent-team/notes.md", "mine");
    let receipt = project.ok("setup --host claude --remove");
    assert_eq!(project.read(backup_named_in(&receipt)), skill);
    assert_eq!(project.read(".claude/skills/agent-team/notes.md"), "mine");
}

#[test]
fn it_installs_at_the_top_of_the_project_in_the_layers_language() {
    let project = Project::new();
    project.ok("scaffold . --roles lead,do,review --session-mode manual --foundation-file docs/spec.md --language en");
    project.ok("-C src setup --host claude");
    assert!(project.read(SKILL).contains("# Agent team"));
}

#[test]
fn the_home_folder_is_refused_and_a_missing_program_is_pointed_out() {
    let mut project = Project::new();
    project.set_env("PATH", "");
    assert!(project.run("setup --host claude").stderr.starts_with("SETUP_NOT_ON_PATH | "));
    let root = project.root.to_str().unwrap().to_owned();
    project.set_env("HOME", &root);
    project.refused("setup --host codex", "home folder");
}

#[cfg(debug_assertions)]
#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_fault_at_any_point_leaves_whole_files_and_a_retry_finishes() {
    use crate::support::faults::{Fault, sweep};

    let (fresh, installed) = (lived_in(str::to_owned), lived_in(str::to_owned));
    installed.ok("setup --host codex");
    installed.write("AGENTS.md", installed.read("AGENTS.md").replace("## agent-team", "## Edited"));
    for (start, command) in [(fresh, "setup --host codex"), (installed, "setup --host codex --remove")] {
        let clean = start.duplicate();
        clean.ok(command);
        let (before, after) = (start.files(), clean.files());
        let check = |project: &Project, ran: &crate::support::Ran, fault| {
            assert_ne!(ran.code, Some(0), "{ran:?}");
            let now = project.files();
            for path in before.keys().chain(after.keys()) {
                assert!([before.get(path), after.get(path)].contains(&now.get(path)), "{path:?}: {ran:?}");
            }
            assert!(fault == Fault::Abort || now == before || now == after, "{ran:?}");
            project.ok(command);
            assert!(project.files() == after, "{:?} after {ran:?}", project.files().keys());
        };
        sweep(|| start.duplicate(), command, check);
    }
}

#[cfg(unix)]
mod links {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_linked_settings_file_stays_a_link_with_its_mode() {
        for (target, content) in [("../dotfiles/claude.json", SETTINGS), ("shared/claude.json", "{}\n")] {
            let project = Project::new();
            project.write(target, content);
            std::fs::set_permissions(project.path(target), PermissionsExt::from_mode(0o600)).unwrap();
            std::fs::create_dir(project.path(".claude")).unwrap();
            symlink(project.path(target), project.path(".claude/settings.json")).unwrap();

            assert!(project.ok("setup --host claude").contains("update | .claude/settings.json | link to "));
            assert!(project.read(target).contains("agent-team hook"));
            project.ok("setup --host claude --remove");
            assert!(project.path(".claude/settings.json").is_symlink());
            assert_eq!(project.read(target), content);
            assert_eq!(project.path(target).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }

    #[test]
    fn hosts_that_share_files_through_links_get_one_block_and_one_skill() {
        let project = Project::new();
        project.write("AGENTS.md", "Be brief.\n");
        symlink("AGENTS.md", project.path("CLAUDE.md")).unwrap();
        project.ok("setup --host codex");
        std::fs::create_dir(project.path(".claude")).unwrap();
        symlink("../.agents/skills", project.path(".claude/skills")).unwrap();
        let instructions = project.read("AGENTS.md");

        project.ok("setup --host claude");
        project.ok("setup --host codex --remove");
        assert_eq!(project.read("CLAUDE.md"), instructions);
        assert!(project.path(SKILL).is_file());
        project.ok("setup --host claude --remove");
        assert_eq!(project.read("CLAUDE.md"), "Be brief.\n");
        assert!(project.path(".claude/skills").is_dir() && !project.path(SKILL).exists());
    }

    #[test]
    fn a_link_into_a_hosts_user_level_settings_is_refused() {
        for (link, target) in [
            (".claude/settings.json", "../home/.claude/settings.json"),
            (".mcp.json", "../home/.claude.json"),
            (".mcp.json", "../moved/mcp.json"),
            (".claude/settings.json", "../dotfiles/settings.json"),
        ] {
            let mut project = Project::new();
            project.set_env("CLAUDE_CONFIG_DIR", project.outside().join("moved").to_str().unwrap());
            for file in [target, "../dotfiles/settings.json", "../home/.codebuddy/other.json", ".claude/other.json"] {
                project.write(file, "{}\n");
            }
            symlink("../../dotfiles/settings.json", project.path("../home/.codebuddy/settings.json")).unwrap();
            symlink(project.path(target), project.path(link)).unwrap();
            project.refused("setup --host claude", "user-level settings");
            assert_eq!(project.read(target), "{}\n");
        }
    }

    #[test]
    fn a_link_cannot_steer_a_write_into_other_files() {
        for (link, target, cause) in [
            ("CLAUDE.md", "../elsewhere/.profile", "another kind of file"),
            (".claude", "../elsewhere", "linked folder outside"),
            (".mcp.json", "../elsewhere/missing.json", "link to nothing"),
            ("CLAUDE.md", ".git/config", "into .git"),
        ] {
            let project = Project::new();
            project.commit("start");
            project.write("../elsewhere/.profile", "mine\n");
            symlink(target, project.path(link)).unwrap();
            project.refused("setup --host claude", cause);
            assert_eq!(project.read("../elsewhere/.profile"), "mine\n");
            assert_eq!(std::fs::read_dir(project.path("../elsewhere")).unwrap().count(), 1);
        }
    }
}

#[test]
fn hosts_that_share_files_are_set_up_together_and_removed_one_by_one() {
    let project = Project::new();
    project.write("opencode.json", "{\n  // mine\n  \"model\": \"a/b\"\n}\n");
    let before = project.files();
    let hosts = ["opencode", "qwen", "gemini", "copilot", "claude", "codex"];
    let receipts = hosts.map(|host| project.ok(&format!("setup --host {host}")));
    assert_eq!(
        Vec::from_iter(receipts[1].lines().filter(|it| it.contains("settings"))),
        ["create | .qwen/settings.json"]
    );
    assert!(project.read("opencode.json").contains(r#""command": ["agent-team", "mcp"]"#));
    let gemini = project.read_json(".gemini/settings.json");
    assert_eq!(gemini["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"], 10_000);
    assert_eq!(gemini["mcpServers"]["agent-team"]["command"], "agent-team");

    for (place, host) in hosts.iter().enumerate() {
        project.ok(&format!("setup --host {host} --remove"));
        for other in &hosts[place + 1..] {
            assert!(project.ok(&format!("setup --host {other} --dry-run")).contains("changes=0"), "{host}, {other}");
        }
    }
    assert!(project.files() == before);
    project.refused("setup --host acp", "no settings that setup knows");
}
