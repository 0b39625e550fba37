//! Holds the benchmark to the executable's own lists of commands and tools.

use serde_json::json;

use crate::sample::Sample;
use crate::servers::Mcp;

/// Fails unless each command and tool begins the name of a row.
pub fn require_all(sample: &Sample, rows: &[String]) {
    let (listed, _) = Mcp::start(sample).ask("tools/list", &json!({}));
    let tools =
        listed["tools"].as_array().unwrap().iter().map(|tool| format!("MCP {}", tool["name"].as_str().unwrap()));
    let all: Vec<_> = leaves(sample, "").into_iter().chain(tools).collect();
    let is_timed = |name: &str| {
        let mut rests = rows.iter().filter_map(|row| row.trim_start_matches('`').strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.starts_with([' ', ',', '`']))
    };
    let missing: Vec<_> = all.iter().filter(|name| !is_timed(name)).collect();
    assert!(missing.is_empty(), "no scenario times {missing:?}");
    println!("\nAll {} commands and MCP tools were timed.", all.len());
}

/// The commands below `command`, or else itself.
fn leaves(sample: &Sample, command: &str) -> Vec<String> {
    let help = sample.ok(&format!("{command} --help"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let below: Vec<_> = names.flat_map(|name| leaves(sample, format!("{command} {name}").trim())).collect();
    if below.is_empty() { vec![command.to_owned()] } else { below }
}
