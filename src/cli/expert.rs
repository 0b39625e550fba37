//! `agent-team expert …`

use clap::Subcommand;

use super::reply::Runner;
use crate::error::Result;
use crate::ops::expert::{assign, author, browse, check, export, install, prompt};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the experts in the library and in WorkBuddy's marketplaces
    List(browse::ListExperts),
    /// Show an expert's card: names, profession, tags, prompts and members
    Show(browse::ShowExpert),
    /// Rank the installed experts that fit a question
    Recommend(browse::Recommend),
    /// Report what a package injects, what it can do and where it came from; nothing is run or fetched
    Audit(check::Audit),
    /// Add a package to the library, or to WorkBuddy; it need only load
    Install(install::Install),
    /// Install experts again from their sources; no department changes
    Update(install::UpdateExperts),
    /// Take an expert out of the library, or out of WorkBuddy
    Remove(install::Remove),
    /// Have a department work as an expert, pinned in the layer (lead, with the user's word)
    Use(assign::Request),
    /// Print the assembled prompt of an expert, or of a department
    Prompt(prompt::Request),
    /// Start a package, with marked gaps to fill
    New(author::New),
    /// Check packages against the format's rules; exits 0 if valid, 1 with errors, 2 if one does not load
    Validate(check::Validate),
    /// Print an image prompt for each of a package's avatars
    Avatars(author::Avatars),
    /// Write a valid package as a reproducible zip
    Pack(author::Pack),
    /// Write this project's team as an expert-team package
    Export(export::Request),
}

impl Command {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::List(request) => runner.run(browse::list, request),
            Self::Show(request) => runner.run(browse::show, request),
            Self::Recommend(request) => runner.run(browse::recommend, request),
            Self::Audit(request) => runner.run(check::audit, request),
            Self::Install(request) => runner.run(install::install, request),
            Self::Update(request) => runner.run(install::update, request),
            Self::Remove(request) => runner.run(install::remove, request),
            Self::Use(request) => runner.run(assign::assign, request),
            Self::Prompt(request) => runner.run(prompt::prompt, request),
            Self::New(request) => runner.run(author::new, request),
            Self::Validate(request) => runner.run(check::validate, request),
            Self::Avatars(request) => runner.run(author::avatars, request),
            Self::Pack(request) => runner.run(author::pack, request),
            Self::Export(request) => runner.run(export::export, request),
        }
    }
}
