use clap::Subcommand;

use super::reply::Runner;
use crate::error::Result;
use crate::ops::log;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum LogCommand {
    /// Record a fact that changes the course of the project
    Append(log::Append),
    /// Find events
    List(log::List),
}

impl LogCommand {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::Append(request) => runner.run(log::append, request),
            Self::List(request) => runner.run(log::list, request),
        }
    }
}
