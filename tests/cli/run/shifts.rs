//! A session whose context is full.

use super::*;

const HANDOVER: &str = "docs/collaboration/departments/dev/handover.md";

/// Its first turn ends with `last_step`.
fn tiring(last_step: Value) -> Project {
    let (project, _) = one_task(json!([]));
    project.host_script(json!([
        {"when": "^agent-team: a shift change", "times": 1, "do": ["lie"]},
        {"when": "^agent-team: a shift change", "do": [{"run": format!("echo '- Amounts are in cents' > {HANDOVER}")}]},
        {"when": "^agent-team: work", "times": 1, "do": ["work", {"steps": last_step}]},
        {"when": "^agent-team: work", "do": ["work"]},
    ]));
    project
}

#[test]
fn with_the_users_yes_the_handover_is_updated_a_fresh_session_takes_over_and_the_old_is_closed_last() {
    for host in ["claude", "codex"] {
        let project = tiring(json!([{"usage": {"used": 71, "size": 100}}]));
        let output = until_idle(&project, &format!("--host {host}"));
        let old = thread(&project, "dev");
        let asked = lines(&output, "RUN_ASKS")[0];
        assert!(asked.contains("71% full"));
        project.ok(&format!("reply {} --yes", field(asked, 1)));

        let output = until_idle(&project, "--host dev=opencode");
        assert_eq!(outcomes(&output), ["no-change", "progress", "progress"], "{output}");
        assert!(output.find("a fresh session takes over") < output.find(&format!("RUN_SESSION_CLOSED | dev | {old}")));
        assert!(heard(&project, "dev").contains("Amounts are in cents"));
        let dev = entry(&project, "dev");
        assert_eq!([&dev["previous_thread_id"], &dev["hosts"][thread(&project, "dev")]], ["", "opencode"]);
        assert_eq!(project.host_sessions("archived_sessions").len(), usize::from(host == "codex"));
        assert!(outcomes(&until_idle(&project, "")).is_empty());
    }
}

#[test]
fn a_no_keeps_the_session_and_a_standing_flag_needs_no_question() {
    let project = tiring(json!(["compact", "compact"]));
    let output = until_idle(&project, "--host claude");
    let old = thread(&project, "dev");
    project.ok(&format!("reply {} --no", field(lines(&output, "RUN_ASKS")[0], 1)));
    project.enqueue("dev", "");
    assert!(!until_idle(&project, "").contains("RUN_ASKS"));
    assert_eq!(thread(&project, "dev"), old);

    let project = tiring(json!(["compact", "compact"]));
    let output = until_idle(&project, "--host claude --auto-shift");
    assert!(!output.contains("RUN_ASKS") && output.contains("RUN_SESSION_CLOSED"), "{output}");
    assert_eq!(project.host_sessions("sessions").len(), 2);
}
