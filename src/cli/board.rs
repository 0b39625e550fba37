use std::path::PathBuf;

use clap::Args;

use super::reply::Runner;
use crate::board::Board;
use crate::error::Result;
use crate::ops;

#[derive(Debug, Args)]
pub struct Request {
    /// The port on 127.0.0.1; 0 picks a free one [default: 7420, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Open the page in the browser
    #[arg(long)]
    open: bool,
    /// Serve nothing; write the board as one self-contained HTML file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["port", "open"])]
    export: Option<PathBuf>,
}

impl Request {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        if let Some(file) = self.export {
            return runner.run(ops::board::export, file);
        }
        let board = Board::bind(&runner.call, self.port)?;
        if self.open {
            board.open_in_browser(&runner.call);
        }
        runner.print(&board.address)?;
        Err(board.serve())
    }
}
