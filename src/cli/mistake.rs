use clap::Subcommand;

use super::reply::Runner;
use crate::error::Result;
use crate::ops::mistake;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum MistakeCommand {
    /// Add a mistake that could recur, citing its logged event
    Add(mistake::Add),
    /// List the mistakes, newest first
    List(mistake::List),
}

impl MistakeCommand {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::Add(request) => runner.run(mistake::add, request),
            Self::List(request) => runner.run(mistake::list, request),
        }
    }
}
