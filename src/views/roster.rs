//! The roster: a readable table of the session state.

use super::derived;
use crate::model::team::{Department, SessionStep, Team};
use crate::model::{Lang, text};

pub fn render(lang: Lang, team: &Team) -> String {
    let profile = text::markdown(&team.profile);
    let created = text::markdown(&team.created_at);
    let version = &team.protocol_version;
    let mode = team.session_mode;
    let sessions = lang.names().sessions;
    let rows: String = team.ordered().map(|(name, department)| row(lang, name, department)).collect();
    derived::seal(match lang {
        Lang::Zh => format!(
            "# 部门表\n\n> 由工具根据 `{sessions}` 生成，请勿手改。\n\n## 团队摘要\n\n\
             - 项目类型:{profile}\n- 创建日期:{created}\n- 协议版本:{version}\n- 会话创建模式:{mode}\n\n## 部门列表\n\n\
             | 层 | 部门 | 角色 ID | 会话 ID | 通知模式 | 状态 |\n|---|---|---|---|---|---|\n{rows}\n## 使用规则\n\n\
             - 登记或更换会话用 `agent-team session`；增减部门须经用户同意，用 `agent-team scaffold`。\n"
        ),
        Lang::En => format!(
            "# Roster\n\n> Generated from `{sessions}`; do not edit.\n\n## Team\n\n\
             - Project: {profile}\n- Created: {created}\n- Protocol: {version}\n- Session mode: {mode}\n\n## Departments\n\n\
             | Kind | Department | Role id | Session | Notification | Status |\n|---|---|---|---|---|---|\n{rows}\n## Use\n\n\
             - `agent-team session` registers and changes sessions; `agent-team scaffold` changes departments, \
             with the user's consent.\n"
        ),
    })
}

fn row(lang: Lang, name: &str, department: &Department) -> String {
    let unregistered = lang.pick("待登记", "none yet");
    let current = if department.thread_id.is_empty() { unregistered } else { &department.thread_id };
    // During a switch the old session is still alive, so it stays in view.
    let session = if department.is_switching() {
        format!("{} → {current}", department.previous_thread_id)
    } else {
        current.to_owned()
    };
    let [name, role, session] = [name, &department.role_id, &session].map(text::markdown);
    let tier = department.tier().label(lang);
    let mode = department.notification_mode;
    format!("| {tier} | {name} | `{role}` | {session} | {mode} | {} |\n", status(lang, department))
}

pub fn status(lang: Lang, department: &Department) -> &'static str {
    match department.step {
        _ if !department.active => lang.pick("已停用", "deactivated"),
        SessionStep::Failed => lang.pick("失败", "failed"),
        _ if department.is_switching() => lang.pick("换班中", "switching"),
        SessionStep::Pending => lang.pick("待启用", "no session"),
        SessionStep::Created | SessionStep::Onboarded => lang.pick("上岗中", "onboarding"),
        SessionStep::Registered => lang.pick("已启用", "active"),
    }
}
