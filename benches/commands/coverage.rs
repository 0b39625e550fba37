//! Holds the benchmark to the executable's own lists of commands and tools.

use serde_json::json;

use crate::sample::Sample;
use crate::servers::Mcp;

/// Fails unless each command and tool begins the name of a row.
pub fn require_all(sample: &Sample, rows: &[String]) {
    let (listed, _) = Mcp::start(sample).ask("tools/list", &json!({}));
    let tools =
        listed["tools"].as_array().unwrap().iter().map(|tool| format!("MCP {}", tool["name"].as_str().unwrap()));
    let all: Vec<_> = leaves(&agent_team::cli::definition()).into_iter().chain(tools).collect();
    let is_timed = |name: &str| {
        let mut rests = rows.iter().filter_map(|row| row.trim_start_matches('`').strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.starts_with([' ', ',', '`']))
    };
    let missing: Vec<_> = all.iter().filter(|name| !is_timed(name)).collect();
    assert!(missing.is_empty(), "no scenario times {missing:?}");
    println!("\nAll {} commands and MCP tools were timed.", all.len());
}

/// The commands that have no subcommands, each with its whole name.
fn leaves(parent: &clap::Command) -> Vec<String> {
    let of = |command: &clap::Command| {
        let name = command.get_name();
        let below: Vec<_> = leaves(command).iter().map(|leaf| format!("{name} {leaf}")).collect();
        if below.is_empty() { vec![name.to_owned()] } else { below }
    };
    parent.get_subcommands().filter(|command| !command.is_hide_set()).flat_map(of).collect()
}
