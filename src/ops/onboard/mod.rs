//! `agent-team onboard`

mod project;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::expert::pinned;
use super::snapshot::Snapshot;
use super::task::{TaskDetails, own_department};
use super::{Call, Outcome, handover, mistake, shown};
use crate::error::{Error, Result};
use crate::model::TaskId;
use crate::model::attention::{Agenda, Attention, Matter, NextStep, WORKING_STEPS, Who, attention};
use crate::model::handover::Flaw;
use crate::model::principal::Caller;
use crate::model::task::{State, Task};
use crate::model::team::{SessionStep, Standing};
use crate::model::text::{self, receipt};
use crate::store::{Check, Layer};
use crate::views::attention::{BRIEF_FLAGS, command, subject};
use crate::views::onboarding::Onboarding;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// A department's name or role id [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Onboarded {
    pub department: String,
    pub text: String,
    /// The task in hand, or else the next one.
    pub task: Option<Task>,
    pub handover_flaws: Vec<Flaw>,
    /// Where to find the whole of each part that had to be shortened.
    pub shortened: Vec<String>,
    pub commands: Vec<String>,
}

impl Outcome for Onboarded {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub fn onboard(call: &Call, request: Request) -> Result<Onboarded> {
    let mut snapshot = Snapshot::take(call, Check::AllTasks)?;
    let department = own_department(&snapshot.principal(call)?, &snapshot.team, request.department.as_deref())?;
    of_department(call, &mut snapshot, department)
}

/// The text for a session that this program starts. It must not speak of whoever runs this command.
pub fn text_for_new_session(layer: &Layer, department: &str) -> Result<String> {
    let team = layer.team()?;
    let entry = team.find(department)?.1;
    let registered = (entry.step == SessionStep::Registered).then(|| entry.thread_id.clone());
    let caller = Caller { session_ids: Vec::from_iter(registered), ..Caller::default() };
    Ok(onboard(&Call::new(layer.root().to_owned(), caller), Request { department: Some(department.to_owned()) })?.text)
}

/// `department` is a name as the team spells it.
pub fn of_department(call: &Call, snapshot: &mut Snapshot, department: String) -> Result<Onboarded> {
    let handover = handover::inspect(&snapshot.layer, &mut snapshot.index, &department);
    let handover = handover.excuse_if_idle(&department, snapshot.tasks());
    snapshot.check_passes_for(&department);
    let details = task_to_show(snapshot, &department).map(|id| TaskDetails::of(snapshot, id)).transpose()?;

    let layer = &snapshot.layer;
    let state = snapshot.state();
    let agenda = attention(&state);
    let lang = layer.lang;
    let names = layer.names();
    let entry = &snapshot.team.departments[&department];
    let mut notices = notices(call, snapshot, &agenda, &department)?;
    notices.extend(handover.flaws.iter().map(|flaw| format!("{}: {}", names.handover, flaw.describe(lang))));
    let mut read = |name: &str| match layer.read(&names.of(&department, name)) {
        Ok(Some(text)) => text,
        unread => {
            let cause = unread.err().map_or(lang.pick("缺失", "it is missing").to_owned(), |error| error.message);
            notices.push(format!("{name}: {cause} (agent-team doctor)"));
            String::new()
        }
    };
    let documents = [read(names.onboarding), read(names.role), handover.text];
    let mistakes = mistake::read(layer).inspect_err(|error| notices.push(error.message.clone())).unwrap_or_default();
    let frozen = snapshot.dispatch.clone().and_then(|dispatch| dispatch.require_unfrozen().map_err(Error::from));
    let commands = commands(snapshot, &agenda, &department, frozen.is_err());
    notices.extend(frozen.err().map(|error| error.message));

    let inputs = |it: &TaskDetails| it.waits_for.iter().flat_map(|other| other.artifacts.clone()).collect();
    let session = entry.acting_thread().unwrap_or("-");
    let mode = entry.notification_mode;
    let (text, shortened) = Onboarding {
        state: &state,
        agenda: &agenda,
        department: &department,
        receipt: receipt!("ONBOARD_OK", department, format!("session:{session}"), format!("notification:{mode}")),
        notices,
        project: &project::gather(call, snapshot, entry.is_lead()),
        documents,
        task: details.as_ref().map(|it| (&it.task, inputs(it))),
        mistakes: &mistakes,
        commands: commands.clone(),
    }
    .render();
    Ok(Onboarded {
        department,
        text,
        task: details.map(|it| it.task),
        handover_flaws: handover.flaws,
        shortened,
        commands,
    })
}

/// The task in hand, or else the one that the department would take up next.
fn task_to_show(snapshot: &Snapshot, department: &str) -> Option<TaskId> {
    let agenda = attention(&snapshot.state());
    let tasks = snapshot.tasks();
    let is_next =
        |it: &&Attention| it.who == Who::Department(department) && [Matter::Resume, Matter::Claim].contains(&it.matter);
    let own = || tasks.open().filter(|task| task.department == department && task.temporary.is_none());
    let paused = || own().filter(|task| task.execution_state.is_paused()).min_by_key(|task| task.queue_order());
    let chosen =
        own().find(|task| task.is(State::Claimed)).or_else(|| agenda.all().find(is_next)?.task).or_else(paused);
    chosen.map(|task| task.task_id)
}

/// What stands between this session and its work.
fn notices(call: &Call, snapshot: &Snapshot, agenda: &Agenda, department: &str) -> Result<Vec<String>> {
    let lang = snapshot.layer.lang;
    let entry = &snapshot.team.departments[department];
    let caller = snapshot.principal(call)?.session().cloned();
    let is_stranger = caller.is_none() && !call.caller.session_ids.is_empty() && !entry.thread_id.is_empty();
    let needs_user = agenda.all().any(|it| it.matter == Matter::Consent);
    let is_nameless = caller.is_none() && call.caller.session_ids.is_empty();
    let notices = [
        (
            entry.is_lead() && needs_user,
            lang.pick(
                "有任务等用户确认(agent-team status)；用户表态后用 task authorize 记录。",
                "Tasks await the user's confirmation (agent-team status); record their word with task authorize.",
            ),
        ),
        (
            entry.is_lead() && is_nameless,
            lang.pick("统筹的命令须加 --actor lead/你的会话ID。", "The lead's commands need --actor lead/YOUR_SESSION_ID."),
        ),
        (!entry.active, lang.pick("本部门已停用。", "This department is deactivated.")),
        (
            caller.is_some_and(|session| session.standing == Standing::Replaced),
            lang.pick("本会话已被接替：停下并告诉用户。", "This session was replaced: stop and tell the user."),
        ),
        (
            is_stranger,
            lang.pick(
                "登记在册的是另一个会话。不要借用它的 ID；接管须用户同意(agent-team session takeover)。",
                "Another session is on record. Do not borrow its id; a takeover needs the user (agent-team session takeover).",
            ),
        ),
        (
            entry.is_switching(),
            lang.pick("换班尚未完成(agent-team session show)。", "A shift change is unfinished (agent-team session show)."),
        ),
    ];
    let notices = notices.into_iter().filter(|(holds, _)| *holds).map(|(_, notice)| notice.to_owned());
    Ok(notices.chain(pinned::notice(lang, entry)).collect())
}

fn commands(snapshot: &Snapshot, agenda: &Agenda, department: &str, frozen: bool) -> Vec<String> {
    let entry = &snapshot.team.departments[department];
    let role = text::shell_word(&entry.role_id);
    let mut commands = Vec::new();
    if entry.active && entry.step != SessionStep::Registered {
        commands.push(format!("agent-team session register --department {role}"));
    }
    commands.extend((!entry.experts.is_empty()).then(|| pinned::command(entry)));
    let mut matters = shown::matters(&snapshot.team, agenda, department);
    matters.dedup_by_key(|it| it.matter);
    for it in &matters {
        let is_own = [Matter::InHand, Matter::Resume, Matter::Claim].contains(&it.matter);
        commands.extend((!is_own).then(|| subject(it).1));
        let mut steps = it.steps.clone();
        // Onboarding is read once, so a task that is about to be taken up comes with the steps that follow.
        if let Some(id) = it.task_id().filter(|_| is_own) {
            steps.extend(WORKING_STEPS.map(|action| NextStep::Do(action, id)));
        }
        commands.extend(steps.iter().map(|step| command(step, snapshot.tasks())));
    }
    if entry.is_lead() {
        commands.push("agent-team status".to_owned());
        commands.extend((!frozen).then(|| format!("agent-team task enqueue --department ROLE {BRIEF_FLAGS}")));
    }
    let mut offered = std::collections::HashSet::new();
    commands.retain(|command| offered.insert(command.clone()));
    commands
}
