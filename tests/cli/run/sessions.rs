//! Who gets a turn, and what they are told.

use super::*;

/// The steps of an auditor who gives this verdict.
pub(super) fn audit(verdict: &str) -> Value {
    let result = json!({"verdict": verdict, "summary": "tried it", "verified": ["all"], "unverified": ["none"], "mistake_check": "none"});
    json!([tool("task_next", json!({"claim": true})), tool("task_complete", result)])
}

#[test]
fn a_request_goes_through_work_a_failed_audit_rework_and_a_pass_on_three_wires() {
    let project = empty_team();
    let brief = json!({"department": "dev", "title": "Export", "details": "As CSV", "acceptance_exit": "It opens",
        "failure_paths": ["No entries"], "review_by": ["test"], "replaces": "{task}"});
    project.host_script(json!([
        {"when": r"^.*lead\.\n\S+ is a request", "do": [tool("task_enqueue", brief)]},
        {"when": r"^.*lead\.\n\S+ failed its audit", "do": [tool("task_rework", json!({"task_id": "{task}"}))]},
        {"when": r"^.*lead\.\n\S+ is done and passed", "do": [tool("task_ack", json!({"task_ids": ["{task}"]}))]},
        {"when": r"^.*dev\.", "do": [edit(), "work"]},
        {"when": r"^.*test\.", "times": 1, "do": audit("fail")},
        {"when": r"^.*test\.", "do": audit("pass")},
    ]));
    project.ok("tell 'I want an export'");
    let output = until_idle(&project, "--host claude --host dev=codex --host test=opencode");
    assert!(output.starts_with("RUN_OK | http://127.0.0.1:"));
    let turns: Vec<_> = lines(&output, "RUN_TURN |").into_iter().map(|line| field(line, 1)).collect();
    assert_eq!(
        turns,
        ["lead", "dev", "test", "lead", "dev", "test", "lead"],
        "{output}{}",
        host_file(&project, "results")
    );
    assert_eq!(outcomes(&output), ["progress"; 7]);
    assert_eq!(project.json("task list --open")["tasks"], json!([]));

    for (department, host) in [("lead", "claude"), ("dev", "codex"), ("test", "opencode")] {
        assert_eq!(entry(&project, department)["hosts"][thread(&project, department)], host);
        assert_eq!(heard(&project, department).matches("ONBOARD_OK").count(), 1);
    }
    assert_eq!(entry(&project, "design")["step"], "pending", "a department without work gets no session");
    let results = host_file(&project, "results");
    assert!(!["denied", "HANDOFF", "NOT_WOKEN", "NO_SESSION"].iter().any(|word| results.contains(word)), "{results}");
    assert_no_host_is_left(&project);

    let calls = host_file(&project, "calls");
    assert_eq!(until_idle(&project, "").lines().count(), 2);
    assert_eq!(host_file(&project, "calls"), calls, "no host is called while there is nothing to do");
}

#[test]
fn a_live_host_takes_the_next_turn_and_a_closed_one_is_resumed() {
    for (flags, starts) in [("", 1), ("--keep-alive 0", 2)] {
        let (project, _) = one_task(json!(["work", {"run": "agent-team onboard"}]));
        let run = Run::start(&project, &format!("--acp scripted-agent {flags}"));
        run.line("RUN_TURN_END", 1);
        let queued = project.run(&crate::support::enqueue_line("dev", ""));
        assert!(!queued.stderr.contains("HANDOFF"), "nobody has to pass it on: {queued:?}");
        let second = field(&queued.stdout, 1);
        run.line("RUN_TURN_END", 2);
        assert_eq!(project.task(&second)["execution_state"], "completed");
        assert_eq!(
            (host_file(&project, "calls").lines().count(), project.host_sessions("sessions").len()),
            (starts, 1)
        );
        assert!(heard(&project, "dev").contains(&format!("{second} is new: agent-team task claim {second}")));
        assert!(host_file(&project, "results").contains("ONBOARD_OK | dev"), "its shell knows the caller");
        assert!(project.ok(&format!("session notify --department dev {second}")).ends_with("| queued\n"));
        project.refused("run --port 0", "another run is at work");
    }
}

#[test]
fn news_during_a_turn_is_gathered_for_the_next_and_only_so_many_work_at_once() {
    let (project, _) = one_task(json!(["work"]));
    project.host_mode("slow", true);
    let run = Run::start(&project, "--host codex --at-once 1 --until-idle");
    run.line("RUN_TURN |", 1);
    let later = [project.enqueue("dev", ""), project.enqueue("dev", "")];
    project.enqueue("design", "");
    project.host_mode("slow", false);
    let output = run.end().stdout;
    let turns: Vec<_> =
        lines(&output, "RUN_TURN").into_iter().map(|line| format!("{} {}", field(line, 0), field(line, 1))).collect();
    assert_eq!(
        turns,
        ["dev", "design", "dev", "dev"].map(|it| [format!("RUN_TURN {it}"), format!("RUN_TURN_END {it}")]).concat()
    );
    let together = format!("claim {}\n{} is new", later[0], later[1]);
    assert!(heard(&project, "dev").contains(&together));
}

#[test]
fn a_session_that_a_person_holds_is_left_alone_while_the_rest_work() {
    for host in ["claude", "codex", "codebuddy"] {
        let (project, id) = one_task(json!([{"say": "Hello"}]));
        project.ok(&format!("session launch --department dev --host {host}"));
        project.host_script(json!([{"do": ["work"]}]));
        project.enqueue("design", "");
        project.host_mode("open", true);
        let output = until_idle(&project, "");
        assert!(output.contains("RUN_LEFT_ALONE | dev | its session is open in a window"), "{output}");
        assert!(output.contains("RUN_LEFT_ALONE | lead | it has work"), "{output}");
        assert_eq!((outcomes(&output).len(), &project.task(&id)["execution_state"]), (1, &json!("queued")));

        project.host_mode("open", false);
        assert!(until_idle(&project, "").contains("| resumed"));
        assert_eq!(project.task(&id)["execution_state"], "completed");
    }
}

#[test]
fn a_session_in_a_host_that_cannot_tell_of_windows_is_driven_only_if_we_launched_it() {
    let (project, id) = one_task(json!([{"say": "Hello"}]));
    project.ok("session launch --department design --host qwen");
    let mut in_window = project.command("session register --department dev");
    assert!(in_window.env("QWEN_CODE_SESSION_ID", "dev-1").output().unwrap().status.success());
    project.host_script(json!([{"do": ["work"]}]));
    let other = project.enqueue("design", "");
    until_idle(&project, "");
    assert_eq!(
        [&project.task(&id)["execution_state"], &project.task(&other)["execution_state"]],
        ["queued", "completed"]
    );
}

#[test]
fn a_lost_session_is_replaced_unasked_only_if_the_run_made_it() {
    let (project, _) = one_task(json!([{"say": "Hello"}]));
    let lose = || std::fs::remove_file(project.path(&format!("../host/sessions/{}", thread(&project, "dev")))).unwrap();
    project.ok("session launch --department dev --host claude");
    project.host_script(json!([{"do": ["work"]}]));
    lose();
    let (_, item) = until_stopped(&project, "", "Claude Code");
    project.ok(&format!("reply {item} --yes"));
    assert!(until_idle(&project, "").contains("| created"));

    lose();
    let id = project.enqueue("dev", "");
    assert_eq!(outcomes(&until_idle(&project, "")), ["progress"]);
    assert_eq!(project.task(&id)["execution_state"], "completed");
    assert!(heard(&project, "dev").contains("ONBOARD_OK"));
    assert_eq!(project.ok("session pending-archives"), "NO_PENDING_THREAD_ARCHIVES\n");
}

#[test]
fn a_compacted_session_gets_its_onboarding_again_and_the_hook_leaves_the_turns_to_the_run() {
    let (project, _) = one_task(json!([]));
    project.ok(&format!("session set-notification --department dev --mode auto --evidence asked {AS_LEAD}"));
    let stop = json!({"run": r#"echo '{"hook_event_name": "Stop", "session_id": "{thread}"}' | agent-team hook; echo stopped"#});
    project.host_script(json!([{"times": 1, "do": ["work", "compact", stop]}, {"do": ["work"]}]));
    project.enqueue("dev", "");
    project.enqueue("dev", "");
    assert_eq!(outcomes(&until_idle(&project, "--host claude")).len(), 3);
    assert_eq!(heard(&project, "dev").matches("ONBOARD_OK").count(), 2);
    assert!(host_file(&project, "results").contains("\nstopped\n"));
}

#[test]
fn a_freeze_starts_no_turn_and_lifting_it_does() {
    let (project, _) = one_task(json!(["work"]));
    project.ok("freeze");
    assert!(until_idle(&project, "--host codex").contains("RUN_FROZEN"));
    assert_eq!(host_file(&project, "calls"), "");
    let run = Run::start(&project, "--host codex");
    run.line("RUN_FROZEN", 1);
    project.ok("unfreeze");
    assert!(run.line("RUN_TURN_END", 1).contains("progress"));
}

#[test]
fn a_lead_that_has_asked_the_user_sleeps_until_they_answer() {
    let project = empty_team();
    let answer = tool("task_answer", json!({"task_id": "{task}", "text": "Fine"}));
    project.host_script(json!([
        {"times": 1, "do": [tool("ask", json!({"text": "Which month?"}))]},
        {"when": "^.*\n.*is a request", "do": [answer]},
        {"do": [tool("task_ack", json!({"task_ids": ["{task}"]}))]},
    ]));
    project.ok("tell 'I want an export'");
    assert_eq!(outcomes(&until_idle(&project, "--host codex")), ["progress"]);
    assert!(outcomes(&until_idle(&project, "")).is_empty());
    project.ok(&format!("reply {} May", field(&host_file(&project, "results"), 1)));
    assert_eq!(outcomes(&until_idle(&project, "")), ["progress"; 2]);
}

#[test]
fn a_damaged_task_gives_no_all_clear() {
    let (project, id) = one_task(json!(["work"]));
    project.lose(&crate::support::task_path(&id));
    project.write(&crate::support::task_path(&id), "{");
    let ran = Run::start(&project, "--host codex --until-idle").end();
    assert!(ran.code == Some(4) && ran.stdout.contains("RUN_STOPPED | a task is damaged"), "{ran:?}");
}
