//! `sync`, once or for as long as it is left running.

use clap::Args;

use super::reply::{self, Runner};
use crate::error::{Code, Result};
use crate::model::sharing::OFFLINE;
use crate::ops::Call;
use crate::ops::sync::{self, InStep, SyncRequest, Synced};

#[derive(Debug, Args)]
pub struct SyncFlags {
    #[command(flatten)]
    request: SyncRequest,
    /// Keep in step until stopped, with a line for each exchange that moved a file
    #[arg(long)]
    watch: bool,
    /// What the hook starts: wait for a turn, exchange, and end
    #[arg(long, hide = true, exclusive = true)]
    background: bool,
}

pub fn sync(runner: &Runner, flags: SyncFlags) -> Result<u8> {
    if flags.background {
        return sync::catch_up(&runner.call).map(|()| 0);
    }
    let first = runner.run(sync::sync, flags.request);
    if !flags.watch {
        return first;
    }
    let layer = runner.call.layer().ok().filter(|layer| layer.sharing().is_some());
    // A remote that is away or refuses may come round. Other faults need the user first.
    let layer = match (first, layer) {
        (Ok(_), Some(layer)) => layer,
        (Err(error), Some(layer)) if error.code == Code::External || error.exit_code == OFFLINE => {
            reply::print_error(&sync::failure_line(&error));
            layer
        }
        (first, _) => return first,
    };
    let json = runner.json;
    let print = move |synced: &Synced| drop(Runner { call: Call::from_environment(".".into()), json }.print(synced));
    let _in_step = InStep::start(layer.root(), print, reply::print_error);
    loop {
        std::thread::park();
    }
}
