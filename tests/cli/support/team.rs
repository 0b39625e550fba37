//! A project with a team, and the steps that most tests need to get somewhere.

use serde_json::Value;

use super::{LAYER, Project, field, quote};

/// The flag that makes a command the lead's. `ack` takes it too.
pub const AS_LEAD: &str = "--actor lead/lead-1";
/// What `task complete` needs besides artifacts.
pub const CHECKED: &str = "--verified opens --unverified none --mistake-check clear";

impl Project {
    /// An English layer of `lead,dev,design,test`, whose sessions are `lead-1`, `dev-1` and so on.
    pub fn team() -> Self {
        Self::team_with("--language en", &["lead", "dev", "design", "test"])
    }

    /// A layer of these roles, each with a registered session `<role>-1`. `flags` go to `scaffold`.
    pub fn team_with(flags: &str, roles: &[&str]) -> Self {
        let project = Self::new();
        let list = roles.join(",");
        project.ok(&format!("scaffold . --roles {list} --session-mode manual --foundation-file docs/spec.md {flags}"));
        for role in roles {
            project.ok(&format!("session register --department {role} --thread-id {role}-1"));
        }
        project
    }

    /// Queues a task and returns its id. `flags` may replace the title and the other defaults.
    #[track_caller]
    pub fn enqueue(&self, department: &str, flags: &str) -> String {
        field(&self.ok(&enqueue_line(department, flags)), 1)
    }

    #[track_caller]
    pub fn claimed(&self, department: &str, flags: &str) -> String {
        let id = self.enqueue(department, flags);
        self.ok(&format!("task claim {id}"));
        id
    }

    /// A completed task of an execution department, which delivered `src/app.txt`.
    #[track_caller]
    pub fn completed(&self, department: &str, flags: &str) -> String {
        let id = self.claimed(department, flags);
        self.ok(&format!("task complete {id} --artifact src/app.txt {CHECKED}"));
        id
    }

    #[track_caller]
    pub fn acknowledged(&self, department: &str, flags: &str) -> String {
        let id = self.completed(department, flags);
        self.ok(&format!("task ack {id} {AS_LEAD}"));
        id
    }

    /// Writes a final report for an audit and returns its path. `more` is further front matter, in whole lines.
    pub fn audit_report(&self, id: &str, decision: &str, more: &str) -> String {
        let department = self.task(id)["department"].as_str().unwrap().to_owned();
        let folder = match self.path(&format!("{LAYER}/protocol.json")).exists() {
            true => format!("departments/{department}/reports"),
            false => format!("部门/{department}/报告"),
        };
        let path = format!("{LAYER}/{folder}/{id}.md");
        self.write(
            &path,
            format!(
                "---\ntype: audit_report\ndepartment: {department}\ntarget: src/app.txt\nstatus: final\ndate: 2027-01-04\n\
                 related_task: {id}\ndecision: {decision}\ntags: []\nsummary: tried the export\n{more}---\n\nI ran it.\n"
            ),
        );
        path
    }

    /// Claims a queued audit and completes it with this decision.
    #[track_caller]
    pub fn audit(&self, id: &str, decision: &str) {
        self.ok(&format!("task claim {id}"));
        let report = quote(self.audit_report(id, decision, ""));
        self.ok(&format!("task complete {id} --report {report} --artifact {report} {CHECKED}"));
    }

    /// A task's record, as it is on disk.
    #[track_caller]
    pub fn task(&self, id: &str) -> Value {
        self.read_json(&task_path(id))
    }

    /// The first step that `task show` offers, without the program's name. It is empty if there is none.
    #[track_caller]
    pub fn next_step(&self, id: &str) -> String {
        self.json(&format!("task show {id}"))["next"][0].as_str().unwrap_or_default().replace("agent-team ", "")
    }

    /// A department's inbox in an English layer.
    #[track_caller]
    pub fn inbox(&self, department: &str) -> String {
        self.read(&format!("{LAYER}/departments/{department}/inbox.md"))
    }

    /// Writes `count` copies of a task under new ids, as a pull would bring them, and returns the ids.
    pub fn multiply(&self, id: &str, count: usize) -> Vec<String> {
        let (text, first) =
            (self.read(&task_path(id)), self.path(&format!("{LAYER}/tasks")).read_dir().unwrap().count());
        let copies: Vec<_> = (first..first + count).map(|number| format!("TASK-20260101-{number:06X}")).collect();
        copies.iter().for_each(|copy| self.write(&task_path(copy), text.replace(id, copy)));
        copies
    }
}

pub fn enqueue_line(department: &str, flags: &str) -> String {
    format!(
        "task enqueue {AS_LEAD} --department {department} --title Export --details 'Export the month as CSV' \
         --acceptance-exit 'A spreadsheet opens it' --failure-path 'No entries' {flags}"
    )
}

pub fn task_path(id: &str) -> String {
    format!("{LAYER}/tasks/{id}.json")
}
