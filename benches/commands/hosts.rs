//! The hook and the MCP server, each beside the command that does the same work.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::meter::table;
use crate::sample::{AS_LEAD, Sample, Shape, enqueue, id_in};

struct Server {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Server {
    fn start(sample: &Sample) -> Self {
        let mut process = sample.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        sample.ok(&format!("session set-notification --department dev --mode auto --evidence 计时 {AS_LEAD}"));
        let mut server = Self { output: BufReader::new(process.stdout.take().unwrap()), process };
        let client = json!({"name": "bench", "version": "0"});
        server.ask("initialize", &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        server
    }

    /// How long a request, which must succeed, waits for its reply.
    fn ask(&mut self, method: &str, params: &Value) -> Duration {
        let request = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let (started, mut reply) = (Instant::now(), String::new());
        self.process.stdin.as_ref().unwrap().write_all(request.as_bytes()).unwrap();
        self.output.read_line(&mut reply).unwrap();
        let time = started.elapsed();
        let result = serde_json::from_str::<Value>(&reply).unwrap()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{reply}");
        time
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.stdin = None;
        let _ = self.process.wait();
    }
}

pub fn hook_and_mcp() {
    for shape in Shape::ALL {
        let sample = Sample::new(shape);
        let mut server = Server::start(&sample);
        table(&format!("Hook and MCP: {}", shape.describe()), 11, |meter| {
            for event in ["SessionStart", "Stop"] {
                let (name, payload) =
                    (format!("hook {event}"), json!({"hook_event_name": event, "session_id": "dev-1"}));
                meter.run_with_input(&name, sample.command("hook"), &payload.to_string());
                meter.peer(&name, "onboard", sample.command("onboard --department dev"));
            }
            let id = id_in(&sample.ok(&enqueue("dev")));
            for (tool, arguments, line) in [
                ("onboard", json!({}), "onboard --department dev".to_owned()),
                ("status", json!({}), "status".to_owned()),
                ("task_show", json!({"task_id": id}), format!("task show {id}")),
                (
                    "task_note",
                    json!({"task_id": id, "text": "表头已完成"}),
                    format!("task note {id} --text 合计已完成"),
                ),
            ] {
                let call = json!({"name": tool, "arguments": arguments, "_meta": {"threadId": "dev-1"}});
                meter.time(&format!("MCP {tool}"), server.ask("tools/call", &call));
                meter.peer(&format!("MCP {tool}"), "its command", sample.command(&line));
            }
            sample.ok(&format!("task resolve {id} --state abandoned --reason 计时 --evidence 计时 {AS_LEAD}"));
            sample.drop_cache();
            meter.time(
                "MCP status, without the cache",
                server.ask("tools/call", &json!({"name": "status", "arguments": {}})),
            );
            sample.drop_cache();
            let payload = json!({"hook_event_name": "SessionStart", "session_id": "dev-1"}).to_string();
            meter.run_with_input("hook SessionStart, without the cache", sample.command("hook"), &payload);
        });
    }
}
