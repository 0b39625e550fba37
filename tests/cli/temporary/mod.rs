//! Outsourcing one task. This file holds the steps that the cases share.

mod admission;
#[cfg(debug_assertions)]
mod crashes;
mod guards;
mod keeping;
#[cfg(unix)]
mod layouts;
mod life;
mod recovery;
#[cfg(unix)]
mod repositories;
#[cfg(unix)]
mod short_path;
mod standing;
mod undone;

use serde_json::Value;

use crate::support::{AS_LEAD, CHECKED, Project, field, quote};

const ASKED: &str = "--authorization-state user_confirmed --authorization-evidence 'message 12'";
const PROVISION: &str = "provision --write-path export --scan-boundary-evidence 'no watcher'";
const ABSORB: &str = "absorb --scope preflight,parent-department,project-global,final --evidence kept";
#[cfg(unix)]
const DELIVER: &str = "deliver --commit HEAD --evidence 'message 20: fine'";
const LAND: &str = "land --evidence 'in the dev log' --actor lead/lead-1";
const CLEANUP: &str = "cleanup --evidence done";

/// A committed English team. `*.db` and `cache/` are ignored, and `.agent-team/` is not.
fn repository() -> Project {
    let project = Project::team();
    project.write(".gitignore", "*.db\ncache/\n");
    project.git("init -q -b main --template=");
    project.commit("Start");
    project
}

/// The value of a receipt's `key:value` field.
#[track_caller]
fn value(receipt: &str, key: &str) -> String {
    let found = receipt.trim().split(" | ").find_map(|field| field.strip_prefix(key)?.strip_prefix(':'));
    found.unwrap_or_else(|| panic!("no {key} in {receipt}")).to_owned()
}

/// One task that the user wants outsourced, and its project.
struct Case {
    project: Project,
    id: String,
}

impl std::ops::Deref for Case {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Case {
    fn new() -> Self {
        Self::of(repository())
    }

    fn of(project: Project) -> Self {
        Self { id: project.enqueue("dev", ASKED), project }
    }

    /// A `temporary` command on the task.
    fn line(&self, rest: &str) -> String {
        format!("temporary {rest} --task-id {}", self.id)
    }

    #[track_caller]
    fn step(&self, rest: &str) -> String {
        self.ok(&self.line(rest))
    }

    /// A refusal changes no file and no ref.
    #[track_caller]
    fn no(&self, rest: &str, cause: &str) -> String {
        let refs = self.git("for-each-ref");
        let said = self.refused(&self.line(rest), cause);
        assert_eq!(self.git("for-each-ref"), refs);
        said
    }

    #[track_caller]
    fn not_now(&self, rest: &str) -> String {
        let ran = self.run(&self.line(rest));
        assert_eq!(ran.code, Some(4), "{rest}: {ran:?}");
        ran.stdout
    }

    fn temp(&self) -> Value {
        self.task(&self.id)["temporary_executor"].take()
    }

    fn next(&self) -> String {
        self.json(&self.line("show"))["next"][0].as_str().unwrap_or_default().to_owned()
    }

    /// A path in the workspace, as the project sees it.
    fn inside(&self, path: &str) -> String {
        format!(".agent-team/workspaces/{}/{path}", self.id)
    }

    fn kept(&self, path: &str) -> String {
        self.read(&format!(".agent-team/kept/{}/{path}", self.id))
    }

    #[track_caller]
    fn git_inside(&self, line: &str) -> String {
        self.git(&format!("-C {} {line}", self.inside("")))
    }

    #[track_caller]
    fn work(&self, path: &str, text: &str) -> String {
        self.write(&self.inside(path), text);
        self.git_inside(&format!("add -f {}", quote(path)));
        self.git_inside("commit -qm Work");
        self.git_inside("rev-parse HEAD")
    }

    /// Commits one file, and leaves the layer's records uncommitted.
    fn work_on_main(&self, path: &str, text: &str) -> String {
        self.write(path, text);
        self.git(&format!("add {path}"));
        self.git("commit -qm 'Formal work'");
        self.git("rev-parse HEAD")
    }

    fn confirmation(&self) -> String {
        let digest = self.temp()["rule"]["digest"].as_str().unwrap().to_owned();
        format!("session-mark --state active --thread-id temp-1 --rule-digest {digest} --evidence read")
    }

    #[track_caller]
    fn active(self) -> Self {
        self.step(PROVISION);
        self.step(&self.confirmation());
        self
    }

    /// From a committed workspace to the lead's hands.
    #[track_caller]
    fn hand_in(&self) {
        self.step("candidate");
        self.step("accept --state confirmed --evidence fine");
        self.step("submit --evidence tried");
        self.step(&format!("acknowledge {AS_LEAD}"));
    }

    #[track_caller]
    fn taken_over(self) -> Self {
        let case = self.active();
        case.work("export/month.csv", "a,b\n");
        case.hand_in();
        case
    }

    /// Queues the audit and takes it to its acknowledgement. Returns the receipt of `integrate`.
    #[track_caller]
    fn audited(&self, decision: &str) -> String {
        let plan = self.step(&format!("integrate {AS_LEAD}"));
        self.finish_audit(&plan, decision);
        plan
    }

    #[track_caller]
    fn finish_audit(&self, plan: &str, decision: &str) {
        let (audit, report) = (value(plan, "audit"), value(plan, "report"));
        let text = self.read(&report).replace("status: pending", "status: final").replace("TODO", "tried it");
        self.write(&report, text.replace("decision: pending", &format!("decision: {decision}")) + "\nI ran it.\n");
        self.complete_audit(&audit, &report);
    }

    #[track_caller]
    fn complete_audit(&self, audit: &str, report: &str) {
        self.ok(&format!("task claim {audit}"));
        self.ok(&format!("task complete {audit} --report {report} --artifact {report} {CHECKED}"));
        self.ok(&format!("task ack {audit} {AS_LEAD}"));
    }

    /// Queues the audit and has it give this verdict. Returns its id.
    #[track_caller]
    fn judged(&self, verdict: &str) -> String {
        let audit = value(&self.step(&format!("integrate {AS_LEAD}")), "audit");
        self.give_verdict(&audit, verdict);
        audit
    }

    #[track_caller]
    fn give_verdict(&self, audit: &str, verdict: &str) {
        self.ok(&format!("task claim {audit}"));
        self.ok(&format!("task complete {audit} --verdict {verdict} --summary 'Tried it' {CHECKED}"));
    }

    /// An audit of `commit` that `integrate` did not queue.
    fn audited_by_hand(&self, commit: &str, decision: &str) -> String {
        let audit = self.enqueue("test", &format!("--reviews {}", self.id));
        let tree = self.git(&format!("rev-parse {commit}^{{tree}}"));
        let report = self.audit_report(&audit, decision, &format!("tested_commit: {commit}\ntested_tree: {tree}\n"));
        self.write(&report, self.read(&report).replace("src/app.txt", &self.id));
        self.complete_audit(&audit, &report);
        audit
    }

    /// Returns the tested commit.
    #[track_caller]
    fn pass(&self) -> String {
        let plan = self.audited("pass");
        assert_eq!(field(&self.step("record-integration-test"), 2), "pass");
        value(&plan, "commit")
    }

    #[track_caller]
    fn ready(self) -> Self {
        let case = self.taken_over();
        case.pass();
        case
    }

    /// From a passed test to the cleanup, whose receipt it returns.
    #[track_caller]
    fn finish(&self) -> String {
        self.step("promote");
        self.step(ABSORB);
        let receipt = self.step(CLEANUP);
        self.assert_gone();
        receipt
    }

    #[track_caller]
    fn assert_gone(&self) {
        assert_eq!(self.temp()["promotion_state"], "archived");
        assert_eq!(self.path(".agent-team/workspaces").read_dir().unwrap().count(), 0);
        assert_eq!(self.git("worktree list").lines().count(), 1);
        assert_eq!(self.git("branch --list codex*"), "");
    }

    /// Leaves only what a ref keeps.
    fn prune(&self) {
        self.git("reflog expire --expire=now --all");
        self.git("gc -q --prune=now");
    }

    fn edit_record(&self, edit: impl FnOnce(&mut Value)) {
        let mut record = self.task(&self.id);
        edit(&mut record);
        self.write(&crate::support::task_path(&self.id), record.to_string());
    }
}
