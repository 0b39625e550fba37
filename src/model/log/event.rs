//! One event, and its line.

use serde::Serialize;

use crate::model::{formatting, words};

/// In place of a task id, for an event about the project as a whole.
pub const PROJECT: &str = "PROJECT";
/// What stands between two columns.
pub(super) const COLUMN: &str = " | ";

words! {
    EventType {
        /// A stage was delivered
        Milestone = "MILESTONE",
        /// Agreed scope, priority or criteria changed
        Change = "CHANGE",
        /// The user pointed out a mistake
        Correction = "CORRECTION",
        /// A key option was chosen or dropped
        Decision = "DECISION",
        /// A failure or risk worth tracing
        Incident = "INCIDENT",
    }
}

impl EventType {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Milestone => "MIL",
            Self::Change => "CHG",
            Self::Correction => "COR",
            Self::Decision => "DEC",
            Self::Incident => "INC",
        }
    }
}

words! {
    Initiator {
        User = "user",
        Agent = "agent",
        Review = "review",
        External = "external",
    }
}

words! {
    #[derive(Default)]
    ExecutorType {
        #[default]
        Formal = "formal",
        Temporary = "temporary",
    }
}

/// All text, because old and hand-written lines are read as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Event {
    pub time: String,
    pub event_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub task_id: String,
    pub initiator: String,
    pub executor_type: String,
    pub executor_id: String,
    pub parent_department: String,
    pub fact: String,
    pub trigger: String,
    pub impact: String,
    pub result: String,
    pub pointer: String,
}

impl Event {
    /// Thirteen columns, without a line ending.
    pub fn line(&self) -> String {
        let Self { time, event_id, kind, task_id, initiator, executor_type, .. } = self;
        let [executor, parent, fact, trigger, impact, result, pointer] = [
            &self.executor_id,
            &self.parent_department,
            &self.fact,
            &self.trigger,
            &self.impact,
            &self.result,
            &self.pointer,
        ]
        .map(|text| formatting::write(text));
        format!(
            "- {time} | {event_id} | {kind} | task:{task_id} | initiator:{initiator} | executor_type:{executor_type} | \
             executor_id:{executor} | parent_department:{parent} | fact:{fact} | trigger:{trigger} | impact:{impact} | \
             result:{result} | -> {pointer}"
        )
    }

    /// Reads a line of thirteen columns, or of the ten that protocol 1.3 wrote.
    pub fn parse(line: &str, department: &str) -> Option<Self> {
        Self::parse_item(formatting::list_item(line)?, department, false)
    }

    /// As [`Self::parse`], for the text of the list item. `is_reformatted` says that a formatter has been over it.
    pub(super) fn parse_item(item: &str, department: &str, is_reformatted: bool) -> Option<Self> {
        let mut start = item.splitn(4, COLUMN);
        let [time, event_id, kind] = [start.next()?, start.next()?, start.next()?].map(str::to_owned);
        let mut event = Self { time, event_id, kind, ..Self::default() };
        event.executor_type = "formal".into();
        event.executor_id = "-".into();
        event.parent_department = department.into();
        let rest = start.next()?;
        let columns = if is_reformatted { columns_in_order(rest) } else { None };
        for column in columns.unwrap_or_else(|| rest.split(COLUMN).collect()) {
            let (key, value) =
                column.strip_prefix("-> ").map(|pointer| ("->", pointer)).or_else(|| column.split_once(':'))?;
            let slot = match key {
                "task" => &mut event.task_id,
                "initiator" => &mut event.initiator,
                "executor_type" => &mut event.executor_type,
                "executor_id" => &mut event.executor_id,
                "parent_department" => &mut event.parent_department,
                "fact" => &mut event.fact,
                "trigger" => &mut event.trigger,
                "impact" => &mut event.impact,
                "result" => &mut event.result,
                "->" => &mut event.pointer,
                _ => continue,
            };
            *slot = formatting::read(value, is_reformatted).into_owned();
        }
        // With one of its first three columns gone, a keyed one would pass for the kind.
        (!event.fact.is_empty() && !event.kind.contains(':')).then_some(event)
    }

    /// Whether the two say the same, whenever each was logged.
    pub fn repeats(&self, other: &Self) -> bool {
        *self == Self { time: self.time.clone(), event_id: self.event_id.clone(), ..other.clone() }
    }

    /// What a search looks through besides the fact.
    pub fn searched_text(&self) -> String {
        let texts = [&self.result, &self.trigger, &self.impact, &self.pointer, &self.event_id, &self.task_id];
        let filled = texts.into_iter().filter(|text| *text != "-" && *text != PROJECT);
        filled.map(String::as_str).collect::<Vec<_>>().join(
            "
",
        )
    }
}

/// Splits only where the next text column must begin. mdformat takes the backslash from a `\|` within a text.
fn columns_in_order(mut rest: &str) -> Option<Vec<&str>> {
    let mut columns = Vec::new();
    for start in [" | fact:", " | trigger:", " | impact:", " | result:", " | -> "] {
        let (before, after) = rest.split_at(rest.find(start)?);
        if columns.is_empty() {
            columns.extend(before.split(COLUMN));
        } else {
            columns.push(before);
        }
        rest = &after[COLUMN.len()..];
    }
    columns.push(rest);
    Some(columns)
}
