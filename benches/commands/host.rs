//! A stand-in for Codex that agrees to everything at once, so that the time of a `session` command is our own.

use serde_json::{Value, json};

/// The name under which the benchmark's own executable plays the host.
pub const PROGRAM: &str = "codex";

pub fn play() {
    let mut folder = "sessions";
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let Some(id) = request.get("id") else { continue };
        let thread = request["params"]["threadId"].as_str().map_or(uuid::Uuid::new_v4().to_string(), str::to_owned);
        if request["method"] == "thread/archive" {
            folder = "archived_sessions";
        }
        println!("{}", json!({"id": id, "result": {"thread": {"id": thread, "path": format!("./{folder}/{thread}")}}}));
        if request["method"] == "turn/start" {
            let params = json!({"threadId": thread, "turn": {"status": "completed"}});
            println!("{}", json!({"method": "turn/completed", "params": params}));
        }
    }
}
