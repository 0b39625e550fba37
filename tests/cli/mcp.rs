//! `mcp`: the tools do what their commands do, for whoever the host says is calling.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::hook::{context, event};
use crate::support::{Project, feed, field};

pub fn initialize(client: &str) -> String {
    let params =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": client, "version": "1"}});
    let request = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    format!("{request}\n{}\n", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
}

#[track_caller]
fn replies(project: &Project, input: impl AsRef<[u8]> + Send) -> Vec<Value> {
    let ran = feed(project.command("mcp"), input);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn ask(project: &Project, client: &str, method: &str, params: &Value) -> Value {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    replies(project, format!("{}{request}\n", initialize(client))).pop().unwrap()
}

/// A tool's receipt or refusal, when called as Codex does for this thread.
#[track_caller]
pub fn call(project: &Project, thread: &str, tool: &str, arguments: Value) -> Result<String, String> {
    let params = json!({"name": tool, "arguments": arguments, "_meta": {"threadId": thread}});
    let result = ask(project, "codex-mcp-client", "tools/call", &params)["result"].take();
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true { Err(text) } else { Ok(text) }
}

fn brief() -> Value {
    json!({"department": "dev", "title": "导出", "details": "a\nb", "acceptance_exit": "opens", "failure_paths": ["empty"]})
}

#[test]
fn the_list_is_small_typed_and_offers_nothing_that_leaves_the_layer() {
    let reply = ask(&Project::new(), "test", "tools/list", &json!({}));
    assert!(reply.to_string().len() <= 12_000, "{} bytes", reply.to_string().len());
    let tools = reply["result"]["tools"].as_array().unwrap();
    let names = |keep: fn(&&Value) -> bool| tools.iter().filter(keep).map(|tool| tool["name"].as_str().unwrap());
    let read_only: Vec<_> = names(|tool| tool["annotations"]["readOnlyHint"] == true).collect();
    assert_eq!(read_only, ["onboard", "status", "search", "task_list", "task_show", "log_list", "mistake_list"]);
    for name in names(|_| true) {
        assert!(
            ["onboard", "status", "search", "task", "ask", "log", "mistake"].contains(&name.split('_').next().unwrap()),
            "{name}"
        );
        assert!(include_str!("../../docs/hosts.md").contains(&format!("`{name}`")), "{name} is not in the docs");
    }
    for tool in tools {
        jsonschema::meta::validate(&tool["inputSchema"]).unwrap();
        // Codex cancels an unattended call to a tool that may be destructive or reach outside.
        let hints = &tool["annotations"];
        assert!(
            hints["openWorldHint"] == false && (hints["readOnlyHint"] == true || hints["destructiveHint"] == false)
        );
        for (name, property) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(property["type"].is_string() && !name.ends_with("_file"), "{}: {name}", tool["name"]);
        }
    }
    let enqueue = &tools.iter().find(|tool| tool["name"] == "task_enqueue").unwrap()["inputSchema"];
    let mut wrong_choice = brief();
    wrong_choice["authorization_state"] = "maybe".into();
    assert!(jsonschema::is_valid(enqueue, &brief()));
    assert!(!jsonschema::is_valid(enqueue, &wrong_choice) && !jsonschema::is_valid(enqueue, &json!({})));
}

#[test]
fn a_task_goes_through_its_life_with_no_other_program_at_hand() {
    let mut project = Project::team();
    project.set_env("PATH", "");
    let receipt = call(&project, "lead-1", "task_enqueue", brief()).unwrap();
    assert!(receipt.starts_with("TASK_ENQUEUED | ") && receipt.contains("\nHANDOFF | to:dev"), "{receipt}");
    let id = field(&receipt, 1);
    let done = json!({"task_id": id, "artifacts": ["src/app.txt"], "verified": ["a"], "unverified": ["b"], "mistake_check": "c"});
    for (thread, tool, arguments, state) in [
        ("dev-1", "task_next", json!({"claim": true}), "claimed"),
        ("dev-1", "task_note", json!({"task_id": id[14..], "text": "Half done"}), "claimed"),
        ("dev-1", "task_wait", json!({"task_id": id, "for": "lead", "reason": "Which month?"}), "waiting_input"),
        ("lead-1", "task_answer", json!({"task_id": id, "text": "May"}), "waiting_input"),
        ("dev-1", "task_resume", json!({"task_id": id}), "claimed"),
        ("dev-1", "task_complete", done.clone(), "completed"),
        ("lead-1", "task_rework", json!({"task_id": id, "reason": "June too"}), "queued"),
        ("dev-1", "task_claim", json!({"task_id": id}), "claimed"),
        ("dev-1", "task_complete", done, "completed"),
        ("lead-1", "task_ack", json!({"task_ids": [id]}), "acknowledged"),
    ] {
        call(&project, thread, tool, arguments).unwrap();
        assert_eq!(project.task(&id)["execution_state"], state, "{tool}");
    }
    assert_eq!([&project.task(&id)["claimed_by"], &project.task(&id)["title"]], ["dev/dev-1", "导出"]);

    let fact =
        json!({"type": "MILESTONE", "initiator": "agent", "fact": "Shipped", "result": "ok", "pointer": "src/app.txt"});
    call(&project, "dev-1", "log_append", fact).unwrap();
    assert!(project.ok("log list --department dev").contains("Shipped"));
    let before = project.files();
    for (tool, arguments, command) in [
        ("onboard", json!({"department": "dev"}), "onboard --department dev".to_owned()),
        ("status", json!({}), "status".to_owned()),
        ("task_show", json!({"task_id": id}), format!("task show {id}")),
        ("task_list", json!({}), "task list".to_owned()),
        ("log_list", json!({}), "log list".to_owned()),
    ] {
        assert_eq!(call(&project, "dev-1", tool, arguments).unwrap(), project.ok(&command).trim_end());
    }
    assert!(project.files() == before);
}

#[test]
fn a_refusal_is_a_tool_error_with_the_commands_words_and_hint() {
    let project = Project::team();
    let held = project.claimed("dev", "");
    let (id, before) = (project.enqueue("dev", ""), project.files());
    let refusal = call(&project, "dev-1", "task_claim", json!({"task_id": id})).unwrap_err();
    assert_eq!(refusal, project.run(&format!("task claim {id}")).stderr.trim_end());
    assert!(call(&project, "dev-1", "task_enqueue", brief()).unwrap_err().contains("only the lead"));

    let refusal =
        call(&project, "dev-1", "task_note", json!({"task_id": id, "text_file": "docs/spec.md"})).unwrap_err();
    assert!(refusal.contains("no argument \"text_file\"; text is missing\nhint: task_note takes "), "{refusal}");
    let refusal = call(&project, "dev-1", "task_note", json!({"task_id": id, "text": 7})).unwrap_err();
    assert!(refusal.contains("text: ") && refusal.contains("hint: "), "{refusal}");
    // What the command line refuses while parsing is refused here too.
    for (tool, arguments) in [
        ("task_block", json!({"task_id": held})),
        ("task_ack", json!({"task_ids": []})),
        ("task_authorize", json!({"task_id": id, "state": "none", "evidence": "no need"})),
        (
            "task_complete",
            json!({"task_id": held, "artifacts": ["src"], "verified": [], "unverified": [], "mistake_check": "c"}),
        ),
    ] {
        assert!(call(&project, "lead-1", tool, arguments).is_err(), "{tool}");
    }
    assert_eq!(ask(&project, "test", "tools/call", &json!({"name": "session_launch"}))["error"]["code"], -32602);
    assert!(project.files() == before);
    assert!(call(&Project::new(), "a", "task_list", json!({})).unwrap_err().starts_with("CONTROL_ROOT_ERROR | "));
}

#[test]
fn the_caller_is_whom_its_host_names_and_never_an_inherited_or_ended_session() {
    let mut project = Project::team();
    project.set_env("CLAUDE_CODE_SESSION_ID", "lead-1");
    let is_lead = |client: &str, arguments: Value| {
        ask(&project, client, "tools/call", &json!({"name": "task_enqueue", "arguments": arguments}))["result"]["isError"]
            == false
    };
    assert!(is_lead("claude-code", brief()));
    assert!(call(&project, "dev-1", "task_enqueue", brief()).is_err());
    // CodeBuddy introduces itself by the server's name, and passes no session.
    assert!(!is_lead("agent-team", brief()) && !is_lead("an-unknown-client", brief()));
    let mut named = brief();
    named["actor"] = "lead/lead-1".into();
    assert!(is_lead("agent-team", named));

    let end = |reason: &str| {
        event(&project, &json!({"hook_event_name": "SessionEnd", "session_id": "lead-1", "reason": reason}))
    };
    end("other");
    assert!(is_lead("claude-code", brief()));
    let mut as_dev = brief();
    as_dev["actor"] = "dev/dev-1".into();
    let refusal = || {
        ask(&project, "claude-code", "tools/call", &json!({"name": "task_enqueue", "arguments": as_dev})).to_string()
    };
    assert!(refusal().contains("comes from lead/lead-1"));
    end("clear");
    assert!(!is_lead("claude-code", brief()) && refusal().contains("only the lead"));
    context(&project, "lead-1", "resume");
    assert!(is_lead("claude-code", brief()));
}

#[test]
fn a_session_that_its_host_names_cannot_call_itself_another() {
    let mut project = Project::team();
    let (id, before) = (project.enqueue("test", ""), project.files());
    let mut as_lead = brief();
    as_lead["actor"] = "lead/lead-1".into();
    for (tool, arguments) in [
        ("task_claim", json!({"task_id": id, "claimed_by": "test-1"})),
        ("task_ack", json!({"task_ids": [id], "acknowledged_by": "lead/lead-1"})),
        ("task_enqueue", as_lead.clone()),
    ] {
        let refusal = call(&project, "dev-1", tool, arguments).unwrap_err();
        assert!(refusal.contains("but this call comes from dev/dev-1"), "{refusal}");
    }
    project.set_env("AGENT_TEAM_ACTOR", "lead/lead-1");
    assert!(call(&project, "dev-1", "task_enqueue", brief()).unwrap_err().contains("only the lead"));
    assert!(project.files() == before);
    for thread in ["lead-1", "not-on-record"] {
        call(&project, thread, "task_enqueue", as_lead.clone()).unwrap();
    }
}

/// The answer to a lead's step, from a server whose window cleared `thread` before another window resumed it.
fn after_clear_and_resume(mut project: Project, thread: &str, meanwhile: impl FnOnce(&Project)) -> String {
    project.set_env("CLAUDE_CODE_SESSION_ID", thread);
    let mut server = project.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    input.write_all(initialize("claude-code").as_bytes()).unwrap();
    output.next().unwrap().unwrap();

    event(&project, &json!({"hook_event_name": "SessionEnd", "session_id": thread, "reason": "clear"}));
    context(&project, thread, "resume");
    meanwhile(&project);
    let params = json!({"name": "task_enqueue", "arguments": brief()});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})).unwrap();
    let reply = output.next().unwrap().unwrap();
    drop(input);
    assert!(server.wait().unwrap().success());
    reply
}

#[test]
fn a_cleared_window_stays_unknown_when_its_old_session_is_resumed_elsewhere() {
    let reply = after_clear_and_resume(Project::team(), "lead-1", |_| {});
    assert!(reply.contains("only the lead") && reply.contains("--actor is the argument actor"), "{reply}");
}

#[test]
fn so_it_does_when_that_session_gets_its_department_only_afterwards() {
    let reply = after_clear_and_resume(Project::team(), "lead-2", |project| {
        project.ok("session takeover --department lead --evidence lost");
    });
    assert!(reply.contains("only the lead"), "{reply}");
}

#[test]
fn a_malformed_or_oversized_message_gets_an_error_and_the_server_goes_on() {
    let oversized = format!(r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":"{}"}}"#, "x".repeat(5 << 20));
    let deep = format!(r#"{{"jsonrpc":"2.0","id":8,"method":"ping","params":{}"#, "[".repeat(100_000));
    for (message, id, code) in [
        (&b"not json"[..], Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (br#"{"id": "a", "method": 5}"#, "a".into(), -32600),
        (deep.as_bytes(), 8.into(), -32700),
        (oversized.as_bytes(), 7.into(), -32600),
    ] {
        let ping = br#"{"jsonrpc": "2.0", "id": 9, "method": "ping"}"#;
        let input = [message, b"\n\r\n", initialize("test").as_bytes(), message, b"\n", ping].concat();
        let (errors, results): (Vec<_>, Vec<_>) =
            replies(&Project::new(), input).into_iter().partition(|reply| reply.get("error").is_some());
        assert!(errors.iter().all(|reply| reply["id"] == id && reply["error"]["code"] == code), "{errors:?}");
        assert_eq!((errors.len(), &results[1]["id"]), (2, &json!(9)));
    }
    assert!(replies(&Project::new(), "").is_empty());
}

#[test]
fn a_long_result_is_cut_and_says_how_to_get_the_rest() {
    let project = Project::team();
    project.multiply(&project.enqueue("dev", ""), 999);
    let list = call(&project, "dev-1", "task_list", json!({})).unwrap();
    assert!(list.len() < 41_000 && list.contains("of 1000 lines left out; narrow the request"), "{}", list.len());
}

#[test]
fn codebuddy_names_the_caller_in_each_call() {
    let project = Project::team();
    let id = project.enqueue("dev", "");
    let meta = json!({"workbuddy.ai/conversationId": "dev-1"});
    ask(
        &project,
        "agent-team",
        "tools/call",
        &json!({"name": "task_claim", "arguments": {"task_id": id}, "_meta": meta}),
    );
    assert_eq!(project.task(&id)["claimed_by"], "dev/dev-1");
}

#[cfg(unix)]
#[test]
fn a_server_that_claude_code_started_under_a_throwaway_id_speaks_for_the_session_of_its_window() {
    let mut project = Project::team();
    let id = project.enqueue("dev", "");
    let author_of_a_note = |project: &Project| {
        let arguments = json!({"task_id": id, "text": project.task(&id)["revision"].to_string()});
        ask(project, "claude-code", "tools/call", &json!({"name": "task_note", "arguments": arguments}));
        project.task(&id)["history"].as_array().unwrap().last().unwrap()["by"].clone()
    };
    let enter = |project: &mut Project, window: &str| {
        project.write(&format!("../{window}"), "");
        project.set_env("CLAUDE_CODE_MESSAGING_SOCKET", project.outside().join(window).to_str().unwrap());
    };
    enter(&mut project, "1.sock");
    project.set_env("CLAUDE_CODE_SESSION_ID", "dev-1");
    context(&project, "dev-1", "resume");
    // The hook of another host that was started from this window's shell.
    context(&project, "test-1", "startup");
    project.set_env("CLAUDE_CODE_SESSION_ID", "throwaway");
    assert_eq!(author_of_a_note(&project), "dev/dev-1");

    enter(&mut project, "2.sock");
    assert_eq!(author_of_a_note(&project), "unregistered/throwaway");
}

#[test]
fn a_call_that_waits_for_the_lock_lets_a_ping_through_and_changes_nothing_once_cancelled() {
    let project = Project::team();
    let id = project.enqueue("dev", "");
    let layer = agent_team::store::Layer::open(&project.root).unwrap();
    let lock = layer.lock(agent_team::store::LAYER_LOCK).unwrap();
    let mut server = project.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut reply_to = |id: u32| {
        let mut replies = output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == id).unwrap()
    };
    let call = |number: u32, tool: &str| {
        let params = json!({"name": tool, "arguments": {"task_id": id}, "_meta": {"threadId": "dev-1"}});
        json!({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
    };
    let ping = json!({"jsonrpc": "2.0", "id": 2, "method": "ping"});
    writeln!(input, "{}{}\n{ping}", initialize("test"), call(1, "task_claim")).unwrap();
    assert_eq!(reply_to(2)["result"], json!({}));
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    writeln!(input, "{cancel}\n{}", json!({"jsonrpc": "2.0", "id": 3, "method": "ping"})).unwrap();
    reply_to(3);
    drop(lock);
    writeln!(input, "{}", call(4, "task_show")).unwrap();
    assert_eq!(reply_to(4)["result"]["isError"], false);
    drop(input);
    assert!(server.wait().unwrap().success());
    assert_eq!(project.task(&id)["execution_state"], "queued");
}

#[test]
fn enqueue_takes_a_plan_and_a_claim_gives_its_guidance() {
    let project = Project::team();
    let (mut first, mut second) = (brief(), brief());
    first["key"] = "first".into();
    second["after"] = json!(["first"]);
    let receipts = call(&project, "lead-1", "task_enqueue", json!({"plan": [second, first]})).unwrap();
    assert_eq!(receipts.matches("TASK_ENQUEUED").count(), 2, "{receipts}");
    let claimed = call(&project, "dev-1", "task_next", json!({"claim": true})).unwrap();
    assert!(claimed.starts_with("TASK_CLAIMED") && claimed.contains("\nAcceptance: opens\n"), "{claimed}");
    assert!(call(&project, "dev-1", "task_note", json!({"text": "begun"})).unwrap().starts_with("TASK_NOTED"));
}

#[test]
fn a_long_task_keeps_its_brief_its_newest_entries_and_its_next_steps() {
    let project = Project::team();
    let id = project.claimed("dev", "");
    for run in 1..=3 {
        project.ok(&format!("task note {id} --text 'Run {run}: {}'", "x".repeat(15_000)));
    }
    project.ok(&format!("task note {id} --text 'Use TEAL'"));
    let shown = call(&project, "dev-1", "task_show", json!({})).unwrap();
    for kept in ["Export the month as CSV", "older entries are cut or left out", "Run 3", "Use TEAL", "task complete"] {
        assert!(shown.contains(kept), "{kept}");
    }
    assert!(shown.len() <= 40_000 && !shown.contains("lines left out"));
}

#[test]
fn a_fresh_clones_cache_is_built_before_any_tool_is_called() {
    let project = Project::team();
    let id = project.enqueue("dev", "");
    let cache = project.path("docs/collaboration/.locks/tasks-open.cache");
    std::fs::remove_file(&cache).unwrap();
    replies(&project, initialize("test"));
    assert!(String::from_utf8_lossy(&std::fs::read(cache).unwrap()).contains(&id));
}
