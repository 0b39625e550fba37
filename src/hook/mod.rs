//! `agent-team hook`: a host's event on standard input, and what its session should hear on standard output.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::env;
use crate::error::{Code, Error, Result};
use crate::host::identity::{self, Driven};
use crate::model::host::Host;
use crate::model::principal::Caller;
use crate::model::{team, text};
use crate::ops::{Call, hook, hosted, sync};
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
    source: Option<Value>,
}

/// The reply to the event in `input`, if it calls for one. `given` is the folder that `--project` names.
pub fn reply(given: Option<&Path>, input: impl Read) -> Result<Option<Value>> {
    let payload = read(input).map_err(|error| error.at("the event on standard input"))?;
    let thread = team::thread_id("session_id", &payload.session_id)?;
    let start = given.map_or_else(|| project_folder(payload.cwd), Path::to_owned);
    let call = Call::new(start, Caller { session_ids: vec![thread.clone()], ..Caller::default() });
    // Another host may have inherited the variable, but not with its own id in it.
    let is_claude = Host::Claude.session_variable().and_then(env::text).is_some_and(|own| own == thread);
    let event = payload.hook_event_name.as_str();
    let as_context = |text: String| json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}});
    // `run` tells its sessions of their work, within its limits. Only a compaction cannot wait for the next turn.
    let is_supervised = identity::is_supervised();
    let reply = match event {
        _ if is_supervised && payload.source.is_none_or(|source| source != "compact") => Ok(None),
        "SessionStart" => {
            if is_claude && Driven::current().is_none_or(|driven| driven.thread != thread) {
                // This may not cost a session its onboarding, as on a read-only disk.
                let _ = hosted::window_holds(&call, &thread);
            }
            // Copilot also runs Claude Code's hooks. It reads only this form, so it does not hear the same twice.
            let is_copilot = env::text("COPILOT_HOOK_DIR").is_some();
            context(&call, &thread)
                .map(|text| Some(if is_copilot { json!({"additionalContext": text}) } else { as_context(text) }))
        }
        // Gemini calls it `AfterAgent`. Claude Code shows the user a block as a problem with the hook.
        "Stop" | "AfterAgent" => hook::stop(&call, &thread, payload.stop_hook_active == Some(true)).map(|news| {
            Some(if is_claude { as_context(news?) } else { json!({"decision": "block", "reason": news?}) })
        }),
        "SessionEnd" if payload.reason.is_some_and(|reason| reason == "clear" || reason == "resume") => {
            hosted::session_left(&call, &thread).map(|()| None)
        }
        _ => Ok(None),
    };
    if matches!(event, "SessionStart" | "Stop" | "AfterAgent" | "SessionEnd") {
        sync::start_catching_up(&call);
    }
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
