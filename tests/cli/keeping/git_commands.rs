//! Each of git's commands against every kind of record, and git's own flows after our reads.

use super::*;
use crate::hook::context;

/// The tasks that [`work`] leaves.
struct Work {
    finished: String,
    audit: String,
    refused: String,
}

/// Changes a record of every kind.
fn work(team: &Project, finished: String) -> Work {
    team.ok(&format!("task claim {finished}"));
    team.ok(&format!("task note {finished} --text zebra"));
    team.ok(&format!("task complete {finished} --artifact src/app.txt {CHECKED}"));
    let audit = team.enqueue("test", &format!("--reviews {finished}"));
    team.audit(&audit, "pass");
    team.ok(&format!("task ack {finished} {audit} {AS_LEAD}"));
    let refused = team.enqueue("dev", "--authorization-state user_rejected --authorization-evidence no");
    team.ok(&format!("{EVENT} --fact giraffe"));
    add_mistake(team, "", "--title okapi");
    team.ok("session takeover --department dev --thread-id dev-2 --evidence lost");
    team.ok(&format!("task freeze-new-work --evidence stop {AS_LEAD}"));
    replace(team, HANDOVER, "# Handover\n\nPrices include the llama tax.\n");
    team.ok("onboard --department dev");
    Work { finished, audit, refused }
}

/// What every reader says. None of it depends on the time.
fn readings(team: &Project, work: &Work) -> Vec<String> {
    let lines = [
        "task list".to_owned(),
        "task list --search zebra".to_owned(),
        format!("task show {}", &work.finished[work.finished.len() - 6..]),
        format!("task show {}", work.audit),
        format!("task show {}", work.refused),
        "task work-mode".to_owned(),
        "session show".to_owned(),
        "log list".to_owned(),
        "mistake list".to_owned(),
    ];
    let mut said: Vec<_> = lines.iter().map(|line| team.run(line)).map(|ran| ran.stdout + &ran.stderr).collect();
    for onboarding in [team.ok("onboard --department dev"), context(team, "dev-2", "startup")] {
        assert!(onboarding.contains("llama tax") && onboarding.contains("okapi"), "{onboarding}");
    }
    assert!(team.ok("status").contains("frozen") && team.ok("doctor").contains("tasks=3 | damage=0"));
    team.ok("board --export ../board.html");
    let board = team.read("../board.html");
    assert!(["zebra", "giraffe", "I ran it."].iter().all(|word| board.contains(word)));
    said.push(team.git("status --porcelain -uall"));
    said
}

/// The git commands leave every reading as it was, and our reads leave the tree as git made it.
fn survives(is_committed: bool, git_lines: &[&str]) {
    let (mut team, id) = committed();
    team.set_env("AGENT_TEAM_TEST_NOW", "2030-01-07T10:00Z");
    team.git("branch old");
    team.commit("Nothing");
    let work = work(&team, id);
    if is_committed {
        team.commit("Work");
    }
    let mut before = readings(&team, &work);
    let files = team.files();
    git_lines.iter().for_each(|line| drop(team.git(line)));
    *before.last_mut().unwrap() = team.git("status --porcelain -uall");
    assert!(files_behind(&team) >= 5, "{git_lines:?} took nothing back");
    assert_eq!(readings(&team, &work), before);
    team.refused(&format!("task claim {}", work.refused), "P0_FREEZE_ACTIVE");

    if !git_lines[0].starts_with("bisect") {
        team.ok("doctor --fix");
        assert_eq!(files_behind(&team), 0);
        assert!(team.files() == files);
    }
}

macro_rules! cases {
    ($($name:ident: $is_committed:literal, $lines:expr;)*) => {
        $(#[test]
        fn $name() {
            survives($is_committed, &$lines);
        })*
    };
}

cases! {
    stash: false, ["stash -q"];
    stash_with_untracked_files: false, ["stash -q -u"];
    stash_with_ignored_files: false, ["stash -q -a"];
    reset_and_clean: false, ["reset -q --hard", "clean -qfdx"];
    restore: false, ["restore ."];
    checkout_of_paths: false, ["checkout -q -- ."];
    reset_to_an_earlier_commit: true, ["reset -q --hard HEAD~"];
    checkout: true, ["checkout -q HEAD~"];
    switch: true, ["switch -q old"];
    revert: true, ["revert --no-edit HEAD"];
    rebase: true, ["rebase -q --onto old HEAD"];
    bisect: true, ["bisect start HEAD old"];
}

#[test]
fn stash_pop_goes_through_after_our_reads() {
    for flag in ["", "-u", "-a"] {
        let (team, id) = committed();
        let work = work(&team, id);
        let files = team.files();
        team.git(&format!("stash -q {flag}"));
        readings(&team, &work);
        team.run("task watch --department design --timeout 0");
        team.git("stash pop -q");
        assert!(team.files() == files && files_behind(&team) == 0, "{flag}");
    }
}

#[test]
fn a_merge_goes_through_after_our_reads() {
    let (team, id) = committed();
    team.git("switch -qc feature");
    let work = work(&team, id);
    team.commit("Work");
    team.git("switch -q main");
    team.write("src/other.txt", "other");
    team.commit("Other work");
    readings(&team, &work);
    team.git("merge -q --no-edit feature");
    assert_eq!((files_behind(&team), team.git("status --porcelain")), (0, String::new()));
}

#[test]
fn a_stopped_rebase_goes_on_after_our_reads_and_a_repair() {
    let (team, id) = committed();
    team.git("switch -qc feature");
    team.write("src/app.txt", "ours\n");
    team.commit("Code");
    let work = work(&team, id);
    team.commit("Work");
    team.git("switch -q main");
    team.write("src/app.txt", "theirs\n");
    team.commit("Other code");
    assert!(!try_git(&team, "rebase main feature"));
    team.write("src/app.txt", "ours\n");
    team.git("add src");
    readings(&team, &work);
    team.ok("doctor --fix");
    assert!(try_git(&team, "rebase --continue"));
    assert_eq!((files_behind(&team), team.git("status --porcelain")), (0, String::new()));
}

#[test]
fn git_never_sees_the_copies() {
    let (team, _) = committed();
    team.git("clean -qfdx");
    team.git("add -A");
    assert_eq!(team.git("status --porcelain -uall --ignored"), "");
    assert!(team.safe_copy(&layer("sessions.json")).is_some());
}

#[cfg(debug_assertions)]
#[test]
fn copies_are_written_where_there_are_no_hard_links() {
    let mut team = Project::new();
    team.set_env("AGENT_TEAM_TEST_NO_LINK", "1");
    team.set_env("AGENT_TEAM_TEST_NOW", "2030-01-07T10:00Z");
    team.ok("scaffold . --roles lead,dev,test --session-mode manual --foundation-file docs/spec.md --language en");
    for role in ["lead", "dev", "test"] {
        team.ok(&format!("session register --department {role} --thread-id {role}-1"));
    }
    let id = team.enqueue("dev", "");
    team.commit("Start");
    let work = work(&team, id);
    let before = readings(&team, &work);
    assert_eq!(files_behind(&team), 0);
    take_all_back(&team);
    team.ok("doctor --fix");
    assert_eq!(readings(&team, &work), before);
}

#[cfg(debug_assertions)]
#[test]
fn a_receipt_after_any_fault_means_that_the_change_outlasts_git() {
    let (team, id) = committed();
    let claim = format!("task claim {id} --claimed-by dev/dev-1");
    crate::support::faults::sweep(
        || team.duplicate(),
        &claim,
        |struck, ran, fault| {
            // Where the copies may not be written, the change goes through and says so. The next one keeps the copy.
            if ran.stderr.contains("NO_SAFE_COPY") {
                assert_eq!(fault, crate::support::faults::Fault::Denied);
                struck.ok(&format!("task note {id} --text later"));
            } else if ran.code != Some(0) {
                struck.ok(&claim);
            }
            take_all_back(struck);
            assert_eq!(state(struck, &id), "claimed", "{ran:?}");
        },
    );
}

#[cfg(debug_assertions)]
#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_fault_while_files_are_restored_or_accepted_loses_nothing() {
    let (team, id) = committed();
    team.ok(&format!("task claim {id}"));
    let new = team.enqueue("design", "");
    take_all_back(&team);
    crate::support::faults::sweep(
        || team.duplicate(),
        "doctor --fix",
        |struck, _, _| {
            struck.ok("doctor --fix");
            assert!(struck.task(&id)["execution_state"] == "claimed" && struck.task(&new)["revision"] == 1);
        },
    );
    let accept = "doctor --accept-files --evidence 'go back'";
    crate::support::faults::sweep(
        || team.duplicate(),
        accept,
        |struck, _, _| {
            struck.ok(accept);
            assert!(state(struck, &id) == "queued" && !struck.ok("task list").contains(&new));
            assert!(
                struck
                    .files()
                    .keys()
                    .any(|path| path.starts_with(layer("backups")) && path.ends_with(format!("{new}.json")))
            );
        },
    );
}
