//! Waiting until a department has something to do.

use std::time::{Duration, Instant};

use clap::Args;
use serde::Serialize;

use super::arguments::own_department;
use super::list::{Row, no_tasks};
use crate::error::{Error, Result};
use crate::model::task::{Calling, Damage};
use crate::ops::change::Snapshot;
use crate::ops::{Call, NOT_NOW, Outcome};
use crate::store::{Depth, Watcher};

const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, Default, Args)]
pub struct Watch {
    /// A department's name or role id [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
    /// Give up after this long, with exit code 4
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Watched {
    /// `None` after a time-out.
    pub reason: Option<Calling>,
    pub task: Option<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<Damage>,
}

pub fn watch(call: &Call, request: Watch) -> Result<Watched> {
    let timeout = request.timeout.map(Duration::try_from_secs_f64).transpose();
    let timeout = timeout.map_err(|_| Error::invalid("--timeout must be a number of seconds, 0 or more"))?;
    let (started, mut watcher) = (Instant::now(), Watcher::new(&call.layer()?, []));
    let mut damaged = Vec::new();
    loop {
        if watcher.is_due() {
            let Snapshot { layer, team, index } = Snapshot::take(call, Depth::All)?;
            let department = own_department(call, &team, request.department.as_deref())?;
            damaged.clone_from(&index.tasks().damaged);
            if let Some((reason, task)) =
                index.tasks().callings(&team, &department, layer.dispatch()?.is_frozen()).first()
            {
                return Ok(Watched {
                    reason: Some(*reason),
                    task: Some(Row::new((*task).clone(), layer.lang)),
                    damaged,
                });
            }
        }
        match timeout.map_or(Some(POLL), |timeout| timeout.checked_sub(started.elapsed())) {
            Some(left) => std::thread::sleep(left.min(POLL)),
            None => return Ok(Watched { reason: None, task: None, damaged }),
        }
    }
}

impl Outcome for Watched {
    fn text(&self) -> String {
        match self.reason.zip(self.task.as_ref()) {
            Some((reason, row)) => format!("{reason} | {}", row.line()),
            None => format!("{} | timeout", no_tasks(&self.damaged)),
        }
    }

    fn exit_code(&self) -> u8 {
        if self.reason.is_some() { 0 } else { NOT_NOW }
    }
}
