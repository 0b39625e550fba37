//! MCP servers and connectors, under every key that real packages use. None is ever started.

use serde_json::Value;

use super::lines;
use super::notes::Notes;
use super::secrets::Secrets;
use crate::expert::manifest::{self, PLACES};
use crate::expert::path;

pub fn check(path: &str, content: &str, secrets: &mut Secrets, notes: &mut Notes) {
    let name = path::file_name(path);
    let is_for_servers = name.contains("mcp") && name.ends_with(".json");
    if !is_for_servers && !PLACES.contains(&path) {
        return;
    }
    let json = manifest::parse_object(content).unwrap_or_default();
    let line_of = |name: &str| content.find(&format!("\"{name}\"")).map(|at| 1 + content[..at].matches('\n').count());
    let before = notes.0.len();
    for holder in [&json, &json["dependencies"]] {
        for key in ["mcpServers", "mcps", "servers"] {
            for (name, server) in entries(&holder[key]) {
                notes.add("AUD-11", path, line_of(name), describe(name, server));
                let settings = ["env", "headers"].into_iter().filter_map(|key| server[key].as_object()).flatten();
                let values = settings.map(|(_, value)| manifest::text(value));
                // A short value is a setting such as `production`, and hiding it everywhere would garble the report.
                values
                    .filter_map(|value| value.rsplit(' ').next())
                    .filter(|value| value.len() > 10)
                    .for_each(|value| secrets.remember(value));
            }
        }
        for (name, _) in ["connectors", "connectorIds"].into_iter().flat_map(|key| entries(&holder[key])) {
            notes.add("AUD-11", path, line_of(name), format!("connector {name}"));
        }
    }
    if is_for_servers && notes.0.len() == before {
        notes.add("AUD-11", path, None, "an MCP configuration that names no server in a known form");
    }
}

/// Names with their settings, from a map, a list of names or records, or one path.
fn entries(value: &Value) -> Vec<(&str, &Value)> {
    fn named(item: &Value) -> (&str, &Value) {
        let names = [item, &item["name"], &item["id"]].map(manifest::text);
        (names.into_iter().find(|name| !name.is_empty()).unwrap_or("(unnamed)"), item)
    }
    match value {
        Value::Object(map) => map.iter().map(|(name, settings)| (name.as_str(), settings)).collect(),
        Value::Array(items) => items.iter().map(named).collect(),
        Value::String(_) => vec![named(value)],
        _ => Vec::new(),
    }
}

/// Names only the program or the host, because arguments, paths and headers may hold a secret.
fn describe(name: &str, server: &Value) -> String {
    let program = manifest::text(&server["command"]).split_whitespace().find(|word| !word.contains('='));
    match (program, lines::hosts(manifest::text(&server["url"])).next()) {
        (Some(program), _) => format!("server {name} runs {program}"),
        (None, Some(host)) => format!("server {name} at {host}"),
        (None, None) if name.ends_with(".json") => format!("servers are declared in {name}"),
        (None, None) => format!("server {}", super::secrets::without_credentials(name)),
    }
}
