//! The report that `task complete --verdict` writes.

use std::fmt::Write;

use serde_json::Value;

use crate::model::task::{Decision, Delivery, Task};
use crate::model::temporary::TestPlan;
use crate::model::{Lang, text};

pub struct WrittenReport<'a> {
    pub audit: &'a Task,
    /// The commit that was tested, if the work is outsourced.
    pub tested: Option<&'a TestPlan>,
    pub date: String,
    pub decision: Decision,
    pub summary: &'a str,
    pub findings: &'a [String],
    pub delivery: &'a Delivery,
}

impl WrittenReport<'_> {
    pub fn render(&self, lang: Lang) -> String {
        let Self { audit, date, decision, delivery, .. } = self;
        // A JSON string is a YAML string too, whatever it holds.
        let quoted = |text: &str| Value::from(text).to_string();
        let target = audit.reviews.as_ref().map_or_else(|| quoted(&audit.title), |it| it.task_id.to_string());
        let mut out = format!(
            "---\ntype: audit_report\ndepartment: {}\ntarget: {target}\nstatus: final\ndate: {date}\n\
             related_task: {}\ndecision: {decision}\ntags: []\nsummary: {}\n",
            quoted(&audit.department),
            audit.task_id,
            quoted(self.summary),
        );
        if let Some(plan) = self.tested {
            let _ = write!(out, "tested_commit: {}\ntested_tree: {}\n", quoted(&plan.commit), quoted(&plan.tree));
        }
        let verdict = match decision {
            Decision::Pass => lang.pick("通过", "Pass"),
            Decision::Fail => lang.pick("不通过", "Fail"),
        };
        let _ = write!(
            out,
            "---\n\n# {}\n\n**{verdict}**: {}\n",
            text::markdown(&audit.title),
            text::markdown(self.summary)
        );
        for ((zh, en), items) in [
            (("问题清单", "Findings"), self.findings),
            (("已验证", "Verified"), &delivery.verified),
            (("未覆盖项", "Not covered"), &delivery.unverified),
            (("错题自检", "Mistake check"), std::slice::from_ref(&delivery.mistake_check)),
        ] {
            if !items.is_empty() {
                let _ = write!(out, "\n## {}\n\n", lang.pick(zh, en));
            }
            for item in items {
                let _ = writeln!(out, "- {}", text::markdown_lines(item).replace('\n', "\n  "));
            }
        }
        out
    }
}
