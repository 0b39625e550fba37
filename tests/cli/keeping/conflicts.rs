//! Two clones change the same records, and `doctor --fix` merges what git or a sync tool could not.

use super::*;
use crate::support::enqueue_line;

const CLONE: &str = "-C ../clone";

/// A committed team with one queued task, and a clone of it.
fn cloned() -> (Project, String) {
    let (team, id) = committed();
    team.git("clone -q . ../clone");
    (team, id)
}

/// Commits in both, and pulls the clone. Returns whether git merged everything by itself.
fn pull(team: &Project, how: &str) -> bool {
    team.git(&format!("{CLONE} add -A"));
    team.git(&format!("{CLONE} commit -qm There"));
    team.commit("Here");
    try_git(team, &format!("pull -q --no-edit {how} ../clone main"))
}

/// Each side changes the task, the sessions, the freeze, the log and the mistakes, on a day of its own.
fn go_apart(team: &mut Project, id: &str) {
    team.set_env("AGENT_TEAM_TEST_NOW", "2030-01-07T10:00Z");
    team.ok(&format!("task claim {id}"));
    team.ok(&format!("task note {id} --text zebra"));
    team.ok("session takeover --department design --thread-id design-2 --evidence lost");
    team.ok(&format!("{EVENT} --fact giraffe"));
    add_mistake(team, "", "--title okapi");
    team.ok(&format!("task freeze-new-work --evidence here {AS_LEAD}"));
    team.ok(&format!("task unfreeze-new-work --user-confirmation again {AS_LEAD}"));

    team.set_env("AGENT_TEAM_TEST_NOW", "2030-01-08T10:00Z");
    team.ok(&format!("{CLONE} task note {id} --text llama"));
    team.ok(&format!("{CLONE} session takeover --department test --thread-id test-2 --evidence lost"));
    team.ok(&format!("{CLONE} {EVENT} --fact gazelle"));
    add_mistake(team, CLONE, "--title okapi");
    team.ok(&format!("{CLONE} task freeze-new-work --evidence there {AS_LEAD}"));
}

#[track_caller]
fn assert_both_sides_are_kept(team: &Project, id: &str) {
    assert_eq!(team.json("doctor")["healthy"], true);
    let shown = team.ok(&format!("task show {id}"));
    assert!(shown.contains("zebra") && shown.contains("llama") && state(team, id) == "claimed", "{shown}");
    let sessions = team.ok("session show");
    assert!(sessions.contains("design-2") && sessions.contains("test-2"), "{sessions}");
    assert_eq!(team.json("log list")["total"], 2);
    assert_eq!(team.json("mistake list")["total"], 2);
    // One side's unfreeze did not know of the other's freeze.
    assert!(team.ok("task work-mode").contains("frozen"));
}

#[test]
fn a_conflict_in_a_merge_or_a_rebase_is_mended_and_git_goes_on() {
    for (how, go_on) in [("--no-rebase", "commit -q --no-edit"), ("--rebase", "rebase --continue")] {
        let (mut team, id) = cloned();
        go_apart(&mut team, &id);
        assert!(!pull(&team, how));
        assert_eq!(team.findings("conflict").len(), 3);
        assert!(team.refused(&format!("task show {id}"), "conflict").ends_with("agent-team doctor --fix\n"));

        let fixed = team.run("doctor --fix");
        assert_eq!(fixed.code, Some(0), "{fixed:?}");
        assert!(fixed.stderr.contains("MERGE_LOST") && fixed.stderr.contains("new work stays frozen"), "{fixed:?}");
        let advice = fixed.stderr.lines().find(|line| line.starts_with("MERGE_UNFINISHED")).unwrap();
        team.git(advice.split_once(": git ").unwrap().1);
        assert_eq!(team.git("diff --name-only --diff-filter=U"), "");
        team.git("add -A");
        assert!(try_git(&team, go_on));
        assert_both_sides_are_kept(&team, &id);

        // The other side takes the result without a conflict, and nothing is behind there.
        team.git(&format!("{CLONE} pull -q --ff-only"));
        assert_eq!(team.json(&format!("{CLONE} status"))["files_behind"].as_u64().unwrap_or(0), 0);
        assert_eq!(team.ok(&format!("{CLONE} task show {id}")), team.ok(&format!("task show {id}")));
    }
}

#[test]
fn markers_that_were_committed_are_mended_with_or_without_the_history() {
    for has_history in [true, false] {
        let (mut team, id) = cloned();
        go_apart(&mut team, &id);
        assert!(!pull(&team, "--no-rebase"));
        team.commit("With markers");
        if !has_history {
            std::fs::remove_dir_all(team.path(".git")).unwrap();
        }
        team.ok("doctor --fix");
        assert_both_sides_are_kept(&team, &id);
    }
}

#[test]
fn logs_and_mistakes_are_merged_where_git_has_no_rule_for_them() {
    let (mut team, id) = committed();
    team.write(&layer(".gitattributes"), "");
    team.commit("No union");
    team.git("clone -q . ../clone");
    go_apart(&mut team, &id);
    assert!(!pull(&team, "--no-rebase"));
    assert_eq!(team.findings("conflict").len(), 5);
    team.ok("doctor --fix");
    assert_both_sides_are_kept(&team, &id);
}

#[test]
fn a_refusal_beats_a_claim_and_the_lead_is_told_until_it_has_seen_that() {
    let (team, id) = cloned();
    team.ok(&format!("task claim {id}"));
    team.ok(&format!("{CLONE} task authorize {id} --state user_rejected --evidence 'not this' {AS_LEAD}"));
    assert!(!pull(&team, "--no-rebase"));
    team.ok("doctor --fix");
    assert_eq!(team.task(&id)["authorization_state"], "user_rejected");
    assert_ne!(state(&team, &id), "claimed");
    let watch = "task watch --department lead --timeout 0";
    let told = team.run(watch);
    assert!(told.stdout.contains("TASK_MERGED") && told.stderr.contains(&format!("task ack-merge {id}")), "{told:?}");
    team.ok(&format!("task ack-merge {id} {AS_LEAD}"));
    assert!(!team.run(watch).stdout.contains("TASK_MERGED"));
}

#[test]
fn a_conflict_in_the_version_file_is_mended_too() {
    let (team, _) = cloned();
    let file = layer("protocol.json");
    let day = team.read_json(&file)["generated_on"].as_str().unwrap().to_owned();
    replace(&team, &format!("../clone/{file}"), &team.read(&file).replace(&day, "2030-01-08"));
    replace(&team, &file, &team.read(&file).replace(&day, "2030-01-07"));
    assert!(!pull(&team, "--no-rebase"));
    assert!(team.refused("status", "conflict").ends_with("agent-team doctor --fix\n"));
    team.ok("doctor --fix");
    assert_eq!(team.read_json(&file)["generated_on"], "2030-01-08");
    team.ok(&enqueue_line("dev", ""));
}

#[cfg(debug_assertions)]
#[test]
#[ignore = "slow; .ci/run runs it"]
fn mending_that_is_cut_short_loses_nothing_and_can_be_repeated() {
    let (team, id) = cloned();
    team.ok(&format!("task note {id} --text zebra"));
    team.ok(&format!("{CLONE} task note {id} --text llama"));
    assert!(!pull(&team, "--no-rebase"));
    crate::support::faults::sweep(
        || team.duplicate(),
        "doctor --fix",
        |team, _, _| {
            team.ok("doctor --fix");
            let record = team.read(&task_path(&id));
            assert!(record.contains("zebra") && record.contains("llama") && !record.contains("<<<<<<<"));
        },
    );
}

#[test]
fn a_sync_tools_copies_are_named_and_merged_in() {
    let (mut team, id) = cloned();
    go_apart(&mut team, &id);
    let week = "departments/dev/logs/2030-W02";
    let copies = [
        (format!("tasks/{id}.json"), format!("tasks/{id}.sync-conflict-20300108-100000-ABCDEFG.json")),
        ("sessions.json".to_owned(), "sessions-LAPTOP.json".to_owned()),
        ("dispatch-control.json".to_owned(), "dispatch-control 2.json".to_owned()),
        (format!("{week}.md"), format!("{week} (conflicted copy).md")),
        ("mistakes.md".to_owned(), "mistakes.md.orig".to_owned()),
    ];
    for (original, copy) in &copies {
        team.write(&layer(copy), team.read(&format!("../clone/{}", layer(original))));
    }
    assert_eq!(team.findings("conflict_copy").len(), copies.len());
    team.ok("doctor --fix");
    assert!(copies.iter().all(|(_, copy)| !team.path(&layer(copy)).exists()));
    assert_both_sides_are_kept(&team, &id);
}

#[test]
fn a_document_in_conflict_is_named_and_left_to_its_author() {
    let (team, _) = cloned();
    team.write(&format!("../clone/{HANDOVER}"), "# Handover\n\nThere.\n");
    team.write(HANDOVER, "# Handover\n\nHere.\n");
    assert!(!pull(&team, "--no-rebase"));
    let reports = "departments/test/reports";
    for name in ["audit.md", "audit 2.md", "audit (冲突的副本).md"] {
        team.write(&layer(&format!("{reports}/{name}")), "I ran it.\n");
    }
    let files = team.files();
    team.ok("doctor --fix");
    assert!(team.files() == files);
    assert_eq!(team.findings("conflict_markers")[0]["file"], HANDOVER);
    assert!(team.ok("onboard --department dev").contains("merge conflict markers"));
    let named: Vec<_> = team.findings("conflict_copy").iter().map(|finding| finding["file"].clone()).collect();
    assert_eq!(named, [layer(&format!("{reports}/audit (冲突的副本).md"))]);
}
