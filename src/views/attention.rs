//! What must be done, in words and as commands. Words in capitals are for the caller to fill in.

use crate::error::PROGRAM;
use crate::model::attention::{Attention, Matter, NextStep, Who};
use crate::model::task::{Ask, Authorization, State, Summary, Tasks};
use crate::model::team::archive_receipt_flag;
use crate::model::{Action, Lang, TaskId, text};

/// The arguments of a command about one task. `rest` is the subcommand of `group`, and its flags.
pub fn arguments(group: &str, id: TaskId, rest: &str) -> String {
    let (name, flags) = rest.split_once(' ').unwrap_or((rest, ""));
    format!("{group} {name} {id} {flags}").trim_end().to_owned()
}

pub fn task_command(id: TaskId, rest: &str) -> String {
    format!("{PROGRAM} {}", arguments("task", id, rest))
}

pub fn temporary_command(id: TaskId, rest: &str) -> String {
    format!("{PROGRAM} {}", arguments("temporary", id, rest))
}

pub fn commands(steps: &[NextStep], tasks: &Tasks) -> Vec<String> {
    steps.iter().map(|step| command(step, tasks)).collect()
}

pub fn command(step: &NextStep, tasks: &Tasks) -> String {
    let task = |id: &TaskId| &tasks.known()[id];
    match step {
        NextStep::Do(Action::Heard, id) => task_command(*id, "ack"),
        NextStep::Do(Action::Rework, id) if tasks.is_objected_to(task(id)) => task_command(*id, "rework"),
        NextStep::Do(action, id) => match action.as_str().strip_prefix("temporary-") {
            Some(name) => temporary_command(*id, &format!("{name} {}", outsourcing_flags(*action, task(id)))),
            None => task_command(*id, &format!("{action} {}", task_flags(*action, task(id)))),
        },
        NextStep::Reply { task_id, ask, yes } => {
            let reply = match (ask, yes) {
                (Ask::Trial, true) => "trial --state accepted",
                (Ask::Trial, false) => "trial --state rejected",
                (_, true) => "authorize --state user_confirmed",
                (_, false) => "authorize --state user_rejected",
            };
            task_command(*task_id, &format!("{reply} --evidence USER_MESSAGE{}", shown(task(task_id), *ask)))
        }
        NextStep::AckWithReason(id) => task_command(*id, "ack --reason TEXT"),
        NextStep::WaitOnlyFor(id, others) if others.is_empty() => task_command(*id, "amend --no-after --reason TEXT"),
        NextStep::WaitOnlyFor(id, others) => {
            let after: String = others.iter().map(|other| format!("--after {other} ")).collect();
            task_command(*id, &format!("amend {after}--reason TEXT"))
        }
        NextStep::NewAudit { work, department } => format!(
            "{PROGRAM} task enqueue --department {} --reviews {work} {BRIEF_FLAGS}",
            text::shell_word(department)
        ),
        NextStep::TaskFromRequest(id) => {
            format!("{PROGRAM} task enqueue --department ROLE --replaces {id} {BRIEF_FLAGS}")
        }
        NextStep::ConfirmRule(id) => {
            let outsourcing = task(id).temporary.as_ref().expect("only an outsourced task has a rule file");
            let thread = if outsourcing.thread_id.is_empty() { "THREAD" } else { &outsourcing.thread_id };
            temporary_command(*id, &format!("session-mark --state active --thread-id {}", text::shell_word(thread)))
        }
        NextStep::Deliver(id) => temporary_command(*id, "deliver --commit COMMIT --evidence USER_MESSAGE"),
        NextStep::Land(id) => {
            let is_absorbed = task(id).temporary.as_ref().is_some_and(|it| it.unabsorbed.is_empty());
            temporary_command(*id, if is_absorbed { "land" } else { "land --evidence WHERE_KNOWLEDGE_WENT" })
        }
        NextStep::IntegrateIn { work, department } => {
            temporary_command(*work, &format!("integrate --department {}", text::shell_word(department)))
        }
        NextStep::RecordTest { work, audit } => {
            let is_default =
                task(work).temporary.as_ref().is_some_and(|it| it.planned_audit.is_none_or(|id| id == *audit));
            let flag = if is_default { String::new() } else { format!("--test-task-id {audit}") };
            temporary_command(*work, &format!("record-integration-test {flag}"))
        }
        NextStep::AckMergeOfDepartment(role_id) => format!("{PROGRAM} session ack-merge --department {role_id}"),
        NextStep::ApproveCheck { name, guard } => approve_command(name, guard),
        NextStep::Show(id) => task_command(*id, "show"),
        NextStep::Doctor => format!("{PROGRAM} doctor"),
        NextStep::Sync => format!("{PROGRAM} sync"),
    }
}

pub fn approve_command(name: &str, guard: &str) -> String {
    format!("{PROGRAM} check approve {name} --shown {guard}")
}

pub const BRIEF_FLAGS: &str = "--title TEXT --details TEXT --acceptance-exit TEXT --failure-path TEXT";

pub fn task_flags(action: Action, task: &Summary) -> String {
    let flags = match action {
        Action::Complete => {
            let result = if task.is_audit() { "--verdict PASS_OR_FAIL --summary TEXT" } else { "--artifact PATH" };
            let seen =
                if task.brief_changed { format!(" --expected-revision {}", task.revision) } else { String::new() };
            return format!("{result} --verified TEXT --unverified TEXT --mistake-check TEXT{seen}");
        }
        Action::Answer => return format!("--text TEXT{}", shown(task, Ask::Question)),
        Action::Note => "--text TEXT",
        Action::Decline | Action::Block | Action::Rework => "--reason TEXT",
        Action::Wait => "--for user --reason TEXT",
        Action::Trial => "--evidence TEXT",
        Action::DeclareImpact => "--write-path PATH",
        Action::Resolve if task.authorization_state == Authorization::UserRejected => {
            "--state rejected_by_user --reason TEXT --evidence USER_MESSAGE"
        }
        Action::Resolve => "--state abandoned --reason TEXT --evidence TEXT",
        _ => "",
    };
    flags.to_owned()
}

fn outsourcing_flags(action: Action, task: &Summary) -> String {
    let outsourcing = task.temporary.as_ref().expect("only an outsourced task is offered these steps");
    match action {
        Action::AcceptCandidate => {
            let revision = task.guard(Ask::Trial).unwrap_or_default();
            format!("--state confirmed --evidence USER_MESSAGE --candidate-revision {revision}")
        }
        Action::MarkSession => format!("--state archived {}", archive_receipt_flag(&outsourcing.thread_id)),
        Action::Abandon => "--evidence USER_MESSAGE".to_owned(),
        Action::ReworkOutsourced => "--evidence TEXT".to_owned(),
        _ => String::new(),
    }
}

fn shown(task: &Summary, ask: Ask) -> String {
    task.guard(ask).map(|guard| format!(" --shown {guard}")).unwrap_or_default()
}

/// What a matter is about, and the command that shows it: a task, or else a department.
pub fn subject(attention: &Attention) -> (String, String) {
    if let Some(name) = attention.check_name() {
        return (name.to_owned(), format!("{PROGRAM} check list"));
    }
    match attention.task_id() {
        Some(id) => (id.to_string(), task_command(id, "show")),
        None => (attention.department.to_owned(), format!("{PROGRAM} session show")),
    }
}

/// Completes a sentence that starts with the matter's [`subject`]. It holds none of the task's own text.
pub fn status(attention: &Attention, lang: Lang) -> &'static str {
    let holds = |test: fn(&Summary) -> bool| attention.task.is_some_and(test);
    let (zh, en) = match attention.matter {
        Matter::Question => ("有问题待答复", "has a question"),
        Matter::Answered => ("已有用户的答复", "has the user's answer"),
        Matter::Consent => ("须用户确认", "needs the user's confirmation"),
        Matter::Trial => ("待用户体验", "is for the user to try"),
        Matter::CheckApproval => ("须用户批准", "needs the user's approval"),
        Matter::Request => ("是用户的请求", "is a request from the user"),
        Matter::BriefChanged => ("有改动", "was amended"),
        Matter::Merged => ("有改动在合并时未生效", "lost a change in a merge"),
        Matter::Objection if holds(|task| task.rejected) => ("被用户否决", "was rejected by the user"),
        Matter::Objection => ("审核不通过", "failed its audit"),
        Matter::AuditAgain => ("须重新审核", "needs another audit"),
        Matter::Acknowledge if attention.has_passed => ("已通过审核，待核收", "is done and passed its audit"),
        Matter::Acknowledge => ("已完成，待核收", "is done"),
        Matter::Blocked => ("受阻", "is blocked"),
        Matter::Stranded => ("按现状无法继续", "cannot go on as it is"),
        Matter::Refused if holds(|task| task.execution_state.is_paused()) => ("被用户叫停", "was stopped by the user"),
        Matter::Refused => ("被用户拒绝", "was refused by the user"),
        Matter::Proposal => ("是新提案", "is proposed"),
        Matter::Outsourcing if attention.who == Who::User => {
            ("的临时会话还没打开", "needs its temporary session opened")
        }
        Matter::Outsourcing => ("的外包有下一步", "is ready for its next outsourcing step"),
        Matter::InHand => ("在办", "is in hand"),
        Matter::Resume if holds(|task| task.is(State::Claimed)) => ("的检查已获批准", "has its checks approved"),
        Matter::Resume if holds(|task| task.answered) => ("已有答复，可以继续", "has its answer and can go on"),
        Matter::Resume => ("可以继续", "can go on"),
        Matter::Claim if holds(|task| task.released) => ("已退回队列", "was given back"),
        Matter::Claim if holds(|task| task.round > 1) => ("退回返工", "was sent back"),
        Matter::Claim if holds(|task| task.references().next().is_some()) => ("可以开始了", "can go ahead"),
        Matter::Claim => ("有新任务", "is new"),
        Matter::Moved => ("已改派，等原部门的机器同步", "was moved, and waits for its old department to sync"),
        Matter::Archive => ("的会话待归档", "has a session to archive"),
        Matter::Relay | Matter::Unfreeze => ("等用户处理", "waits on the user"),
    };
    lang.pick(zh, en)
}

/// The command to start with. A step that needs no words and prints what it is about saves looking at the task first.
pub fn first_command(attention: &Attention) -> String {
    match attention.steps.first() {
        Some(NextStep::Do(Action::Claim, id)) => task_command(*id, "claim"),
        Some(NextStep::Do(Action::Resume, id)) => task_command(*id, "resume"),
        Some(NextStep::Do(Action::Ack | Action::Heard, id)) => task_command(*id, "ack"),
        Some(NextStep::Do(Action::Rework, id)) if attention.matter == Matter::Objection => task_command(*id, "rework"),
        _ => subject(attention).1,
    }
}

/// What is passed on to a session: the task's id, its status and the command to start with.
pub fn message(attention: &Attention, id: TaskId, lang: Lang) -> String {
    format!("{id} {}: {}", status(attention, lang), first_command(attention))
}
