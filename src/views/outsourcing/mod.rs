//! What an outsourcing writes for others to read: the rule file, the audit's brief and its report's template.

use serde_json::json;

use super::documents::{engine, render, role_description, template};
use crate::model::lang::{LAYER, in_project};
use crate::model::team::Department;
use crate::model::temporary::{Outsourced, Stage, TestPlan, rule_path};
use crate::model::text::Reader;
use crate::model::{Lang, TaskId, protocol, text};

/// The temporary session's only entry document. It holds no time or counter, so the same inputs give the same digest.
pub fn rule_file(lang: Lang, Outsourced { task, temp }: &Outsourced, parent: &Department) -> String {
    // It lies in a hidden folder, which no documentation site builds.
    let line = |text: &str| text::markdown_for(Reader::Agent, text).into_owned();
    let each = |items: &[String]| items.iter().map(|item| line(item)).collect::<Vec<_>>();
    let values = json!({
        "version": protocol::OLDEST,
        "layer": LAYER,
        "id": task.task_id,
        "executor": line(&temp.executor_id),
        "executor_word": text::shell_word(&temp.executor_id),
        "name": line(&temp.display_name),
        "department": task.department,
        "role_id": parent.role_id,
        "role": role_description(lang, parent),
        "writes_code": parent.built_in_role().is_some_and(|role| matches!(role.id, "dev" | "data" | "auto")),
        "title": line(&task.title),
        "brief": text::markdown_lines_for(Reader::Agent, &temp.current_brief),
        "acceptance_exit": line(&task.acceptance_exit),
        "failure_paths": each(&task.failure_paths),
        "pointers": each(&task.pointers),
        "write_paths": each(&temp.impact.write_paths),
        "contracts": each(&temp.impact.shared_contracts),
        "checks": text::list(&task.checks),
        "workspace": temp.workspace.path,
        "branch": temp.workspace.branch,
    });
    render(&engine(), lang, template!("rules"), &values)
}

/// Where the report of the audit `audit` is started, within the layer.
pub fn report_file(lang: Lang, department: &str, audit: TaskId) -> String {
    let names = lang.names();
    format!("{}/{audit}.md", names.of(department, names.reports))
}

/// The details of the audit task that tests `plan`.
pub fn audit_brief(lang: Lang, outsourced: &Outsourced, plan: &TestPlan) -> String {
    let names = lang.names();
    let values = json!({
        "id": outsourced.id(),
        "plan": plan,
        "reports": in_project(&names.of(&plan.department, names.reports)),
        "checkout": format!("{}/test-{}", crate::model::paths::PRIVATE, &plan.commit[..12]),
        "write_paths": text::list(&outsourced.temp.impact.write_paths),
    });
    render(&engine(), lang, template!("audit"), &values)
}

/// A report that lacks only the verdict and its evidence. `task complete` refuses it as it is.
pub fn report_template(lang: Lang, id: TaskId, plan: &TestPlan, audit: TaskId, date: &str) -> String {
    render(&engine(), lang, template!("report"), &json!({"id": id, "plan": plan, "audit": audit, "date": date}))
}

/// What a person or the session has to do before the next command, which only records it.
pub fn first_step(outsourced: &Outsourced, lang: Lang) -> Option<String> {
    let temp = &outsourced.temp;
    let paused = outsourced.task.execution_state.is_paused();
    match temp.stage() {
        Stage::Confirming if !paused => {
            let workspace = &temp.workspace.path;
            let rules = rule_path(outsourced.id(), lang);
            let why = outsourced.sent_back_for().map(|why| format!(", and is told why its work came back: {why}"));
            Some(format!("the temporary session, working in {workspace}, reads {rules}{}", why.unwrap_or_default()))
        }
        Stage::Working if !paused => {
            Some("the temporary session commits its work, and shows it to the user".to_owned())
        }
        Stage::Accepting if !paused => Some("show the user the candidate, and record only what they answer".to_owned()),
        Stage::Archiving => Some(format!("have the session \"{}\" archived in its host", temp.display_name)),
        _ => None,
    }
}
