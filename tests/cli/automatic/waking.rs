//! What a woken session can do, and what becomes of its turn.

use super::*;
use crate::support::fixture;

fn notify(project: &Project) -> (String, String) {
    let id = project.enqueue("dev", "");
    (format!("session notify --department dev {id}"), id)
}

#[test]
fn a_woken_session_uses_our_tools_with_no_setup_and_the_receipt_says_what_was_denied() {
    for host in ["claude", "codex", "codebuddy"] {
        let (project, thread) = launched(host);
        let (notify, id) = notify(&project);
        let command = "curl -H 'Authorization: Bearer ghp_0123456789abcdefghijklmnopqrstuvwxyzAB' localhost";
        project.host_script(json!([{"do": [{"shell": command}, "work"]}]));
        let receipt = project.ok(&notify);
        let (first, denied) = receipt.split_once("\ndenied: ").unwrap();
        assert!(first.ends_with("answered") && denied.contains(" curl -H ") && !denied.contains("ghp_"), "{receipt}");
        let task = project.task(&id);
        assert_eq!([&task["execution_state"], &task["claimed_by"]], ["completed", &format!("dev/{thread}")]);
    }
}

#[test]
fn a_session_that_is_open_in_a_window_gets_no_turn_beside_it() {
    for host in ["claude", "codebuddy"] {
        let (project, thread) = launched(host);
        let before = heard(&project, &thread);
        project.host_mode("open", true);
        assert!(project.refused(&notify(&project).0, "open in a window").contains("ask the user to paste"));
        assert_eq!(heard(&project, &thread), before);
    }
}

#[test]
fn a_failure_after_working_is_in_status_until_a_turn_succeeds_and_leaves_no_process_or_lock() {
    let (project, _) = launched("claude");
    let (notify, _) = notify(&project);
    project.host_script(json!([{"times": 1, "do": [{"wait": "held"}, "crash"]}]));
    project.host_mode("held", true);
    assert_eq!(field(&project.ok(&format!("{notify} --timeout 5")), 4), "working");
    assert!(!project.ok("status").contains("turn failed"));
    project.host_mode("held", false);
    eventually(|| project.ok("status").contains("turn failed"));
    assert!(project.ok("status").contains("claude: out of memory"));
    assert!(!project.read("../host/processes").lines().any(is_running));

    eventually(|| project.run(&notify).stdout.contains("answered"));
    assert!(!project.ok("status").contains("turn failed"));
}

#[test]
fn a_woken_session_has_its_expert_again() {
    let (project, _) = launched("codebuddy");
    let expert = fixture("experts/changelog-editor");
    project.ok(&format!("expert use {} --department dev --evidence yes {AS_LEAD}", expert.display()));
    project.ok(&notify(&project).0);
    let calls = project.read("../host/calls");
    assert!(calls.contains("--append-system-prompt=<department_limits>") && calls.contains("MAX_TURNS=50"), "{calls}");
}

#[test]
fn codebuddy_is_not_woken_into_an_empty_session() {
    let project = team();
    project.ok("session register --department dev --thread-id lost");
    project.refused(&format!("{} --host codebuddy", notify(&project).0), "no conversation with the id lost");
    assert!(project.host_sessions("sessions").is_empty());
}

#[test]
fn any_program_can_be_a_host_but_only_a_flag_names_it() {
    const ACP: &str = "--acp 'scripted-agent --quiet'";
    let project = team();
    project.refused("session launch --department dev --host acp", "--acp is needed");
    project.refused(&format!("session launch --department dev --host codex {ACP}"), "cannot go with --host codex");
    project.refused("session launch --department dev --acp '\"scripted-agent'", "every quote closed");
    let thread = field(&project.ok(&format!("session launch --department dev {ACP}")), 3);
    assert_eq!(dev(&project)["hosts"][&thread], "acp");
    assert!(!project.read(&format!("{LAYER}/sessions.json")).contains("scripted-agent"));

    let (notify, id) = notify(&project);
    project.refused(&notify, "--acp is needed");
    project.host_script(json!([{"do": [{"run": "agent-team task claim {task}"}]}]));
    project.ok(&format!("{notify} {ACP}"));
    assert_eq!(project.task(&id)["claimed_by"], format!("dev/{thread}"));
    assert_eq!(project.read("../host/calls"), "scripted-agent --quiet []\n".repeat(2));
}

#[test]
fn an_agent_that_a_driven_session_starts_does_not_pass_for_it() {
    let (project, thread) = launched("opencode");
    let (notify, id) = notify(&project);
    let nested = ["GEMINI_CLI=1", "CLAUDE_CODE_SESSION_ID=nested", "OPENCODE=1"];
    let notes =
        nested.map(|variable| json!({"run": format!("{variable} agent-team task note {id} --text {variable}")}));
    project.host_script(json!([{"do": notes}]));
    project.ok(&notify);
    let history = project.task(&id)["history"].take();
    let is_dev: Vec<_> =
        history.as_array().unwrap()[1..].iter().map(|it| it["by"] == format!("dev/{thread}")).collect();
    assert_eq!(is_dev, [false, false, true], "{history}");
}

#[test]
fn a_host_that_the_last_release_does_not_know_raises_the_layers_version() {
    for (host, expected) in [("claude", "2.0.0"), ("opencode", "2.1.0")] {
        let project = team();
        let file = format!("{LAYER}/protocol.json");
        let older = project.read(&file).replace("2.1.0", "2.0.0");
        project.lose(&file);
        project.write(&file, older);
        project.ok(&launch(host));
        assert_eq!(project.read_json(&file)["protocol_version"], expected);
    }
}
