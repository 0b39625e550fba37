//! The requests in which Codex asks for a permission.

use serde_json::{Value, json};

use crate::host::drive::event::Grant;
use crate::host::drive::wire::{Outbox, Question, Step, text_of};

pub fn mcp_tool(server: &Value, tool: &Value) -> String {
    format!("mcp__{}__{}", text_of(server), text_of(tool))
}

/// `file_change` is the id and the paths of the latest change to files.
pub fn ask(method: &str, id: &Value, params: &Value, file_change: &(Value, String), out: &mut Outbox) {
    let decisions = |key: &str| ["accept", "decline", "cancel"].map(|word| json!({key: word, "content": {}}));
    let meta = &params["_meta"];
    let (tool, command, answers) = match method {
        "item/commandExecution/requestApproval" => {
            let network = params.get("networkApprovalContext").filter(|context| !context.is_null());
            let command = params["command"].as_str().map(str::to_owned).or(network.map(Value::to_string));
            ("commandExecution".to_owned(), command.unwrap_or_default(), decisions("decision"))
        }
        "item/fileChange/requestApproval" => {
            let paths = if params["itemId"] == file_change.0 { file_change.1.clone() } else { String::new() };
            ("fileChange".to_owned(), paths, decisions("decision"))
        }
        "item/permissions/requestApproval" => {
            let wanted = &params["permissions"];
            let answers = [wanted, &json!({}), &json!({})].map(|given| json!({"permissions": given, "scope": "turn"}));
            ("permissions".to_owned(), wanted.to_string(), answers)
        }
        "mcpServer/elicitation/request" if meta["codex_approval_kind"] == "mcp_tool_call" => {
            (mcp_tool(&params["serverName"], &meta["tool_name"]), meta["tool_params"].to_string(), decisions("action"))
        }
        _ => return out.refuse(id),
    };
    let [yes, no, cancelled] = answers.map(|result| json!({"id": id, "result": result}));
    out.push(Step::Ask(Question {
        key: id.clone(),
        grant: Grant { tool, command },
        detail: text_of(&params["reason"]).to_owned(),
        // Codex is told to approve our server's tools itself.
        is_ours: false,
        yes,
        no,
        cancelled,
    }));
}
