//! An abort, a full disk and a refused permission at every fault point of every changing command.

use std::cell::Cell;

use super::*;
use crate::support::faults::{Fault, sweep};

impl Case {
    /// A copy whose workspace is linked to the copy's own repository.
    fn copy(&self) -> Project {
        let copy = self.duplicate();
        let (admin, dot_git) = (format!(".git/worktrees/{}", self.id), self.inside(".git"));
        if copy.path(&dot_git).exists() {
            copy.write(&dot_git, format!("gitdir: {}\n", copy.path(&admin).display()));
            copy.write(&format!("{admin}/gitdir"), format!("{}\n", copy.path(&dot_git).display()));
        }
        // An approval is for one folder.
        if copy.path("docs/collaboration/checks.toml").exists() {
            copy.ok("check approve tests setup retest");
        }
        copy
    }

    /// What must be the same however the command got to its end.
    fn outcome(&self, project: &Project) -> Vec<Value> {
        let task = project.task(&self.id);
        let temp = &task["temporary_executor"];
        let keys = ["promotion_state", "attempt", "candidate_revision", "user_acceptance", "temporary_session"];
        let rule = std::fs::read_to_string(project.path(&self.inside(".agent-team/rules.md"))).ok();
        let records = project.path("docs/collaboration/tasks").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let count = records.filter(|path| path.extension().is_some_and(|ending| ending == "json")).count();
        let others = [task["execution_state"].clone(), temp["rule"]["digest"].clone(), rule.into(), count.into()];
        keys.iter().map(|key| temp[key].clone()).chain(others).collect()
    }

    /// Strikes the step everywhere, gets on by a retry, and finally takes it for real. With `reconciles`, each
    /// abort is followed by `reconcile` first.
    fn survives(&self, rest: &str, reconciles: bool, check: impl Fn(&Project)) {
        let (line, unharmed) = (self.line(rest), self.copy());
        unharmed.ok(&line);
        let (expected, strikes) = (self.outcome(&unharmed), Cell::new(0));
        let get_on = |project: &Project, _: &_, fault| {
            strikes.set(strikes.get() + 1);
            let outsourced = project.task(&self.id)["temporary_executor"].is_object();
            if reconciles && outsourced && fault == Fault::Abort {
                let ran = project.run(&self.line("reconcile"));
                assert!(matches!(ran.code, Some(0 | 4)), "{ran:?}");
            }
            let ran = project.run(&line);
            assert!(ran.code == Some(0) && !ran.stderr.contains("DAMAGED"), "strike {}: {ran:?}", strikes.get());
            assert_eq!(self.outcome(project), expected, "{line}, strike {}", strikes.get());
            check(project);
        };
        sweep(|| self.copy(), &line, get_on);
        self.ok(&line);
    }

    fn survives_retry(&self, rest: &str) {
        self.survives(rest, false, |_| ());
    }
}

/// Few files, because it is copied for every strike.
fn small() -> Case {
    let project = Project::team_with("--language en", &["lead", "dev", "test"]);
    project.write(".gitignore", "*.db\n/docs/collaboration/\n");
    project.git("init -q -b main --template=");
    project.commit("Start");
    Case::of(project)
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn provision() {
    let case = small();
    case.survives(PROVISION, true, |project| {
        assert_eq!(project.git(&format!("-C {} status --porcelain", case.inside(""))), "");
    });
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn promotion() {
    let case = small().ready();
    case.git("add -f docs/collaboration/README.md");
    case.git("commit -qm Records");
    case.survives("promote", true, |project| {
        assert_eq!(project.git("log --merges --oneline main").lines().count(), 1);
        assert_eq!(project.read("export/month.csv"), "a,b\n");
    });
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn landing() {
    let case = small().taken_over();
    let audit = case.judged("pass");
    case.survives(LAND, false, |project| {
        assert_eq!(project.git("show main:export/month.csv"), "a,b");
        assert_eq!(project.task(&audit)["execution_state"], "acknowledged");
        assert_eq!(project.git("worktree list").lines().count(), 1);
    });
}

#[cfg(unix)]
#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_short_path_with_a_setup_and_checks() {
    let mut case = small();
    let file =
        "retest = 'checks'\n[checks.tests]\nrun = 'test -f b.db'\n[workspace]\ncopy = ['a.db']\nsetup = 'cp a.db b.db'";
    case.write(crate::checks::FILE, file);
    case.write("a.db", "rows");
    case.ok("check approve tests setup retest");
    case.id = case.enqueue("dev", &format!("{ASKED} --check tests"));
    case.survives(PROVISION, true, |project| assert_eq!(project.read(&case.inside("b.db")), "rows"));
    case.step(&case.confirmation());
    case.work("export/a", "a");
    case.survives_retry(DELIVER);
    let has_no_scratch = |project: &Project| assert!(!project.git("worktree list").contains("checks-"));
    case.survives(&format!("integrate {AS_LEAD}"), false, has_no_scratch);
    case.judged("pass");
    case.work_on_main("src/app.txt", "v2\n");
    case.survives(LAND, true, |project| {
        has_no_scratch(project);
        let task = project.task(&case.id);
        assert_eq!(task["check_runs"][0]["tree"], project.git("rev-parse main^{tree}"));
    });
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn cleanup() {
    let case = small().active();
    let commit = case.work("export/a", "unsubmitted");
    for (path, text) in [("venv/.gitignore", "*\n"), ("venv/rows", "rows")] {
        case.write(&case.inside(path), text);
    }
    case.survives_retry("abandon --evidence no");
    case.survives(CLEANUP, true, |project| {
        let refs = project.git(&format!("for-each-ref --points-at {commit}"));
        assert!(refs.contains("refs/agent-team/tips/") && !refs.contains("refs/heads/"), "{refs}");
        assert_eq!(project.read(&format!(".agent-team/kept/{}/venv/rows", case.id)), "rows");
        assert_eq!(project.path(".agent-team/workspaces").read_dir().unwrap().count(), 0);
        assert!(!project.path(&format!(".git/worktrees/{}", case.id)).exists());
    });
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_steps_of_the_work() {
    let case = small();
    case.survives_retry("declare-impact --write-path export");
    case.step(PROVISION);
    case.survives_retry(&case.confirmation());
    case.survives_retry("amend --current-brief 'Only CSV'");
    case.survives_retry("pause --reason lunch");
    case.survives_retry("resume --evidence back");
    case.write(&case.inside(".agent-team/rules.md"), "edited");
    case.survives_retry("reconcile-rule --evidence edited");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_steps_of_the_delivery() {
    let case = small().active();
    case.work("export/a", "a");
    case.survives_retry("candidate");
    case.survives_retry("accept --state confirmed --evidence fine");
    case.survives_retry("review --decision pass --evidence read");
    case.survives_retry("submit --evidence tried");
    case.survives_retry(&format!("acknowledge {AS_LEAD}"));
    case.survives_retry("rework --evidence again");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_steps_of_the_test() {
    let case = small().taken_over();
    case.work_on_main("src/app.txt", "v2\n");
    case.survives(&format!("integrate {AS_LEAD}"), false, |project| {
        let plan = &project.task(&case.id)["temporary_executor"]["test_plan"];
        let report =
            format!("docs/collaboration/departments/test/reports/{}.md", plan["test_task_id"].as_str().unwrap());
        assert!(project.read(&report).contains(plan["commit"].as_str().unwrap()));
    });
    case.audited("pass");
    case.survives_retry("record-integration-test");
    case.survives_retry("absorb --scope preflight --evidence listed");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_reconciles() {
    let case = small();
    case.kill(PROVISION, "before-worktree-add");
    case.not_now("reconcile-provision");
    case.survives_retry("reset-failed-provision --evidence nothing");
    case.kill(PROVISION, "after-worktree-add");
    case.survives_retry("reconcile-provision");
    let case = case.ready();
    case.kill("promote", "after-fast-forward");
    case.survives_retry("reconcile-promotion");
    case.step(ABSORB);
    case.kill(CLEANUP, "after-worktree-remove");
    case.survives_retry("reconcile-cleanup");
    case.survives_retry("session-mark --state archived --evidence 'host=app thread_id=temp-1 archived=true'");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_return_of_a_deleted_workspace() {
    let case = small().active();
    case.work("export/a", "committed");
    std::fs::remove_dir_all(case.path(&case.inside(""))).unwrap();
    case.survives("reconcile", false, |project| assert_eq!(project.read(&case.inside("export/a")), "committed"));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_return_of_an_undone_promotion() {
    let case = small().ready();
    let before = case.git("rev-parse main");
    case.step("promote");
    case.git(&format!("reset -q --keep {before}"));
    case.survives("promote", true, |project| assert_eq!(project.read("export/month.csv"), "a,b\n"));
}
