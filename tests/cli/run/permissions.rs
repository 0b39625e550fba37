//! Whatever is not one of our tools goes to the user.

use super::*;

#[test]
fn a_command_waits_for_the_user_while_other_departments_go_on() {
    for host in ["claude", "codex", "codebuddy"] {
        let (project, _) = one_task(json!([]));
        let commands =
            ["echo once", "echo once", "echo always", "echo always"].map(|command| json!({"shell": command}));
        let steps = [&commands[..], &[json!({"pose": "echo posed"}), json!("work")]].concat();
        project.host_script(json!([{"when": r"^.*dev\.", "do": steps}, {"do": ["work"]}]));
        let run = Run::start(&project, &format!("--host {host} --at-once 1 --until-idle"));
        assert!(run.line("RUN_ASKS", 1).contains("echo once"));
        project.enqueue("design", "");
        run.line("RUN_TURN_END | design | progress", 1);
        assert!(project.ok("status").contains("echo once"));

        run.answer(1, "--yes");
        assert!(run.answer(2, "--no").contains("echo once"));
        assert!(run.answer(3, "--always").contains("echo always"));
        assert!(run.answer(4, "--no").contains("echo posed"));
        assert_eq!(run.end().code, Some(0));
        let results = host_file(&project, "results");
        assert_eq!(
            Vec::from_iter(results.lines().filter(|line| !line.contains("TASK"))),
            ["once", "denied", "always", "always", "denied"]
        );

        // "Always" outlives the run, and is for that department alone.
        project.host_script(json!([{"do": [{"shell": "echo always"}, "work"]}]));
        project.enqueue("dev", "");
        until_idle(&project, "");
        project.enqueue("design", "");
        assert!(Run::start(&project, "").line("RUN_ASKS", 1).contains("design"));
    }
}

#[test]
fn waiting_for_the_user_is_not_silence() {
    let (project, _) = one_task(json!([]));
    project.host_script(json!([{"when": r"^.*dev\.", "do": [{"shell": "true"}, "idle"]}, {"do": ["idle"]}]));
    let run = Run::start(&project, "--host codex --silence 3");
    // On a machine that is too slow for this limit the host is ended before it asks, and that is another item.
    if run.line("RUN_ASKS", 1).contains("Wants to run a command") {
        project.enqueue("design", "");
        run.line("RUN_TURN_END | design | silent", 1);
        assert!(lines(&run.output(), "RUN_TURN_END | dev").is_empty());
        run.answer(1, "--yes");
    }
    run.line("RUN_TURN_END | dev | silent", 1);
}
