//! Ctrl-C and `kill -9`.

use super::*;

#[test]
fn ctrl_c_cancels_the_turns_and_leaves_no_process_and_no_request() {
    let (project, _) = one_task(json!([]));
    project.enqueue("design", "");
    project.host_script(json!([{"when": r"^.*dev\.", "do": ["spawn", {"shell": "true"}]}, {"do": ["spawn", "idle"]}]));
    let run = Run::start(&project, "--host claude --host design=codex");
    run.line("RUN_ASKS", 1);
    eventually(|| host_file(&project, "processes").lines().count() == 4);
    let ran = run.interrupt();
    assert!(ran.code == Some(130) && ran.stdout.ends_with("RUN_INTERRUPTED\n"), "{ran:?}");
    assert_eq!(outcomes(&ran.stdout), ["cancelled"; 2]);
    assert_no_host_is_left(&project);
    assert!(!project.ok("status").contains("run:"));
}

#[test]
fn after_a_kill_the_same_session_goes_on_once_its_old_host_is_gone() {
    let (project, id) = one_task(json!([]));
    let stubborn = json!({"run": "trap '' TERM; echo $$ >> $FAKE_HOST/processes; while [ -e $FAKE_HOST/calls ]; do sleep 0.1; done"});
    project.host_script(json!([{"times": 1, "do": [stubborn]}, {"do": ["work"]}]));
    let run = Run::start(&project, "--host codex");
    eventually(|| host_file(&project, "processes").lines().count() == 2);
    let old = host_file(&project, "processes");
    drop(run);

    let run = Run::start(&project, "--until-idle");
    run.line("RUN_OK", 1);
    eventually(|| !old.lines().any(is_running));
    assert_eq!(outcomes(&run.end().stdout), ["interrupted", "progress"]);
    assert_eq!(
        (&project.task(&id)["execution_state"], project.host_sessions("sessions").len()),
        (&json!("completed"), 1)
    );
}
