//! `init`: from an empty folder, or an older team, to one that can run.

use crate::support::faults::sweep;
use crate::support::{LAYER, Project, Ran};

fn departments(project: &Project) -> serde_json::Value {
    let file = if project.path(&format!("{LAYER}/sessions.json")).exists() {
        "sessions.json"
    } else {
        "会话启动状态.json"
    };
    project.read_json(&format!("{LAYER}/{file}"))["role_order"].clone()
}

#[test]
fn flags_alone_make_a_team_that_takes_a_request() {
    let project = Project::empty();
    let line = "init --yes --goal 'A price list for a bakery' --host claude";
    let printed = project.ok(line);
    assert!(printed.starts_with("INIT_OK | ") && printed.trim_end().ends_with("agent-team run"), "{printed}");
    assert_eq!(project.read("docs/spec.md"), "# Goal\n\nA price list for a bakery\n");
    assert_eq!(departments(&project), serde_json::json!(["lead", "do", "review"]));
    assert!(project.read(".mcp.json").contains("agent-team"));
    assert!(project.ok("doctor").starts_with("DOCTOR_OK"));

    let before = project.files();
    project.ok(line);
    assert!(project.files() == before, "a second init changes nothing");
    project.ok("tell 'Start with the breads'");
}

#[test]
fn the_proposal_follows_the_goals_language_and_the_kind_of_project() {
    let project = Project::new();
    project.write("docs/spec.md", "# 目标\n\n一个家庭记账本。\n");
    let made = project.json("init --yes --no-hosts");
    assert_eq!([&made["language"], &made["roles"], &made["goal"]], ["zh", "lead,dev,test", "一个家庭记账本。"]);
    assert_eq!(project.read("docs/spec.md"), "# 目标\n\n一个家庭记账本。\n");
}

#[test]
fn without_a_terminal_it_never_waits_and_writes_nothing_unasked() {
    let project = Project::empty();
    assert!(project.refused("init --no-hosts", "a team needs a goal").contains("--goal"));
    let ran = project.run("init --no-hosts --goal 'A price list'");
    assert!(ran.code != Some(0) && ran.stderr.contains("Departments: lead, do, review"), "{ran:?}");
    assert!(ran.stderr.contains("with --yes") && project.files().is_empty(), "{ran:?}");
}

#[test]
fn bad_input_is_named_before_anything_is_written() {
    let project = Project::new();
    project.refused("init --yes --no-hosts --goal 'Something else'", "is never replaced");
    project.refused("init --yes --no-hosts --roles lead,wizard", "wizard");
    project.refused("init --yes --no-hosts --foundation-file docs/none.md", "none.md");
    project.write(".mcp.json", "{ not json");
    project.refused("init --yes --host claude", ".mcp.json");
    Project::empty().refused("init --yes --no-hosts --goal ' '", "--goal");
}

#[test]
fn an_older_team_is_offered_its_upgrade() {
    let project = Project::from_fixture("layer-1.4.10-lived-in");
    let before = project.files();
    let ran = project.run("init --no-hosts");
    assert!(ran.stderr.contains("1.4.10") && project.files() == before, "{ran:?}");
    assert!(project.ok("init --yes --no-hosts").contains("UPGRADE_OK"));
    assert!(project.json("task list")["total"].as_u64().unwrap() > 0);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn it_can_be_cut_off_anywhere_and_repeated() {
    let line = "init --yes --goal 'A price list' --host codex";
    sweep(Project::empty, line, |project, _: &Ran, fault| {
        project.ok(line);
        assert!(project.ok("doctor").starts_with("DOCTOR_OK"), "{fault:?}");
        assert!(project.path(".codex/config.toml").exists(), "{fault:?}");
    });
}

#[cfg(unix)]
mod on_a_terminal {
    use std::fs;
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;
    use std::process::Stdio;

    use super::*;

    /// Runs `init` on a terminal at which `keys` are typed. Its `PATH` holds a stand-in for Codex and nothing else.
    fn type_at_init(project: &Project, keys: &str) -> Ran {
        const ON_A_TERMINAL: &str = "import os, pty, sys; os.environ['PATH'] = sys.argv[1]; \
                                     sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[2:])))";
        let programs = project.outside().join("programs");
        fs::create_dir_all(&programs).and_then(|()| fs::write(programs.join("codex"), "#!/bin/sh\n")).unwrap();
        fs::set_permissions(programs.join("codex"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut python = project.program("python3");
        python.args(["-c", ON_A_TERMINAL]).arg(programs).arg(project.command("").get_program()).arg("init");
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    #[test]
    fn a_goal_and_a_yes_are_enough() {
        let project = Project::empty();
        let ran = type_at_init(&project, "A price list\n\n");
        assert!(ran.code == Some(0) && ran.stdout.contains("Agents: Codex"), "{ran:?}");
        assert!(ran.stdout.contains("agent-team run") && project.path(".codex/config.toml").exists(), "{ran:?}");
    }

    #[test]
    fn a_no_or_the_end_of_input_writes_nothing() {
        for keys in ["A price list\nn\n", "\u{4}", "A price list\nchange\n\u{4}"] {
            let project = Project::empty();
            let ran = type_at_init(&project, keys);
            assert!(ran.code != Some(0) && project.files().is_empty(), "{keys:?}: {ran:?}");
        }
    }

    #[test]
    fn the_proposal_can_be_changed_and_a_slip_costs_nothing() {
        let project = Project::empty();
        let ran = type_at_init(&project, "A price list\nc\nklingon\nc\n\nlead,dev,design,test\nnone\nyes\n");
        assert!(ran.code == Some(0) && ran.stdout.contains("\"klingon\" is not one of the choices"), "{ran:?}");
        assert_eq!(departments(&project).as_array().unwrap().len(), 4);
        assert!(!project.path(".codex").exists());
    }
}

#[test]
#[cfg(unix)]
fn with_several_hosts_installed_the_last_line_names_one() {
    let project = Project::new().with_fake_hosts();
    assert!(project.ok("init --yes --host codex").trim_end().ends_with("\n    agent-team run --host codex"));
}
