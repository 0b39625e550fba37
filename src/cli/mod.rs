//! The command line: it turns arguments into a request, calls one operation and prints its outcome.

mod commands;
mod init;
mod manual;
mod parse;
mod reply;
mod sync;
mod table;
mod terminal;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Command, CommandFactory, FromArgMatches, Parser};

use self::reply::Runner;
use crate::error::{Code, Error, PROGRAM};
use crate::model::text;
use crate::ops::Call;
use crate::{env, hook};

/// Run a project with several long-lived AI agent sessions as departments, through plain files
#[derive(Debug, Parser)]
#[command(name = "agent-team", bin_name = "agent-team", version, infer_long_args = true)]
struct GlobalFlags {
    /// Look for the project from this folder instead of the working directory
    #[arg(long, short = 'C', global = true, value_name = "DIR", display_order = 900)]
    project: Option<PathBuf>,
    /// Print one JSON object instead of the receipt
    #[arg(long, global = true, display_order = 901)]
    json: bool,
}

/// Whether every command takes this flag, so that a manual gives it only once.
pub fn is_everywhere(flag: &clap::Arg) -> bool {
    ["project", "json", "help"].contains(&flag.get_id().as_str())
}

/// The whole command line, as clap describes it.
pub fn definition() -> Command {
    definition_of(&|_| true)
}

/// The command line with only the commands whose names are wanted.
fn definition_of(is_wanted: &dyn Fn(&str) -> bool) -> Command {
    table::define(GlobalFlags::command(), commands::all(), is_wanted)
}

/// Runs one command line and returns its exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    #[cfg(windows)]
    crate::process::keep_streams_from_children();
    let mut call = Call::from_environment(".".into());
    let clean = |argument: &OsString| match argument.to_str() {
        Some(text) => call.without_credentials(text).into_owned().into(),
        None => argument.clone(),
    };
    let arguments = &Vec::from_iter(arguments.iter().map(clean));
    let parsed = parse::matches(arguments).and_then(|mut it| Ok((GlobalFlags::from_arg_matches_mut(&mut it)?, it)));
    let (flags, mut matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return explain_usage(&error, arguments),
    };
    let path = parse::path_of(&matches);
    let project = flags.project.map(env::expand_home);
    if let Some(project) = &project {
        call.start.clone_from(project);
    }
    if let Some(("temporary", group)) = matches.subcommand() {
        call.actor = group.get_one("actor").cloned();
    }
    let runner = Runner { call, json: flags.json };
    // A hint has to run from where this command did.
    let program = project
        .map_or(PROGRAM.to_owned(), |project| format!("{PROGRAM} -C {}", text::shell_word(&project.to_string_lossy())));
    let outcome = table::run(commands::all(), &runner, &mut matches);
    outcome.unwrap_or_else(|error| refuse(error, &program, &path, &runner.call.take_warnings(), flags.json))
}

fn explain_usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    let json = arguments.iter().any(|argument| argument == "--json");
    let is_help = error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if !error.use_stderr() || (is_help && !json) {
        let _ = error.print();
        return if error.use_stderr() { 2 } else { 0 };
    }
    let rendered = error.render().to_string();
    let message = rendered.trim_start_matches("error: ").split("\n\nFor more information").next().unwrap_or_default();
    refuse(Error::new(Code::Usage, message.trim_end()), PROGRAM, &parse::command_path(arguments), &[], json)
}

fn refuse(error: Error, program: &str, path: &[String], warnings: &[String], json: bool) -> u8 {
    let (token, exit_code) = match path.first().map(String::as_str) {
        None => ("USAGE".to_owned(), error.exit_code),
        Some("temporary") => ("TEMP".to_owned(), error.exit_code),
        Some("hook") => ("HOOK".to_owned(), hook::FAILED),
        Some(command) => (command.to_uppercase(), error.exit_code),
    };
    let mut error = error.or_hint(|error| error.hint_command([path, &["--help".to_owned()]].concat().join(" ")));
    let hint = error.hint.take().unwrap_or_default().render(program);
    reply::refuse(&format!("{token}_ERROR"), &error, &hint, warnings, json);
    exit_code
}
