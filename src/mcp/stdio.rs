//! One JSON message a line on standard input and output. rmcp's own transport drops a line that it cannot
//! parse without a word, which leaves the caller waiting; this one answers it with an error.

use std::future::{Future, ready};
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorData, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

/// The longest text that a tool takes is under a quarter of this, even with every character escaped.
const MESSAGE_LIMIT: u64 = 1 << 20;

pub struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    /// Held by the call that is running.
    turn: Arc<Mutex<()>>,
}

impl Stdio {
    pub fn start(turn: Arc<Mutex<()>>) -> Self {
        let (sender, messages) = mpsc::channel(1);
        std::thread::spawn(move || read_messages(&mut io::stdin().lock(), &sender));
        Self { messages, turn }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        ready(write_message(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.messages.recv().await;
        if message.is_none() {
            // The end of the input cancels nothing: the calls before it are made and answered first.
            tokio::task::yield_now().await;
            drop(self.turn.lock().await);
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_message(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

fn read_messages(input: &mut impl BufRead, server: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut line = Vec::new();
    loop {
        line.clear();
        if input.take(MESSAGE_LIMIT + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let error = if line.len() as u64 > MESSAGE_LIMIT && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            ErrorData::invalid_request(format!("the message is larger than {} KiB", MESSAGE_LIMIT / 1024), None)
        } else {
            match serde_json::from_slice::<ClientJsonRpcMessage>(&line) {
                // This server sends no requests, so it ignores responses.
                Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => continue,
                Ok(message) => match server.blocking_send(message) {
                    Ok(()) => continue,
                    Err(_) => return Ok(()),
                },
                Err(_) if line.trim_ascii().is_empty() => continue,
                Err(error) if error.is_data() => ErrorData::invalid_request("this is not an MCP message", None),
                Err(error) => ErrorData::parse_error(format!("this is not JSON: {error}"), None),
            }
        };
        write_message(&json!({"jsonrpc": "2.0", "id": request_id(&line), "error": error}))?;
    }
}

/// The id of a faulty message, if it comes before the fault.
fn request_id(line: &[u8]) -> Value {
    struct Finder<'a>(&'a mut Value);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key::<String>()? {
                match key.as_str() {
                    "id" => *self.0 = map.next_value()?,
                    _ => drop(map.next_value::<IgnoredAny>()?),
                }
            }
            Ok(())
        }
    }

    let mut id = Value::Null;
    let _ = serde_json::Deserializer::from_slice(line).deserialize_map(Finder(&mut id));
    if id.is_string() || id.is_number() { id } else { Value::Null }
}
