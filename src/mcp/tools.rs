//! The tools: each is a command's own operation and request type.

use std::sync::OnceLock;

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Code, Error, Faults, Result};
use crate::model::text;
use crate::ops::{Call, Outcome, derived, log, mistake, onboard, schema, search, status, task};

/// Hosts drop or cut a result of more than about 20,000 tokens.
const RESULT_LIMIT: usize = 40_000;

pub fn all() -> Vec<Tool> {
    vec![
        Tool::new("onboard", "A department's role, handover, inbox and task in hand", onboard::onboard).read_only(),
        Tool::new("status", "Where the project stands, and what waits on the user", status::status).read_only(),
        Tool::new("search", "Find words in tasks, logs, reports, handovers, mistakes", search::search).read_only(),
        Tool::new("task_list", "List or search tasks", task::list).read_only().without_help(),
        Tool::new("task_show", "A task with its history and next steps", task::show).read_only(),
        Tool::new(
            "task_enqueue",
            "Queue a task (lead). Needs department, title, details, acceptance_exit, failure_paths; or plan",
            task::enqueue,
        )
        .or_with("plan", task::enqueue_plan),
        Tool::new("task_propose", "Draft a task for the lead", task::propose).without_help(),
        Tool::new("task_accept", "Queue a proposal (lead)", task::accept),
        Tool::new("task_decline", "Close a proposal (lead)", task::decline),
        Tool::new("task_amend", "Change an unfinished task (lead)", task::amend).without_help(),
        Tool::new("task_authorize", "Record the user's word on a task (lead)", task::authorize),
        Tool::new("task_next", "Find the first task that can be claimed", task::next),
        Tool::new("task_claim", "Take a queued task", task::claim),
        Tool::new("task_note", "Record progress", task::note),
        Tool::new("task_block", "Pause a task that cannot go on", task::block),
        Tool::new("task_wait", "Pause a task to ask a question", task::wait),
        Tool::new("ask", "Ask the user a question that belongs to no task", task::ask),
        Tool::new("task_answer", "Answer a task's question", task::answer),
        Tool::new("task_resume", "Go on with a paused task", task::resume),
        Tool::new("task_release", "Give a claim back", task::release),
        Tool::new("task_complete", "Hand in the result", task::complete),
        Tool::new("task_ack", "Acknowledge results as received (lead)", task::ack),
        Tool::new("task_rework", "Send a result back (lead)", task::rework),
        Tool::new("log_append", "Log an event that changes the project's course", log::append),
        Tool::new("log_list", "Find logged events", log::list).read_only(),
        Tool::new("mistake_add", "List a mistake that could recur, citing its logged event", mistake::add),
        Tool::new("mistake_list", "List the mistakes", mistake::list).read_only(),
    ]
}

type Operation = Box<dyn Fn(&Call, Value) -> Result<String> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    read_only: bool,
    without_help: bool,
    make_schema: fn() -> JsonObject,
    schema: OnceLock<JsonObject>,
    operation: Operation,
    /// An argument that stands in for those which are required, and what the tool then is.
    alternative: Option<(&'static str, Box<Tool>)>,
}

impl Tool {
    fn new<R, O>(name: &'static str, description: &'static str, operation: fn(&Call, R) -> Result<O>) -> Self
    where
        R: DeserializeOwned + JsonSchema + 'static,
        O: Outcome + 'static,
    {
        let operation = Box::new(move |call: &Call, arguments| {
            let request =
                serde_json::from_value(arguments).map_err(|error| Error::new(Code::Usage, error.to_string()))?;
            let outcome = operation(call, request)?;
            derived::make_missing(call);
            Ok(format!("{}\n{}", outcome.text_within(RESULT_LIMIT), outcome.guidance()).trim_end().to_owned())
        });
        Self {
            name,
            description,
            read_only: false,
            without_help: false,
            make_schema: schema::of::<R>,
            schema: OnceLock::new(),
            operation,
            alternative: None,
        }
    }

    /// Runs this other operation for a call that gives `argument`.
    fn or_with<R, O>(self, argument: &'static str, operation: fn(&Call, R) -> Result<O>) -> Self
    where
        R: DeserializeOwned + JsonSchema + 'static,
        O: Outcome + 'static,
    {
        Self { alternative: Some((argument, Self::new(self.name, self.description, operation).into())), ..self }
    }

    fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Lists the arguments without their help.
    fn without_help(self) -> Self {
        Self { without_help: true, ..self }
    }

    fn schema(&self) -> &JsonObject {
        self.schema.get_or_init(self.make_schema)
    }

    pub fn describe(&self) -> rmcp::model::Tool {
        let mut schema = self.schema().clone();
        if let Some((argument, other)) = &self.alternative {
            schema["properties"][*argument] = other.schema()["properties"][*argument].clone();
            // Hosts refuse a schema that starts with `anyOf`, so the description says what is needed.
            schema.remove("required");
            schema.insert("minProperties".to_owned(), 1.into());
        }
        if self.without_help
            && let Some(properties) = schema["properties"].as_object_mut()
        {
            properties.values_mut().filter_map(Value::as_object_mut).for_each(|it| drop(it.remove("description")));
        }
        // A host assumes the worst of what is left unsaid. No tool reaches beyond the project, and none destroys
        // anything: what a change replaces stays in the task's history.
        let hints = ToolAnnotations::new().open_world(false);
        let hints = if self.read_only { hints.read_only(true) } else { hints.destructive(false) };
        rmcp::model::Tool::new(self.name, self.description, schema).with_annotations(hints)
    }

    /// The receipt or the refusal, in the command line's words.
    pub fn call(&self, call: &Call, mut arguments: JsonObject) -> Result<String, String> {
        // Some models send null for each argument that they do not use.
        arguments.retain(|_, value| !value.is_null());
        if let Some((argument, other)) = &self.alternative
            && arguments.contains_key(*argument)
        {
            return other.call(call, arguments);
        }
        arguments.values_mut().for_each(|value| call.remove_credentials(value));
        let outcome = self.check(&arguments).and_then(|()| (self.operation)(call, arguments.into()));
        let warnings = call.take_warnings();
        match outcome {
            Ok(text) => {
                let text = bounded(anstream::adapter::strip_str(&text::in_plain_order(&text)).to_string());
                Ok([text].into_iter().chain(warnings).collect::<Vec<_>>().join("\n"))
            }
            Err(error) => {
                let token = format!("{}_ERROR", self.name.split('_').next().unwrap_or_default().to_uppercase());
                let error = Error { message: text::cut(&error.message, RESULT_LIMIT).into_owned(), ..error };
                Err(error.report(&token, &warnings, &self.hint(&error)))
            }
        }
    }

    /// Refusals speak of flags, so the hint says which argument stands for each.
    fn hint(&self, error: &Error) -> String {
        let arguments = self.schema()["properties"].as_object().into_iter().flat_map(|known| known.keys());
        let pairs = text::list(arguments.filter_map(|name| {
            let own = format!("--{}", name.replace('_', "-"));
            let flag = error.flags.iter().find(|flag| **flag == own || own.strip_suffix('s') == Some(flag))?;
            Some(format!("{flag} is the argument {name}"))
        }));
        match &error.hint {
            Some(hint) if pairs.is_empty() => hint.to_string(),
            Some(hint) => format!("{hint} (in {}, {pairs})", self.name),
            None if pairs.is_empty() => format!("agent-team {} --help", self.name.replace('_', " ")),
            None => format!("in {}, {pairs}", self.name),
        }
    }

    /// Names every unknown, missing or mistyped argument. A misspelt one would otherwise be dropped without a word.
    fn check(&self, arguments: &JsonObject) -> Result<()> {
        let schema = self.schema();
        let mut faults = Faults::default();
        let known = &schema["properties"];
        for name in arguments.keys().filter(|name| known.get(name).is_none()).take(10) {
            faults.add(Error::new(Code::Usage, format!("there is no argument {:?}", text::cut(name, 80))));
        }
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        for name in required.filter(|name| !arguments.contains_key(*name)) {
            faults.add(Error::new(Code::Usage, format!("{name} is missing")));
        }
        for (name, value) in arguments {
            if let Some(wanted) = known.get(name).and_then(|property| schema::mismatch(property, value)) {
                faults.add(Error::new(Code::Usage, format!("{name}: it must be {wanted}")));
            }
        }
        faults.finish().map_err(|error| {
            error.hint(format!(
                "{} takes {}",
                self.name,
                text::list(known.as_object().into_iter().flat_map(|known| known.keys()))
            ))
        })
    }
}

/// Cuts a long result at the end of a line, and says so.
fn bounded(mut text: String) -> String {
    if text.len() > RESULT_LIMIT {
        let limit = text.floor_char_boundary(RESULT_LIMIT);
        let end = text[..limit].rfind('\n').unwrap_or(limit);
        let left_out = text[end..].trim_start().lines().count();
        let total = text.lines().count();
        text.truncate(end);
        text.push_str(&format!(
            "\n… {left_out} of {total} lines left out; narrow the request, or run the command in a shell"
        ));
    }
    text
}
