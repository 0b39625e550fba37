//! From arguments to a command, or to the words for why not.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, CommandFactory};

use super::Cli;

/// Start-up is most of a command's cost, so the first pass builds only the subcommand that was named.
/// Only if that fails is the whole tree built, to let any flag's value start with `-`.
pub fn matches(arguments: &[OsString]) -> Result<ArgMatches, clap::Error> {
    Cli::command().try_get_matches_from(arguments).or_else(|error| {
        if error.kind() == ErrorKind::DisplayVersion {
            return Err(error);
        }
        let mut command = Cli::command();
        command.build();
        with_hyphen_values(command).try_get_matches_from(arguments)
    })
}

fn with_hyphen_values(command: Command) -> Command {
    let takes_text =
        |arg: &Arg| !arg.is_positional() && arg.get_num_args().is_some_and(|count| count.min_values() == 1);
    command
        .mut_args(|arg| if takes_text(&arg) { arg.allow_hyphen_values(true) } else { arg })
        .mut_subcommands(with_hyphen_values)
}

/// The names of the command and its subcommand.
pub fn path_of(matches: &ArgMatches) -> Vec<String> {
    std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand())
        .map(|(name, _)| name.to_owned())
        .collect()
}

/// The same for arguments that do not parse, as far as they give them.
pub fn command_path(arguments: &[OsString]) -> Vec<String> {
    let mut root = Cli::command();
    root.build();
    let (mut command, mut path) = (&root, Vec::new());
    for argument in arguments.iter().skip(1) {
        if let Some(next) = command.find_subcommand(argument) {
            path.push(next.get_name().to_owned());
            command = next;
        }
    }
    path
}
