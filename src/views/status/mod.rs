//! Where the team stands, as `status` and the board both tell it.

mod screen;

use serde::Serialize;

pub use self::screen::{Screen, further_lines, quotas};
use crate::clock::{DAY, Timestamp};
use crate::model::run::costs::Spent;
use crate::model::task::{Dependency, Progress, ReviewState, State, Summary};
use crate::model::{Lang, TaskId, user, words};

words! {
    /// A section of the overview.
    Topic {
        User = "user",
        Problems = "problems",
        Departments = "departments",
        Sessions = "sessions",
        Requests = "requests",
        Outsourced = "outsourced",
        Questions = "questions",
        Proposals = "proposals",
        Results = "results",
        Blocked = "blocked",
        Planned = "planned",
        Stale = "stale",
        Switches = "switches",
        Costs = "costs",
        Allowed = "allowed",
    }
}

impl Topic {
    /// Whether it comes from this machine's records of `run`.
    pub fn is_about_run(self) -> bool {
        matches!(self, Self::Sessions | Self::Costs | Self::Allowed)
    }

    pub fn heading(self, lang: Lang) -> &'static str {
        let (zh, en) = match self {
            Self::User => ("等你处理", "Waiting on you"),
            Self::Problems => ("记录有问题", "Records that need repair"),
            Self::Departments => ("各部门", "Departments"),
            Self::Requests => ("你的请求", "Your requests"),
            Self::Outsourced => ("临时外包", "Outsourced"),
            Self::Questions => ("提问与答复", "Questions and answers"),
            Self::Proposals => ("待审提案", "Proposals"),
            Self::Results => ("待统筹核收", "Awaiting acknowledgement"),
            Self::Blocked => ("受阻", "Blocked"),
            Self::Planned => ("计划中", "Planned"),
            Self::Stale => ("久未更新", "Gone stale"),
            Self::Switches => ("未完成的换班", "Unfinished switches"),
            Self::Sessions => ("自动运行中", "Running by itself"),
            Self::Costs => ("花费", "Costs"),
            Self::Allowed => ("总是允许的命令", "Always allowed"),
        };
        lang.pick(zh, en)
    }
}

words! {
    /// Why an item is listed.
    #[derive(Default)]
    ItemKind {
        Authorization = "authorization",
        Question = "question",
        Trial = "trial",
        /// Something in `checks.toml` to approve. The title is its name, and the detail its whole wording.
        Check = "check",
        Archive = "archive",
        /// A message for the user to carry, or a session for them to open.
        Relay = "relay",
        Frozen = "frozen",
        /// A session of `run` waits for a permission. The detail is the exact command.
        Permission = "permission",
        /// `run` has stopped something at one of its limits.
        Limit = "limit",
        Shift = "shift",
        Login = "login",
        /// What a session of `run` is doing now.
        Session = "session",
        TotalCost = "total_cost",
        DayCost = "day_cost",
        DepartmentCost = "department_cost",
        TaskCost = "task_cost",
        /// A command that the user has allowed for good.
        Grant = "grant",
        Damaged = "damaged",
        DoubleClaim = "double_claim",
        Merged = "merged",
        /// The command that tells the user what waits has failed.
        Notifier = "notifier",
        Working = "working",
        Idle = "idle",
        Outsourced = "outsourced",
        Answer = "answer",
        Proposal = "proposal",
        /// The user's request, with the lead's answer once there is one.
        Request = "request",
        Result = "result",
        Blocked = "blocked",
        Planned = "planned",
        Resumable = "resumable",
        Stale = "stale",
        Switch = "switch",
        /// Nothing sets it apart; `status` only counts these.
        #[default]
        Plain = "plain",
    }
}

words! {
    Tone {
        Plain = "plain",
        Good = "good",
        Warning = "warning",
        Bad = "bad",
    }
}

/// A few words on where an item stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ItemFlag {
    pub text: String,
    pub tone: Tone,
}

impl Tone {
    /// The tone of a task's label. An acknowledgement is plain, because it does not say that the work is good.
    pub fn of(task: &Summary) -> Self {
        match task.execution_state {
            _ if !task.is_open() => Self::Plain,
            _ if task.is_given_up() || task.has_failed_session() => Self::Bad,
            State::Claimed => Self::Good,
            state if state.is_paused() || !task.authorization_state.allows_work() => Self::Warning,
            _ => Self::Plain,
        }
    }

    pub fn flag(self, text: impl Into<String>) -> ItemFlag {
        ItemFlag { text: text.into(), tone: self }
    }
}

impl From<Progress> for Tone {
    fn from(progress: Progress) -> Self {
        match progress {
            Progress::Met => Self::Good,
            Progress::Pending => Self::Plain,
            Progress::SentBack => Self::Warning,
            _ => Self::Bad,
        }
    }
}

impl From<ReviewState> for Tone {
    fn from(state: ReviewState) -> Self {
        match state {
            ReviewState::Passed => Self::Good,
            ReviewState::Failed => Self::Bad,
            ReviewState::OutOfDate | ReviewState::Pending | ReviewState::Unknown => Self::Warning,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Item {
    pub kind: ItemKind,
    pub task_id: Option<TaskId>,
    pub department: String,
    /// The task's title, a session's id or a file's path.
    pub title: String,
    pub since: Option<Timestamp>,
    /// The time since then, in the layer's language.
    pub age: String,
    pub flags: Vec<ItemFlag>,
    /// The question, reason, note or cause.
    pub detail: String,
    /// The answers that a question offers, for the screen.
    #[serde(skip)]
    pub options: Vec<String>,
    /// For a finished audit: `pass`, `fail` or `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<&'static str>,
    /// What the audits of this task add up to; for an audit, whether its own verdict still holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewState>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<Dependency>,
    /// For what waits on the user: the commands that record their answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next: Vec<String>,
    #[serde(flatten)]
    pub department_status: Option<DepartmentStatus>,
    #[serde(flatten)]
    pub run_ask: Option<RunAsk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
}

/// What an item says further if it lies in the records of `run`, and the user can act on it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunAsk {
    /// What `reply` takes.
    pub item: user::Item,
    pub advice: String,
    /// What the agent says about its request. Nothing has checked it.
    pub claim: String,
    pub task_title: String,
}

impl RunAsk {
    pub fn about(item: user::Item) -> Self {
        Self { item, advice: String::new(), claim: String::new(), task_title: String::new() }
    }
}

impl Item {
    pub fn new(kind: ItemKind, department: &str, title: &str) -> Self {
        Self { kind, department: department.to_owned(), title: title.to_owned(), ..Self::default() }
    }
}

/// What a department's item says beyond its task in hand.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DepartmentStatus {
    /// The session that speaks for it.
    pub session: Option<String>,
    pub experts: Vec<String>,
    pub ready: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Section {
    #[serde(skip)]
    pub topic: Topic,
    /// How many there are, listed or not.
    pub total: usize,
    pub items: Vec<Item>,
    /// The command that lists them all, if some are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FreezeNotice {
    pub since: Timestamp,
    pub age: String,
    pub reason: String,
}

/// A length of time in its largest unit. A clock that runs behind a record gives none.
pub fn age(lang: Lang, seconds: i64) -> String {
    let (count, zh, en) = match seconds {
        ..60 => return lang.pick("刚刚", "now").to_owned(),
        60..3600 => (seconds / 60, "分钟", "m"),
        3600..DAY => (seconds / 3600, "小时", "h"),
        _ => (seconds / DAY, "天", "d"),
    };
    format!("{count}{}", lang.pick(zh, en))
}
