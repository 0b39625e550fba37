//! The command line: it turns arguments into a request, calls one operation and prints its outcome.

mod board;
mod expert;
mod log;
mod manual;
mod mistake;
mod parse;
mod reply;
mod session;
mod task;
mod temporary;
mod terminal;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, FromArgMatches, Parser, Subcommand};

use self::reply::Runner;
use crate::error::{Code, Error, PROGRAM, Result};
use crate::model::text;
use crate::ops::{self, Call};
use crate::{env, hook, mcp};

/// Run a project with several long-lived AI agent sessions as departments, through plain files
#[derive(Debug, Parser)]
#[command(name = "agent-team", bin_name = "agent-team", version, infer_long_args = true)]
pub struct Cli {
    /// Look for the project from this folder instead of the working directory
    #[arg(long, short = 'C', global = true, value_name = "DIR", display_order = 900)]
    project: Option<PathBuf>,
    /// Print one JSON object instead of the receipt
    #[arg(long, global = true, display_order = 901)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

impl Cli {
    /// Whether every command takes this flag, so that a manual gives it only once.
    pub fn is_everywhere(flag: &clap::Arg) -> bool {
        ["project", "json", "help"].contains(&flag.get_id().as_str())
    }
}

// Every subcommand enum is deferred: clap then builds only the branch that was named.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Make a sample project and run the real commands on it
    Demo(ops::demo::Request),
    /// Create a project's collaboration layer, change its departments, or upgrade it
    Scaffold(Box<ops::scaffold::Request>),
    /// List the built-in roles, and when a project needs each
    Roles(ops::roles::Request),
    /// Show what waits on the user, who is doing what, and what is stuck
    Status(ops::status::Request),
    /// Serve a live page of the same for the project's owner, or export it as one file
    Board(board::Request),
    /// Write, check, install and use expert packages
    Expert(Group<expert::Command>),
    /// Print all that a department's new session needs
    Onboard(ops::onboard::Request),
    /// Dispatch, do, correct and close tasks
    Task(Group<task::TaskCommand>),
    /// Record and find the facts that changed the project's course
    Log(Group<log::LogCommand>),
    /// Keep the list of mistakes that could recur
    Mistake(Group<mistake::MistakeCommand>),
    /// Check the whole layer, and give a remedy for each finding
    Doctor(ops::doctor::Request),
    /// Record which session holds each department, and change it
    Session(Group<session::SessionCommand>),
    /// Have one task done by an outside session, in a git worktree of its own
    Temporary(temporary::Group),
    /// Install the skill, instructions, MCP server and hook in this project, for one agent host
    Setup(ops::setup::Request),
    /// Answer an agent host's event, given on standard input; `setup` installs this
    Hook,
    /// Serve the commands of daily work as MCP tools; `setup` installs this
    Mcp,
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page
    Man,
}

// As a variant's own `#[command(subcommand)]`, a group's commands would be built even if another group was named.
#[derive(Debug, Args)]
struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

impl Command {
    fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::Scaffold(request) => runner.run(ops::scaffold::scaffold, *request),
            Self::Roles(request) => runner.run(ops::roles::roles, request),
            Self::Status(request) => {
                runner.run(ops::status::status, ops::status::Request { columns: terminal::columns(), ..request })
            }
            Self::Board(request) => request.run(runner),
            Self::Expert(group) => group.command.run(runner),
            Self::Task(group) => group.command.run(runner),
            Self::Demo(request) => runner.run(ops::demo::demo, request),
            Self::Onboard(request) => runner.run(ops::onboard::onboard, request),
            Self::Mistake(group) => group.command.run(runner),
            Self::Doctor(request) => runner.run(ops::doctor::doctor, request),
            Self::Log(group) => group.command.run(runner),
            Self::Session(group) => group.command.run(runner),
            Self::Temporary(group) => group.command.run(runner),
            Self::Setup(request) => runner.run(ops::setup::setup, request),
            Self::Hook => {
                let given = Some(runner.call.start.as_path()).filter(|start| *start != ".");
                let reply = hook::reply(given, std::io::stdin())?;
                reply::print(&reply.map(|reply| reply.to_string()).unwrap_or_default()).map(|()| 0)
            }
            Self::Mcp => mcp::serve(&runner.call.start).map(|()| 0),
            Self::Completions(request) => manual::completions(&request, runner.json),
            Self::Man => manual::man(runner.json),
        }
    }
}

/// Runs one command line and returns its exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    let parsed = parse::matches(arguments).and_then(|mut matches| {
        let path = parse::path_of(&matches);
        Cli::from_arg_matches_mut(&mut matches).map(|cli| (cli, path))
    });
    let (cli, path) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return explain_usage(&error, arguments),
    };
    let project = cli.project.map(env::expand_home);
    let mut call = Call::from_environment(project.clone().unwrap_or_else(|| ".".into()));
    if let Command::Temporary(temporary::Group { actor: given @ Some(_), .. }) = &cli.command {
        call.actor.clone_from(given);
    }
    let runner = Runner { call, json: cli.json };
    // A hint has to run from where this command did.
    let program = project
        .map_or(PROGRAM.to_owned(), |project| format!("{PROGRAM} -C {}", text::shell_word(&project.to_string_lossy())));
    let outcome = cli.command.run(&runner);
    outcome.unwrap_or_else(|error| refuse(error, &program, &path, &runner.call.take_warnings(), cli.json))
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
