//! The kinds of entry in the table of commands, and how clap's definition is built from it.

use clap::{ArgMatches, Args, Command};

use super::reply::Runner;
use crate::error::{Code, Error, Result};
use crate::ops::{Call, Outcome};

pub struct TableEntry {
    name: &'static str,
    about: &'static str,
    add_flags: fn(Command) -> Command,
    body: EntryBody,
}

type Handler = Box<dyn Fn(&Runner, &mut ArgMatches) -> Result<u8>>;

enum EntryBody {
    Run(Handler),
    Group(fn() -> Vec<TableEntry>),
}

/// A command that calls one operation and prints its outcome.
pub fn command<R: Args + 'static, O: Outcome + 'static>(
    name: &'static str,
    operation: fn(&Call, R) -> Result<O>,
    about: &'static str,
) -> TableEntry {
    custom(name, move |runner, request| runner.run(operation, request), about)
}

/// A command that prints for itself. `run` returns the exit code.
pub fn custom<R: Args>(
    name: &'static str,
    run: impl Fn(&Runner, R) -> Result<u8> + 'static,
    about: &'static str,
) -> TableEntry {
    let handler = move |runner: &Runner, matches: &mut ArgMatches| {
        run(runner, R::from_arg_matches_mut(matches).map_err(|error| Error::new(Code::Usage, error.to_string()))?)
    };
    TableEntry { name, about, add_flags: R::augment_args, body: EntryBody::Run(Box::new(handler)) }
}

pub fn group(name: &'static str, commands: fn() -> Vec<TableEntry>, about: &'static str) -> TableEntry {
    TableEntry { name, about, add_flags: |command| command, body: EntryBody::Group(commands) }
}

impl TableEntry {
    pub fn with_flags<F: Args>(self) -> Self {
        Self { add_flags: F::augment_args, ..self }
    }
}

/// Gives `parent` those of the entries, and of their own entries, whose names are wanted.
pub fn define(mut parent: Command, entries: Vec<TableEntry>, is_wanted: &dyn Fn(&str) -> bool) -> Command {
    for entry in entries.iter().filter(|entry| is_wanted(entry.name)) {
        let command = (entry.add_flags)(Command::new(entry.name)).about(entry.about).long_about(None);
        parent = parent.subcommand(match entry.body {
            EntryBody::Run(_) => command,
            EntryBody::Group(entries) => define(command, entries(), is_wanted),
        });
    }
    parent.subcommand_required(true).arg_required_else_help(true)
}

/// Runs the one of the entries that `matches` names, and returns its exit code.
pub fn run(entries: Vec<TableEntry>, runner: &Runner, matches: &mut ArgMatches) -> Result<u8> {
    let (name, mut matches) = matches.remove_subcommand().expect("clap requires a subcommand");
    match entries.into_iter().find(|entry| entry.name == name).expect("clap was built from this table").body {
        EntryBody::Run(handler) => handler(runner, &mut matches),
        EntryBody::Group(entries) => run(entries(), runner, &mut matches),
    }
}
