//! A request type's schema, cut down to what a model needs: every session pays for the tool list.
//! The items of a plan are checked against it too.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The arguments whose names do not say enough. The command line's help is too long for the list.
const HELP: [(&str, &str); 10] = [
    ("acceptance_exit", "What the user sees when it is done"),
    ("failure_paths", "1 to 3 failures to handle"),
    ("for", "user or a department"),
    ("initiator", "user, agent, review or external"),
    ("plan", "Several tasks, each with these fields and a key that after can name"),
    ("priority", "0 (urgent) to 3"),
    ("review_by", "Departments that audit each result"),
    ("reviews", "The task that this audits"),
    ("trigger", "Needed, with impact, unless a MILESTONE"),
    ("verdict", "For an audit, with summary"),
];

pub fn of<R: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<R>().to_value();
    let properties = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
        let mut brief = brief(property);
        if let Some((_, help)) = HELP.iter().find(|(argument, _)| argument == name) {
            brief["description"] = (*help).into();
        }
        (name.clone(), brief)
    });
    let mut object = Map::new();
    object.insert("type".into(), "object".into());
    object.insert("properties".into(), Value::Object(properties.collect()));
    object.extend(schema.get("required").map(|required| ("required".into(), required.clone())));
    object
}

/// The type and the choices. That an optional argument may be null goes without saying.
fn brief(schema: &Value) -> Value {
    let choices = choices(schema);
    if !choices.is_empty() {
        return json!({"type": "string", "enum": choices});
    }
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    if kind == "array" { json!({"type": kind, "items": brief(&schema["items"])}) } else { json!({"type": kind}) }
}

fn choices(schema: &Value) -> Vec<&str> {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let own = list("enum").chain([&schema["const"]]).filter_map(Value::as_str);
    own.chain(list("oneOf").chain(list("anyOf")).flat_map(choices)).collect()
}

/// What `value` should be, if it is not of the property's type. Serde's own message would not name the argument.
pub fn mismatch(property: &Value, value: &Value) -> Option<&'static str> {
    let (fits, wanted) = match property["type"].as_str()? {
        "string" => (value.is_string(), "a string"),
        "boolean" => (value.is_boolean(), "true or false"),
        "integer" => (value.is_u64(), "a whole number"),
        "array" if property["items"]["type"] == "object" => (value.is_array(), "a list"),
        "array" => (value.as_array().is_some_and(|items| items.iter().all(Value::is_string)), "a list of strings"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}
