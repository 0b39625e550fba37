//! `agent-team mcp`: the commands of daily work as tools. A host runs this outside its sandbox, so no tool
//! runs another program or reads a file that the caller names.

mod stdio;
mod tools;

use std::path::{Path, PathBuf};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorData, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{RoleServer, ServerHandler, ServiceExt};

use self::tools::Tool;
use crate::env;
use crate::error::{Code, Error, PROGRAM, Result};
use crate::model::host::Host;
use crate::model::principal::Caller;
use crate::ops::{Call, hosted};
use crate::store::Layer;

const INSTRUCTIONS: &str = "Tools for a project that runs as departments (docs/collaboration). Each does what the \
    agent-team command of its name does. A task_id may be any unique ending of the id. The caller is known from the \
    host where it tells; otherwise give DEPARTMENT/SESSION_ID as actor, claimed_by or acknowledged_by, and never \
    another session's. A refusal ends with a hint: follow it.";

/// Serves until standard input ends. The runtime exists only in this command.
pub fn serve(start: &Path) -> Result<()> {
    let failed = |error: &dyn std::error::Error| Error::new(Code::Io, format!("the MCP server stopped: {error}"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(|error| failed(&error))?;
    let departure = claude_session().and_then(|thread| hosted::last_departure(&Layer::open(start).ok()?, &thread));
    let server = Server { start: start.to_owned(), tools: tools::all(), departure };
    runtime.block_on(async {
        match server.serve(stdio::Stdio::start()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    })
}

fn claude_session() -> Option<String> {
    env::text(Host::Claude.session_variable())
}

struct Server {
    start: PathBuf,
    tools: Vec<Tool>,
    /// The last time that a window left Claude Code's session before this server started.
    departure: Option<String>,
}

impl Server {
    /// Codex names the thread in each call. Claude Code gives its session's id once, in our environment.
    fn session(&self, context: &RequestContext<RoleServer>) -> Option<String> {
        if let Some(thread) = context.meta.get("threadId").and_then(|thread| thread.as_str()) {
            return Some(thread.to_owned());
        }
        // Any other client has only inherited the variable from Claude Code's shell.
        context.client_info().filter(|client| client.name == "claude-code")?;
        let thread = claude_session()?;
        Layer::open(&self.start)
            .is_ok_and(|layer| hosted::is_current(&layer, &thread, self.departure.as_deref()))
            .then_some(thread)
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
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(Tool::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.name == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None))?;
        let session_ids = self.session(&context).into_iter().collect();
        let call = Call::new(
            self.start.clone(),
            Caller { actor: env::text(env::ACTOR_VARIABLE), session_ids, is_in_other_host: false },
        );
        Ok(match tool.call(&call, request.arguments.unwrap_or_default()) {
            Ok(receipt) => CallToolResult::success(vec![ContentBlock::text(receipt)]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal)]),
        }
        .into())
    }
}
