//! What a step prints beside its receipt, so that its caller need not look anything up before the next.

use super::onboarding::task::{fields as brief_fields, render};
use crate::model::mistakes::Mistake;
use crate::model::task::Task;
use crate::model::{Lang, text};

/// In bytes. Only the longest fields are cut to keep to it.
const LIMIT: usize = 24_000;
const MISTAKES: usize = 10;

/// An audit's verdict on the work, with the text of its report.
pub struct Finding {
    pub path: String,
    pub report: String,
}

/// Labelled values. Each is indented, so that a line of the user's cannot pass for one of ours.
pub struct Briefing {
    lang: Lang,
    fields: Vec<(String, String)>,
}

impl Briefing {
    pub fn new(lang: Lang) -> Self {
        Self { lang, fields: Vec::new() }
    }

    fn put(&mut self, (zh, en): (&str, &str), value: &str) {
        if !value.is_empty() {
            let label = self.lang.pick(format!("{zh}:"), format!("{en}: "));
            self.fields.push((label, text::printable(value.trim_end()).replace('\n', "\n    ")));
        }
    }

    /// The brief with its answers and notes. `inputs` are what its predecessors came to.
    pub fn add_brief(&mut self, task: &Task, inputs: &[String]) {
        self.fields.extend(brief_fields(self.lang, task, inputs));
        self.put(("完成时运行的检查", "Checks that completing it runs"), &text::list(&task.checks));
        self.put(("完成后由谁审核", "Audited afterwards by"), &text::list(&task.review_by));
        let earlier = task.earlier_rounds.last().filter(|_| !task.is_audit());
        let delivered = earlier.iter().flat_map(|round| round.artifacts.iter().chain(&round.external_artifacts));
        self.put(("上一轮的产出", "Delivered last round"), &text::list(delivered));
        self.put(("用户否决的理由", "The user's rejection"), task.words_of_rejection().unwrap_or_default());
    }

    /// What an auditor is to judge: the work's own criteria, and its result. Criteria that `audit` has are left out.
    pub fn add_work_to_judge(&mut self, audit: &Task, work: &Task) {
        let round = work.round();
        let round = self.lang.pick(format!("第 {round} 轮"), format!("round {round}"));
        self.put(("审核对象", "Work to judge"), &format!("{} ({round}) {}", work.task_id, work.title));
        self.put(("它的内容", "Its details"), &work.details);
        if work.acceptance_exit != audit.acceptance_exit {
            self.put(("它的验收出口", "Its acceptance"), &work.acceptance_exit);
        }
        if work.failure_paths != audit.failure_paths {
            self.put(("它的失败路径", "Its failure paths"), &work.failure_paths.join("; "));
        }
        self.put(("它的指针", "Its pointers"), &work.pointers.join("; "));
        for (question, answer) in work.answers() {
            self.put(("它得到的答复", "It was answered"), &format!("{question} → {answer}"));
        }
        self.add_result(work);
    }

    /// What the maker handed in, for the auditor and for the lead.
    pub fn add_result(&mut self, work: &Task) {
        self.put(("产出", "Artifacts"), &text::list(work.artifacts.iter().chain(&work.external_artifacts)));
        self.put(("交付于工作树", "Delivered in the worktree"), &work.delivered_in);
        self.put(("执行者称已验证", "The maker verified"), &work.verified.join("; "));
        self.put(("执行者未验证", "The maker did not verify"), &work.unverified.join("; "));
        self.put(("检查结果", "Check results"), &work.check_results(self.lang).join("\n"));
    }

    pub fn add_failing_reports(&mut self, findings: &[Finding]) {
        for Finding { path, report } in findings {
            let lines = report.lines().filter(|line| !line.trim().is_empty());
            let text = lines.fold(path.clone(), |text, line| format!("{text}\n{line}"));
            self.put(("不通过的审核报告", "Failing report"), &text);
        }
    }

    /// One audit in a line: its department, verdict and summary.
    pub fn add_verdict(&mut self, audit: &Task, summary: &str) {
        let verdict = audit.summary().verdict_word().unwrap_or_default();
        self.put(("审核", "Audit"), &format!("{}: {verdict}: {summary} ({})", audit.department, audit.report));
    }

    pub fn add_answer(&mut self, question: &Task) {
        self.put(("问过", "Asked"), &question.details);
        self.put(("答复", "Answer"), question.question.as_ref().map_or("", |it| &it.answer));
    }

    /// `total` counts those that do not apply, too.
    pub fn add_mistakes(&mut self, applying: &[&Mistake], total: usize) {
        let label = ("错题", "Mistake to avoid");
        for it in applying.iter().take(MISTAKES) {
            self.put(label, &format!("{}: {} → {}", it.title, it.wrong, it.right));
        }
        let more = total - applying.len().min(MISTAKES);
        let note = match more {
            0 if total == 0 => self.lang.pick("没有记录", "none is on record").to_owned(),
            0 => return,
            _ => self.lang.pick(
                format!("另有 {more} 条较早的或其他部门的: agent-team mistake list"),
                format!("{more} more, older or of other departments: agent-team mistake list"),
            ),
        };
        self.put(("错题集", "Mistakes"), &note);
    }

    /// `whole` is the command that shows what had to be cut.
    pub fn render(&self, whole: &str) -> String {
        let text = render(&self.fields, LIMIT);
        let full: usize = self.fields.iter().map(|(label, value)| label.len() + value.len() + 1).sum();
        if text.len() >= full {
            return text;
        }
        let left_out = full - text.len();
        let notice = self.lang.pick(
            format!("[删去 {left_out} 字节，全文见报告文件和 {whole}]"),
            format!("[{left_out} bytes are left out; the whole is in the reports' files and in {whole}]"),
        );
        format!("{text}{notice}\n")
    }
}
