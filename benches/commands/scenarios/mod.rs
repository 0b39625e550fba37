//! What is timed. `step.rs` explains the notation.

pub mod daily;
pub mod interfaces;
pub mod outsourcing;
pub mod sessions;
pub mod setting_up;
pub mod sharing;
pub mod tasks;

use std::collections::HashMap;

use crate::sample::{AS_LEAD, CHECKED, EVENT, FIXTURES, brief, details};
use crate::step::{Step, given, run};

/// One round: lists of steps, taken in turn.
pub type Scenario = &'static [&'static [Step]];

const ENQUEUE: Step = run("task enqueue --department dev {brief} {lead}", r"^TASK_ENQUEUED \| (?<id>\S+)");
const LOG: Step = run("log append {fact}", r"^LOG_OK .* (?<event>MIL-\S+)");
const AUTO: Step = given("session set-notification --department dev --mode auto --evidence 同意 {lead}", "_OK");

pub fn values() -> HashMap<String, String> {
    let values = [
        ("lead", AS_LEAD.to_owned()),
        ("checked", CHECKED.to_owned()),
        ("fact", EVENT.to_owned()),
        ("brief", brief()),
        ("details", details()),
        ("fixtures", shlex::try_quote(FIXTURES).unwrap().into_owned()),
        ("asked", "--authorization-state user_confirmed --authorization-evidence 用户要求".to_owned()),
        ("decided", "--manual-decision 用户同意".to_owned()),
        ("as lead", r#""actor": "lead/lead-1""#.to_owned()),
        ("json brief", interfaces::brief()),
    ];
    values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
