//! How each host that speaks the Agent Client Protocol is started. The protocol leaves most settings to flags.

use std::process::Command;

use serde_json::{Value, json};

use crate::error::PROGRAM;
use crate::host::drive::options::{Options, PermissionMode};
use crate::host::drive::wire::McpServer;
use crate::model::host::Host;

/// The most bytes that fit in one argument.
const ARGUMENT_LIMIT: usize = 120_000;

/// Adds the host's flags to `command`, and takes the model and the persona out of `options` if they are among them.
pub fn prepare(options: &mut Options, server: &McpServer, command: &mut Command) {
    let host = options.program.host;
    match host {
        Host::Acp => return,
        Host::OpenCode => {
            command.arg("acp").env("OPENCODE_PERMISSION", opencode_permissions(options).to_string());
            return;
        }
        _ => command.arg("--acp"),
    };
    command.args(options.model.take().map(|model| format!("--model={model}")));
    command.args(options.root_arguments(if host == Host::Gemini { "--include-directories" } else { "--add-dir" }));
    // On Windows, npm's launchers take no argument of several lines.
    if matches!(host, Host::CodeBuddy | Host::Qwen) && !cfg!(windows) {
        let persona = options.persona.take_if(|persona| persona.len() <= ARGUMENT_LIMIT);
        command.args(persona.map(|persona| format!("--append-system-prompt={persona}")));
    }
    if host == Host::CodeBuddy {
        // It ignores its flag `--max-turns` under this protocol.
        command.envs(options.max_turns.map(|turns| ("CODEBUDDY_CODE_MAX_TURNS", turns.to_string())));
    }
    if host == Host::Copilot {
        // It starts no server that the protocol names, and its requests do not name the tool.
        let mut server = json!(server);
        server["tools"] = json!(["*"]);
        command.arg(format!("--additional-mcp-config={}", json!({"mcpServers": {PROGRAM: server}})));
        command.arg(format!("--allow-tool={PROGRAM}"));
        command.args((options.mode == PermissionMode::Edits).then_some("--allow-tool=write"));
    }
}

/// OpenCode allows nearly everything unless it is told otherwise, so it is told in every mode. Its requests do not name
/// the tool, so ours are allowed here. The last rule that matches wins, and `*_*` is any MCP tool.
fn opencode_permissions(options: &Options) -> Value {
    let mut rules = json!({"*_*": "ask", format!("{PROGRAM}_*"): "allow", "bash": "ask", "webfetch": "ask"});
    if options.mode != PermissionMode::Edits {
        rules["edit"] = "ask".into();
    }
    for root in &options.writable_roots {
        rules["external_directory"][root.join("*").display().to_string()] = "allow".into();
    }
    rules
}

/// The ids of the modes that stand for `mode`, best first. Copilot's ids are addresses that end in `#` and such a word.
pub fn mode_ids(mode: PermissionMode) -> &'static [&'static str] {
    match mode {
        PermissionMode::Ask => &["default", "ask", "agent"],
        PermissionMode::Edits => &["acceptEdits", "auto-edit", "autoEdit", "default", "ask", "agent"],
        PermissionMode::HostSettings => &[],
    }
}
