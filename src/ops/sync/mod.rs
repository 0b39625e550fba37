//! One team on several machines: `share` moves the records to a branch of the remote, and `sync` exchanges them.

mod exchange;
mod holding;
mod in_step;
mod join;
mod placing;
mod share;
mod undo;

use self::exchange::Errand;
pub use self::exchange::agree;
pub use self::in_step::{InStep, catch_up, exchange_now, failure_line, start_catching_up};
pub use self::share::{Moved, ShareRequest, share};
use crate::model::sharing::Exchanged;
use crate::ops::prelude::*;
use crate::store::sharing::Sharing;

#[derive(Clone, Debug, Default, Args)]
pub struct SyncRequest {
    /// The git remote to join over [default: the one that has this team's branch]
    #[arg(long, value_name = "NAME")]
    pub remote: Option<String>,
    /// What the others call this machine, when it joins [default: USER@HOST:FOLDER]
    #[arg(long, value_name = "TEXT")]
    pub name: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Synced {
    pub joined: bool,
    pub remote: String,
    pub machine: String,
    /// How many files came, went, wait for a later push, and could be neither merged nor sent.
    pub received: usize,
    pub sent: usize,
    pub unsent: usize,
    pub stuck: usize,
    pub commit: Option<String>,
}

impl Synced {
    fn new(sharing: &Sharing, exchanged: Exchanged) -> Self {
        Self {
            joined: false,
            remote: sharing.remote.clone(),
            machine: sharing.machine.name.clone(),
            received: exchanged.received.len(),
            sent: exchanged.sent,
            unsent: exchanged.unsent,
            stuck: exchanged.stuck,
            commit: exchanged.tip,
        }
    }
}

impl Outcome for Synced {
    fn text(&self) -> String {
        let token = if self.joined { "SYNC_JOINED" } else { "SYNC_OK" };
        let mut line =
            receipt!(token, self.remote, format!("received={}", self.received), format!("sent={}", self.sent));
        for (name, count) in [("unsent", self.unsent), ("stuck", self.stuck)] {
            if count > 0 {
                line += &format!(" | {name}={count}");
            }
        }
        if self.joined {
            line += &format!(" | machine:{}", text::field(&self.machine));
        }
        line
    }
}

/// Exchanges the records with the remote. A clone that has not done so before joins the team.
pub fn sync(call: &Call, request: SyncRequest) -> Result<Synced> {
    let layer = Layer::open_without_records(&call.start)?;
    let _lock = exchange::lock(&layer)?;
    let Some(sharing) = layer.sharing() else { return join::join(call, &layer, &request) };
    if let Some(other) = request.remote.filter(|remote| *remote != sharing.remote) {
        return Err(Error::invalid(format!("this clone shares over {}, not {other}", sharing.remote))
            .hint("leave --remote out; or, if the user wants the records pushed there instead: ")
            .and_command(format!("share --remote {} --evidence TEXT", text::shell_word(&other))));
    }
    if request.name.is_some_and(|name| name != sharing.machine.name) {
        call.warn("FLAGS_IGNORED", format_args!("--name is for joining; this machine is {}", sharing.machine.name));
    }
    Ok(Synced::new(&sharing, Errand::new(call, &layer, &sharing).run()?))
}
