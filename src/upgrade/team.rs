//! The session state of any version. The roster only fills in what an older state file lacks.

use serde_json::{Map, Value, json};

use super::UNUSABLE;
use super::version::{LayerVersion, read_object};
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::lang::in_project;
use crate::model::role::{BUILT_IN, Role};
use crate::model::staffing::RETIRED_ROLE;
use crate::model::team::{Department, Mode, SessionStep, Team};
use crate::model::{Lang, endings, json, protocol};
use crate::random;
use crate::store::damaged;
use crate::store::draft::Draft;

/// Plans the state file at this version, and returns the team.
pub(super) fn carry_over(draft: &mut Draft, stored: &LayerVersion, now: Moment) -> Result<Team> {
    let names = stored.lang.names();
    let on_disk = read_object(draft, names.sessions)?;
    let mut state = on_disk.clone().unwrap_or_default();
    if stored.is_old() {
        let roster = draft.read(&in_project(names.roster))?.unwrap_or_default();
        complete(&mut state, &Roster(&endings::plain(&roster)), now)?;
    } else if on_disk.is_none() {
        return Err(damaged(names.sessions, Error::invalid("it is missing")));
    }
    state.insert("protocol_version".into(), protocol::VERSION.into());
    let changed = on_disk.as_ref() != Some(&state);
    let team = json::parse::<Team>(&json::render(&state))
        .and_then(|team| team.validate(stored.lang).map(|()| team))
        .map_err(|error| damaged(names.sessions, error))?;
    if changed {
        draft.write(&in_project(names.sessions), json::render(&team))?;
    }
    Ok(team)
}

fn complete(state: &mut Map<String, Value>, roster: &Roster, now: Moment) -> Result<()> {
    let date = roster.summary("创建日期").map_or_else(|| now.date(), str::to_owned);
    let session_mode = roster.summary("会话创建模式").map_or(Mode::Manual, mode);
    state.retain(|key, value| key != "profile" || value.as_str().is_some_and(|profile| !profile.trim().is_empty()));
    if !state.contains_key("departments") {
        let entries = roster.rows().map(|row| (row.name.to_owned(), json::to_value(&row.department(&date))));
        state.insert("departments".into(), entries.collect());
    }
    let mut roles = Vec::new();
    for (name, entry) in state["departments"].as_object_mut().into_iter().flatten() {
        let by_name = BUILT_IN.iter().find(|role| role.department(Lang::Zh) == name).map(|role| role.id);
        let role = entry["role_id"].as_str().or(by_name).unwrap_or_default().to_owned();
        if role == RETIRED_ROLE {
            return Err(Error::new(Code::WrongState, format!("{name} has the retired role {RETIRED_ROLE}"))
                .hint("with the user, hand its work to product and dev and take it out of the team; then upgrade")
                .exit(UNUSABLE));
        }
        let switching = entry["previous_thread_id"].as_str().is_some_and(|thread| !thread.is_empty());
        let mut initial = Department::new(&role, None, session_mode, &date);
        initial.operation_id = migration_id(switching);
        if let Some(entry) = entry.as_object_mut() {
            fill(entry, json::to_value(&initial));
        }
        roles.push(role);
    }
    let row_of = |role: &str| roster.rows().position(|row| row.role_id == role).unwrap_or(usize::MAX);
    roles.sort_by_key(|role| (row_of(role), Role::find(role).map(|role| role.tier)));
    let profile = roster.summary("项目类型").unwrap_or("待确认");
    fill(state, json!({"role_order": roles}));
    fill(state, json::to_value(&Team::new(profile.to_owned(), session_mode, &date)));
    Ok(())
}

fn fill(object: &mut Map<String, Value>, initial: Value) {
    for (key, value) in initial.as_object().into_iter().flatten() {
        object.entry(key).or_insert_with(|| value.clone());
    }
}

fn migration_id(switching: bool) -> String {
    format!("{}MIGRATE-{}", if switching { "SWITCH-" } else { "" }, random::hex(10))
}

fn mode(word: &str) -> Mode {
    if word.starts_with("auto") || word.starts_with("自动") { Mode::Auto } else { Mode::Manual }
}

/// The text of an older `部门表.md`.
struct Roster<'a>(&'a str);

struct OldRosterRow<'a> {
    name: &'a str,
    role_id: &'a str,
    thread: &'a str,
    mode: &'a str,
    status: &'a str,
}

impl<'a> Roster<'a> {
    fn summary(&self, label: &str) -> Option<&'a str> {
        let value = self.0.lines().find_map(|line| line.strip_prefix("- ")?.strip_prefix(label))?;
        Some(value.trim_start_matches([':', '：']).trim()).filter(|value| !value.is_empty())
    }

    fn rows(&self) -> impl Iterator<Item = OldRosterRow<'a>> {
        self.0.lines().filter_map(|line| {
            let cells: Vec<_> = line.strip_prefix('|')?.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
            let [tier, name, role_id, thread, mode, status, ..] = cells[..] else { return None };
            (tier.ends_with('层') && tier != "层").then_some(OldRosterRow { name, role_id, thread, mode, status })
        })
    }
}

impl OldRosterRow<'_> {
    fn department(&self, date: &str) -> Department {
        let mut department = Department::new(self.role_id, None, mode(self.mode), date);
        department.operation_id = migration_id(false);
        department.active = self.status != "已停用";
        if !matches!(self.thread, "" | "-" | "待登记") {
            department.step = SessionStep::Registered;
            department.thread_id = self.thread.to_owned();
        }
        department
    }
}
