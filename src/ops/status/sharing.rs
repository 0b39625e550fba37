//! What the overview says of a shared team: who holds each department, and how far this machine is from the remote.

use super::StatusSurvey;
use crate::model::team::Department;
use crate::views::status::{HolderStatus, SharingNotice, Tone};

/// A view that is older than this is shown as a warning, in seconds.
const OLD_VIEW: i64 = 3600;

impl StatusSurvey<'_> {
    /// `None` if the team is not shared. It asks the remote nothing.
    pub fn sharing(&self) -> Option<SharingNotice> {
        let sharing = self.snapshot.sharing.as_ref()?;
        let lang = self.lang;
        let last = self.snapshot.layer.last_exchange();
        let unsent = self.snapshot.layer.unsent().len();
        let seconds = last.seen_at.map(|seen| (self.now.seconds() - seen).max(0));
        let seen = match last.seen_at.map(|seen| self.age(seen)) {
            None => lang.pick("尚未同步", "never synced").to_owned(),
            Some(_) if seconds < Some(60) => lang.pick("刚刚同步", "synced just now").to_owned(),
            Some(age) => lang.pick(format!("{age}前同步"), format!("synced {age} ago")),
        };
        let sent = match unsent {
            0 => lang.pick("都已发出", "all sent").to_owned(),
            1 => lang.pick("1 个文件未发出", "1 file not sent").to_owned(),
            _ => lang.pick(format!("{unsent} 个文件未发出"), format!("{unsent} files not sent")),
        };
        let (machine, remote) = (&sharing.machine.name, &sharing.remote);
        let is_behind = unsent > 0 || seconds.is_none_or(|seconds| seconds >= OLD_VIEW);
        Some(SharingNotice {
            text: lang.pick(
                format!("本机 {machine}，经 {remote} 共享 · {seen} · {sent}"),
                format!("Shared through {remote} as {machine} · {seen} · {sent}"),
            ),
            tone: if is_behind || last.fault.is_some() { Tone::Warning } else { Tone::Plain },
            machine: machine.clone(),
            remote: remote.clone(),
            unsent,
            seconds_since_sync: seconds,
            fault: last.fault,
        })
    }

    /// `None` if the team is not shared.
    pub fn holder(&self, department: &Department) -> Option<HolderStatus> {
        let here = &self.snapshot.sharing.as_ref()?.machine;
        let lang = self.lang;
        let is_here = department.is_held_by(here);
        let machine = department.machine().map(|machine| machine.name.clone());
        let text = match &machine {
            None => lang.pick("没有机器持有", "not held").to_owned(),
            Some(_) if is_here => lang.pick("本机持有", "held here").to_owned(),
            Some(name) => lang.pick(format!("由 {name} 持有"), format!("held by {name}")),
        };
        Some(HolderStatus { text, machine, is_here, number: department.holder_number() })
    }
}
