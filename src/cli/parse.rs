//! From arguments to a command, or to the words for why not.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::{definition, definition_of};

/// Start-up is most of a command's cost, so the first pass knows only the commands that an argument names. If it
/// fails, a second pass knows them all. That one also lets a value start with `-`, and lets a flag be repeated.
pub fn matches(arguments: &[OsString]) -> Result<ArgMatches, clap::Error> {
    let is_named = |name: &str| arguments.iter().any(|argument| argument == name);
    definition_of(&is_named).try_get_matches_from(arguments).or_else(|error| {
        if error.kind() == ErrorKind::DisplayVersion {
            return Err(error);
        }
        let mut root = definition();
        root.build();
        let mut root = lenient(root);
        let matches = root.try_get_matches_from_mut(arguments)?;
        let command =
            path_of(&matches).iter().fold(&root, |command, name| command.find_subcommand(name).unwrap_or(command));
        require_values(command, arguments).map(|()| matches)
    })
}

fn lenient(command: Command) -> Command {
    let adjust = |arg: Arg| {
        // The last value wins, but not where that would silently drop a task or an addressee.
        let names_somebody =
            arg.get_value_names().is_some_and(|names| names.iter().any(|name| name == "TASK" || name == "WHO"));
        let is_single = matches!(arg.get_action(), ArgAction::Set | ArgAction::SetTrue);
        let own = arg.get_id().clone();
        let takes_text = takes_text(&arg);
        let arg = if is_single && !names_somebody && !arg.is_positional() { arg.overrides_with(own) } else { arg };
        arg.allow_hyphen_values(takes_text)
    };
    command.mut_args(adjust).mut_subcommands(lenient)
}

fn takes_text(arg: &Arg) -> bool {
    !arg.is_positional() && arg.get_num_args().is_some_and(|count| count.min_values() == 1)
}

/// Refuses a flag that stands where a value belongs, as when a shell variable was empty.
fn require_values(command: &Command, arguments: &[OsString]) -> Result<(), clap::Error> {
    let flag = |word: &OsString| {
        let name = word.to_str()?.strip_prefix("--")?.split('=').next().filter(|name| !name.is_empty())?;
        let is_named = |arg: &&Arg| {
            arg.get_long()
                .into_iter()
                .chain(arg.get_all_aliases().unwrap_or_default())
                .any(|long| long.starts_with(name))
        };
        command.get_arguments().find(is_named)
    };
    for [first, second] in arguments.array_windows() {
        if flag(first).is_some_and(takes_text) && !first.as_encoded_bytes().contains(&b'=') && flag(second).is_some() {
            let first = first.display();
            let second = second.display();
            let message = format!("{first} has no value before {second}; if that is its value, write {first}={second}");
            return Err(clap::Error::raw(ErrorKind::InvalidValue, message));
        }
    }
    Ok(())
}

/// The names of the command and its subcommand.
pub fn path_of(matches: &ArgMatches) -> Vec<String> {
    std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand())
        .map(|(name, _)| name.to_owned())
        .collect()
}

/// The same for arguments that do not parse, as far as they give them.
pub fn command_path(arguments: &[OsString]) -> Vec<String> {
    let mut root = definition();
    root.build();
    let mut command = &root;
    let mut path = Vec::new();
    for argument in arguments.iter().skip(1) {
        if let Some(next) = command.find_subcommand(argument) {
            path.push(next.get_name().to_owned());
            command = next;
        }
    }
    path
}
