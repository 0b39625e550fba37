//! The schemas and the command reference follow from the code. `AGENT_TEAM_BLESS=1 cargo test generated` rewrites them.

use std::fs;
use std::path::Path;

use agent_team::expert::author::export::Provenance;
use agent_team::expert::install::Origin;
use agent_team::model::dispatch::DispatchControl;
use agent_team::model::protocol::Protocol;
use agent_team::model::task::Task;
use agent_team::model::team::Team;
use agent_team::model::temporary::Ownership;
use agent_team::upgrade;
use clap::{Arg, Command};
use schemars::{Schema, schema_for};
use serde_json::Value;

use crate::support::{LAYER, Project};

type IsOne = fn(&str) -> bool;

/// Each JSON record: the name of its schema, and how to tell one of its files by its path.
fn records() -> Vec<(&'static str, IsOne, Schema)> {
    vec![
        ("task", |path| path.starts_with(&format!("{LAYER}/tasks/TASK-")), schema_for!(Task)),
        ("sessions", |path| in_layer(path, ["sessions.json", "会话启动状态.json"]), schema_for!(Team)),
        ("protocol", |path| in_layer(path, ["protocol.json", "协议版本.json"]), schema_for!(Protocol)),
        ("dispatch-control", |path| in_layer(path, ["dispatch-control.json"]), schema_for!(DispatchControl)),
        (
            "upgrade-marker",
            |path| in_layer(path, [agent_team::model::lang::UPGRADE_MARKER]),
            schema_for!(upgrade::Marker),
        ),
        ("rollback-manifest", |path| path.ends_with("/rollback-manifest.json"), schema_for!(upgrade::RollbackManifest)),
        ("expert-origin", |path| path.ends_with("/.agent-team-origin.json"), schema_for!(Origin)),
        (
            "expert-export",
            |path| path.ends_with("/.codebuddy-plugin/plugin.json") && !path.starts_with(LAYER),
            schema_for!(ExportedManifest),
        ),
        ("ownership", |path| path.ends_with("/.agent-team/ownership.json"), schema_for!(Ownership)),
    ]
}

/// What `expert export` adds to a manifest, whose other keys are WorkBuddy's.
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "it only has a schema")]
struct ExportedManifest {
    members: Vec<ExportedMember>,
}

#[derive(schemars::JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only has a schema")]
struct ExportedMember {
    agent_team: Provenance,
}

fn in_layer<const N: usize>(path: &str, names: [&str; N]) -> bool {
    names.iter().any(|name| path == format!("{LAYER}/{name}"))
}

#[track_caller]
fn assert_current(relative: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(relative);
    if std::env::var_os("AGENT_TEAM_BLESS").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let found = fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    assert!(found == expected, "{relative} is stale: run AGENT_TEAM_BLESS=1 cargo test generated");
}

#[test]
fn the_schemas_are_current() {
    for (name, _, schema) in records() {
        assert_current(&format!("schemas/{name}.schema.json"), &agent_team::model::json::render(&schema));
    }
}

#[test]
fn new_and_upgraded_records_obey_their_schemas() {
    let demo = Project::new();
    fs::remove_dir_all(&demo.root).and_then(|()| fs::create_dir(&demo.root)).unwrap();
    demo.ok("demo .");
    demo.ok("expert export demo-team");
    assert!(
        demo.command("expert install demo-team")
            .env("AGENT_TEAM_HOME", demo.path("home"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let upgraded = ["layer-1.4.10-lived-in", "layer-1.5.1-small"].map(Project::from_fixture);
    upgraded.iter().for_each(|project| drop(project.ok("scaffold . --upgrade-collaboration")));
    let files: Vec<_> = upgraded.iter().chain([&demo]).flat_map(Project::files).collect();
    let mut checked = 0;
    for (_, is_one, schema) in records() {
        let validator = jsonschema::validator_for(schema.as_value()).unwrap();
        for (path, bytes) in files.iter().filter(|(path, _)| is_one(&path.to_string_lossy().replace('\\', "/"))) {
            let record: Value = serde_json::from_slice(bytes).unwrap();
            validator.validate(&record).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            checked += 1;
        }
    }
    assert!(checked > 30, "{checked}");
}

/// One row of a command's table: how the argument is written, and its help.
fn argument_row(arg: &Arg) -> String {
    let takes_value = arg.get_action().takes_values();
    let choices: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    let value = arg.get_value_names().filter(|_| takes_value).map_or("", |names| names[0].as_str());
    let written = format!("{} {value}", arg.get_long().map(|long| format!("--{long}")).unwrap_or_default());
    let defaults = arg.get_default_values().iter().filter(|value| !value.is_empty());
    let defaults = defaults.map(|value| format!("[default: {}]", value.display()));
    let parts = [
        arg.is_required_set().then(|| "**Required.**".to_owned()),
        arg.get_help().map(ToString::to_string),
        (takes_value && !choices.is_empty()).then(|| format!("({})", choices.join(", "))),
    ];
    let help: Vec<_> = parts.into_iter().flatten().chain(defaults.filter(|_| takes_value)).collect();
    format!("| `{}` | {} |\n", written.trim(), help.join(" ").replace('|', "\\|"))
}

fn describe(command: &Command, name: &str, depth: usize, page: &mut String) {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    page.push_str(&format!("\n{} `{name}`\n\n{about}.\n", "#".repeat(depth.max(1) + 1)));
    let is_inherited = |arg: &Arg| agent_team::cli::is_everywhere(arg) || (depth > 1 && arg.is_global_set());
    let is_own = |arg: &&Arg| !arg.is_hide_set() && (depth == 0 || !is_inherited(arg));
    let rows: String = command.get_arguments().filter(is_own).map(argument_row).collect();
    if !rows.is_empty() {
        page.push_str(&format!("\n| Argument | Meaning |\n|---|---|\n{rows}"));
    }
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        describe(inner, &format!("{name} {}", inner.get_name()), depth + 1, page);
    }
}

#[test]
fn the_command_reference_is_current() {
    let mut command = agent_team::cli::definition().disable_help_subcommand(true);
    command.build();
    let mut page = "# Command reference\n\nGenerated from the same definition as `--help`.\n".to_owned();
    describe(&command, "agent-team", 0, &mut page);
    assert_current("docs/commands.md", &page);
}
