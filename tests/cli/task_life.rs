//! A task from the queue to its acknowledgement, and the refusals on the way.

use serde_json::json;

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, enqueue_line, field, quote, task_path};

#[test]
fn a_task_needs_only_what_the_tool_cannot_know() {
    let mut team = Project::team_with("", &["lead", "dev", "test"]);
    team.set_env("CODEX_THREAD_ID", "lead-1");
    let id = field(
        &team.ok("task enqueue --department dev --title 导出 --details x --acceptance-exit y --failure-path z"),
        1,
    );
    let task = team.task(&id);
    assert_eq!([&task["department"], &task["from_department"], &task["node"]], ["开发部", "统筹部", "导出"]);

    team.set_env("CODEX_THREAD_ID", "dev-1");
    team.ok(&format!("task claim {}", id[15..].to_lowercase()));
    assert_eq!(team.task(&id)["claimed_by"], "开发部/dev-1");
    team.ok(&format!("task complete {id} --artifact src {CHECKED}"));
    team.refused(&format!("task ack {id}"), "统筹部/lead-1 is registered, and --acknowledged-by is 开发部/dev-1");

    team.set_env("AGENT_TEAM_ACTOR", "lead/lead-1");
    team.refused(&format!("task ack {id}"), "only the lead");
    team.set_env("CODEX_THREAD_ID", "");
    team.ok(&format!("task ack {id}"));
    let history = team.task(&id)["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["action"], it["by"]]))
        .collect::<Vec<_>>();
    let (lead, dev) = ("统筹部/lead-1", "开发部/dev-1");
    assert_eq!(json!(history), json!([["enqueue", lead], ["claim", dev], ["complete", dev], ["ack", lead]]));
}

#[test]
fn nobody_is_taken_for_the_lead_by_default() {
    let team = Project::team();
    let refusal = team.refused(&enqueue_line("dev", "").replace(AS_LEAD, ""), "--actor is missing");
    assert!(refusal.contains("only if you are that session") && refusal.contains("needs the user's word"), "{refusal}");
}

#[test]
fn one_refusal_names_every_fault() {
    let team = Project::team();
    let refusal = team.refused(&enqueue_line("devs", "--title ' ' --priority 9 --after ZZZ"), "--title is blank");
    for fault in
        ["--priority must be", "--after: no task id ends in ZZZ", "no department \"devs\"; the team has lead, dev"]
    {
        assert!(refusal.contains(fault), "{refusal}");
    }
}

#[test]
fn text_may_hold_line_breaks_bars_and_a_leading_dash() {
    let team = Project::team();
    team.write("brief.txt", "\u{feff}first\r\nsecond: x\r\n");
    let line = enqueue_line("dev", "--title '--force | <b>[x](y)'")
        .replace("--details 'Export the month as CSV'", "--details-file brief.txt");
    let id = field(&team.ok(&line), 1);
    assert_eq!([&team.task(&id)["title"], &team.task(&id)["details"]], ["--force | <b>[x](y)", "first\nsecond: x"]);
    assert_eq!(field(&team.ok("task list"), 4), task_path(&id));
    assert!(team.inbox("dev").contains(" · --force \\| &lt;b>[x&#93;(y)\n"));
    assert!(team.ok(&format!("task show {id}")).contains("details: first\n    second: x\n"));

    team.write("brief.txt", "长".repeat(20_001));
    team.refused(&line, "--details-file has 20001 characters; the limit is 20000");
}

#[test]
fn every_step_can_be_retried_and_writes_nothing() {
    let team = Project::team();
    let (id, other) = (team.enqueue("dev", ""), team.enqueue("dev", ""));
    for line in [
        format!("task authorize {id} --state user_confirmed --evidence yes {AS_LEAD}"),
        format!("task declare-impact {id} --write-path src --expected-revision 2"),
        format!("task claim {id} --claimed-by me"),
        format!("task note {id} --text halfway"),
        format!("task block {id} --reason stuck"),
        format!("task wait {id} --for user --reason which"),
        format!("task answer {id} --text this"),
        format!("task resume {id}"),
        format!("task complete {id} --artifact src {CHECKED}"),
        format!("task ack {id} {AS_LEAD}"),
        format!("task rework {id} --reason again {AS_LEAD}"),
        format!("task amend {id} --priority 0 --reason urgent {AS_LEAD}"),
        format!("task supersede {id} --replacement-task {other} --reason r --evidence e {AS_LEAD}"),
        format!("task resolve {other} --state abandoned --expected-revision 1 --reason r --evidence e {AS_LEAD}"),
        enqueue_line("dev", "--client-key once"),
    ] {
        team.ok(&line);
        let before = team.files();
        assert_eq!(field(&team.ok(&line), 0), "TASK_STATE_NOOP", "{line}");
        assert!(team.files() == before, "{line}");
    }
    team.refused(&enqueue_line("dev", "--client-key once --title Other"), "IDEMPOTENCY_CONFLICT");
}

#[test]
fn a_client_key_is_remembered_after_its_task_has_closed() {
    let team = Project::team();
    let id = team.acknowledged("dev", "--client-key once");
    std::thread::sleep(std::time::Duration::from_millis(50));
    team.enqueue("dev", "");
    assert_eq!(field(&team.ok(&enqueue_line("dev", "--client-key once")), 2), id);
}

#[test]
fn a_claim_without_a_name_is_never_a_retry() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    team.refused(&format!("task claim {id}"), "is claimed by dev");
}

#[test]
fn an_ending_must_be_unique_among_closed_tasks_too() {
    let team = Project::team();
    let closed = team.acknowledged("dev", "");
    let open = team.enqueue("dev", "");
    for (model, copy) in [(&closed, "TASK-20250101-ABC123"), (&open, "TASK-20260101-ABC123")] {
        team.write(&task_path(copy), team.read(&task_path(model)).replace(model, copy));
    }
    for _ in 0..3 {
        std::thread::sleep(std::time::Duration::from_millis(30));
        team.refused("task show ABC123", "2 task ids end in ABC123");
    }
    assert_eq!(team.json("task show 50101-ABC123")["task"]["task_id"], "TASK-20250101-ABC123");
}

#[test]
fn completion_evidence_has_to_be_real() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    let complete = |flags: &str| format!("task complete {id} {flags} {CHECKED}");
    team.refused(&complete(&format!("--artifact {}", task_path(&id))), "the tool's own records");
    team.refused(&complete("--artifact src --report docs/gone.md"), "--report \"docs/gone.md\" does not exist");
    team.refused(&complete("--artifact '~nobody-here/x'"), "does not exist");
    team.ok(&complete("--artifact src/app.txt --report 'No report; see notes.md'"));

    std::fs::remove_file(team.path("src/app.txt")).unwrap();
    let ran = team.run(&format!("task ack {id} {AS_LEAD}"));
    assert!(ran.code == Some(0) && ran.stderr.contains("TASK_ARTIFACT_MISSING"), "{ran:?}");
}

#[test]
fn an_audit_records_its_verdict_and_makers_cannot_give_one() {
    let mut team = Project::team();
    let id = team.enqueue("test", "");
    team.refused(&format!("task claim {id} --claimed-by dev/dev-1"), "an execution department's session");
    team.ok(&format!("task claim {id} --claimed-by 'anybody at all'"));
    let report = team.audit_report(&id, "fail", "");
    let complete = format!("task complete {id} --report {0} --artifact {0} {CHECKED}", quote(&report));
    team.set_env("CLAUDE_CODE_SESSION_ID", "dev-1");
    team.refused(&format!("{complete} --actor 'a free label'"), "an execution department's session");
    team.set_env("CLAUDE_CODE_SESSION_ID", "test-1");
    team.ok(&complete);
    let digest = agent_team::model::ids::sha256(team.read(&report));
    assert_eq!(team.task(&id)["verdict"], json!({"decision": "fail", "report_sha256": digest}));

    team.audit_report(&id, "pass", "");
    team.refused(&complete, "its report has changed since");
    let shown = team.json(&format!("task show {id}"));
    assert_eq!(json!([shown["verdict"], shown["report_changed"]]), json!(["fail", true]));
    team.refused(&format!("task ack {id} {AS_LEAD}"), "this call comes from test/test-1");
    ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"].iter().for_each(|name| team.set_env(name, ""));
    assert!(team.ok(&format!("task ack {id} {AS_LEAD}")).ends_with(" | verdict:fail\n"));
}

#[test]
fn an_older_audit_has_the_verdict_of_its_report_and_never_a_guessed_pass() {
    let team = Project::team();
    let id = team.enqueue("test", "");
    team.audit(&id, "pass");
    let mut record = team.task(&id);
    record.as_object_mut().unwrap().remove("verdict");
    team.write(&task_path(&id), record.to_string());
    assert!(team.ok("task list").ends_with("verdict:pass\n"));
    team.write(record["report"].as_str().unwrap(), "---\ndecision: [pass\n");
    assert!(team.ok("task list").ends_with("verdict:unknown\n"));
}

#[test]
fn a_freeze_stops_new_work_only_and_its_loss_is_no_permission() {
    let team = Project::team();
    let (queued, held) = (team.enqueue("design", ""), team.claimed("dev", ""));
    let freeze = format!("task freeze-new-work --evidence 'disk is full' {AS_LEAD}");
    assert_eq!(team.ok(&freeze), "WORK_FREEZE_OK | frozen | history:1\n");
    assert_eq!(team.ok(&freeze), "WORK_FREEZE_OK | frozen | idempotent | history:1\n");
    for line in [
        enqueue_line("dev", ""),
        format!("task claim {queued}"),
        "task next --department design --claim".to_owned(),
        format!("task declare-impact {queued} --write-path src"),
        format!("task authorize {queued} --state user_confirmed --evidence yes {AS_LEAD}"),
    ] {
        team.refused(&line, "TASK_ERROR | P0_FREEZE_ACTIVE");
    }
    team.ok(&format!("task complete {held} --artifact src {CHECKED}"));
    team.ok(&format!("task authorize {queued} --state user_rejected --evidence no {AS_LEAD}"));

    team.lose(&format!("{LAYER}/dispatch-control.json"));
    team.refused(&enqueue_line("dev", ""), "dispatch-control.json");
    team.ok(&format!("task unfreeze-new-work --user-confirmation 'go on' {AS_LEAD}"));
    assert_eq!(team.ok("task work-mode"), "WORK_MODE | normal | history:1\n");
}

#[test]
fn a_clock_that_runs_behind_blocks_nothing_and_moves_no_time_back() {
    let mut team = Project::team();
    team.set_env("AGENT_TEAM_TEST_NOW", "2030-01-01T10:00Z");
    let id = team.enqueue("dev", "");
    let created = team.task(&id)["created_at"].clone();
    team.set_env("AGENT_TEAM_TEST_NOW", "2030-01-01T09:00Z");
    team.ok(&format!("task claim {id}"));
    assert_eq!(team.task(&id)["updated_at"], created);
}

#[test]
fn keys_of_a_later_version_survive_a_rewrite() {
    let team = Project::team();
    let id = team.enqueue("dev", "--authorization-state user_confirmed --authorization-evidence yes");
    let mut record = team.task(&id);
    record["later"] = json!({"x": [1.5, null]});
    record["authorization_history"][0]["later"] = json!(true);
    team.write(&task_path(&id), format!("\u{feff}{record:#}").replace('\n', "\r\n"));
    team.ok(&format!("task claim {id}"));
    let task = team.task(&id);
    assert_eq!(json!([task["later"], task["authorization_history"][0]["later"]]), json!([{"x": [1.5, null]}, true]));
}

#[test]
fn json_is_one_object_for_success_refusal_and_misuse() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    assert_eq!(team.json(&format!("task claim {id}"))["task"], team.task(&id));
    let row = &team.json("task list")["tasks"][0];
    assert!(row["execution_state"] == "claimed" && row.get("details").is_none(), "{row}");
    for (line, code) in [(format!("task resume {id} --json"), "wrong_state"), ("task claim --json".to_owned(), "usage")]
    {
        let ran = team.run(&line);
        let reply: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!(json!([ran.code, reply["ok"], reply["error"]["code"]]), json!([2, false, code]));
        assert!(reply["error"]["hint"].as_str().unwrap().starts_with("agent-team task "));
    }
}

#[test]
fn a_layer_of_another_version_is_refused_with_the_way_forward() {
    let team = Project::team();
    let file = format!("{LAYER}/protocol.json");
    let text = team.read(&file);
    for (version, hint) in [("1.4.10", "--upgrade-collaboration"), ("2.10.0", "update the agent-team program")] {
        team.write(&file, text.replace("2.1.0", version));
        team.refused("task list", hint);
    }
    let ran = Project::new().run("task list");
    assert!(ran.code == Some(1) && ran.stderr.starts_with("CONTROL_ROOT_ERROR"), "{ran:?}");
}
