//! `agent-team hook`: a host's event on standard input, and what its session should hear on standard output.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::principal::Caller;
use crate::model::{team, text};
use crate::ops::{Call, hook, hosted};
use crate::store::{disk, locate};

/// A `Stop` event carries the session's whole last message.
const PAYLOAD_LIMIT: u64 = 8 << 20;
/// The exit code of any failure. Our usual code, 2, would tell the host to block the session.
pub const FAILED: u8 = 1;

#[derive(Debug, Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    /// CodeBuddy leaves it out at the start of a session.
    cwd: Option<PathBuf>,
    stop_hook_active: Option<bool>,
    reason: Option<Value>,
}

/// The reply to the event in `input`, if it calls for one. `given` is the folder that `--project` names.
pub fn reply(given: Option<&Path>, input: impl Read) -> Result<Option<Value>> {
    let payload = read(input).map_err(|error| error.at("the event on standard input"))?;
    let thread = team::thread_id("session_id", &payload.session_id)?;
    let start = given.map_or_else(|| project_folder(payload.cwd), Path::to_owned);
    let call = Call::new(start, Caller { session_ids: vec![thread.clone()], ..Caller::default() });
    let reply = match payload.hook_event_name.as_str() {
        "SessionStart" => context(&call, &thread).map(|context| {
            Some(json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}))
        }),
        "Stop" => hook::stop(&call, &thread, payload.stop_hook_active == Some(true))
            .map(|reason| Some(json!({"decision": "block", "reason": reason?}))),
        "SessionEnd" if payload.reason.is_some_and(|reason| reason == "clear" || reason == "resume") => {
            hosted::session_left(&call, &thread).map(|()| None)
        }
        _ => Ok(None),
    };
    reply.or_else(|error| if error.code == Code::NoLayer { Ok(None) } else { Err(error) })
}

/// The session's working directory or, if that is in no project, the project folder that the host names.
fn project_folder(cwd: Option<PathBuf>) -> PathBuf {
    let here = cwd.filter(|cwd| cwd.is_dir()).unwrap_or_else(|| ".".into());
    let named = ["CODEBUDDY_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].into_iter().find_map(env::path);
    named.filter(|named| *named != here && locate::project(&here).is_err()).unwrap_or(here)
}

fn read(input: impl Read) -> Result<Payload> {
    let bytes = disk::read_limited(input, 0, PAYLOAD_LIMIT).map_err(|error| Error::invalid(error.to_string()))?;
    serde_json::from_str(&disk::decode(bytes)?).map_err(|error| Error::invalid(error.to_string()))
}

/// The onboarding, or else why there is none. That goes into the reply too, because the model never sees an error.
fn context(call: &Call, thread: &str) -> Result<String> {
    hook::session_start(call, thread).or_else(|error| {
        if error.code == Code::NoLayer {
            return Err(error);
        }
        let error = error.or_hint(|error| error.hint_command("doctor"));
        let cause = text::cut(&error.message, 1000);
        let hint = error.hint.unwrap_or_default();
        Ok(text::one_line(&format!("agent-team: no onboarding, since {cause}. Tell the user. hint: {hint}"))
            .into_owned())
    })
}
