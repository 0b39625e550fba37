//! `agent-team onboard`

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::change::Snapshot;
use super::expert::pinned;
use super::task::{Shown, own_department};
use super::{Call, Outcome, handover, mistake};
use crate::error::Result;
use crate::model::handover::Flaw;
use crate::model::task::{Agenda, State, Summary, Task};
use crate::model::team::{Standing, Step};
use crate::model::text::{self, receipt};
use crate::store::Depth;
use crate::views::next_steps;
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
    let mut snapshot = Snapshot::take(call, Depth::All)?;
    let department = own_department(call, &snapshot.team, request.department.as_deref())?;
    of_department(call, &mut snapshot, department)
}

/// `department` is a name as the team spells it.
pub fn of_department(call: &Call, snapshot: &mut Snapshot, department: String) -> Result<Onboarded> {
    let handover = handover::inspect(&snapshot.layer, &mut snapshot.index, &department);
    let agenda = snapshot.tasks().agenda(&snapshot.team, &department);
    let own = agenda.in_hand.iter().filter(|task| task.temporary.is_none());
    let candidates = own.chain(&agenda.resumable).chain(&agenda.ready).chain(&agenda.paused);
    let chosen = candidates.map(|task| task.task_id).next();
    let shown = chosen.map(|id| Shown::of(snapshot, id)).transpose()?;

    let Snapshot { layer, team, index } = &*snapshot;
    let (lang, names, entry) = (layer.lang, layer.names(), &team.departments[&department]);
    let mut notices = notices(call, snapshot, &department)?;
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
    let frozen = layer
        .dispatch()
        .and_then(|dispatch| dispatch.require_unfrozen())
        .inspect_err(|error| notices.push(error.message.clone()));
    let commands =
        commands(snapshot, &department, &index.tasks().agenda(team, &department), shown.as_ref(), frozen.is_err());

    let inputs = |shown: &Shown| shown.waits_for.iter().flat_map(|other| other.artifacts.clone()).collect();
    let (session, mode) = (entry.acting_thread().unwrap_or("-"), entry.notification_mode);
    let (text, shortened) = Onboarding {
        lang,
        team,
        department: &department,
        tasks: index.tasks(),
        receipt: receipt!("ONBOARD_OK", department, format!("session:{session}"), format!("notification:{mode}")),
        notices,
        documents,
        task: shown.as_ref().map(|shown| (&shown.task, inputs(shown))),
        mistakes: &mistakes,
        commands: commands.clone(),
    }
    .render();
    Ok(Onboarded {
        department,
        text,
        task: shown.map(|shown| shown.task),
        handover_flaws: handover.flaws,
        shortened,
        commands,
    })
}

/// What stands between this session and its work.
fn notices(call: &Call, Snapshot { layer, team, index }: &Snapshot, department: &str) -> Result<Vec<String>> {
    let (lang, entry) = (layer.lang, &team.departments[department]);
    let caller = team.identify("AGENT_TEAM_ACTOR", None, &call.caller)?.session;
    let is_stranger = caller.is_none() && !call.caller.session_ids.is_empty() && !entry.thread_id.is_empty();
    let needs_user = index.tasks().open().any(Summary::needs_authorization);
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

fn commands(
    snapshot: &Snapshot,
    department: &str,
    agenda: &Agenda,
    shown: Option<&Shown>,
    frozen: bool,
) -> Vec<String> {
    let entry = &snapshot.team.departments[department];
    let role = text::shell_word(&entry.role_id);
    let mut commands = Vec::new();
    if entry.active && entry.step != Step::Registered {
        commands.push(format!("agent-team session register --department {role}"));
    }
    commands.extend((!entry.experts.is_empty()).then(|| pinned::command(entry)));
    commands.extend(shown.iter().flat_map(|shown| shown.next.clone()));
    // Onboarding is read once, so a task that is about to be taken up comes with the steps that follow.
    if let Some(next) =
        agenda.resumable.iter().chain(&agenda.ready).next().filter(|_| agenda.in_hand.is_empty() && !frozen)
    {
        commands.extend(next_steps::for_task(
            &Summary { execution_state: State::Claimed, ..(*next).clone() },
            snapshot.tasks(),
            frozen,
        ));
    }
    for task in
        [&agenda.questions, &agenda.to_acknowledge, &agenda.proposals].into_iter().filter_map(|list| list.first())
    {
        commands.push(format!("agent-team task show {}", task.task_id));
        commands.extend(next_steps::for_task(task, snapshot.tasks(), frozen));
    }
    if entry.is_lead() {
        commands.push("agent-team status".to_owned());
        let enqueue = "agent-team task enqueue --department ROLE --title TEXT --details TEXT --acceptance-exit TEXT --failure-path TEXT";
        commands.extend((!frozen).then(|| enqueue.to_owned()));
    } else if shown.is_none() {
        commands.push(format!("agent-team task watch --department {role} --timeout 600"));
    }
    let mut offered = std::collections::HashSet::new();
    commands.retain(|command| offered.insert(command.clone()));
    commands
}
