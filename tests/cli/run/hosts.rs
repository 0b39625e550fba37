//! Where the program, the model and the permission mode come from.

use super::*;

fn with_settings(text: &str) -> Project {
    let (mut project, _) = one_task(json!(["work"]));
    project.set_env("AGENT_TEAM_HOME", project.path("../own").to_str().unwrap());
    project.write("../own/settings.toml", text);
    project
}

#[test]
fn flags_come_before_the_users_settings_and_departments_can_differ() {
    let project = with_settings(
        "[run]\nhost = 'claude'\nmodel = 'large'\npermission_mode = 'edits'\n\
         [run.departments.design]\nhost = 'qwen'\n[run.departments.elsewhere]\nhost = 'codex'\n\
         [run.programs]\nqwen = 'scripted-agent --mine'\n[run.limits]\nat_once = 1\n",
    );
    project.enqueue("design", "");
    until_idle(&project, "--model dev=small");
    let calls = host_file(&project, "calls");
    assert!(lines(&calls, "claude")[0].contains("--permission-mode=acceptEdits --model=small"), "{calls}");
    assert_eq!(lines(&calls, "scripted-agent"), ["scripted-agent --mine --acp []"]);

    project.enqueue("dev", "");
    let ran = Run::start(&project, "--until-idle --host codex --permission-mode ask").end();
    assert!(ran.stderr.contains("dev keeps its session in claude"), "{ran:?}");
    assert!(lines(&host_file(&project, "calls"), "claude")[1].contains("--permission-mode=default --model=large"));
}

#[test]
fn by_default_a_session_asks_and_only_the_chosen_departments_work() {
    let (project, _) = one_task(json!(["work"]));
    let other = project.enqueue("design", "");
    let ran = Run::start(&project, "--until-idle --host claude --department dev --json").end();
    let events: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let turn = events.iter().find(|event| event["event"] == "turn_end").unwrap();
    assert_eq!(
        [&turn["department"], &turn["cost_usd"], &events.last().unwrap()["event"]],
        [&json!("dev"), &json!(null), &json!("idle")]
    );
    assert!(host_file(&project, "calls").contains("--permission-mode=default"));
    assert_eq!(project.task(&other)["execution_state"], "queued");
}

#[test]
fn the_only_host_on_path_is_the_default() {
    let (project, _) = one_task(json!(["work"]));
    project.refused("run", "PATH has claude, codex");
    for host in ["claude", "codebuddy", "opencode", "qwen", "gemini", "copilot"] {
        std::fs::remove_file(project.path(&format!("../bin/{host}"))).unwrap();
    }
    project.refused("run --host test=claude", "no such program on PATH");
    assert!(until_idle(&project, "").contains("RUN_SESSION | dev | codex"));
}

#[test]
fn a_wrong_flag_or_setting_is_refused_before_anything_starts() {
    let project = with_settings("");
    for (flags, cause) in [
        ("--host cursor", "must be one of claude"),
        ("--host nobody=claude", "there is no department"),
        ("--host claude --host codex", "twice"),
        ("--host claude --department nobody", "there is no department"),
        ("--host claude --permission-mode bypass", "must be one of ask"),
        ("--host claude --acp scripted-agent", "would serve no department"),
        ("--host acp", "--acp is needed"),
        ("--acp no-such-agent", "no such program"),
        ("--host claude --max-turns 0", "--max-turns"),
    ] {
        project.refused(&format!("run {flags}"), cause);
    }
    project.write("../own/settings.toml", "[run]\nhots = 'claude'\n");
    project.refused("run --host claude", "settings.toml, line 2");
    assert_eq!(host_file(&project, "calls"), "");
}
