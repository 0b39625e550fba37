//! JSON settings, edited as a syntax tree so that comments, order and indentation survive.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::json;

use super::{PROGRAM, is_program, name_taken, unusable};
use crate::error::Result;
use crate::model::endings;
use crate::model::text::list;

const HOOKS: &str = "hooks";
pub const SERVERS: &str = "mcpServers";
pub const OPENCODE_SERVERS: &str = "mcp";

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

/// The parser sees no lines in a file that ends them in CR alone, so such a file is edited with LF and converted back.
pub fn with_line_feeds(text: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    if text.contains('\n') { edit(text) } else { Ok(endings::like(text, &edit(&endings::with_lf(text))?)) }
}

pub fn add_hooks(text: &str, events: &[&str], timeout: u32) -> Result<String> {
    events.iter().try_fold(text.to_owned(), |text, event| add_hook(&text, event, timeout))
}

fn add_hook(text: &str, event: &str, timeout: u32) -> Result<String> {
    let command = format!("{PROGRAM} hook");
    let group = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
    let (root, top) = parse(text)?;
    let Some(hooks) = object(&top, HOOKS)? else {
        let hooks = CstInputValue::Object(vec![(event.to_owned(), vec![group].into())]);
        return Ok(add_property(&root, &top, HOOKS, hooks));
    };
    let Some(groups) = property(&hooks, event)? else {
        return Ok(add_property(&root, &hooks, event, vec![group].into()));
    };
    let groups = groups.array_value().ok_or_else(|| unusable(format!("{event} is not a list")))?;
    if our_handlers(&groups).is_empty() {
        if let Some(text) = add_in_line(&root, &groups.clone().into(), &in_line(&group)) {
            return Ok(text);
        }
        groups.append(group);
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
    add_server_to(text, SERVERS, json!({"type": "stdio", "command": PROGRAM, "args": ["mcp"]}))
}

pub fn add_opencode_server(text: &str) -> Result<String> {
    add_server_to(text, OPENCODE_SERVERS, json!({"type": "local", "command": [PROGRAM, "mcp"]}))
}

fn add_server_to(text: &str, section: &str, server: CstInputValue) -> Result<String> {
    let (root, top) = parse(text)?;
    let Some(servers) = object(&top, section)? else {
        return Ok(add_property(&root, &top, section, CstInputValue::Object(vec![(PROGRAM.to_owned(), server)])));
    };
    match property(&servers, PROGRAM)? {
        Some(server) if is_our_server(&server) => Ok(text.to_owned()),
        Some(_) => Err(name_taken()),
        None => Ok(add_property(&root, &servers, PROGRAM, server)),
    }
}

pub fn remove_server(text: &str, section: &str) -> Result<String> {
    remove_within(text, section, |servers| {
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

fn object(parent: &CstObject, name: &str) -> Result<Option<CstObject>> {
    let as_object =
        |found: CstObjectProp| found.object_value().ok_or_else(|| unusable(format!("{name} is not an object")));
    property(parent, name)?.map(as_object).transpose()
}

fn add_property(root: &CstRootNode, object: &CstObject, name: &str, value: CstInputValue) -> String {
    add_in_line(root, &object.clone().into(), &format!("{name:?}: {}", in_line(&value))).unwrap_or_else(|| {
        object.append(name, value);
        root.to_string()
    })
}

/// Appends `item` to an object or list that the user wrote on one line. The library would spread it over several.
fn add_in_line(root: &CstRootNode, container: &CstNode, item: &str) -> Option<String> {
    if container.to_string().contains('\n') {
        return None;
    }
    let last = container.children_exclude_trivia_and_tokens().pop()?;
    let outside = last.ancestors().flat_map(|ancestor| ancestor.previous_siblings().collect::<Vec<_>>());
    let end = outside.chain(last.previous_siblings()).chain([last.clone()]).map(|node| node.to_string().len()).sum();
    let mut text = root.to_string();
    text.insert_str(end, &format!(", {item}"));
    Some(text)
}

/// One of our own values, whose strings need no escapes, on one line.
fn in_line(value: &CstInputValue) -> String {
    match value {
        CstInputValue::Null => "null".to_owned(),
        CstInputValue::Bool(value) => value.to_string(),
        CstInputValue::Number(number) => number.clone(),
        CstInputValue::String(text) => format!("{text:?}"),
        CstInputValue::Array(items) => format!("[{}]", list(items.iter().map(in_line))),
        CstInputValue::Object(entries) => {
            format!("{{{}}}", list(entries.iter().map(|(name, value)| format!("{name:?}: {}", in_line(value)))))
        }
    }
}

/// Whether a container holds nothing, not even a comment.
fn is_bare(node: &impl ToString) -> bool {
    node.to_string().chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

/// OpenCode lists the program with its arguments.
fn command(entry: &CstObject) -> Option<String> {
    let command = entry.get("command")?.value()?;
    let first = command.as_array().and_then(|words| words.elements().into_iter().next());
    first.unwrap_or(command).as_string_lit()?.decoded_value().ok()
}

fn is_our_server(server: &CstObjectProp) -> bool {
    server.object_value().and_then(|server| command(&server)).is_some_and(|command| is_program(&command))
}

/// Each handler that runs just `agent-team hook`, as its group, that group's list of handlers, and the handler itself.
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
