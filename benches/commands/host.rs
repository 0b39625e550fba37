//! A stand-in for Codex that agrees to everything at once, so that the time of `session` and `run` is our own.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

/// The name under which the benchmark's own executable plays the host.
pub const PROGRAM: &str = "codex";
/// Names a file that gets a line for the host's start and for each message.
pub const CALLS_VARIABLE: &str = "BENCH_HOST_CALLS";
/// Names the `agent-team` with which each turn claims and completes its task. Without it a turn does nothing.
pub const WORKER_VARIABLE: &str = "BENCH_HOST_WORKER";
/// The message that holds a prompt.
pub const PROMPT: &str = "turn/start";

pub fn play() {
    note("start");
    let mut folder = "sessions";
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        note(request["method"].as_str().unwrap_or("answer"));
        let Some(id) = request.get("id") else { continue };
        let thread = request["params"]["threadId"].as_str().map_or(uuid::Uuid::new_v4().to_string(), str::to_owned);
        if request["method"] == "thread/archive" {
            folder = "archived_sessions";
        }
        println!("{}", json!({"id": id, "result": {"thread": {"id": thread, "path": format!("./{folder}/{thread}")}}}));
        if request["method"] == PROMPT {
            work(&request["params"].to_string());
            let params = json!({"threadId": thread, "turn": {"status": "completed"}});
            println!("{}", json!({"method": "turn/completed", "params": params}));
        }
    }
}

/// The line is the call's name and its time, in microseconds since 1970.
fn note(call: &str) {
    let Some(path) = std::env::var_os(CALLS_VARIABLE) else { return };
    let line = format!("{call} {}\n", std::time::UNIX_EPOCH.elapsed().unwrap().as_micros());
    std::fs::File::options().append(true).create(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
}

fn work(prompt: &str) {
    let Some(program) = std::env::var_os(WORKER_VARIABLE) else { return };
    let id = &prompt[prompt.find("TASK-").unwrap()..][..agent_team::model::TaskId::LENGTH];
    for line in [format!("task claim {id}"), format!("task complete --artifact src/app.txt {}", crate::sample::CHECKED)]
    {
        let done = Command::new(&program).args(line.split(' ')).stdin(Stdio::null()).output().unwrap();
        assert!(done.status.success(), "{line}: {done:?}");
    }
}
