//! Handovers and reports, which have no history of their own.

use super::*;

fn onboarding(project: &Project) -> String {
    project.ok("onboard --department dev")
}

#[test]
fn a_handover_stays_as_it_was_last_read_however_it_was_saved() {
    for save in [replace, |project: &Project, path: &str, text: &str| project.write(path, text)] {
        let (team, _) = committed();
        team.git("branch template");
        save(&team, HANDOVER, "Committed, and never read.\n");
        team.commit("Handover");
        save(&team, HANDOVER, "Read last.\n");
        onboarding(&team);
        take_all_back(&team);
        assert!(onboarding(&team).contains("Read last."));
        team.git("switch -q template");
        assert!(onboarding(&team).contains("Read last."));
        save(&team, HANDOVER, "Written afresh.\n");
        assert!(onboarding(&team).contains("Written afresh."));
    }
}

#[test]
fn a_handover_that_was_committed_here_before_it_was_read_is_kept() {
    let (team, _) = committed();
    team.git("switch -qc feature");
    replace(&team, HANDOVER, "From the feature.\n");
    team.commit("Handover");
    onboarding(&team);
    team.git("switch -q main");
    assert!(onboarding(&team).contains("From the feature."));
}

#[test]
fn a_line_that_is_taken_out_of_a_handover_again_stays_out() {
    let (team, _) = committed();
    for text in ["Notes.\n", "Notes.\nhunter2\n", "Notes.\n"] {
        replace(&team, HANDOVER, text);
        assert_eq!(onboarding(&team).contains("hunter2"), text.contains("hunter2"));
    }
    assert_eq!(std::fs::read_to_string(team.safe_copy(HANDOVER).unwrap()).unwrap(), "Notes.\n");
}

#[test]
fn a_handover_that_is_written_in_a_linked_worktree_reaches_the_successor() {
    for is_committed in [false, true] {
        let (team, _) = committed();
        team.git("worktree add -q ../side");
        team.git("worktree add -q ../idle");
        replace(&team, HANDOVER, "Older notes.\n");
        team.write(&format!("../side/{HANDOVER}"), "Prices include tax.\n");
        if is_committed {
            team.git("-C ../side commit -qam Handover");
        }
        assert!(team.ok("-C ../side onboard --department dev").contains("Prices include tax."));
        assert!(team.ok("-C ../idle onboard --department dev").contains("Older notes."));
        assert_eq!(team.read(HANDOVER), "Older notes.\n");

        let ran = team.run("-C ../side session begin-switch --department dev --reason asked");
        let notice = ran.stderr.lines().find(|line| line.starts_with("HANDOVER_SHARED")).unwrap();
        assert_eq!(team.read(notice.rsplit(' ').next().unwrap()), "Older notes.\n");
        take_all_back(&team);
        assert!(onboarding(&team).contains("Prices include tax."));

        replace(&team, HANDOVER, "The successor's notes.\n");
        assert!(team.ok("-C ../side onboard --department dev").contains("The successor's notes."));
    }
}

#[test]
fn a_report_is_kept_once_it_is_handed_in_and_its_last_round_stays() {
    let (team, _) = committed();
    let work = team.completed("design", "");
    let audit = team.enqueue("test", &format!("--reviews {work}"));
    let report = team.audit_report(&audit, "pass", "");
    team.ok("status");
    assert_eq!(team.safe_copy(&report), None);
    team.audit(&audit, "fail");
    team.commit("First round");

    team.ok(&format!("task rework {audit} --reason 'look again' {AS_LEAD}"));
    std::fs::remove_file(team.path(&report)).unwrap();
    team.audit(&audit, "pass");
    take_all_back(&team);
    assert!(team.read(&report).contains("decision: fail"));
    assert!(!team.ok("doctor").contains("changed_report"));
    team.ok(&format!("task ack {work} {audit} {AS_LEAD}"));
    assert!(team.read(&report).contains("decision: pass"));
}

#[test]
fn a_pass_for_a_report_holds_while_git_has_taken_that_report_away() {
    let (team, id) = committed();
    let report = layer("departments/dev/reports/findings.md");
    team.ok(&format!("task claim {id}"));
    team.write(&report, "Findings.\n");
    team.ok(&format!("task complete {id} --artifact {report} {CHECKED}"));
    team.audit(&team.enqueue("test", &format!("--reviews {id}")), "pass");
    team.git("stash -q -u");
    assert_eq!(team.json(&format!("task show {id}"))["missing_artifacts"].as_array().map_or(0, Vec::len), 0);
    assert!(team.ok(&format!("{EVENT} --fact cited --pointer {report}")).starts_with("LOG_OK"));
    assert!(team.ok("log list").contains(&format!("-> {report}")) && !team.path(&report).exists());
    team.ok(&format!("task ack {id} {AS_LEAD}"));
}
