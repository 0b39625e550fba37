//! `deliver` and `land`, checks on the merged tree, and the setup of a workspace.

use serde_json::json;

use super::*;
use crate::checks::FILE;

impl Case {
    /// A task with the check `tests`, which fails if the tree has a file `src/broken`.
    fn checked(more: &str) -> Self {
        let project = repository();
        let run = "echo run >> $HOME/runs; test -d export && ! ls src/broken";
        project.write(FILE, format!("{more}\n[checks.tests]\nrun = '{run}'\ndefault_for = ['dev']\n"));
        project.ok("check approve tests");
        Self::of(project)
    }

    fn runs(&self) -> usize {
        std::fs::read_to_string(self.outside().join("home/runs")).unwrap_or_default().lines().count()
    }

    #[track_caller]
    fn delivered(self) -> Self {
        let case = self.active();
        case.work("export/month.csv", "a,b\n");
        case.step(DELIVER);
        case
    }

    /// A step that is refused after it has put something on record.
    #[track_caller]
    fn stopped(&self, rest: &str, cause: &str) -> String {
        let main = self.git("rev-parse main");
        let ran = self.run(&self.line(rest));
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{ran:?}");
        assert_eq!(self.git("rev-parse main"), main);
        ran.stderr
    }

    fn audit_count(&self) -> usize {
        self.json("task list --department test")["total"].as_u64().unwrap() as usize
    }
}

#[test]
fn deliver_is_for_the_named_commit_and_needs_the_users_word() {
    let case = Case::new().active();
    let shown = case.work("export/a", "as shown");
    let later = case.work("export/a", "changed since");
    case.no(&format!("deliver --commit {shown} --evidence fine"), "is not the workspace's head");
    case.no("deliver --commit HEAD --evidence USER_MESSAGE", "placeholder");
    case.no("deliver --commit HEAD --evidence no --state rejected", "rejected");
    case.write(&case.inside("export/b"), "uncommitted");
    case.no(DELIVER, "uncommitted");
    std::fs::remove_file(case.path(&case.inside("export/b"))).unwrap();

    case.step("candidate");
    case.step("accept --state rejected --evidence 'not yet'");
    case.no(&format!("{DELIVER} --state not_applicable"), "rejected");
    assert_eq!(value(&case.step(DELIVER), "delivery"), later);
    assert_eq!(case.temp()["user_acceptance"]["evidence"], "message 20: fine");
    let history = case.task(&case.id)["history"].take();
    let [.., accept, submit] = &history.as_array().unwrap()[..] else { panic!("{history}") };
    assert_eq!([&accept["on_behalf_of"], &submit["action"]], ["user", "temporary-submit"]);
}

#[test]
fn a_confirmation_without_the_digest_prints_the_rules_that_it_confirms() {
    let case = Case::new().active();
    case.step("amend --current-brief 'Only the totals'");
    assert!(case.run(&case.line("session-mark --state active")).stderr.contains("Only the totals"));
    case.write(&case.inside(".agent-team/rules.md"), "Do as you like");
    case.no("session-mark --state active --evidence again", "not the one issued");
}

#[test]
fn land_stops_at_the_first_failed_condition_and_goes_on_from_there() {
    let case = Case::new().delivered();
    case.no(LAND, "no audited delivery");
    case.no("integrate", "only the lead");
    let audit = value(&case.step(&format!("integrate {AS_LEAD}")), "audit");
    case.no(LAND, "waits for its audit");
    case.give_verdict(&audit, "pass");
    assert!(case.next_step(&audit).starts_with("temporary land"));
    case.no("land --evidence kept --actor dev/dev-1", "only the lead");
    case.no(&format!("land {AS_LEAD}"), "--evidence is needed");

    case.write("export/month.csv", "somebody's draft");
    case.stopped(LAND, "would overwrite");
    assert_eq!(case.task(&audit)["execution_state"], "acknowledged");
    std::fs::remove_file(case.path("export/month.csv")).unwrap();

    case.write(&case.inside("notes.txt"), "uncommitted");
    assert!(case.run(&case.line(LAND)).stderr.contains("notes.txt"));
    assert_eq!((case.read("export/month.csv"), case.read(&case.inside("notes.txt")).len()), ("a,b\n".into(), 11));
    std::fs::remove_file(case.path(&case.inside("notes.txt"))).unwrap();
    assert!(case.step(&format!("land {AS_LEAD}")).contains("ARCHIVE_THREAD_REQUIRED:temp-1"));
    case.assert_gone();
    assert!(case.step(LAND).ends_with("| idempotent\n"));
}

#[test]
fn land_takes_no_failed_audit_and_nothing_that_was_abandoned() {
    let case = Case::new().delivered();
    case.judged("fail");
    assert!(case.no(LAND, "failed its audit").contains("temporary rework"));
    case.step("abandon --evidence 'message 30: drop it'");
    case.no(LAND, "no audited delivery");
}

#[test]
fn a_commit_of_the_progress_file_leaves_the_pass_standing() {
    let case = Case::new().delivered();
    case.work_on_main("docs/progress.md", "Before the audit\n");
    case.judged("pass");
    case.write("docs/progress.md", "The export has passed\n");
    case.commit("Progress and records");
    case.step(LAND);
    assert_eq!(case.git("show main:docs/progress.md"), "The export has passed");
    assert_eq!((case.git("show main:export/month.csv"), case.audit_count()), ("a,b".into(), 1));
}

#[test]
fn unless_the_delivery_may_change_that_file_too() {
    let case = Case::new();
    case.step("provision --write-path docs/progress.md");
    case.step(&case.confirmation());
    case.work("docs/progress.md", "The executor's\n");
    case.step(DELIVER);
    case.judged("pass");
    case.work_on_main("docs/progress.md", "The lead's\n");
    case.stopped(LAND, "has since changed");
}

#[test]
fn integrate_runs_the_checks_on_the_merged_tree_and_queues_no_audit_if_they_fail() {
    let case = Case::checked("").delivered();
    case.work_on_main("src/broken", "");
    let said = case.stopped(&format!("integrate {AS_LEAD}"), "check tests failed with exit code 1");
    assert!(said.contains("\n    src/broken\n") && said.contains("temporary rework"), "{said}");
    assert_eq!((case.audit_count(), case.git("worktree list").lines().count()), (0, 2));
    assert!(case.next().contains("temporary rework"), "the step that has just failed is not the one to take");
    assert!(case.ok("onboard --department lead").contains("temporary rework"));

    case.git("rm -q src/broken");
    case.git("commit -qm Mend");
    case.write("src/broken", "uncommitted, so no part of the merge");
    let audit = value(&case.step(&format!("integrate {AS_LEAD}")), "audit");
    assert_eq!(case.task(&case.id)["check_runs"][0]["tree"], case.temp()["test_plan"]["tree"]);
    assert!(case.run(&format!("task claim {audit}")).stderr.contains("tests passed in"));
    case.ok(&format!("task complete {audit} --verdict pass --summary 'Tried it' {CHECKED}"));
    case.step(LAND);
    assert_eq!(case.runs(), 2);
    case.assert_gone();
}

#[test]
fn the_first_named_auditor_tests_the_merge_and_landing_waits_for_the_others_too() {
    let project = repository();
    project.ok("scaffold . --add-roles security");
    project.ok("session register --department security --thread-id security-1");
    let id = project.enqueue("dev", &format!("{ASKED} --review-by security --review-by test"));
    let case = Case { project, id }.delivered();
    let of_delivery = case.json("task list --department test")["tasks"][0]["task_id"].take();
    let of_delivery = of_delivery.as_str().unwrap();

    let of_merge = case.judged("pass");
    assert_eq!((&case.task(&of_merge)["department"], case.audit_count()), (&json!("security"), 1));
    case.stopped(LAND, of_delivery);
    case.give_verdict(of_delivery, "pass");
    case.step(LAND);
    case.assert_gone();
}

#[test]
fn an_audit_that_was_queued_by_hand_is_no_way_around_the_checks() {
    let case = Case::checked("");
    case.work_on_main("src/broken", "");
    let case = case.taken_over();
    let audit = case.audited_by_hand(&case.git_inside("rev-parse HEAD"), "pass");
    case.step(&format!("record-integration-test --test-task-id {audit}"));
    case.stopped("promote", "check tests failed");
    case.ok(&format!("task amend {} --no-checks --reason 'broken before this work' {AS_LEAD}", case.id));
    case.step("promote");
}

#[test]
fn checks_renew_a_test_only_with_the_users_approval_and_only_if_they_pass() {
    let case = Case::checked("retest = 'checks'").delivered();
    case.judged("pass");
    let audited = case.temp()["test_plan"]["commit"].clone();
    case.work_on_main("src/broken", "");
    case.stopped(LAND, "has since changed");
    assert!(case.next().contains("temporary integrate"));

    case.ok("check approve retest");
    assert!(case.next().contains("temporary land"));
    case.stopped(LAND, "check tests failed");
    assert!(case.next().contains("temporary rework"));
    case.git("mv src/broken src/mended");
    case.git("commit -qm Mend");
    assert!(case.step(&format!("integrate {AS_LEAD}")).contains("retest:checks"));
    assert!(!case.next().contains("temporary rework"));
    case.work_on_main("src/app.txt", "v2\n");
    case.step(LAND);
    let test = case.temp()["integration"].take();
    assert_eq!((&test["audited_commit"], case.audit_count()), (&audited, 1));
    assert_eq!(test["tree_oid"], case.git("rev-parse main^{tree}"));
    assert_eq!(test["tree_oid"], case.task(&case.id)["check_runs"][0]["tree"]);
}

#[test]
fn nor_do_they_renew_it_for_a_conflict_or_for_a_task_that_has_none() {
    let case = Case::checked("retest = 'checks'").delivered();
    case.ok("check approve retest");
    case.judged("pass");
    case.work_on_main("export/month.csv", "other\n");
    assert!(case.stopped(LAND, "conflicts with main in: export/month.csv").contains("temporary rework"));
    case.ok(&format!("task amend {} --no-checks --reason slow {AS_LEAD}", case.id));
    case.stopped(LAND, "has since changed");
}

#[test]
fn ten_deliveries_cost_ten_audits_even_if_they_land_at_once() {
    let mut case = Case::checked("retest = 'checks'");
    case.ok("check approve retest");
    let mut lines = Vec::new();
    for number in 0..10 {
        if number > 0 {
            case.id = case.enqueue("dev", ASKED);
        }
        case.step(&format!("provision --write-path export/{number}"));
        case.step(&format!("session-mark --state active --thread-id temp-{number}"));
        case.work(&format!("export/{number}"), "done");
        case.step(DELIVER);
        case.judged("pass");
        lines.push(case.line(LAND));
    }
    let (at_once, in_turn) = lines.split_at(3);
    std::thread::scope(|scope| at_once.iter().for_each(|line| drop(scope.spawn(|| case.ok(line)))));
    for line in in_turn {
        case.ok(line);
    }
    assert_eq!((case.git("ls-files export").lines().count(), case.audit_count()), (10, 10));
    assert_eq!(case.temp()["integration"]["tree_oid"], case.git("rev-parse main^{tree}"));
    case.assert_gone();
}

#[test]
fn a_workspace_is_set_up_once_the_user_has_approved_how() {
    let settings =
        "[workspace]\ncopy = ['local.db', 'cache', 'src/app.txt', 'gone.db']\nsetup = 'cat local.db > made.db'";
    let case = Case::checked(settings);
    case.write(FILE, case.read(FILE).replace("test -d export", "test -f made.db"));
    case.ok("check approve tests");
    for (path, text) in [("local.db", "rows"), ("cache/deep/a", "a"), ("src/app.txt", "uncommitted"), ("other.db", "")]
    {
        case.write(path, text);
    }
    case.no(PROVISION, "check approve setup");
    case.ok("check approve setup");
    let said = case.run(&case.line(PROVISION)).stderr;
    assert!(said.contains("gone.db is not in the main") && said.contains("of src/app.txt are not ignored"), "{said}");
    let inside = |path| std::fs::read_to_string(case.path(&case.inside(path))).ok();
    let found = ["made.db", "cache/deep/a", "src/app.txt", "other.db"].map(inside);
    assert_eq!(json!(found), json!(["rows", "a", "v1\n", null]));

    std::fs::remove_dir_all(case.path(&case.inside(""))).unwrap();
    case.step("reconcile");
    assert_eq!(inside("made.db").as_deref(), Some("rows"));
    case.step(&case.confirmation());
    case.work("export/a", "a");
    case.step(DELIVER);
    case.write(FILE, case.read(FILE).replace("'gone.db'", "'other.db'"));
    case.stopped(&format!("integrate {AS_LEAD}"), "check approve setup");
    case.ok("check approve setup");
    case.step(&format!("integrate {AS_LEAD}"));
}

#[test]
fn a_failed_setup_leaves_a_provision_that_can_be_finished() {
    let case = Case::checked("[workspace]\nsetup = 'cat $HOME/ready'");
    case.ok("check approve setup");
    assert!(case.stopped(PROVISION, "the workspace's setup failed with exit code 1").contains("temporary reconcile"));
    std::fs::write(case.outside().join("home/ready"), "").unwrap();
    case.step("reconcile");
    case.step(&case.confirmation());
}

#[test]
fn checkouts_run_side_by_side_and_hold_up_no_other_task() {
    const AT_ONCE: usize = 9;
    let case = Case::new().active();
    let (waiting, go) = (case.outside().join("waiting"), case.outside().join("go"));
    std::fs::create_dir(&waiting).unwrap();
    let wait = format!("for _ in $(seq 1200); do test -e {} && exit; sleep 0.1; done; exit 1", quote(&go));
    case.write(".git/hooks/post-checkout", format!("#!/bin/sh\ntouch {}/$$\n{wait}\n", quote(&waiting)));
    assert!(case.program("chmod").args(["+x", ".git/hooks/post-checkout"]).status().unwrap().success());
    let line = |number| format!("temporary provision {} --write-path part{number}", case.enqueue("dev", ASKED));
    let lines: Vec<_> = (0..AT_ONCE).map(line).collect();
    std::thread::scope(|scope| {
        let provisions: Vec<_> = lines.iter().map(|line| scope.spawn(|| case.ok(line))).collect();
        while waiting.read_dir().unwrap().count() < AT_ONCE && !provisions.iter().any(|it| it.is_finished()) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        case.step("pause --reason 'the user said stop'");
        std::fs::write(&go, "").unwrap();
    });
    assert_eq!(case.git("worktree list").lines().count(), AT_ONCE + 2);
}
