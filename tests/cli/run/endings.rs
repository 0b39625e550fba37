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
    let look = json!({"run": "echo alive: $(ps -o stat= -p $(sed -n 2p $FAKE_HOST/processes) | grep -vc Z)"});
    project.host_script(json!([{"times": 1, "do": [stubborn]}, {"do": [look, "work"]}]));
    let run = Run::start(&project, "--host codex");
    eventually(|| host_file(&project, "processes").lines().count() == 2);
    drop(run);

    assert_eq!(outcomes(&until_idle(&project, "")), ["interrupted", "progress"]);
    assert!(host_file(&project, "results").starts_with("alive: 0\n"));
    assert_eq!(
        (&project.task(&id)["execution_state"], project.host_sessions("sessions").len()),
        (&json!("completed"), 1)
    );
}

/// It has several lanes, because a restart spends most of its time waiting for the old host to go.
#[test]
#[cfg(debug_assertions)]
#[ignore = "slow; .ci/run runs it"]
fn after_a_kill_at_any_write_the_task_is_done_once_by_one_session() {
    const LANES: usize = 8;
    let strike = |point: usize| {
        let (project, id) = one_task(json!(["work"]));
        let host = ["claude", "codex", "opencode"][point % 3];
        let flags = format!("--host {host}");
        let mut run = project.command(&format!("run --port 0 --until-idle {flags}"));
        let killed = Ran::from(run.env("AGENT_TEAM_TEST_FAULT", format!("{point}:abort")).output().unwrap());
        let output = until_idle(&project, &flags);
        let history = project.task(&id)["history"].take();
        let actions = Vec::from_iter(history.as_array().unwrap().iter().map(|entry| &entry["action"]));
        assert_eq!(actions, ["enqueue", "claim", "complete"], "{point}: {killed:?}{output}");
        assert_eq!(project.task(&id)["claimed_by"], format!("dev/{}", thread(&project, "dev")));
        assert!(outcomes(&(killed.stdout.clone() + &output)).iter().filter(|it| *it == "progress").count() <= 1);
        let spoken_to = project.host_sessions("sessions").into_iter();
        assert_eq!(spoken_to.filter(|it| !host_file(&project, &format!("sessions/{it}")).is_empty()).count(), 1);
        assert_no_host_is_left(&project);
        killed.stderr.contains("TEST_FAULT")
    };
    let struck: usize = std::thread::scope(|scope| {
        let lane = |first| scope.spawn(move || (first..).step_by(LANES).take_while(|point| strike(*point)).count());
        Vec::from_iter((1..=LANES).map(lane)).into_iter().map(|lane| lane.join().unwrap()).sum()
    });
    assert!(struck > 20, "{struck}");
}

#[test]
fn a_turn_is_cancelled_when_the_user_stops_its_task_and_the_next_tells_the_session() {
    let project = team();
    project.host_script(json!([{"times": 1, "do": [tool("task_next", json!({"claim": true})), "idle"]}]));
    let id = project.enqueue("dev", "");
    let run = Run::start(&project, "--host claude");
    eventually(|| project.task(&id)["execution_state"] == "claimed");
    project.ok(&format!("stop {id} 'Wrong month'"));
    run.line("RUN_TURN_END", 2);
    assert_eq!(outcomes(&run.output())[..2], ["cancelled", "no-change"]);
    assert!(heard(&project, "dev").contains("stopped by the user"));
}
