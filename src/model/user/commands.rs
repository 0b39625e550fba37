//! Turning an act that is open into the command that `decide` judges.

use super::{Act, ActFault, Item, Place};
use crate::model::dispatch::WorkMode;
use crate::model::rules::{Command, NewTask, OutsourcingCommand, SessionCommand, TaskCommand};
use crate::model::task::{Authorization, Brief, HistoryEntry, Task, TrialState, USER};
use crate::model::team::Team;
use crate::model::temporary::{AcceptanceState, SessionState};
use crate::model::{Action, Lang, TaskId, endings, evidence, text};

/// How much of a request's first line is its title, in bytes.
const TITLE: usize = 200;

impl Act {
    /// The act that made this entry of a task's history.
    pub fn of_entry(entry: &HistoryEntry) -> Option<Self> {
        let is_no = entry.text.split(':').next().is_some_and(|state| state.ends_with("rejected"));
        match clap::ValueEnum::from_str(&entry.action, false).ok()? {
            Action::Answer => Some(Self::Answer),
            Action::Authorize => Some(if is_no { Self::Refuse } else { Self::Approve }),
            Action::Trial | Action::AcceptCandidate => Some(if is_no { Self::Reject } else { Self::Accept }),
            Action::Stop | Action::Abandon => Some(Self::Stop),
            Action::MarkSession => Some(Self::Archive),
            _ => None,
        }
    }

    /// What the user typed, as it goes on record.
    pub fn words(self, typed: &str, lang: Lang) -> Result<String, ActFault> {
        let typed = endings::with_lf(typed.trim());
        let may_break_lines = matches!(self, Self::Answer | Self::Accept | Self::Reject | Self::Tell);
        let limit = if may_break_lines { text::LONG } else { evidence::LIMIT };
        let length = typed.chars().count();
        if length == 0 {
            return if self.needs_text() { Err(ActFault::NoText) } else { Ok(self.plain_words(lang).to_owned()) };
        }
        if length > limit {
            return Err(ActFault::TextTooLong { length, limit });
        }
        if let Some(hidden) = typed.chars().find(|c| text::is_control(*c) && !matches!(c, '\n' | '\t')) {
            return Err(ActFault::ControlCharacter(hidden));
        }
        if typed == "TEXT" {
            return Err(ActFault::Placeholder(typed.to_string()));
        }
        Ok(if may_break_lines { typed.to_string() } else { text::one_line(&typed).into_owned() })
    }
}

/// The command for any act but [`Act::Tell`]. `record` is the item's, if it is a task.
pub fn command(
    team: &Team,
    (item, record): (&Item, Option<&Task>),
    act: Act,
    words: String,
    place: Place,
) -> Result<Command, ActFault> {
    let set_mode = |mode| Command::SetWorkMode { mode, evidence: words.clone(), is_lost: false };
    match (item, record, act) {
        (Item::Team, _, Act::Freeze) => Ok(set_mode(WorkMode::Frozen)),
        (Item::Team, _, Act::Unfreeze) => Ok(set_mode(WorkMode::Normal)),
        (Item::Session(thread), _, Act::Archive) => archive(team, thread, archive_receipt(thread, place)),
        (_, Some(task), _) if task.temporary_executor.is_some() && act != Act::Answer => {
            on_outsourced(task, act, words, place)
        }
        (_, Some(task), _) => on_task(task, act, words),
        _ => Err(ActFault::NotOpen),
    }
}

fn on_task(task: &Task, act: Act, evidence: String) -> Result<Command, ActFault> {
    // `Offers::require` has bound the act to the present wording.
    let shown = act.ask().map(|ask| task.guard(ask));
    let command = match act {
        Act::Answer => TaskCommand::Answer { text: evidence, shown },
        Act::Approve => TaskCommand::Authorize { state: Authorization::UserConfirmed, evidence, shown },
        Act::Refuse => TaskCommand::Authorize { state: Authorization::UserRejected, evidence, shown },
        Act::Accept => TaskCommand::Trial { state: TrialState::Accepted, evidence, shown },
        Act::Reject => TaskCommand::Trial { state: TrialState::Rejected, evidence, shown },
        Act::Stop => TaskCommand::Stop { reason: evidence },
        _ => return Err(ActFault::NotOpen),
    };
    Ok(Command::Task(task.task_id, command.into()))
}

fn on_outsourced(task: &Task, act: Act, evidence: String, place: Place) -> Result<Command, ActFault> {
    let executor = task.temporary_executor.as_ref().ok_or(ActFault::NotOpen)?;
    let judge = |state, evidence| {
        let candidate = Some(executor.candidate_revision);
        (Action::AcceptCandidate, OutsourcingCommand::Accept { state, evidence, candidate })
    };
    let (action, command) = match act {
        Act::Accept => judge(AcceptanceState::Confirmed, evidence),
        Act::Reject => judge(AcceptanceState::Rejected, evidence),
        Act::Stop => (Action::Abandon, OutsourcingCommand::Abandon { evidence }),
        Act::Archive => {
            let evidence = archive_receipt(&executor.temporary_session.thread_id, place);
            let state = SessionState::Archived;
            (Action::MarkSession, OutsourcingCommand::MarkSession { state, evidence, thread: None })
        }
        _ => return Err(ActFault::NotOpen),
    };
    Ok(Command::Outsourcing(task.task_id, action, command.into()))
}

fn archive(team: &Team, thread: &str, receipt: String) -> Result<Command, ActFault> {
    let mut departments = team.ordered();
    let found = departments.find(|(_, department)| department.threads_to_archive().any(|other| other == thread));
    let (name, department) = found.ok_or(ActFault::NotOpen)?;
    let command = if department.previous_thread_id == thread {
        SessionCommand::FinishSwitch { new_thread: None, receipt }
    } else {
        SessionCommand::RecordArchive { thread: thread.to_owned(), receipt }
    };
    Ok(Command::Session(name.to_owned(), command))
}

fn archive_receipt(thread: &str, place: Place) -> String {
    format!("user_confirmation={place} thread_id={thread} archived=true")
}

/// A request is kept as a proposal in the lead's own queue, so that it is shown, searched and merged as tasks are.
pub fn request(team: &Team, task_id: TaskId, words: String, lang: Lang) -> NewTask {
    let brief = Brief {
        title: text::cut(words.lines().next().unwrap_or_default().trim_end(), TITLE).into_owned(),
        details: words,
        acceptance_exit: lang
            .pick("统筹已答复，或已据此派发任务", "The lead has answered it, or made tasks of it")
            .to_owned(),
        failure_paths: vec![
            lang.pick("办不到时，答复里说明原因", "If it cannot be done, the answer says why").to_owned(),
        ],
        ..Brief::default()
    };
    NewTask {
        task_id,
        brief,
        department: team.lead().0.to_owned(),
        from_department: USER.to_owned(),
        is_proposal: true,
        is_request: true,
        reviews: None,
        replaces: None,
        authorization: None,
        authorization_evidence: String::new(),
        client_key: String::new(),
        made_before: None,
    }
}
