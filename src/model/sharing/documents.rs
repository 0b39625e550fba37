//! Choosing between two versions of a handover, a report or another file that holds no history of its own.

use super::files::SharedFile;
use super::plan::{Planner, Settled};
use crate::error::Result;
use crate::model::endings::are_same;
use crate::model::ids;
use crate::model::lang::in_project;

/// The side that changed it wins. If both did, a handover stays as its department's machine has it, and another file as
/// it was pushed first. The version that lost is kept among the reports.
pub(super) fn choose(
    planner: &mut Planner,
    file: &str,
    kind: SharedFile,
    ours: Vec<u8>,
    theirs: Vec<u8>,
) -> Result<Settled> {
    if are_same(&ours, &theirs) {
        return Ok(Settled::same(ours));
    }
    let base = planner.branch.base(file)?;
    let is_unchanged = |bytes: &[u8]| base.as_ref().is_some_and(|base| are_same(base, bytes));
    if is_unchanged(&theirs) {
        return Ok(Settled::ours(ours));
    }
    if is_unchanged(&ours) || (base.is_none() && planner.checkout.came_with_code(file, &ours)) {
        return Ok(Settled::theirs(theirs));
    }
    let past = Past::of(planner, file, &ours, &theirs)?;
    if past.has_ours {
        return Ok(Settled::theirs(theirs));
    }
    // A clone that joins may have edited the very version that the move took from the code.
    if past.is_last_change_ours || (base.is_none() && planner.checkout.has_had(file, &theirs)) {
        return Ok(Settled::ours(ours));
    }
    let (settled, loser, whose) = if is_own_handover(planner, file, kind) {
        (Settled::ours(ours), theirs, "that machine's")
    } else {
        (Settled::theirs(theirs), ours, "this machine's")
    };
    let place = if kind == SharedFile::PinnedExpert {
        planner.plan.backups.push((file.to_owned(), loser));
        "the backups".to_owned()
    } else {
        let copy = name_of_copy(planner, file, kind, &loser);
        planner.plan.bring.push((copy.clone(), loser.clone()));
        planner.carry_out(&copy, Settled::ours(loser));
        in_project(&copy)
    };
    planner.notice("SYNC_CONFLICT", file, format!("another machine changed it too; {whose} version is now in {place}"));
    Ok(settled)
}

fn is_own_handover(planner: &Planner, file: &str, kind: SharedFile) -> bool {
    let department = file.split('/').nth(1).and_then(|name| planner.team.as_ref()?.departments.get(name));
    kind == SharedFile::Handover && department.is_some_and(|it| it.is_held_by(planner.checkout.machine()))
}

/// What the commits since the base say. After a kill or a lost reply, the base is older than what this side has seen.
struct Past {
    /// Our version was on the branch, so theirs came after it.
    has_ours: bool,
    /// Their version is one that this machine pushed, so ours came after it.
    is_last_change_ours: bool,
}

impl Past {
    fn of(planner: &Planner, file: &str, ours: &[u8], theirs: &[u8]) -> Result<Self> {
        let branch = &planner.branch;
        let mut past = Self { has_ours: false, is_last_change_ours: false };
        let mut is_still_theirs = true;
        for commit in branch.history()?.iter().take_while(|it| Some(it.id.as_str()) != branch.base_commit(file)) {
            let Some(version) = branch.version(&commit.id, file)? else { break };
            is_still_theirs &= version == theirs;
            if is_still_theirs {
                past.is_last_change_ours = branch.progress.built.contains(&commit.id);
            } else if are_same(&version, ours) {
                past.has_ours = true;
                break;
            }
        }
        Ok(past)
    }
}

/// A name among the reports, so that the copy travels too. It follows from the bytes, so a retry makes no second one.
fn name_of_copy(planner: &Planner, file: &str, kind: SharedFile, bytes: &[u8]) -> String {
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    let (stem, ending) = name.rfind('.').map_or((name, ""), |dot| name.split_at(dot));
    let name = format!("{stem}-conflict-{}{ending}", &ids::short_digest(bytes)[..8]);
    if kind == SharedFile::Handover {
        format!("{folder}/{}/{name}", planner.lang.names().reports)
    } else {
        format!("{folder}/{name}")
    }
}
