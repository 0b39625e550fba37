//! A short conversation with `codex app-server`: one JSON message a line, each way.

use std::collections::VecDeque;
use std::process::Stdio;

use serde_json::{Value, json};

use super::process::Process;
use super::{Driver, text_of};
use crate::error::Result;

const METHOD_NOT_FOUND: i32 = -32601;

pub struct AppServer<'a> {
    driver: Driver<'a>,
    process: Process<'a>,
    requests: u32,
    /// Notifications that came while a reply was awaited.
    early: VecDeque<Value>,
}

impl<'a> AppServer<'a> {
    pub fn start(driver: Driver<'a>) -> Result<Self> {
        let process = Process::start(driver, &["app-server"], Stdio::piped())?;
        let mut server = Self { driver, process, requests: 0, early: VecDeque::new() };
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        server.ask("initialize", json!({"clientInfo": client}))??;
        server.process.send(&json!({"method": "initialized"}));
        Ok(server)
    }

    /// The server's answer. `Ok(Err(_))` is its refusal, and the outer error says that it gave none.
    pub fn ask(&mut self, method: &str, params: Value) -> Result<Result<Value>> {
        self.requests += 1;
        self.process.send(&json!({"id": self.requests, "method": method, "params": params}));
        loop {
            let mut message = self.receive()?;
            if message["id"] != self.requests {
                self.early.push_back(message);
            } else if let Some(error) = message.get("error") {
                return Ok(Err(self.driver.failure(format_args!("{method}: {}", text_of(&error["message"])))));
            } else {
                return Ok(Ok(message["result"].take()));
            }
        }
    }

    pub fn notification(&mut self) -> Result<Value> {
        self.early.pop_front().map_or_else(|| self.receive(), Ok)
    }

    pub fn finish(mut self) {
        self.process.finish();
    }

    /// The server's own requests are for approvals. Only the user gives those, so each is turned down.
    fn receive(&mut self) -> Result<Value> {
        loop {
            let message = self.process.expect_line()?;
            let (Some(id), Some(_)) = (message.get("id"), message.get("method")) else { return Ok(message) };
            let error = json!({"code": METHOD_NOT_FOUND, "message": "nobody is here to approve this"});
            self.process.send(&json!({"id": id, "error": error}));
        }
    }
}
