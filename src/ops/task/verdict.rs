//! An audit's report: the one that `--verdict` writes, or one that was written by hand.

use serde::Deserializer;

use crate::model::paths;
use crate::model::task::{AuditReport, Decision, Delivery, State, Task, Verdict};
use crate::ops::prelude::*;
use crate::store::project_files;
use crate::views::audit_report::WrittenReport;
use crate::views::outsourcing::{report_file, report_template};

// What an auditor says in place of writing a report.
#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct VerdictArgs {
    /// An audit's verdict; the report is then written for you
    #[arg(long, ignore_case = true)]
    pub verdict: Option<Decision>,
    /// What the audit found, in one line
    #[arg(long, value_name = "TEXT")]
    pub summary: Option<String>,
    /// What is wrong, and how to see it; may hold line breaks (repeatable)
    #[arg(long, value_name = "TEXT", alias = "finding")]
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_text")]
    #[schemars(with = "String")]
    pub findings: Vec<String>,
}

fn one_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    String::deserialize(deserializer).map(|text| vec![text])
}

/// The folder of this audit's report, from the project's root.
fn reports_folder(layer: &Layer, audit: &Task) -> String {
    in_project(&layer.names().of(&audit.department, layer.names().reports))
}

fn is_report_in(folder: &str, path: &str) -> bool {
    paths::within_exactly(path, folder) && path.to_lowercase().ends_with(".md")
}

/// The report among an audit's artifacts, if exactly one of them can be that.
pub(super) fn report_among<'a>(layer: &Layer, audit: &Task, artifacts: &'a [String]) -> Option<&'a str> {
    let folder = reports_folder(layer, audit);
    match Vec::from_iter(artifacts.iter().filter(|path| is_report_in(&folder, path)))[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// The path and the verdict of a report that was written by hand.
pub(super) fn read_report(
    change: &Change,
    audit: &Task,
    given: &str,
    flags: &VerdictArgs,
) -> Result<(String, Verdict)> {
    let names = change.layer.names();
    let folder = reports_folder(&change.layer, audit);
    let template = in_project(&format!("{}/{}", names.templates, names.audit_report));
    let hint = format!(
        "write the report in {folder}/ as {template} shows; or leave it out, and give --verdict and --summary instead"
    );
    let refuse = |error: Error| error.hint(&hint);
    let path = project_files::existing(&change.layer, "--report", given).map_err(refuse)?;

    let mut faults = Faults::default();
    faults.require(is_report_in(&folder, &path), format_args!("--report must be a .md file in {folder}/"));
    faults.require(
        flags.summary.is_none() && flags.findings.is_empty(),
        "--summary and --findings would be lost, because --report gives a report of your own",
    );
    let elsewhere =
        || Error::invalid(format!("--report is only in this worktree; put it in {}", change.layer.root().display()));
    let text = faults.keep(project_files::read(&change.layer, &path).and_then(|text| text.ok_or_else(elsewhere)));
    let verdict = text.and_then(|text| faults.keep(verdict_in(change, audit, &text).map_err(|error| error.at(&path))));
    if let Some((said, verdict)) = flags.verdict.zip(verdict.as_ref()) {
        let found = verdict.decision;
        faults.require(said == found, format_args!("--verdict is {said}, but the report says {found}"));
    }
    faults.finish().map_err(refuse)?;
    Ok((path, verdict.expect("there was no fault")))
}

fn verdict_in(change: &Change, audit: &Task, text: &str) -> Result<Verdict> {
    let (department, entry) = change.team.find(&audit.department)?;
    let mut called = vec![department, &entry.role_id];
    called.dedup();
    Ok(Verdict::new(AuditReport::parse(text)?.check(audit.task_id, &called)?, text))
}

/// Stages the report that the flags and the `delivery` make, and returns its path and verdict.
pub(super) fn write_report(
    change: &mut Change,
    audit: &Task,
    flags: &VerdictArgs,
    delivery: &Delivery,
) -> Result<(String, Verdict)> {
    let mut faults = Faults::default();
    let needed =
        || Error::invalid("an audit needs --verdict pass or --verdict fail, or else --report").about("--verdict");
    let decision = faults.keep(flags.verdict.ok_or_else(needed));
    let summary = faults.take(match &flags.summary {
        Some(summary) => evidence::line("--summary", summary),
        None => Err(Error::flag("--summary", "is needed with --verdict")),
    });
    let findings = faults.each(&flags.findings, |it| evidence::filled_in("--findings", text::long("--findings", it)?));
    faults.finish().map_err(|error| error.or_hint(|error| error.hint("add --verdict PASS_OR_FAIL --summary TEXT")))?;

    let lang = change.layer.lang;
    let work = audit.reviews.as_ref().map(|subject| change.record(subject.task_id).cloned()).transpose()?;
    let plan = work.as_ref().and_then(|work| work.temporary_executor.as_ref()?.test_plan.as_ref());
    let tested = plan.filter(|plan| plan.test_task_id == Some(audit.task_id));
    let decision = decision.expect("there was no fault");
    let date = change.now.date();
    let text = WrittenReport { audit, tested, date, decision, summary: &summary, findings: &findings, delivery };
    let text = text.render(lang);
    let verdict = verdict_in(change, audit, &text)?;

    // No text of anybody's is written over. The template that `integrate` began has none.
    let first = report_file(lang, &audit.department, audit.task_id);
    let begun_on = audit.created_at.as_str().get(..10).unwrap_or_default();
    let template = work
        .iter()
        .zip(tested)
        .map(|(work, plan)| report_template(lang, work.task_id, plan, audit.task_id, begun_on))
        .next();
    let mut file = first.clone();
    for number in 2.. {
        let is_cited = audit.earlier_rounds.iter().any(|round| round.report == in_project(&file));
        let there = change.layer.read(&file)?;
        if !is_cited && (there.is_none() || there == template || there.as_ref() == Some(&text)) {
            break;
        }
        file = format!("{}-{number}.md", first.trim_end_matches(".md"));
    }
    let path = in_project(&file);
    if audit.execution_state == State::Claimed {
        change.stage_text(file, text);
    }
    Ok((path, verdict))
}
