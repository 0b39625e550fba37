//! Waiting until a department has something to do.

use std::time::{Duration, Instant};

use clap::Args;
use serde::Serialize;

use super::arguments::own_department;
use super::list::{TaskRow, no_tasks};
use crate::error::{Code, Error, Result};
use crate::model::attention::{Matter, Who, attention};
use crate::model::task::Damage;
use crate::ops::snapshot::Snapshot;
use crate::ops::{Call, NOT_NOW, Outcome};
use crate::store::{Check, Watcher};
use crate::views::attention::commands;

const POLL: Duration = Duration::from_millis(50);
/// How long a wait that has begun puts up with records that cannot be read, as during a checkout or a conflict.
const PATIENCE: Duration = Duration::from_secs(10);
/// How many matters the text lists.
const LISTED: usize = 50;

#[derive(Clone, Debug, Default, Args)]
pub struct Watch {
    /// A department's name or role id [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
    /// Give up after this long, with exit code 4
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
}

#[derive(Debug, Default, Serialize)]
pub struct Watched {
    /// This and `task` are those of the first matter. `None` if there is none.
    pub reason: Option<Matter>,
    pub task: Option<TaskRow>,
    /// All that the department can act on now, the most pressing first.
    pub matters: Vec<Reported>,
    /// Whether the project has no task left that anybody must act on.
    pub no_work_left: bool,
    #[serde(skip)]
    had_work: bool,
    pub timed_out: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<Damage>,
}

#[derive(Debug, Serialize)]
pub struct Reported {
    pub reason: Matter,
    /// `None` for a matter of the department's own record.
    pub task: Option<TaskRow>,
    pub department: String,
    pub next: Vec<String>,
}

pub fn watch(call: &Call, request: Watch) -> Result<Watched> {
    call.require_no_run("task watch")?;
    let timeout = request.timeout.map(Duration::try_from_secs_f64).transpose();
    let timeout = timeout.map_err(|_| Error::flag("--timeout", "must be a number of seconds, 0 or more"))?;
    let started = Instant::now();
    let layer = call.layer()?;
    let mut watcher = Watcher::new(&layer, []);
    watcher.is_due();
    let mut seen = look(call, request.department.as_deref())?;
    // Why the last look failed, and since when they have.
    let mut trouble: Option<(Error, Instant)> = None;
    loop {
        if let Some(first) = seen.matters.first() {
            call.warn("NEXT", &first.next[0]);
            return Ok(seen);
        }
        // A project that never had a task may be about to get its first, so the wait goes on in that one.
        // In the middle of a checkout, tasks may be missing for a moment.
        let seems_finished = seen.had_work && seen.no_work_left && trouble.is_none();
        if seems_finished && !layer.is_git_writing() && !watcher.has_changed() {
            return Ok(seen);
        }
        match timeout.map_or(Some(POLL), |timeout| timeout.checked_sub(started.elapsed())) {
            Some(left) => std::thread::sleep(left.min(POLL)),
            None => {
                trouble.inspect(|(error, _)| call.warn("LAYER_UNREAD", error));
                return Ok(Watched { timed_out: !seems_finished, ..seen });
            }
        }
        if !watcher.is_due() && !seems_finished {
            continue;
        }
        match look(call, request.department.as_deref()) {
            Ok(now) => {
                seen = now;
                trouble = None;
            }
            // Another branch may stay checked out for long, and the team is back as soon as its own is.
            Err(error) if error.code == Code::NoLayer && layer.root().is_dir() => {
                trouble = Some((error, Instant::now()))
            }
            Err(error) => {
                let since = trouble.map_or_else(Instant::now, |(_, since)| since);
                if since.elapsed() >= PATIENCE {
                    return Err(error);
                }
                trouble = Some((error, since));
            }
        }
    }
}

fn look(call: &Call, department: Option<&str>) -> Result<Watched> {
    let mut snapshot = Snapshot::take(call, Check::AllTasks)?;
    let department = own_department(&snapshot.principal(call)?, &snapshot.team, department)?;
    snapshot.dispatch.clone()?;
    snapshot.check_passes_for(&department);
    let agenda = attention(&snapshot.state());
    let tasks = snapshot.tasks();
    let own = agenda.of(Who::Department(&department)).map(|it| Reported {
        reason: it.matter,
        task: it.task.map(|task| TaskRow::new(task.clone(), snapshot.layer.lang)),
        department: it.department.to_owned(),
        next: commands(&it.steps, tasks),
    });
    let matters: Vec<_> = own.collect();
    Ok(Watched {
        reason: matters.first().map(|first| first.reason),
        task: matters.first().and_then(|first| first.task.clone()),
        matters,
        no_work_left: tasks.unsettled().next().is_none() && tasks.damaged.iter().all(|damage| damage.id().is_none()),
        had_work: snapshot.index.each().any(|task| !task.question_only),
        timed_out: false,
        damaged: tasks.damaged.clone(),
    })
}

impl Outcome for Watched {
    fn text(&self) -> String {
        let subject = |it: &Reported| it.task.as_ref().map_or_else(|| it.department.clone(), TaskRow::line);
        let rows = self.matters.iter().take(LISTED).map(|it| format!("{} | {}", it.reason, subject(it)));
        let more = (self.matters.len() > LISTED)
            .then(|| format!("LIST_CUT | shown={LISTED} | total={} | add --json", self.matters.len()));
        match (self.reason, self.no_work_left) {
            (Some(_), _) => rows.chain(more).collect::<Vec<_>>().join("\n"),
            (None, true) if self.timed_out => "NO_TASKS | timeout | no work is left in the project".to_owned(),
            (None, true) => "NO_TASKS | finished | no work is left in the project".to_owned(),
            (None, false) => format!("{} | timeout", no_tasks(&self.damaged)),
        }
    }

    fn exit_code(&self) -> u8 {
        if self.reason.is_some() { 0 } else { NOT_NOW }
    }
}
