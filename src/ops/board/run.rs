//! The part of the first page that is about `run`.

use super::forms::{self, Form};
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::views::status::Item;

const DAYS: usize = 7;
const TASKS: usize = 7;

#[derive(Debug, Serialize)]
pub struct RunPanel {
    is_running: bool,
    sessions: Vec<Item>,
    total: Option<Item>,
    days: Vec<Item>,
    departments: Vec<Item>,
    tasks: Vec<Item>,
    grants: Vec<GrantCard>,
}

#[derive(Debug, Serialize)]
struct GrantCard {
    #[serde(flatten)]
    item: Item,
    form: Option<Form>,
}

/// `None` if there is nothing to tell, as in a project that never ran.
pub fn panel(survey: &StatusSurvey<'_>) -> Option<RunPanel> {
    let grant = |item: Item| GrantCard { form: forms::for_run(survey, &item), item };
    let panel = RunPanel {
        is_running: survey.run.is_running,
        sessions: survey.sessions(),
        total: survey.total_cost(),
        days: survey.cost_by_day().into_iter().take(DAYS).collect(),
        departments: survey.cost_by_department(),
        tasks: survey.cost_by_task(TASKS).into_iter().map(|item| survey.with_task_title(item)).collect(),
        grants: survey.grants().into_iter().map(grant).collect(),
    };
    (panel.is_running || panel.total.is_some() || !panel.grants.is_empty()).then_some(panel)
}
