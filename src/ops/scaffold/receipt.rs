//! What `scaffold` reports.

use std::path::PathBuf;

use super::upgrade::Upgraded;
use crate::model::protocol::VERSION;
use crate::model::role::Tier;
use crate::model::team::{Department, Mode};
use crate::model::text::retried;
use crate::ops::prelude::*;
use crate::upgrade::Kept;

#[derive(Debug, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Scaffolded {
    Created(Created),
    TeamChanged(TeamChanged),
    Upgraded(Box<Upgraded>),
}

#[derive(Debug, Default, Serialize)]
pub struct TeamChanged {
    pub path: PathBuf,
    pub language: Lang,
    /// The layer's version, which a change of departments does not raise.
    pub protocol: String,
    pub added: Vec<Member>,
    pub reactivated: Vec<Member>,
    /// Asked for, but in the team already.
    pub skipped: Vec<Member>,
    pub deactivated: Vec<Member>,
    pub kept: Vec<Kept>,
    pub idempotent: bool,
}

#[derive(Debug, Serialize)]
pub struct Created {
    pub path: PathBuf,
    pub language: Lang,
    pub session_mode: Mode,
    pub departments: Vec<Member>,
    pub kept: Vec<Kept>,
    pub idempotent: bool,
}

#[derive(Debug, Serialize)]
pub struct Member {
    pub department: String,
    pub role_id: String,
    pub layer: Tier,
}

impl From<(&str, &Department)> for Member {
    fn from((name, department): (&str, &Department)) -> Self {
        Self { department: name.to_owned(), role_id: department.role_id.clone(), layer: department.tier() }
    }
}

impl Member {
    fn line(&self, lang: Lang) -> String {
        format!("- {} · {} ({})", self.layer.label(lang), self.department, self.role_id)
    }
}

fn ids(members: &[Member]) -> String {
    members.iter().map(|member| member.role_id.as_str()).collect::<Vec<_>>().join(",")
}

pub(super) fn kept_lines(kept: &[Kept]) -> impl Iterator<Item = String> {
    kept.iter().map(|kept| receipt!("HAND_EDIT_KEPT", kept.path, format!("copy:{}", kept.copy)))
}

fn launch_reminder(lang: Lang) -> String {
    let launch = in_project(lang.names().launch);
    lang.pick(
        format!("还没有创建任何新会话。经用户确认后，按会话启动清单启动: {launch}"),
        format!("No session has been created. With the user's consent, start them as {launch} says."),
    )
}

impl Created {
    fn lines(&self) -> Vec<String> {
        let lang = self.language;
        let path = self.path.display();
        let roles = format!("roles={}", ids(&self.departments));
        let mut lines = vec![
            retried(receipt!("SCAFFOLD_OK", path, format!("protocol:{VERSION}"), roles), self.idempotent),
            format!("{}: {path}", lang.pick("已创建多会话协作层", "Created the collaboration layer")),
            format!("{}: {}", lang.pick("会话创建模式", "Session mode"), self.session_mode),
            lang.pick("角色:", "Roles:").to_owned(),
        ];
        lines.extend(self.departments.iter().map(|member| member.line(lang)));
        lines.extend(kept_lines(&self.kept));
        lines.push(launch_reminder(lang));
        lines
    }
}

impl TeamChanged {
    fn lines(&self) -> Vec<String> {
        if !self.deactivated.is_empty() {
            let done =
                receipt!("DEACTIVATE_ROLES_OK", format!("roles={}", ids(&self.deactivated)), "evidence_recorded=true");
            return [retried(done, self.idempotent)].into_iter().chain(kept_lines(&self.kept)).collect();
        }
        let lang = self.language;
        let path = self.path.display();
        let added = format!("added={}", ids(&self.added));
        let reactivated = format!("reactivated={}", ids(&self.reactivated));
        let mut lines = vec![
            retried(
                receipt!("SCAFFOLD_OK", path, format!("protocol:{}", self.protocol), added, reactivated),
                self.idempotent,
            ),
            format!("{}: {path}", lang.pick("增量更新协作层", "Updated the collaboration layer")),
        ];
        for (heading, members, ending) in [
            (lang.pick("已新增部门:", "Added:"), &self.added, lang.pick(" · 新增并登记", "")),
            (lang.pick("已重新启用部门:", "Reactivated:"), &self.reactivated, ""),
        ] {
            lines.extend((!members.is_empty()).then(|| heading.to_owned()));
            lines.extend(members.iter().map(|member| member.line(lang) + ending));
        }
        if !self.skipped.is_empty() {
            lines.push(format!("{}: {}", lang.pick("已存在跳过", "Already in the team"), ids(&self.skipped)));
        }
        lines.extend(kept_lines(&self.kept));
        lines.extend((!self.idempotent).then(|| launch_reminder(lang)));
        lines
    }
}

impl Outcome for Scaffolded {
    fn text(&self) -> String {
        match self {
            Self::Created(created) => created.lines(),
            Self::TeamChanged(changed) => changed.lines(),
            Self::Upgraded(upgraded) => upgraded.lines(),
        }
        .join("\n")
    }
}
