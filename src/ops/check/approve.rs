//! Listing what `checks.toml` names, and the user's word on it.

use crate::model::checks::{Approvable, Approval, ProjectChecks};
use crate::model::lang::CHECKS;
use crate::model::task::State;
use crate::model::user::Place;
use crate::ops::prelude::*;
use crate::store::checks;

#[derive(Debug, Serialize)]
pub struct CheckList {
    pub checks: Vec<Approvable>,
    #[serde(skip)]
    lang: Lang,
}

pub fn list(call: &Call, (): ()) -> Result<CheckList> {
    let layer = call.layer()?;
    let checks = checks::load(&layer);
    checks.require_readable()?;
    for line in checks.unknown_departments(&layer.team()?) {
        call.warn("CHECKS_FILE", line);
    }
    Ok(CheckList { checks: checks.approvables(), lang: layer.lang })
}

impl Outcome for CheckList {
    fn text(&self) -> String {
        let file = in_project(CHECKS);
        if self.checks.is_empty() {
            let advice = self.lang.pick(
                format!("在 {file} 里写一张表 [checks.NAME]，其中 run = \"COMMAND\""),
                format!("name one in {file} as a table [checks.NAME] with run = \"COMMAND\""),
            );
            return receipt!("NO_CHECKS", advice);
        }
        let rows = self.checks.iter().map(|it| {
            if it.approved {
                return with_wording(receipt!("CHECK", it.name, "approved"), it);
            }
            let command = crate::views::attention::approve_command(&it.name, it.short_guard());
            with_wording(
                receipt!("CHECK", it.name, "not_approved", format!("{}: {command}", it.meaning(self.lang))),
                it,
            )
        });
        rows.collect::<Vec<_>>().join("\n")
    }
}

/// The wording follows whole and as it is, on indented lines, since it is what the user judges.
fn with_wording(line: String, it: &Approvable) -> String {
    format!("{line}\n    {}", it.wording.replace('\n', "\n    "))
}

#[derive(Clone, Debug, Default, Args)]
pub struct Approve {
    /// A check's name, `setup` for [workspace], or `retest`
    #[arg(value_name = "NAME", required = true)]
    pub names: Vec<String>,
    /// Refuse if the command is no longer the one with this digest
    #[arg(long, value_name = "DIGEST")]
    pub shown: Option<String>,
    /// Where the user approves, if not in their terminal.
    #[arg(skip)]
    pub place: Option<Place>,
}

#[derive(Debug, Serialize)]
pub struct Approved {
    pub approved: Vec<Approvable>,
    /// True if nothing had to be written.
    pub idempotent: bool,
}

impl Outcome for Approved {
    fn text(&self) -> String {
        let receipt = |it: &Approvable| text::retried(receipt!("CHECK_APPROVED", it.name), self.idempotent);
        self.approved.iter().map(|it| with_wording(receipt(it), it)).collect::<Vec<_>>().join("\n")
    }
}

/// Approves for the user. With `shown`, the guard of an [`Approvable`], it does so only for that wording.
pub fn approve(call: &Call, request: Approve) -> Result<Approved> {
    require_user(call, "approve", &request.names)?;
    let mut snapshot = Snapshot::take(call, Check::OpenTasks)?;
    let mut faults = Faults::default();
    faults.require(request.shown.is_none() || request.names.len() == 1, "--shown goes with one name");
    let mut wanted = faults.each(&request.names, |name| snapshot.checks.approvable(name));
    faults.finish()?;
    if let Some(changed) = wanted.iter().find(|it| request.shown.as_ref().is_some_and(|shown| !it.has_guard(shown))) {
        let message = with_wording(format!("{} has changed since it was shown, and is now:", changed.name), changed);
        return Err(Error::new(Code::Conflict, message).hint("if you agree to that: ").and_command(format!(
            "check approve {} --shown {}",
            changed.name,
            changed.short_guard()
        )));
    }
    let idempotent = wanted.iter().all(|it| it.approved);
    for it in wanted.iter_mut().filter(|it| !it.approved) {
        let freed = tasks_lacking_only(&snapshot, &it.name);
        let via = request.place.unwrap_or(Place::Terminal).to_string();
        let approval = Approval { sha256: it.guard.clone(), approved_at: snapshot.layer.now()?.stamp(), via, freed };
        checks::save_approval(&snapshot.layer, &it.name, &approval)?;
        snapshot.checks.approvals.insert(it.name.clone(), approval);
        it.approved = true;
    }
    Ok(Approved { approved: wanted, idempotent })
}

/// Their sessions may have stopped for want of this approval, so `attention` tells them that it has come.
fn tasks_lacking_only(snapshot: &Snapshot, name: &str) -> Vec<(TaskId, u64)> {
    let checks: &ProjectChecks = &snapshot.checks;
    let in_hand = snapshot.tasks().open().filter(|task| task.is(State::Claimed));
    let records = in_hand.filter_map(|task| snapshot.index.files().read(task.task_id)?.ok());
    records.filter(|task| checks.unapproved(&task.checks) == [name]).map(|task| (task.task_id, task.revision)).collect()
}

#[derive(Clone, Debug, Default, Args)]
pub struct Revoke {
    /// A check's name, `setup` for [workspace], or `retest`
    #[arg(value_name = "NAME")]
    pub name: String,
}

#[derive(Debug, Serialize)]
pub struct Revoked {
    pub name: String,
    /// True if there was no approval.
    pub idempotent: bool,
}

impl Outcome for Revoked {
    fn text(&self) -> String {
        text::retried(receipt!("CHECK_REVOKED", self.name), self.idempotent)
    }
}

pub fn revoke(call: &Call, Revoke { name }: Revoke) -> Result<Revoked> {
    require_user(call, "revoke", std::slice::from_ref(&name))?;
    let layer = call.layer()?;
    let was_approved = checks::remove_approval(&layer, &name)?;
    if !was_approved {
        checks::load(&layer).approvable(&name)?;
    }
    Ok(Revoked { name, idempotent: !was_approved })
}

fn require_user(call: &Call, verb: &str, names: &[String]) -> Result<()> {
    if call.caller.agent().is_none() {
        return Ok(());
    }
    let names: Vec<_> = names.iter().map(|name| text::shell_word(name)).collect();
    Err(Error::new(Code::WrongActor, format!("only the user may {verb} a check, and this shell is an agent session's"))
        .hint("ask the user to run this in a terminal of their own: ")
        .and_command(format!("check {verb} {}", names.join(" "))))
}
