//! Results and workspaces, whose files a sync does not carry.

use super::holders::{lead_and_dev, pass_on};
use super::{Project, shared, with_remote};
use crate::support::{AS_LEAD, CHECKED};

const PASS: &str = "--verdict pass --summary 'It works'";

/// The maker changes `src/app.txt` for a task that `test` audits, and hands it in. Returns the task and its audit.
fn hand_in(maker: &Project, lead: &Project, is_committed: bool) -> (String, String) {
    let id = lead.enqueue("dev", "--review-by test");
    pass_on(lead, maker);
    maker.ok(&format!("task claim {id}"));
    maker.write("src/app.txt", "v2\n");
    if is_committed {
        maker.commit("The second version");
    }
    let completed = maker.run(&format!("task complete {id} --artifact src {CHECKED}"));
    assert!(completed.stderr.contains("RESULT_TO_PUSH"), "{completed:?}");
    assert_eq!(completed.stderr.contains("commit the artifacts"), !is_committed);
    pass_on(maker, lead);
    let audit = lead.json(&format!("task show {id}"))["reviews"][0]["task_id"].as_str().unwrap().to_owned();
    (id, audit)
}

#[test]
fn an_auditor_is_led_to_the_bytes_that_were_handed_in_and_its_pass_is_bound_to_them() {
    let (ana, bo) = lead_and_dev();
    let (id, audit) = hand_in(&bo, &ana, true);
    let commit = bo.git("rev-parse HEAD");
    assert_eq!(ana.task(&id)["origin"]["commit"], commit);
    let claim = format!("task claim {audit}");
    let refusal = ana.refused(&claim, &format!("lacks its commit {commit}"));
    assert!(refusal.contains("git fetch origin; if that does not bring it, ask bo to push main"), "{refusal}");

    bo.git("push -q origin main");
    ana.git("fetch -q origin");
    ana.refused(&claim, &format!("git merge {commit}"));
    ana.git(&format!("merge -q {commit}"));
    ana.ok(&claim);
    ana.ok(&format!("task complete {audit} {PASS} {CHECKED}"));
    pass_on(&ana, &bo);
    for machine in [&ana, &bo] {
        let review = || machine.json(&format!("task show {id}"))["reviews"][0]["state"].clone();
        assert_eq!(review(), "pass");
        machine.write("src/app.txt", "the third version\n");
        assert_eq!(review(), "out_of_date");
    }
    ana.refused(&format!("task ack {id} {AS_LEAD}"), "needs --reason");
}

#[test]
fn an_audit_can_be_done_in_a_worktree_and_its_pass_stands_where_the_files_have_not_come() {
    let (ana, bo) = lead_and_dev();
    let (id, audit) = hand_in(&bo, &ana, true);
    let next = ana.enqueue("design", &format!("--after {id}"));
    bo.git("push -q origin main");
    ana.git("fetch -q origin");
    ana.git("worktree add -q --detach ../beside origin/main");
    ana.ok(&format!("-C ../beside task claim {audit}"));
    ana.ok(&format!("task complete {audit} {PASS} {CHECKED}"));
    assert!(ana.ok(&format!("task show {id}")).contains("not_here: "));
    ana.ok(&format!("task ack {id} {AS_LEAD}"));

    let claimed = ana.run(&format!("task claim {next}"));
    assert!(claimed.code == Some(0) && claimed.stderr.contains("RESULT_NOT_HERE"), "{claimed:?}");
    assert!(claimed.stderr.contains(&format!("git merge {}", bo.git("rev-parse HEAD"))));
}

#[test]
fn a_result_that_was_not_committed_can_be_audited_once_its_bytes_arrive() {
    let (ana, bo) = lead_and_dev();
    let (_, audit) = hand_in(&bo, &ana, false);
    let claim = format!("task claim {audit}");
    ana.refused(&claim, "ask bo to commit and push them");
    bo.commit("The second version");
    bo.git("push -q origin main");
    ana.git("pull -q origin main");
    ana.ok(&claim);
}

#[test]
fn an_outsourced_task_stays_with_its_workspace() {
    let (ana, bo) = lead_and_dev();
    let consent = "--authorization-state user_confirmed --authorization-evidence 'Outsource it'";
    let [of_dev, id] = [ana.enqueue("dev", consent), ana.enqueue("design", consent)];
    let provision = |id: &str| format!("temporary provision {id} --write-path src");
    pass_on(&ana, &bo);
    assert!(ana.run(&provision(&of_dev)).stderr.contains("dev is held by"));
    assert!(bo.run(&provision(&of_dev)).stderr.contains("the lead is held by"));
    ana.ok(&provision(&id));
    pass_on(&ana, &bo);

    bo.ok("session takeover --department design --thread-id design-2 --evidence here");
    let elsewhere = "has its workspace on first";
    let mark = format!("temporary session-mark {id} --state active --thread-id helper");
    for line in [mark.clone(), format!("temporary reconcile {id}")] {
        let ran = bo.run(&line);
        assert!(ran.code == Some(2) && ran.stderr.contains(elsewhere), "{ran:?}");
    }
    assert_eq!(bo.findings("unfinished"), Vec::<serde_json::Value>::new());
    let shown = bo.ok(&format!("temporary show {id}"));
    assert!(shown.contains("machine: first") && !shown.contains("reconcile"), "{shown}");
    ana.ok("sync");
    ana.ok(&mark);
    pass_on(&ana, &bo);
    bo.ok(&format!("temporary abandon {id} --evidence 'No longer wanted'"));
    pass_on(&bo, &ana);
    assert!(bo.run(&format!("temporary cleanup {id}")).stderr.contains(elsewhere));

    // The lead's machine can end it, in case the other is gone for good.
    bo.ok("session takeover --department lead --thread-id lead-2 --evidence here");
    let cleaned = bo.run(&format!("temporary cleanup {id}"));
    assert!(cleaned.code == Some(0) && cleaned.stderr.contains("stay on first"), "{cleaned:?}");
    pass_on(&bo, &ana);
    assert!(ana.path(&format!(".agent-team/workspaces/{id}/src/app.txt")).exists());
}

#[test]
fn a_task_that_was_outsourced_before_the_team_was_shared_stays_with_its_workspace_too() {
    let ana = with_remote(Project::team());
    let id = ana.enqueue("dev", "--authorization-state user_confirmed --authorization-evidence 'Outsource it'");
    ana.ok(&format!("temporary provision {id} --write-path src"));
    let ana = shared(ana);
    let bo = ana.joined_clone("bo");
    assert!(bo.run(&format!("temporary reconcile {id}")).stderr.contains("has its workspace on first"));
    ana.ok(&format!("temporary session-mark {id} --state active --thread-id helper"));
}
