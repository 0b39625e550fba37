//! An audit report: Markdown whose front matter carries the verdict.

use serde::Deserialize;
use serde_json::Value;

use super::{Decision, Verdict};
use crate::clock;
use crate::error::{Error, Faults, Result};
use crate::model::search::fold;
use crate::model::{TaskId, endings, front_matter, ids, json, text};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AuditReport {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub department: Option<String>,
    pub related_task: Option<String>,
    pub status: Option<String>,
    pub decision: Option<String>,
    pub date: Option<String>,
    pub summary: Option<String>,
    /// One thing, or a list of them.
    pub target: Value,
    /// This and the next two are for the test of an outsourced delivery.
    pub tested_commit: Option<String>,
    pub tested_tree: Option<String>,
    pub result: Option<String>,
    #[serde(skip)]
    has_body: bool,
}

impl AuditReport {
    pub fn parse(text: &str) -> Result<Self> {
        let text = endings::with_lf(text);
        let (header, body) = front_matter::split(&text)
            .ok_or_else(|| Error::invalid("it does not start with front matter between two --- lines"))?;
        let header = &front_matter::with_plain_keys(header);
        let report: Self = front_matter::yaml(header).or_else(|error| {
            let fields = front_matter::lines(header).map(|fields| json::to_value(&fields));
            fields.and_then(|fields| Self::deserialize(fields).ok()).ok_or(error)
        })?;
        let result = report.result.as_deref().map(fold);
        Ok(Self { has_body: has_prose(body), result, ..report })
    }

    pub fn targets(&self) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        match &self.target {
            Value::Null => Vec::new(),
            Value::Array(items) => items.iter().map(word).collect(),
            one => vec![word(one)],
        }
    }

    /// The verdict, if the report is final and is about this task.
    pub fn verdict(&self, id: TaskId) -> Option<Decision> {
        let settled = says(&self.status, "final") && says(&self.related_task, id.as_str());
        [Decision::Pass, Decision::Fail].into_iter().find(|word| settled && says(&self.decision, word.as_str()))
    }

    /// Checks everything that completing the audit needs. `department` holds the names that its department goes by.
    pub fn check(&self, id: TaskId, department: &[&str]) -> Result<Decision> {
        let mut faults = Faults::default();
        for (key, found, allowed) in [
            ("type", &self.kind, &["audit_report"][..]),
            ("department", &self.department, department),
            ("related_task", &self.related_task, &[id.as_str()]),
            ("status", &self.status, &["final"]),
            ("decision", &self.decision, &["pass", "fail"]),
        ] {
            let is_allowed = allowed.iter().any(|word| says(found, word));
            let found = value(found);
            let wanted = allowed.join(" or ");
            let fault = if found.is_empty() { "missing".to_owned() } else { format!("{:?}", text::cut(found, 80)) };
            faults.require(is_allowed, format_args!("{key} must be {wanted}, but is {fault}"));
        }
        faults.require(clock::starts_with_date(value(&self.date)), "date must be a date such as 2027-01-04");
        faults.require(self.targets().iter().any(|target| !is_placeholder(target)), "target must say what was audited");
        faults.require(!is_placeholder(value(&self.summary)), "summary must say what was found");
        faults.require(self.has_body, "there is no evidence below the front matter");
        faults.finish()?;
        Ok(self.verdict(id).expect("status, task and decision were checked"))
    }
}

impl Verdict {
    /// `report` is the report's whole text.
    pub fn new(decision: Decision, report: &str) -> Self {
        Self {
            decision,
            report_sha256: ids::text_digest(report),
            unanswered: false,
            objection: None,
            extra: json::Extra::default(),
        }
    }
}

fn value(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default().trim()
}

/// Whether a field holds this word, in any letter case and width.
fn says(field: &Option<String>, word: &str) -> bool {
    fold(value(field)) == fold(word)
}

/// `Todo list export works` is a finding; `TODO`, `todo: fill in` and `TBD later` are not.
fn is_placeholder(text: &str) -> bool {
    let lower = text.to_lowercase();
    let bare_todo =
        lower.strip_prefix("todo").is_some_and(|rest| !rest.starts_with(|c: char| c == ' ' || c.is_alphanumeric()));
    matches!(lower.as_str(), "" | "-" | "n/a" | "pending" | "待定")
        || ["待填", "待补", "tbd", "[todo"].iter().any(|start| lower.starts_with(start))
        || text.starts_with("TODO")
        || bare_todo
}

/// Whether there is more than a template's headings and comments.
fn has_prose(body: &str) -> bool {
    let mut parts = body.split("<!--");
    let visible = parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("-->")?.1)));
    visible.flat_map(str::lines).map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "TASK-20270104-000001";

    fn check(replace: (&str, &str)) -> Result<Decision> {
        let text = format!(
            "---\ntype: audit_report\ndepartment: test\ntarget: src\nstatus: final\ndate: 2027-01-04\nrelated_task: {ID}\n\
             decision: fail\ntags: [a]\nsummary: it breaks\n---\n\n# Report\n\nI ran it.\n"
        );
        assert!(text.contains(replace.0));
        AuditReport::parse(&text.replace(replace.0, replace.1))?.check(TaskId::parse(ID).unwrap(), &["test"])
    }

    #[test]
    fn yaml_as_people_write_it_is_read() {
        for variant in [
            ("tags: [a]", "tags:\n  - a\n  - b"),
            ("tags: [a]", "tags: []"),
            ("target: src", "target:\n- src\n- docs"),
            ("decision: fail", "decision: \"fail\" # see below"),
            ("it breaks", "the button says \"Save\""),
            ("it breaks", "Todo list export breaks"),
            ("it breaks", "result: it breaks"),
            ("it breaks", ">-\n  it\n  breaks"),
            ("it breaks", "no"),
            ("\n", "\r\n"),
            ("decision: fail", "decision: FAIL"),
            ("decision: fail", "Decision :ｆａｉｌ"),
            ("status: final", "status: Final"),
            ("department: test", "department: Test"),
            ("related_task: TASK", "Related task: task"),
            ("tags: [a]\n", ""),
            ("---\ntype", "\u{feff}\n \n---\ntype"),
            (": ", "："),
            (": ", "：\u{3000}"),
            (": ", ":"),
        ] {
            assert_eq!(check(variant), Ok(Decision::Fail), "{variant:?}");
        }
    }

    #[test]
    fn a_thin_or_ambiguous_report_is_refused_for_its_cause() {
        for (variant, cause) in [
            (("2027-01-04\n", "banana\n"), "date must be"),
            (("target: src", "target: 待填"), "target must"),
            (("it breaks", "TODO write this"), "summary must"),
            (("I ran it.", "<!-- what\nyou ran -->"), "no evidence"),
            (("decision: fail", "decision: fail\ndecision: pass"), "not valid YAML"),
            (("decision: fail", "decision: fail\nDecision：pass"), "not valid YAML"),
            (("decision: fail", "decision: PASS or FAIL"), "decision must be"),
        ] {
            let error = check(variant).unwrap_err();
            assert!(error.message.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_commit_that_looks_like_a_number_stays_text() {
        let report = AuditReport::parse("---\ntested_commit: 0012e45\n---\n").unwrap();
        assert_eq!(report.tested_commit.as_deref(), Some("0012e45"));
    }
}
