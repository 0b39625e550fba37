//! Shell completions and the man page, from the same definition as the help.

use std::io;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::reply::{self, Runner};
use crate::error::{Code, Error, Result};

#[derive(Debug, clap::Args)]
pub struct Completions {
    /// The shell that will read them
    shell: Shell,
}

pub fn completions(runner: &Runner, request: Completions) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(request.shell, &mut definition(), "agent-team", &mut script);
    // clap_complete spells the hyphen in a program's name in two ways, so in bash no subcommand would match.
    print(&String::from_utf8_lossy(&script).replace("agent__subcmd__team", "agent__team"), runner.json)
}

/// One page for the whole program, so that there is one file to install.
pub fn man(runner: &Runner, (): ()) -> Result<u8> {
    let mut page = Vec::new();
    let rendered = render_page(&definition(), &mut page);
    rendered.map_err(|error| Error::new(Code::Io, format!("cannot render the man page: {error}")))?;
    print(&String::from_utf8_lossy(&page), runner.json)
}

/// The definition of the command line, without the `help` subcommands.
fn definition() -> Command {
    let mut command = super::definition().disable_help_subcommand(true);
    command.build();
    command
}

/// Leaves out the usual list of subcommands, because it would point to pages that do not exist.
fn render_page(root: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let man = Man::new(root.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    render_commands(root, page)
}

fn render_commands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        if command.has_subcommands() {
            render_commands(command, page)?;
            continue;
        }
        let name = command.get_bin_name().unwrap_or(command.get_name());
        page.extend(format!(".SH \"{}\"\n", name.to_uppercase()).bytes());
        let own = command.clone().mut_args(|arg| if super::is_everywhere(&arg) { arg.hide(true) } else { arg });
        let man = Man::new(own);
        let mut sections = Vec::new();
        man.render_description_section(&mut sections)?;
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        // Each section repeats the page's preamble, which is dropped, and its heading becomes a paragraph break.
        for line in String::from_utf8_lossy(&sections).lines().filter(|line| !line.contains(".ds Aq")) {
            page.extend(format!("{}\n", if line.starts_with(".SH") { ".PP" } else { line }).bytes());
        }
    }
    Ok(())
}

fn print(text: &str, json: bool) -> Result<u8> {
    let text = if json { &serde_json::json!({"ok": true, "text": text}).to_string() } else { text.trim_end() };
    reply::print(text).map(|()| 0)
}
