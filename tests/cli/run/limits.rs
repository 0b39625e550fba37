//! Each limit ends in one item, holds across a restart, and allows as much again once the user says so.

use super::*;

fn go_on(project: &Project, item: &str) {
    project.ok(&format!("reply {item} --yes"));
}

#[test]
fn an_agent_that_lies_is_stopped_after_three_turns() {
    let (project, _) = one_task(json!(["lie"]));
    let reason = "3 turns in a row changed no record and no file";
    let (output, item) = until_stopped(&project, "--host claude", reason);
    assert_eq!(outcomes(&output), ["no-change"; 3]);
    assert!(output.contains("| The task is complete, and all tests pass.") && project.ok("status").contains(&item));
    let (output, same) = until_stopped(&project, "", reason);
    assert!(outcomes(&output).is_empty() && same == item);

    go_on(&project, &item);
    assert_eq!(outcomes(&until_stopped(&project, "", reason).0), ["no-change"; 3]);

    // News is worth one turn, and progress ends the hold.
    project.host_script(json!([{"do": ["work"]}]));
    project.enqueue("dev", "");
    assert_eq!(outcomes(&until_idle(&project, "")), ["progress"; 2]);
    assert!(!project.ok("status").contains("run:"));
}

#[test]
fn an_agent_that_edits_for_ever_is_stopped_after_twenty_turns_on_its_task() {
    let (project, id) = one_task(json!([edit()]));
    let (output, item) = until_stopped(&project, "--host codex", "This task has taken 20 turns");
    assert_eq!(outcomes(&output), ["progress"; 20]);
    assert!(output.contains(&format!("{item} | dev {id}")));
    go_on(&project, &item);
    assert_eq!(outcomes(&until_stopped(&project, "--max-task-turns 2", "2 turns").0).len(), 2);
}

#[test]
fn the_turns_of_a_run_are_counted_exactly_and_start_afresh_when_the_work_is_done() {
    let (project, _) = one_task(json!([edit()]));
    project.enqueue("design", "");
    let flags = "--host codex --max-turns 3";
    let (output, item) = until_stopped(&project, flags, "The run has taken 3 turns");
    assert_eq!(outcomes(&output).len(), 3);
    assert!(outcomes(&until_stopped(&project, flags, "3 turns").0).is_empty());
    go_on(&project, &item);
    project.host_script(json!([{"do": ["work"]}]));
    assert_eq!(outcomes(&until_idle(&project, flags)).len(), 2);
    project.enqueue("dev", "");
    project.enqueue("dev", "");
    assert_eq!(outcomes(&until_idle(&project, flags)).len(), 2);
}

#[test]
fn work_that_fails_its_audit_twice_is_not_sent_back_again_unasked() {
    let project = empty_team();
    project.host_script(json!([{"do": [{"say": "Hello"}]}]));
    let lead = field(&project.ok("session launch --department lead --host codex"), 3);
    let line = crate::support::enqueue_line("dev", "--review-by test").replace("lead-1", &lead);
    let id = field(&project.ok(&line), 1);
    project.host_script(json!([
        {"when": r"^.*lead\.", "do": [tool("task_rework", json!({"task_id": "{task}"}))]},
        {"when": r"^.*dev\.", "do": [edit(), "work"]},
        {"do": sessions::audit("fail")},
    ]));
    let (_, item) = until_stopped(&project, "", "This task has failed 2 audits");
    assert_eq!(project.task(&id)["earlier_rounds"].as_array().unwrap().len(), 1);
    go_on(&project, &item);
    until_stopped(&project, "--max-failed-audits 1", "This task has failed 3 audits");
}

#[test]
fn a_budget_is_checked_before_each_turn() {
    for (flags, reason) in
        [("--host claude --budget 1", "$1.20 is spent"), ("--host codex --budget-tokens 2500", "3000 tokens")]
    {
        let (project, _) = one_task(json!([edit(), {"usage": {"input": 900, "output": 100, "cost": 0.4}}]));
        let (output, item) = until_stopped(&project, flags, reason);
        assert_eq!(outcomes(&output).len(), 3);
        let cost = if flags.contains("claude") { "$0.4000" } else { "cost unknown" };
        assert!(output.contains(&format!("| 1000 tokens | {cost}")), "{output}");
        assert!(outcomes(&until_stopped(&project, flags, reason).0).is_empty());
        go_on(&project, &item);
        assert_eq!(outcomes(&until_stopped(&project, flags, reason).0).len(), 3);
    }
}

#[test]
fn a_running_total_of_cost_is_carried_from_one_process_to_the_next() {
    let (project, _) = one_task(json!([edit(), {"usage": {"cost": 0.5}}]));
    let (output, _) = until_stopped(&project, "--host opencode --budget 1.5 --keep-alive 0", "$1.50 is spent");
    assert_eq!(output.matches("| tokens unknown | $0.5000").count(), 3);
}

#[test]
fn a_budget_that_cannot_be_measured_is_refused_or_stops_the_run() {
    let (project, _) = one_task(json!([edit()]));
    assert!(
        project
            .refused("run --host claude --host test=codex --budget 5", "test runs in Codex")
            .contains("--budget-tokens")
    );
    project.refused("run --host codebuddy --budget-tokens 5", "reports no tokens");
    for amount in ["0", "-1", "NaN", "inf"] {
        project.refused(&format!("run --host claude --budget {amount}"), "above 0");
    }
    let (output, _) = until_stopped(&project, "--acp scripted-agent --budget 5", "the budget cannot be kept");
    assert_eq!(outcomes(&output).len(), 1);
}

#[test]
fn a_host_that_hangs_is_ended_with_all_that_it_started() {
    let (project, _) = one_task(json!(["spawn", "hang"]));
    let (output, item) = until_stopped(&project, "--host claude --silence 2", "silent for 2s");
    assert_eq!(outcomes(&output), ["silent"]);
    assert_no_host_is_left(&project);
    assert!(outcomes(&until_stopped(&project, "--host claude", "silent").0).is_empty());

    go_on(&project, &item);
    project.host_mode("stuck", true);
    assert_eq!(outcomes(&until_stopped(&project, "--host claude --silence 1", "silent").0), ["silent"]);
    assert_no_host_is_left(&project);
}

#[test]
fn a_turn_that_floods_or_loops_is_ended_and_its_transcript_stays_small() {
    for steps in [json!(["flood"]), json!([{"loop": [tool("status", json!({}))]}])] {
        let (project, _) = one_task(steps);
        let (output, _) =
            until_stopped(&project, "--host opencode --max-turn-time 1 --max-idle-turns 1", "1 turn in a row");
        assert!(output.contains("it was ended after 1 s") && output.len() < 2000, "{output}");
        let files = walkdir::WalkDir::new(project.path("../home")).into_iter().map(Result::unwrap);
        let transcripts = Vec::from_iter(files.filter(|file| file.file_name() == "dev.log"));
        assert!(transcripts.len() == 1 && transcripts[0].metadata().unwrap().len() < 100_000);
        assert_no_host_is_left(&project);
    }
}

#[test]
fn a_crash_is_retried_with_the_same_session_and_then_put_to_the_user() {
    let (project, id) = one_task(json!(["crash"]));
    let (output, item) = until_stopped(&project, "--host codex --retries 1", "out of memory");
    assert_eq!(outcomes(&output), ["failed"; 2]);
    go_on(&project, &item);
    project.host_script(json!([{"times": 1, "do": ["crash"]}, {"do": ["work"]}]));
    assert_eq!(outcomes(&until_idle(&project, "")), ["failed", "progress"]);
    assert_eq!(
        (&project.task(&id)["execution_state"], project.host_sessions("sessions").len()),
        (&json!("completed"), 1)
    );
}

#[test]
fn a_rate_limit_is_slept_out_and_a_restart_does_not_cut_it_short() {
    let (project, _) = one_task(json!([]));
    project.host_script(
        json!([{"times": 1, "do": [{"rate_limit": 2}]}, {"times": 1, "do": ["work"]}, {"do": [{"rate_limit": 3600}]}]),
    );
    assert_eq!(outcomes(&until_idle(&project, "--host claude --max-turns 1")), ["rate-limited", "progress"]);

    project.enqueue("dev", "");
    Run::start(&project, "").line("RUN_WAITS | dev | sleeping", 1);
    project.enqueue("design", "");
    let run = Run::start(&project, "");
    run.line("RUN_WAITS | design | sleeping | 3", 1);
    assert!(!run.interrupt().stdout.contains("RUN_TURN |"));
    project.host_script(json!([{"do": ["work"]}]));
    assert_eq!(outcomes(&until_idle(&project, "--retry-now")), ["progress"; 2]);
}

#[test]
fn a_failed_login_is_one_item_and_is_not_retried_until_the_user_has_signed_in() {
    let (project, _) = one_task(json!(["work"]));
    project.enqueue("design", "");
    project.host_mode("signed-out", true);
    let (output, _) = until_stopped(&project, "--host claude --at-once 1", "Claude Code is not signed in");
    assert_eq!((outcomes(&output).len(), host_file(&project, "calls").lines().count()), (1, 1));

    let run = Run::start(&project, "--host claude --at-once 1");
    run.line("RUN_ASKS", 1);
    project.host_mode("signed-out", false);
    run.answer(1, "--yes");
    assert!(run.line("RUN_TURN_END", 3).contains("progress"));
}

#[test]
fn the_runs_own_output_in_the_project_is_no_progress() {
    for (file, flag) in [("run.log", ""), ("events.jsonl", "--json")] {
        let (project, _) = one_task(json!(["lie"]));
        let mut run = project.command(&format!("run --host codex --port 0 --until-idle {flag}"));
        let ran = run.stdout(std::fs::File::create(project.path(file)).unwrap()).output().unwrap();
        assert_eq!((ran.status.code(), project.read(file).matches("no-change").count()), (Some(4), 3));
    }
}
