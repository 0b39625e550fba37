//! Who a caller is taken for, and what the history says of them.

use serde_json::{Value, json};

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, Ran, enqueue_line};

const CLAUDE: &str = "CLAUDE_CODE_SESSION_ID";

fn run_in(team: &Project, variables: &[(&str, &str)], line: &str) -> Ran {
    team.command(line).envs(variables.iter().copied()).output().unwrap().into()
}

fn last_entry(team: &Project, id: &str) -> Value {
    team.task(id)["history"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_session_that_its_host_names_cannot_pass_as_another() {
    let mut team = Project::team();
    let (work, audit) = (team.completed("dev", ""), team.enqueue("test", ""));
    team.set_env(CLAUDE, "dev-1");
    for line in [
        format!("task ack {work} {AS_LEAD}"),
        format!("task ack {work} --acknowledged-by lead-1"),
        format!("task claim {audit} --claimed-by test/test-1"),
        format!("task freeze-new-work --evidence stop {AS_LEAD}"),
        format!("session set-notification --department dev --mode auto --evidence asked {AS_LEAD}"),
        format!("temporary acknowledge {work} {AS_LEAD}"),
    ] {
        team.refused(&line, "but this call comes from dev/dev-1");
    }
    team.set_env("AGENT_TEAM_ACTOR", "lead/lead-1");
    team.refused(&format!("task ack {work}"), "only the lead");
}

#[test]
fn a_nested_agent_of_another_host_is_not_the_lead() {
    let team = Project::team();
    let enqueue = enqueue_line("dev", "--from-department lead").replace(AS_LEAD, "");
    assert_eq!(run_in(&team, &[(CLAUDE, "lead-1")], &enqueue).code, Some(0));
    for nested in [("CODEX_THREAD_ID", "helper"), ("CODEX_THREAD_ID", "dev-1"), ("GEMINI_CLI", "1"), ("OPENCODE", "1")]
    {
        let ran = run_in(&team, &[(CLAUDE, "lead-1"), nested], &enqueue);
        assert!(ran.stderr.contains("only the lead"), "{nested:?}: {ran:?}");
    }
}

#[test]
fn a_maker_cannot_audit_its_own_work_under_another_spelling_of_its_name() {
    let team = Project::team_with("--language zh", &["lead", "dev", "test"]);
    let work = team.enqueue("dev", "");
    team.ok(&format!("task claim {work} --claimed-by test/test-1"));
    team.ok(&format!("task complete {work} --artifact src/app.txt {CHECKED}"));
    let audit = team.enqueue("test", &format!("--reviews {work}"));
    for name in ["test/test-1", "测试部/test-1", "test-1"] {
        team.refused(&format!("task claim {audit} --claimed-by {name}"), "cannot audit it");
    }
}

#[test]
fn an_unregistered_session_is_warned_and_its_id_goes_on_record() {
    let team = Project::team();
    for (department, flags) in [("dev", ""), ("test", ""), ("design", "--claimed-by helper")] {
        let id = team.enqueue(department, "");
        let ran = run_in(&team, &[(CLAUDE, "stranger-7")], &format!("task claim {id} {flags}"));
        assert!(ran.code == Some(0) && ran.stderr.contains("SESSION_UNREGISTERED"), "{ran:?}");
        assert!(last_entry(&team, &id).to_string().contains("stranger-7"));
    }
    // So one shell inside a host can still play every session.
    assert_eq!(run_in(&team, &[(CLAUDE, "stranger-7")], &enqueue_line("dev", "")).code, Some(0));
}

#[test]
fn the_history_names_who_answered_and_whose_word_it_was() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    for (to, actor, by, on_behalf_of) in [
        ("lead", AS_LEAD, "lead/lead-1", Value::Null),
        ("user", AS_LEAD, "lead/lead-1", json!("user")),
        ("user", "--actor dev/dev-1", "dev/dev-1", json!("user")),
        ("user", "--actor user", "unregistered/user", json!("user")),
        ("user", "", "unnamed", json!("user")),
    ] {
        team.ok(&format!("task wait {id} --for {to} --reason 'Which month?'"));
        team.ok(&format!("task answer {id} --text May {actor}"));
        let entry = last_entry(&team, &id);
        assert_eq!((&entry["by"], &entry["on_behalf_of"]), (&json!(by), &on_behalf_of));
    }
    assert!(team.ok(&format!("task show {id}")).contains("answer user via lead/lead-1: May"));
}

#[test]
fn the_name_of_a_host_from_a_later_version_is_kept() {
    let team = Project::team();
    let file = format!("{LAYER}/sessions.json");
    let mut sessions = team.read_json(&file);
    sessions["departments"]["dev"]["hosts"] = json!({"dev-1": "a-later-host"});
    team.write(&file, sessions.to_string());
    team.ok(&format!("session set-notification --department dev --mode auto --evidence asked {AS_LEAD}"));
    assert_eq!(team.read_json(&file)["departments"]["dev"]["hosts"]["dev-1"], "a-later-host");
}
