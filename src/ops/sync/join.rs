//! A clone's first exchange. It receives before it sends, so that somebody who may only read the remote can join.

use super::exchange::{Errand, agree_under_lock, with_remote};
use super::{SyncRequest, Synced, holding, placing};
use crate::env;
use crate::git::Repo;
use crate::model::sharing::{BRANCH, HEADER, Header, Placement, RecordsPlace, Sending};
use crate::model::team::Machine;
use crate::ops::prelude::*;
use crate::store::sharing::Sharing;

const NAME_LIMIT: usize = 80;

/// The caller holds the lock of exchanges.
pub(super) fn join(call: &Call, layer: &Layer, request: &SyncRequest) -> Result<Synced> {
    let machine = machine(layer, request.name.as_deref())?;
    let (remote, header) = find_branch(call, layer, request.remote.as_deref())?;
    let placement = Placement::of(&layer.protocol);
    if placement.has_left_branch_since(header.revision) {
        return Err(not_shared("the team's sharing was undone"));
    }
    let sharing = Sharing { machine, remote, revision: header.revision, evidence: String::new() };
    // What is left of an earlier sharing says nothing of this one.
    layer.end_sharing()?;
    layer.save_machine(&sharing.machine)?;
    let mut exchanged = Errand { sending: Sending::Never, ..Errand::new(call, layer, &sharing) }.run()?;
    layer.begin_sharing(&sharing)?;
    if placement.place != RecordsPlace::Branch {
        call.warn("SYNC_PULL", placing::HOW_TO_PULL);
    }
    if exchanged.unsent > 0 {
        let received = std::mem::take(&mut exchanged.received);
        exchanged = Errand::new(call, layer, &sharing).run().map_err(|error| error.at("this clone has joined, but"))?;
        exchanged.received.extend(received);
    }
    after_joining(call, layer, &sharing, false)?;
    Ok(Synced { joined: true, ..Synced::new(&sharing, exchanged) })
}

/// Runs once `share` or a join has made its first exchange. The caller holds the lock of exchanges.
pub(super) fn after_joining(call: &Call, layer: &Layer, sharing: &Sharing, takes_sessions: bool) -> Result<()> {
    let commands = |change: &mut Change| holding::first_commands(change, takes_sessions);
    // A join succeeds even if the sessions cannot be read.
    let is_due = Change::begin_at(call, layer.clone(), Check::OpenTasks).and_then(|mut change| commands(&mut change));
    if !is_due.is_ok_and(|due| !due.is_empty()) {
        return Ok(());
    }
    agree_under_lock(call, layer, sharing, |change| {
        change.request = random::hex(16);
        commands(change)?.into_iter().try_for_each(|command| change.apply(command).map(drop))
    })
}

/// The first remote that has this team's branch, and that branch's header.
fn find_branch(call: &Call, layer: &Layer, named: Option<&str>) -> Result<(String, Header)> {
    let names = match (named, &call.remote) {
        (_, Some(_)) => vec![named.unwrap_or("origin").to_owned()],
        (Some(name), None) => Repo::open(layer.root())?.remote_address(name).map(|_| vec![name.to_owned()])?,
        (None, None) => Repo::find(layer.root())?.map_or(Ok(Vec::new()), |repo| repo.remotes())?,
    };
    let mut failure = None;
    for name in &names {
        match header_on(call, layer, name) {
            Ok(Some(header)) => return Ok((name.clone(), header)),
            Ok(None) => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    let absent = if names.is_empty() {
        "git knows no remote here".to_owned()
    } else {
        format!("there is no branch {BRANCH} on {}", text::list(&names))
    };
    Err(failure.unwrap_or_else(|| match Placement::of(&layer.protocol).place {
        RecordsPlace::Branch => Error::new(Code::NotFound, format!("the team is shared, but {absent}"))
            .hint("ask the user which remote has it, and add that with git remote add. If the branch was deleted, a clone that has the records puts it back with ")
            .and_command("share --remote NAME"),
        _ => not_shared(&absent),
    }))
}

/// `None` if the remote has no such branch. One that is not this team's is refused.
pub(super) fn header_on(call: &Call, layer: &Layer, name: &str) -> Result<Option<Header>> {
    let ours = Header::new(layer.protocol.layer_id.clone(), layer.lang, 0);
    with_remote(call, layer, name, |remote| {
        let Some(tip) = remote.look(layer.last_exchange().base.as_deref())? else { return Ok(None) };
        ours.accept(remote.read(&tip, HEADER)?.as_deref()).map(Some)
    })
}

pub(super) fn not_shared(why: &str) -> Error {
    Error::new(Code::NeedsUser, format!("this team is not shared: {why}"))
        .hint("records are pushed only on the user's word; show them ")
        .and_command("share --remote NAME --dry-run")
}

/// This checkout's id and name. Once saved, the id never changes.
pub(super) fn machine(layer: &Layer, name: Option<&str>) -> Result<Machine> {
    let name = name.map(|name| text::line("--name", name, NAME_LIMIT)).transpose()?;
    Ok(match layer.saved_machine() {
        Some(saved) => Machine { name: name.unwrap_or(saved.name), id: saved.id },
        None => Machine { id: random::hex(12), name: name.unwrap_or_else(|| default_name(layer)) },
    })
}

fn default_name(layer: &Layer) -> String {
    let first = |names: [&str; 2]| names.into_iter().find_map(env::text);
    let asked = || {
        let said = std::process::Command::new("uname").arg("-n").output().ok()?.stdout;
        Some(String::from_utf8(said).ok()?.split(['.', '\n']).next()?.to_owned()).filter(|name| !name.is_empty())
    };
    let host = first(["COMPUTERNAME", "HOSTNAME"]).or_else(asked).unwrap_or_else(|| "localhost".to_owned());
    let user = first(["USER", "USERNAME"]).map(|user| format!("{user}@")).unwrap_or_default();
    let folder = layer.root().file_name().unwrap_or_default().to_string_lossy();
    text::cut(&text::one_line(&format!("{user}{host}:{folder}")), NAME_LIMIT).into_owned()
}
