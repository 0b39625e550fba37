//! The commands that keep running, and clients for MCP and the board.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sample::Sample;

/// A command in the background, which ends with this value.
pub struct Running {
    pub process: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(sample: &Sample, line: &str) -> Self {
        Self::of(sample.command(line))
    }

    pub fn of(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process }
    }

    pub fn next_line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub struct Mcp(Running);

impl Mcp {
    pub fn start(sample: &Sample) -> Self {
        let (mut server, client) = (Self(Running::start(sample, "mcp")), json!({"name": "bench", "version": "0"}));
        server.ask("initialize", &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        server
    }

    /// The result of a request, which must succeed, and how long it took.
    pub fn ask(&mut self, method: &str, params: &Value) -> (Value, Duration) {
        let request = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let started = Instant::now();
        self.0.process.stdin.as_ref().unwrap().write_all(request.as_bytes()).unwrap();
        let reply = self.0.next_line();
        let time = started.elapsed();
        let result = serde_json::from_str::<Value>(&reply).unwrap()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{request}{reply}");
        (result, time)
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> (String, Duration) {
        let (result, time) = self.ask("tools/call", &json!({"name": tool, "arguments": arguments}));
        (result["content"][0]["text"].as_str().unwrap().to_owned(), time)
    }
}

pub struct Board {
    pub server: Running,
    host: String,
    key: String,
}

impl Board {
    pub fn start(sample: &Sample) -> Self {
        let mut server = Running::start(sample, "board --port 0");
        let receipt = server.next_line();
        let address = receipt.trim().strip_prefix("BOARD_OK | http://").unwrap();
        let (host, key) = address.trim_end_matches('/').split_once('/').unwrap();
        Self { server, host: host.to_owned(), key: key.to_owned() }
    }

    /// The body of a page, which must exist, and how long it took.
    pub fn get(&self, path: &str) -> (String, Duration) {
        self.send("GET", path, "\r\n")
    }

    pub fn act(&self, form: &str) -> (String, Duration) {
        let kinds = "Accept: application/json\r\nContent-Type: application/x-www-form-urlencoded";
        self.send("POST", "/act", &format!("{kinds}\r\nContent-Length: {}\r\n\r\n{form}", form.len()))
    }

    /// `rest` is any further headers, the empty line and the body.
    fn send(&self, method: &str, path: &str, rest: &str) -> (String, Duration) {
        let Self { host, key, .. } = self;
        let request = format!("{method} /{key}{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n{rest}");
        let (started, mut answer) = (Instant::now(), Vec::new());
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_end(&mut answer).unwrap();
        let time = started.elapsed();
        let answer = String::from_utf8_lossy(&answer);
        assert!(answer.starts_with("HTTP/1.1 200"), "{path}: {answer}");
        (answer.split_once("\r\n\r\n").unwrap().1.to_owned(), time)
    }
}
