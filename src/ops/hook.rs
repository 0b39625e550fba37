//! What a session is told when it starts, and when it is about to stop.

use super::snapshot::Snapshot;
use super::{Call, hosted, onboard, shown};
use crate::error::{Code, Error, Result};
use crate::model::attention::{Matter, attention};
use crate::model::task::Key;
use crate::model::team::{Mode, Session, Standing};
use crate::model::{temporary, text};
use crate::store::{Check, project_files};
use crate::views::attention::{first_command, status, subject};

/// The most that is injected, in bytes. Hosts cut at about 10,000.
const CONTEXT_LIMIT: usize = 9000;
/// How many tasks one notice names.
const NAMED: usize = 5;

/// The context for a session that starts, resumes or was compacted.
pub fn session_start(call: &Call, thread: &str) -> Result<String> {
    let layer = call.layer()?;
    let team = layer.team()?;
    // Neither this nor the note of what was shown may cost a session its onboarding, as on a read-only disk.
    let _ = hosted::session_resumed(&layer, thread);
    let lang = layer.lang;
    let id = text::shell_word(thread);
    let planned = || team.ordered().find(|(_, entry)| entry.planned_thread_id == thread);
    let session = team.session(thread).map(|session| (session.department, session.standing));
    Ok(match session.or_else(|| planned().map(|(name, _)| (name.to_owned(), Standing::Incoming))) {
        Some((department, Standing::Acting)) => {
            let mut snapshot = Snapshot::of(call, layer, team, Check::AllTasks)?;
            let onboarded = onboard::of_department(call, &mut snapshot, department)?;
            shown::mark_all(&snapshot.layer, &snapshot.team, &attention(&snapshot.state()), &onboarded.department);
            let opening = lang.pick(
                "agent-team: 你的上岗材料如下，不必再运行 onboard。",
                "agent-team: your onboarding follows, so you need not run onboard.",
            );
            format!("{opening}\n{}", onboarded.text)
        }
        Some((department, Standing::Incoming)) => lang.pick(
            format!("agent-team: 本会话({id})正在接任{department}，尚未登记完成。"),
            format!("agent-team: this session ({id}) is taking over {department}, and is not registered yet."),
        ),
        Some((department, Standing::Replaced)) => lang.pick(
            format!("agent-team: 本会话({id})已被替换，不再担任{department}。不要再做它的工作，并告诉用户。"),
            format!("agent-team: this session ({id}) no longer holds {department}. Do none of its work, and tell the user."),
        ),
        None => match temporary_rules(Snapshot::of(call, layer, team, Check::OpenTasks)?, thread)? {
            Some(rules) => rules,
            None => lang.pick(
                format!("agent-team: 本项目分部门协作，本会话({id})不担任任何部门。用户指定部门后，运行 agent-team onboard --department DEPT。"),
                format!(
                    "agent-team: this project runs as departments, and this session ({id}) holds none. \
                     If the user gives you one, run agent-team onboard --department DEPT."
                ),
            ),
        },
    })
}

/// The rule file, if this is the session of a temporary task.
fn temporary_rules(Snapshot { layer, mut index, .. }: Snapshot, thread: &str) -> Result<Option<String>> {
    let Some(id) = index.with_key(Key::Thread(thread))?.pop() else { return Ok(None) };
    let lang = layer.lang;
    let path = temporary::rule_path(id, lang);
    if !index.tasks().get(id).and_then(|task| task.temporary.as_ref()).is_some_and(|it| it.is_live()) {
        return Ok(Some(lang.pick(
            format!("agent-team: 本会话的临时任务 {id} 已结束，不要再继续。"),
            format!("agent-team: this session's temporary task {id} has ended. Do no more on it."),
        )));
    }
    let rules = project_files::read(&layer, &path)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("the rule file {path} is missing"))
            .hint_command(format!("temporary show {id}"))
    })?;
    let path = layer.root().join(path);
    let heading = lang.pick(
        format!("agent-team: 本会话是 {id} 的临时执行者。规则如下；若以 … 结尾，去读全文：{}", path.display()),
        format!("agent-team: this session is the temporary executor of {id}. If its rules below end in …, read them whole in {}", path.display()),
    );
    Ok(Some(text::cut(&format!("{heading}\n\n{}", rules.trim_end()), CONTEXT_LIMIT).into_owned()))
}

/// Why a session that is about to stop should go on, if it should. It `was_held` if this hook has already kept it
/// going in this turn; it is then told more only if it has dealt with something, so the two cannot loop.
pub fn stop(call: &Call, thread: &str, was_held: bool) -> Result<Option<String>> {
    let layer = call.layer()?;
    let team = layer.team()?;
    let Some(Session { department, standing: Standing::Acting, .. }) = team.session(thread) else { return Ok(None) };
    if team.departments[&department].notification_mode != Mode::Auto {
        return Ok(None);
    }
    let mut snapshot = Snapshot::of(call, layer, team, Check::OpenTasks)?;
    if snapshot.dispatch.clone()?.is_frozen() || snapshot.state().is_elsewhere(&department) {
        return Ok(None);
    }
    snapshot.check_passes_for(&department);
    let agenda = attention(&snapshot.state());
    let lang = snapshot.layer.lang;
    let mut new = shown::matters(&snapshot.team, &agenda, &department);
    let last = shown::LastShown::load(&snapshot.layer, &snapshot.team, &department);
    let has_moved_on = last.keys.iter().any(|key| new.iter().all(|it| it.key() != *key));
    if was_held && !has_moved_on {
        return Ok(None);
    }
    last.save(&new)?;
    // Once the session has dealt with something, it hears of all that is left.
    new.retain(|it| it.matter != Matter::InHand && (has_moved_on || !last.keys.contains(&it.key())));
    let named = new.iter().take(NAMED).map(|it| format!("{} {}", subject(it).0, status(it, lang)));
    let mut lines: Vec<_> = named.collect();
    let Some(first) = new.first().map(|it| first_command(it)) else { return Ok(None) };
    if new.len() > NAMED {
        let more = new.len() - NAMED;
        lines.push(lang.pick(format!("另有 {more} 项，见收件箱"), format!("and {more} more in your inbox")));
    }
    let list = lines.join("\n");
    Ok(Some(lang.pick(
        format!("agent-team: {department}有新工作。\n{list}\n从 {first} 开始；用户让你停下的话，只告诉用户即可。"),
        format!(
            "agent-team: work has arrived for {department}.\n{list}\n\
             Start with {first}. If the user told you to stop, only let them know."
        ),
    )))
}
