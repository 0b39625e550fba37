//! What `run` does itself is not asked of the user.

use super::*;

fn asked_of_user(project: &Project) -> Value {
    project.json("status --section user")["sections"]["user"]["items"].take()
}

#[test]
fn the_user_is_not_asked_to_open_a_session_that_the_run_will_open() {
    let (project, _) = one_task(json!(["idle"]));
    project.commit("Start");
    for folder in ["export", "import"] {
        let id =
            project.enqueue("design", "--authorization-state user_confirmed --authorization-evidence 'message 12'");
        project.ok(&format!("temporary provision {id} --write-path {folder} --scan-boundary-evidence 'no watcher'"));
    }
    let relay_to_lead = |item: &&Value| item["department"] == "lead";
    let count = || asked_of_user(&project).as_array().unwrap().iter().filter(|item| !relay_to_lead(item)).count();
    assert_eq!(count(), 3);
    let run = Run::start(&project, "--host codex --at-once 1");
    run.line("RUN_TURN", 1);
    assert_eq!(count(), 0, "{}", asked_of_user(&project));
    run.interrupt();
    assert_ne!(count(), 0);
}

#[test]
fn nor_to_archive_the_old_session_during_a_shift_change() {
    let (project, _) = one_task(json!([]));
    let handover = "echo '- Amounts are in cents' > docs/collaboration/departments/dev/handover.md";
    project.host_script(json!([
        {"when": "^agent-team: a shift change", "do": [{"run": handover}]},
        {"when": "^agent-team: work", "times": 1, "do": ["work", "compact", "compact"]},
        {"do": ["idle"]},
    ]));
    let run = Run::start(&project, "--host claude --auto-shift");
    run.line("RUN_TURN | dev | shift change: a fresh session", 1);
    let asks_to_archive = || asked_of_user(&project).as_array().unwrap().iter().any(|item| item["kind"] == "archive");
    assert!(!asks_to_archive());
    run.interrupt();
    assert!(asks_to_archive());
}
