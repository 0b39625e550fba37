//! Running an exchange for a command, and deciding a change by an accepted push.

use std::io::IsTerminal;

use super::holding;
use crate::git::Repo;
use crate::model::sharing::{Decided, Exchange, Exchanged, OFFLINE, Remote, Sending, SharedFile};
use crate::ops::prelude::*;
use crate::store::lock::Lock;
use crate::store::sharing::{LayerCheckout, Sharing};

/// One exchange at a time runs in a checkout. Everyday commands never take this lock.
const EXCHANGE_LOCK: &str = "sync.lock";
/// How many notices of one kind are printed.
const NAMED: usize = 10;

/// Runs `work` with the branch on the remote of this name.
pub(super) fn with_remote<T>(
    call: &Call,
    layer: &Layer,
    name: &str,
    work: impl FnOnce(&dyn Remote) -> Result<T>,
) -> Result<T> {
    if let Some(remote) = &call.remote {
        return work(&**remote);
    }
    let is_at_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let may_prompt = call.may_run_commands && call.caller.agent().is_none() && is_at_terminal;
    work(&Repo::open(layer.root())?.shared_branch(name, may_prompt))
}

pub(super) fn lock(layer: &Layer) -> Result<Lock> {
    layer.lock(EXCHANGE_LOCK).map_err(|error| {
        if error.code == Code::Locked {
            error.at("another sync is waiting for the remote").exit(OFFLINE)
        } else {
            error
        }
    })
}

/// An exchange that is about to run.
pub(super) struct Errand<'a> {
    pub call: &'a Call,
    pub layer: &'a Layer,
    pub sharing: &'a Sharing,
    pub sending: Sending,
    /// See [`Exchange::may_start`].
    pub may_start: bool,
}

impl<'a> Errand<'a> {
    pub fn new(call: &'a Call, layer: &'a Layer, sharing: &'a Sharing) -> Self {
        Self { call, layer, sharing, sending: Sending::Now, may_start: false }
    }

    /// The caller holds [`lock`].
    pub fn run(&self) -> Result<Exchanged> {
        self.run_deciding(|| Ok(Vec::new()))
    }

    fn run_deciding(&self, mut stage: impl FnMut() -> Result<Vec<(String, Vec<u8>)>>) -> Result<Exchanged> {
        let Self { call, layer, sharing, sending, may_start } = *self;
        let mut checkout = LayerCheckout::new(layer.clone(), sharing);
        let mut seen = 0;
        let exchanged = with_remote(call, layer, &sharing.remote, |remote| {
            let mut exchange = Exchange::new(&mut checkout, remote);
            exchange.sending = sending;
            exchange.may_start = may_start;
            exchange.run(|checkout, has_brought| {
                let has_written = after_receiving(call, &checkout.layer, has_brought)?;
                seen = checkout.brought;
                Ok(Decided { staged: stage()?, has_written })
            })
        });
        for backup in &checkout.backups {
            call.warn("EDIT_KEPT", format_args!("a version that the merge replaced is now in {backup}"));
        }
        // The accepted push brings what was staged, and whatever others pushed right after it.
        if checkout.brought > seen {
            renew_derived_files(call, layer);
        }
        exchanged.inspect(|exchanged| warn_of_notices(call, exchanged))
    }
}

/// Runs between each receiving and the push that follows it. Returns whether it changed a record.
fn after_receiving(call: &Call, layer: &Layer, has_brought: bool) -> Result<bool> {
    if has_brought {
        renew_derived_files(call, layer);
    }
    // A record that cannot be read must not stop the exchange that may mend it. The next one tries again.
    Ok(holding::see_moves(call, layer).unwrap_or(false))
}

/// The records are in place whether or not this succeeds, and the next report tries again.
fn renew_derived_files(call: &Call, layer: &Layer) {
    let _ = Change::begin_at(call, layer.clone(), Check::AllTasks).and_then(Change::commit);
}

fn warn_of_notices(call: &Call, exchanged: &Exchanged) {
    if exchanged.has_twin {
        let advice = "tell the user: sync the copy once more, then replace it by a fresh git clone";
        let cause =
            "a copy of this folder pushes under its id, so both take themselves for the holder of its departments";
        call.warn("SYNC_COPIED_FOLDER", format_args!("{cause} | {advice}"));
    }
    let mut notices: Vec<_> = exchanged.notices.iter().collect();
    notices.sort_by_key(|notice| notice.token);
    for alike in notices.chunk_by(|one, other| one.token == other.token) {
        alike.iter().take(NAMED).for_each(|notice| call.warn(notice.token, notice.text()));
        if alike.len() > NAMED {
            call.warn(alike[0].token, format_args!("and {} more files", alike.len() - NAMED));
        }
    }
}

/// Makes a change on which all machines must agree. `decide` stages its records and must not commit them.
///
/// In a shared layer it decides on what was just fetched, and its records are written here only after the remote has
/// accepted them. If another machine pushed first, it runs again. Offline, nothing changes and the exit code is 4.
pub fn agree<T>(call: &Call, mut decide: impl FnMut(&mut Change) -> Result<T>) -> Result<T> {
    let layer = call.layer()?;
    let Some(sharing) = layer.sharing() else {
        let mut change = Change::begin_at(call, layer, Check::OpenTasks)?;
        let decided = decide(&mut change)?;
        return change.commit().map(|_| decided);
    };
    let _lock = lock(&layer)?;
    agree_under_lock(call, &layer, &sharing, decide)
}

/// As [`agree`], for a caller who holds [`lock`].
pub(super) fn agree_under_lock<T>(
    call: &Call,
    layer: &Layer,
    sharing: &Sharing,
    mut decide: impl FnMut(&mut Change) -> Result<T>,
) -> Result<T> {
    let mut last = None;
    Errand::new(call, layer, sharing).run_deciding(|| {
        let mut change = Change::begin_at(call, layer.clone(), Check::OpenTasks)?;
        let decided = decide(&mut change)?;
        let mut unwritten = change.into_unwritten();
        let shared = unwritten
            .files
            .extract_if(.., |(file, _)| matches!(SharedFile::of(file, layer.lang), Some(SharedFile::Record(_))));
        let staged = shared.map(|(file, text)| (file, text.into_bytes())).collect();
        last = Some((decided, unwritten));
        Ok(staged)
    })?;
    let (decided, unwritten) = last.expect("an exchange that succeeds has decided");
    Change::begin_at(call, layer.clone(), Check::OpenTasks)?.finish_unwritten(unwritten)?;
    Ok(decided)
}
