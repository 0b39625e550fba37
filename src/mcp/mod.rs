//! `agent-team mcp`: the commands of daily work as tools. A host runs this outside its sandbox, so no tool
//! runs another program or reads a file that the caller names.

mod stdio;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorData, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Mutex;

use self::tools::Tool;
use crate::env;
use crate::error::{Code, Error, PROGRAM, Result};
use crate::host::identity::Driven;
use crate::model::host::Host;
use crate::model::principal::Caller;
use crate::ops::snapshot::Snapshot;
use crate::ops::{Call, hosted};
use crate::store::{Layer, lock};

const INSTRUCTIONS: &str = "Tools for a project that runs as departments (docs/collaboration). Each does what the \
    agent-team command of its name does. A task_id may be any unique ending of the id, and defaults to the task in hand. The caller is known from the \
    host where it tells; otherwise give DEPARTMENT/SESSION_ID as actor, claimed_by or acknowledged_by, and never \
    another session's. A refusal ends with a hint: follow it.";

/// Serves until standard input ends. The runtime exists only in this command.
pub fn serve(start: &Path) -> Result<()> {
    let failed = |error: &dyn std::error::Error| Error::new(Code::Io, format!("the MCP server stopped: {error}"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(|error| failed(&error))?;
    let departure = claude_session().and_then(|thread| hosted::last_departure(&Layer::open(start).ok()?, &thread));
    let turn = Arc::<Mutex<()>>::default();
    let tools = tools::all().into_iter().map(Arc::new).collect();
    let server = Server { start: start.to_owned(), tools, departure, turn: Arc::clone(&turn) };
    let serving = async {
        match server.serve(stdio::Stdio::start(turn)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    };
    std::thread::scope(|scope| {
        // A host starts us seconds before its model calls the first tool.
        scope.spawn(|| Snapshot::prepare(&Call::new(start.to_owned(), Caller::default())));
        runtime.block_on(serving)
    })
}

fn claude_session() -> Option<String> {
    env::text(Host::Claude.session_variable()?)
}

struct Server {
    start: PathBuf,
    tools: Vec<Arc<Tool>>,
    /// Calls run one at a time and in order, on a thread of their own, so that a ping is answered meanwhile.
    turn: Arc<Mutex<()>>,
    /// The last time that a window left Claude Code's session before this server started.
    departure: Option<String>,
}

impl Server {
    /// Codex and CodeBuddy name the session in each call. A host that we started is known by the file that we gave it.
    /// Claude Code gives its session's id once, in our environment, and its hook tells of any later one.
    fn session(&self, context: &RequestContext<RoleServer>, driven: Option<Driven>) -> Option<String> {
        let named =
            ["threadId", "workbuddy.ai/conversationId"].into_iter().find_map(|key| context.meta.get(key)?.as_str());
        if let Some(thread) = named {
            return Some(thread.to_owned());
        }
        let is_claude = context.client_info().is_some_and(|client| client.name == "claude-code");
        // Claude Code may have been started from the shell of that session, and inherited the file.
        if let Some(driven) =
            driven.filter(|driven| !is_claude || claude_session().is_none_or(|own| own == driven.thread))
        {
            return Some(driven.thread);
        }
        // Any other client has only inherited the variable from Claude Code's shell.
        let thread = claude_session().filter(|_| is_claude)?;
        let layer = Layer::open(&self.start).ok()?;
        hosted::session_in_window(&layer)
            .or_else(|| hosted::is_current(&layer, &thread, self.departure.as_deref()).then_some(thread))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(PROGRAM, env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|tool| tool.describe()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.name == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None))?;
        let _turn = self.turn.lock().await;
        let driven = Driven::current();
        let is_unattended = driven.is_some();
        let session_ids = self.session(&context, driven).into_iter().collect();
        let call = Call::new(
            self.start.clone(),
            Caller { actor: env::text(env::ACTOR_VARIABLE), session_ids, is_in_other_host: false, is_unattended },
        );
        let tool = Arc::clone(tool);
        let work = move || {
            let is_cancelled = move || context.ct.is_cancelled();
            lock::unless_cancelled(is_cancelled, || tool.call(&call, request.arguments.unwrap_or_default()))
        };
        let done = tokio::task::spawn_blocking(work).await;
        Ok(match done.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(receipt) => CallToolResult::success(vec![ContentBlock::text(receipt)]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal)]),
        }
        .into())
    }
}
