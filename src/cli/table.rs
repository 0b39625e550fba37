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
    /// No command, but the title under which the help lists the entries after it.
    Heading,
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

pub fn heading(title: &'static str) -> TableEntry {
    TableEntry { name: "", about: title, add_flags: |command| command, body: EntryBody::Heading }
}

impl TableEntry {
    pub fn with_flags<F: Args>(self) -> Self {
        Self { add_flags: F::augment_args, ..self }
    }

    fn is_heading(&self) -> bool {
        matches!(self.body, EntryBody::Heading)
    }
}

/// Gives `parent` those of the entries, and of their own entries, whose names are wanted.
pub fn define(mut parent: Command, entries: Vec<TableEntry>, is_wanted: &dyn Fn(&str) -> bool) -> Command {
    for entry in entries.iter().filter(|entry| is_wanted(entry.name)) {
        let command = || (entry.add_flags)(Command::new(entry.name)).about(entry.about).long_about(None);
        parent = match entry.body {
            EntryBody::Run(_) => parent.subcommand(command()),
            EntryBody::Group(entries) => parent.subcommand(define(command(), entries(), is_wanted)),
            EntryBody::Heading => parent,
        };
    }
    // Help is only ever shown from the whole definition.
    if entries.iter().all(|entry| is_wanted(entry.name)) && entries.iter().any(TableEntry::is_heading) {
        parent = parent.help_template(help_with_headings(&entries));
    }
    parent.subcommand_required(true).arg_required_else_help(true)
}

/// clap has headings for flags, but lists all commands under one.
fn help_with_headings(entries: &[TableEntry]) -> String {
    let styles = clap::builder::Styles::default();
    let (title, literal) = (styles.get_header(), styles.get_literal());
    let mut help = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for section in entries.chunk_by(|_, next| !next.is_heading()) {
        let width = section.iter().map(|entry| entry.name.len()).max().unwrap_or_default();
        for entry @ TableEntry { name, about, .. } in section {
            help += &if entry.is_heading() {
                format!("\n{title}{about}:{title:#}\n")
            } else {
                format!("  {literal}{name:width$}{literal:#}  {about}\n")
            };
        }
    }
    help + &format!("\n{title}Options:{title:#}\n{{options}}")
}

/// Runs the one of the entries that `matches` names, and returns its exit code.
pub fn run(entries: Vec<TableEntry>, runner: &Runner, matches: &mut ArgMatches) -> Result<u8> {
    let (name, mut matches) = matches.remove_subcommand().expect("clap requires a subcommand");
    match entries.into_iter().find(|entry| entry.name == name).expect("clap was built from this table").body {
        EntryBody::Run(handler) => handler(runner, &mut matches),
        EntryBody::Group(entries) => run(entries(), runner, &mut matches),
        EntryBody::Heading => unreachable!("clap knows no heading"),
    }
}
