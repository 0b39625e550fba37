//! What the user is told when the records move.

use crate::model::sharing::{BRANCH, RecordsPlace};
use crate::model::{Lang, text};

/// `remote` is its name and address. `commit` is the git command that is left to run.
pub fn after_move(
    lang: Lang,
    place: RecordsPlace,
    remote: Option<(&str, &str)>,
    commit: Option<&str>,
    is_dry_run: bool,
) -> String {
    let mut lines = Vec::new();
    if is_dry_run {
        lines.push(
            lang.pick("没有改动任何东西。不带 --dry-run 时：", "Nothing was changed. Without --dry-run:").to_owned(),
        );
    }
    lines.push(match (place, remote) {
        (RecordsPlace::Branch, Some((name, address))) => lang.pick(
            format!(
                "任务、会话、日志、错题、交接、报告、结论和所用专家放在 {name}（{address}）的 {BRANCH} 分支上，不再随代码提交。\n\
                 能读取这个远程仓库的人，都能读到它们；公开仓库则人人可读。"
            ),
            format!(
                "Tasks, sessions, logs, mistakes, handovers, reports, conclusions and pinned experts live on the branch \
                 {BRANCH} of {name} ({address}), and no longer with the code.\n\
                 Whoever can read that remote can read them. If it is public, everybody can."
            ),
        ),
        (RecordsPlace::Code, _) => lang.pick("团队的记录随代码提交。", "The team's records are committed with the code.").to_owned(),
        _ => lang
            .pick(
                "团队的记录不再随代码提交，也不推送。只有这个目录里有它们，请把它纳入备份。",
                "The team's records are neither committed with the code nor pushed. Only this folder has them, so back it up.",
            )
            .to_owned(),
    });
    if let Some(commit) = commit {
        lines.push(lang.pick(format!("请提交这次变动：{commit}"), format!("Commit the move: {commit}")));
    }
    match (place, remote) {
        (RecordsPlace::Branch, _) => lines.push(
            lang.pick(
                "推送该提交后，其他机器拉取或克隆，再运行 agent-team sync 即可加入。撤销：agent-team share --undo",
                "Once that commit is pushed, another machine pulls or clones, and joins with agent-team sync. To go back: \
                 agent-team share --undo",
            )
            .to_owned(),
        ),
        (RecordsPlace::Checkout, _) => {
            lines.push(lang.pick("撤销：agent-team share --undo", "To go back: agent-team share --undo").to_owned());
        }
        (RecordsPlace::Code, Some((name, _))) => {
            let delete = format!("git push {} --delete {BRANCH}", text::shell_word(name));
            lines.push(lang.pick(
                format!("其他克隆拉取该提交后即停止共享。远程的 {BRANCH} 分支仍在，用户可自行删除：{delete}"),
                format!("Other clones stop sharing when they pull that commit. The remote keeps its branch, unless the user runs: {delete}"),
            ));
        }
        (RecordsPlace::Code, None) => {}
    }
    lines.join("\n")
}
