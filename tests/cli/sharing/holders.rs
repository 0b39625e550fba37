//! Who holds a department, and what that lets a machine do.

use super::{Project, shared_team};
use crate::support::{AS_LEAD, CHECKED, enqueue_line};

/// Ana holds every department but `dev`, which Bo holds with the session `dev-2`.
pub(super) fn lead_and_dev() -> (Project, Project) {
    let ana = shared_team();
    let bo = ana.joined_clone("bo");
    bo.ok("session takeover --department dev --thread-id dev-2 --evidence 'dev works here now'");
    ana.ok("sync");
    (ana, bo)
}

/// Brings the changes of `from` to `to`.
pub(super) fn pass_on(from: &Project, to: &Project) {
    from.ok("sync");
    to.ok("sync");
}

fn holder(machine: &Project, department: &str) -> serde_json::Value {
    machine.json("session show")["departments"][department]["holder"].clone()
}

/// Returns the remote's real address.
fn go_offline(machine: &Project) -> String {
    let address = machine.git("remote get-url origin");
    machine.git("remote set-url origin ../nowhere");
    address
}

#[test]
fn only_the_holder_starts_work_and_it_needs_no_network_for_that() {
    let (ana, bo) = lead_and_dev();
    let id = ana.enqueue("dev", "");
    let refusal = ana.refused(&format!("task claim {id}"), "dev is held by bo");
    assert!(refusal.contains("session transfer --department dev"), "{refusal}");
    ana.refused(&format!("task claim {id} --actor dev/dev-2"), "not by this machine");
    ana.refused(&format!("session notify --department dev {id}"), "not by this machine");
    pass_on(&ana, &bo);
    bo.refused(&enqueue_line("dev", ""), "lead is held by");

    let address = go_offline(&bo);
    bo.ok(&format!("task claim {id}"));
    bo.ok(&format!("task block {id} --reason stuck"));
    bo.git(&format!("remote set-url origin {address}"));
    pass_on(&bo, &ana);
    ana.refused(&format!("task resume {id} {AS_LEAD}"), "not by this machine");
    assert!(!ana.ok(&format!("task show {id}")).contains("task resume"));
    bo.ok(&format!("task resume {id}"));
    pass_on(&bo, &ana);
    ana.refused(&format!("task complete {id} --artifact src/app.txt {CHECKED}"), "not by this machine");
}

#[test]
fn the_remote_decides_who_holds_a_department() {
    let (ana, bo) = lead_and_dev();
    assert_eq!(holder(&ana, "dev")["number"], 2);
    let receipt = "--evidence 'host=app thread_id=design-1 archived=true'";
    ana.ok(&format!("session retire --department design {receipt} {AS_LEAD}"));
    let id = ana.enqueue("design", "");
    ana.refused(&format!("task claim {id}"), "no machine holds design");

    // Neither has synced, so each decides on what it fetches.
    bo.ok("session register --department design --thread-id design-2");
    let second = ana.run("session register --department design --thread-id design-2");
    assert!(second.code == Some(2) && second.stderr.contains("design is held by bo"), "{second:?}");
    assert_eq!(holder(&ana, "design"), holder(&bo, "design"));
    assert_eq!(holder(&ana, "design")["number"], 3);
    for line in ["begin-switch --department dev --reason tired", "launch --department dev --host codex"] {
        assert!(ana.run(&format!("session {line}")).stderr.contains("dev is held by bo"), "{line}");
    }

    go_offline(&bo);
    let before = bo.json("session show");
    for line in [
        "transfer --department test --evidence yes",
        "takeover --department dev --thread-id dev-3 --evidence lost",
        "begin-switch --department dev --reason tired",
    ] {
        assert_eq!(bo.run(&format!("session {line}")).code, Some(4), "{line}");
    }
    assert_eq!(bo.json("session show"), before);
}

#[test]
fn a_transfer_can_be_repeated_and_taken_back_with_the_same_words() {
    let (ana, bo) = lead_and_dev();
    let line = "session transfer --department test --evidence 'test runs there'";
    let receipt = bo.ok(line);
    assert!(receipt.contains("number:2 | ARCHIVE_THREAD_REQUIRED:test-1"), "{receipt}");
    assert_eq!(bo.json(line)["idempotent"], true);
    assert!(ana.ok(line).contains("number:3"));
    assert!(ana.ok("session register --department test --thread-id test-2").starts_with("SESSION_OK"));
    assert_eq!(holder(&ana, "test")["number"], 3);
    Project::team().refused(line, "not shared");
}

#[test]
fn what_the_old_holder_had_not_sent_is_kept_but_not_in_force() {
    let (ana, bo) = lead_and_dev();
    let [begun, queued] = [ana.enqueue("dev", ""), ana.enqueue("dev", "--title second")];
    pass_on(&ana, &bo);
    bo.ok(&format!("task claim {begun}"));
    bo.ok("sync");
    let checked = "--verified zebra --unverified none --mistake-check clear";
    bo.ok(&format!("task complete {begun} --artifact src/app.txt {checked}"));
    bo.ok(&format!("task claim {queued}"));
    bo.ok(&format!("task note {queued} --text giraffe"));

    ana.ok("session takeover --department dev --thread-id dev-3 --evidence 'that laptop is gone'");
    pass_on(&bo, &ana);
    for machine in [&ana, &bo] {
        assert_eq!(machine.task(&begun)["execution_state"], "claimed");
        assert_eq!(machine.task(&queued)["execution_state"], "queued");
        let shown = machine.ok(&format!("task show {begun}"));
        assert!(shown.contains("zebra") && shown.contains("dev had changed hands; not in force: complete"), "{shown}");
        assert!(machine.ok(&format!("task show {queued}")).contains("giraffe"));
    }
    assert!(ana.ok("onboard --department lead").contains(&format!("task ack-merge {begun}")));
    bo.refused(&format!("task complete {begun} --artifact src/app.txt {CHECKED}"), "not by this machine");

    ana.ok(&format!("task complete {begun} --artifact src/app.txt {CHECKED} --actor dev/dev-3"));
    ana.ok(&format!("task ack-merge {begun} {AS_LEAD}"));
    pass_on(&ana, &bo);
    assert_eq!(bo.task(&begun), ana.task(&begun));
    assert_eq!(bo.task(&begun)["verified"][0], "opens");
}

#[test]
fn an_old_lead_s_unsent_decisions_are_set_aside_and_its_departments_keep_their_work() {
    let (ana, bo) = lead_and_dev();
    let [designed, amended] = [ana.enqueue("design", ""), ana.enqueue("dev", "--title first")];
    ana.ok("sync");
    ana.ok(&format!("task claim {designed} --actor design/design-1"));
    ana.ok(&format!("task complete {designed} --artifact src/app.txt {CHECKED} --actor design/design-1"));
    ana.ok(&format!("task ack {designed} {AS_LEAD}"));
    ana.ok(&format!("task amend {amended} --title second --reason okapi {AS_LEAD}"));
    let new = ana.enqueue("dev", "--title third");

    bo.ok("session takeover --department lead --thread-id lead-2 --evidence 'I lead from here'");
    pass_on(&ana, &bo);
    assert_eq!(bo.task(&designed)["execution_state"], "completed");
    assert_eq!(bo.task(&amended)["title"], "first");
    assert_eq!(bo.task(&new)["proposed"], true);
    let shown = bo.ok(&format!("task show {amended}"));
    assert!(shown.contains("okapi") && shown.contains("second"), "{shown}");
}

#[test]
fn a_moved_task_waits_until_its_old_holder_has_seen_that_or_is_transferred() {
    let (ana, bo) = lead_and_dev();
    let [seen, unseen] = [ana.enqueue("dev", ""), ana.enqueue("dev", "--title second")];
    pass_on(&ana, &bo);
    bo.ok(&format!("task claim {seen}"));
    ana.ok(&format!("task amend {seen} --department design --reason theirs {AS_LEAD}"));
    ana.ok("sync");
    ana.refused(&format!("task claim {seen}"), "bo may not know that yet");
    assert!(ana.ok("status").contains("until bo, which holds dev, has synced"));
    pass_on(&bo, &ana);
    assert_eq!(bo.task(&seen)["execution_state"], "queued");
    ana.ok(&format!("task claim {seen}"));

    ana.ok(&format!("task amend {unseen} --department lead --reason mine {AS_LEAD}"));
    ana.refused(&format!("task claim {unseen}"), "bo may not know that yet");
    ana.ok("sync");
    ana.joined_clone("cy").ok("session transfer --department dev --evidence 'Bo is away'");
    ana.ok("sync");
    ana.ok(&format!("task claim {unseen}"));
}

#[test]
fn a_colleague_who_holds_nothing_reads_proposes_and_answers_as_the_user() {
    let (ana, bo) = lead_and_dev();
    let id = ana.enqueue("dev", "");
    pass_on(&ana, &bo);
    bo.ok(&format!("task claim {id}"));
    bo.ok(&format!("task wait {id} --for user --reason 'Which colour?'"));
    bo.ok("sync");

    let cy = ana.joined_clone("cy");
    assert!(cy.ok("status").contains("Which colour?"));
    cy.ok(&format!("reply {id} green"));
    let proposal = cy.propose("Idea");
    cy.ok("tell 'Ship on Friday'");
    pass_on(&cy, &bo);
    ana.ok("sync");
    assert_eq!(bo.task(&id)["question"]["answer"], "green");
    bo.ok(&format!("task resume {id}"));
    ana.ok(&format!("task accept {proposal} {AS_LEAD}"));
    assert!(ana.ok("status").contains("Ship on Friday"));
}

#[test]
fn status_and_the_board_say_who_holds_what_and_how_far_behind_the_view_is() {
    let (mut ana, _bo) = lead_and_dev();
    ana.set_env("AGENT_TEAM_TEST_NOW", "2030-01-07T10:00Z");
    ana.ok("sync");
    let status = ana.ok("status");
    assert!(status.contains("synced just now · all sent"), "{status}");
    assert!(status.contains("held here") && status.contains("held by bo"), "{status}");

    ana.enqueue("dev", "");
    ana.set_env("AGENT_TEAM_TEST_NOW", "2030-01-07T13:00Z");
    assert!(ana.ok("status").contains("synced 3h ago · 1 file not sent"));
    assert_eq!(ana.json("status")["sharing"]["seconds_since_sync"], 3 * 3600);
    ana.ok("board --export ../board.html");
    let page = ana.read("../board.html");
    assert!(page.contains("synced 3h ago · 1 file not sent") && page.contains("held by bo"));

    go_offline(&ana);
    assert_eq!(ana.run("sync").code, Some(4));
    assert!(ana.ok("status").contains("sync failed"));
    assert!(!Project::team().ok("status").contains("held"));
}

#[test]
fn a_freeze_stands_although_the_one_before_it_was_lifted_unseen() {
    let (ana, bo) = lead_and_dev();
    for freeze in ["freeze Second".to_owned(), format!("task freeze-new-work --evidence Second {AS_LEAD}")] {
        ana.ok("freeze First");
        pass_on(&ana, &bo);
        bo.ok("unfreeze");
        bo.ok("sync");
        ana.ok(&freeze);
        pass_on(&ana, &bo);
        assert!(bo.ok("task work-mode").contains("frozen") && bo.ok("status").contains("Second"));
    }
}
