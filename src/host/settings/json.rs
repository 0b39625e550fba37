//! JSON settings, edited as a syntax tree so that comments, order and indentation survive.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::json;

use super::{PROGRAM, is_program, name_taken, unusable};
use crate::error::Result;

const HOOKS: &str = "hooks";
const SERVERS: &str = "mcpServers";

/// Comments and trailing commas are what editors allow. Anything looser is a mistake that no host reads.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn add_hooks(text: &str, events: &[&str]) -> Result<String> {
    let (root, top) = parse(text)?;
    let hooks = object(&top, HOOKS)?;
    for event in events {
        property(&hooks, event)?;
        let groups = hooks.array_value_or_create(event).ok_or_else(|| unusable(format!("{event} is not a list")))?;
        if our_handlers(&groups).is_empty() {
            let command = format!("{PROGRAM} hook");
            groups.append(json!({"hooks": [{"type": "command", "command": command, "timeout": 10}]}));
        }
    }
    Ok(root.to_string())
}

pub fn remove_hooks(text: &str) -> Result<String> {
    remove_within(text, HOOKS, |hooks| {
        let mut removed = false;
        for event in hooks.properties() {
            let Some(groups) = event.array_value() else { continue };
            let ours = our_handlers(&groups);
            if ours.is_empty() {
                continue;
            }
            for (group, handlers, handler) in ours {
                if handlers.elements().len() == 1 { group.remove() } else { handler.remove() }
            }
            if is_bare(&groups) {
                event.remove();
            }
            removed = true;
        }
        Ok(removed)
    })
}

pub fn add_server(text: &str) -> Result<String> {
    let (root, top) = parse(text)?;
    let servers = object(&top, SERVERS)?;
    match property(&servers, PROGRAM)? {
        Some(server) if !is_our_server(&server) => return Err(name_taken()),
        Some(_) => {}
        None => drop(servers.append(PROGRAM, json!({"type": "stdio", "command": PROGRAM, "args": ["mcp"]}))),
    }
    Ok(root.to_string())
}

pub fn remove_server(text: &str) -> Result<String> {
    remove_within(text, SERVERS, |servers| {
        Ok(property(servers, PROGRAM)?.filter(is_our_server).map(CstObjectProp::remove).is_some())
    })
}

/// Lets `remove` take our entries out of the object `section`, then drops whatever that left empty.
fn remove_within(text: &str, section: &str, remove: impl FnOnce(&CstObject) -> Result<bool>) -> Result<String> {
    let (root, top) = parse(text)?;
    let found = property(&top, section)?.and_then(|section| Some((section.object_value()?, section)));
    let Some((entries, section)) = found else { return Ok(text.to_owned()) };
    if !remove(&entries)? {
        return Ok(text.to_owned());
    }
    if is_bare(&entries) {
        section.remove();
    }
    Ok(if is_bare(&root) { String::new() } else { root.to_string() })
}

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let root = CstRootNode::parse(text, &DIALECT).map_err(|error| unusable(format!("it is not JSON: {error}")))?;
    let top = root.object_value_or_create().ok_or_else(|| unusable("it is not a JSON object"))?;
    Ok((root, top))
}

/// A repeated key is refused: we would edit the first, and the host would read the last.
fn property(object: &CstObject, name: &str) -> Result<Option<CstObjectProp>> {
    let mut found = object.properties().into_iter().filter(|property| property.decoded_name().as_deref() == Some(name));
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(unusable(format!("it has the key {name} twice"))),
    }
}

fn object(parent: &CstObject, name: &str) -> Result<CstObject> {
    property(parent, name)?;
    parent.object_value_or_create(name).ok_or_else(|| unusable(format!("{name} is not an object")))
}

/// Whether a container holds nothing, not even a comment.
fn is_bare(node: &impl ToString) -> bool {
    node.to_string().chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn command(entry: &CstObject) -> Option<String> {
    entry.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

fn is_our_server(server: &CstObjectProp) -> bool {
    server.object_value().and_then(|server| command(&server)).is_some_and(|command| is_program(&command))
}

/// Each handler that runs `agent-team hook` and nothing else, after its group and that group's handlers.
fn our_handlers(groups: &CstArray) -> Vec<(CstNode, CstArray, CstNode)> {
    let is_ours = |handler: &CstNode| {
        let words = handler.as_object().and_then(|handler| shlex::split(&command(&handler)?));
        matches!(words.as_deref(), Some([program, hook]) if is_program(program) && hook == "hook")
    };
    let mut ours = Vec::new();
    for group in groups.elements() {
        let Some(handlers) = group.as_object().and_then(|group| group.array_value(HOOKS)) else { continue };
        for handler in handlers.elements().into_iter().filter(is_ours) {
            ours.push((group.clone(), handlers.clone(), handler));
        }
    }
    ours
}
