//! What the three wires have in common. A wire only translates: it starts nothing, and never waits.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::event::{Event, Grant, TurnOutcome, Usage};
use super::failure::Failure;
use super::options::Options;
use crate::env;
use crate::host::identity;
use crate::model::text;
use crate::store::home;

pub trait Wire: Send {
    /// Begins the exchange that ends in [`Step::Opened`] or [`Step::Fail`].
    fn open(&mut self, out: &mut Outbox);
    fn receive(&mut self, message: Value, out: &mut Outbox);
    /// Begins a turn, which ends in [`Step::EndTurn`].
    fn prompt(&mut self, text: String, out: &mut Outbox);
    fn cancel(&mut self, out: &mut Outbox);
}

pub enum Step {
    Send(Value),
    Opened(String),
    /// An event of the present turn.
    Tell(Event),
    Ask(Question),
    /// The host no longer waits for the question with this key.
    Withdraw(Value),
    EndTurn(TurnOutcome),
    /// The session cannot go on.
    Fail(Failure),
}

/// A request for permission, with the message that gives each answer.
pub struct Question {
    /// The host's id for it.
    pub key: Value,
    pub grant: Grant,
    pub detail: String,
    /// Whether the host's own name for the tool is that of one of our MCP tools.
    pub is_ours: bool,
    pub yes: Value,
    pub no: Value,
    pub cancelled: Value,
}

/// What a wire wants done, and the figures that it keeps up to date.
#[derive(Default)]
pub struct Outbox {
    pub steps: Vec<Step>,
    pub usage: Usage,
    /// The host's running total when this turn began.
    pub cost_before: Option<f64>,
}

impl Outbox {
    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub fn send(&mut self, message: Value) {
        self.push(Step::Send(message));
    }

    pub fn tell(&mut self, event: Event) {
        self.push(Step::Tell(event));
    }

    pub fn tell_tool(&mut self, tool: &str, command: &str) {
        self.tell(Event::Tool(text::one_line(&format!("{tool} {command}")).trim().to_owned()));
    }

    /// Takes the turn's cost from the host's running total. Hosts give zero for a model whose price they do not know.
    pub fn set_session_cost(&mut self, total: Option<f64>) {
        let Some(total) = total.filter(|total| *total > 0.0) else { return };
        self.usage.session_cost_usd = Some(total);
        // A total that has fallen was started afresh with the process.
        self.usage.cost_usd = self.cost_before.map(|before| if total < before { total } else { total - before });
    }

    /// Refuses a JSON-RPC request that we do not serve, so that the host does not wait for it.
    pub fn refuse(&mut self, id: &Value) {
        const METHOD_NOT_FOUND: i32 = -32601;
        let error = json!({"code": METHOD_NOT_FOUND, "message": "nobody is here to answer this"});
        self.send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }
}

/// How a host starts our MCP server, in the form that most of their settings take.
#[derive(Clone, Debug, Serialize)]
pub struct McpServer {
    pub command: String,
    pub args: Vec<String>,
    /// Some hosts pass on none of their own variables.
    pub env: BTreeMap<&'static str, String>,
}

impl McpServer {
    pub fn new(options: &Options, session_file: &Path) -> Self {
        let mut variables = BTreeMap::from([(identity::VARIABLE, session_file.display().to_string())]);
        variables.extend(env::text(home::VARIABLE).map(|folder| (home::VARIABLE, folder)));
        Self {
            command: options.own_program.display().to_string(),
            args: vec!["mcp".to_owned(), format!("--project={}", options.program.folder.display())],
            env: variables,
        }
    }
}

/// Whether `name` is `prefix` and then one tool. A server named `agent-team__x` must not pass for ours.
pub fn is_tool_of(prefix: &str, name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|letter| letter.is_ascii_lowercase());
    name.strip_prefix(prefix).is_some_and(|tool| tool.split('_').all(is_word))
}

/// How most hosts begin the names of our tools.
pub const OUR_TOOLS: &str = "mcp__agent-team__";

pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
