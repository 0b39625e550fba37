//! Claude Code and CodeBuddy, which share one non-interactive mode: `-p`, with a line of JSON for each event.

use std::fs::File;

use serde_json::Value;

use super::process::{HostOutput, Process};
use super::{Driver, FirstTurn, LaunchStage, NewSession, OnStage, TurnEvent, WakeResult, text_of};
use crate::error::Result;
use crate::model::host::Host;
use crate::random;

const PRINT: [&str; 4] = ["-p", "--output-format", "stream-json", "--verbose"];

pub fn launch(driver: Driver, session: &NewSession, earlier: Option<&str>, report: OnStage) -> Result<FirstTurn> {
    // We choose the id, and every attempt uses the same one, so a retry cannot make a second session.
    let thread = earlier.map_or_else(random::uuid, str::to_owned);
    report(LaunchStage::Planned, &thread)?;
    if earlier.is_some()
        && let Ok(reply) = first_turn(driver, session, "--resume", &thread, report)?
    {
        return Ok(FirstTurn { thread, reply });
    }
    let reply = first_turn(driver, session, "--session-id", &thread, report)??;
    Ok(FirstTurn { thread, reply })
}

/// The session's reply. `Ok(Err(_))` says that the session never opened.
fn first_turn(
    driver: Driver,
    session: &NewSession,
    how: &str,
    thread: &str,
    report: OnStage,
) -> Result<Result<String>> {
    let options = [
        Some(format!("{how}={thread}")),
        (driver.host == Host::Claude).then(|| format!("--name={}", session.name)),
        session.persona.as_ref().map(|persona| format!("--append-system-prompt={persona}")),
        session.max_turns.map(|turns| format!("--max-turns={turns}")),
    ];
    let arguments: Vec<_> = PRINT.into_iter().chain(options.iter().flatten().map(String::as_str)).collect();
    let mut process = Process::start(driver, &arguments, driver.input(&session.onboarding, None)?)?;
    let mut opened = false;
    let end = loop {
        let line = match process.next_line()? {
            HostOutput::Json(line) => line,
            HostOutput::TimedOut => return Err(process.timed_out()),
            HostOutput::End => break Err(process.ended_early()),
        };
        match event(&line) {
            Some(TurnEvent::Opened(named)) => {
                opened = true;
                report(LaunchStage::Created, &named)?;
            }
            Some(TurnEvent::Received) => report(LaunchStage::Onboarded, thread)?,
            Some(TurnEvent::Finished(reply)) => break Ok(reply),
            Some(TurnEvent::Failed(cause)) => break Err(driver.failure(cause)),
            None => {}
        }
    };
    process.finish();
    if opened { end.map(Ok) } else { Ok(end) }
}

pub fn wake(driver: Driver, thread: &str, input: File) -> Result<WakeResult> {
    let resume = format!("--resume={thread}");
    let process = Process::start_detached(driver, &[&PRINT[..], &[&resume]].concat(), input)?;
    driver.watch(process, thread, event)?
}

/// CodeBuddy exits 0 after a failure, so only these lines tell how a turn went.
fn event(line: &Value) -> Option<TurnEvent> {
    match line["type"].as_str()? {
        "system" if line["subtype"] == "init" => Some(TurnEvent::Opened(text_of(&line["session_id"]))),
        "assistant" => Some(TurnEvent::Received),
        "result" if line["is_error"] == false => Some(TurnEvent::Finished(text_of(&line["result"]))),
        "result" | "error" => {
            let causes = [&line["errors"][0], &line["error"], &line["result"], &line["subtype"]];
            let cause = causes.into_iter().find_map(Value::as_str).unwrap_or("the turn failed");
            Some(TurnEvent::Failed(cause.to_owned()))
        }
        _ => None,
    }
}
