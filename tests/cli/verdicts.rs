//! A failed audit or the user's rejection stands until it is answered, and a pass is for the bytes that it saw.

use std::collections::BTreeMap;

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, copy_tree, field, fixture, quote, task_path};

impl Project {
    /// Queues an audit of `work` for the test department, and has it decide.
    fn judged(&self, work: &str, decision: &str) -> String {
        let audit = self.enqueue("test", &format!("--reviews {work}"));
        self.audit(&audit, decision);
        audit
    }

    fn redo(&self, work: &str) {
        self.ok(&format!("task rework {work} --reason again {AS_LEAD}"));
        self.ok(&format!("task claim {work}"));
        self.ok(&format!("task complete {work} --artifact src/app.txt {CHECKED}"));
    }

    /// A completed task that delivered `artifact`, and passed its audit.
    fn passed(&self, from: &str, artifact: &str) -> String {
        let work = self.claimed("dev", "");
        self.ok(&format!("-C {from} task complete {work} --artifact {artifact} {CHECKED}"));
        self.judged(&work, "pass");
        work
    }

    #[track_caller]
    fn review_of(&self, work: &str) -> String {
        self.json(&format!("task show {work}"))["reviews"][0]["state"].as_str().unwrap().to_owned()
    }
}

#[test]
fn nothing_starts_on_work_that_failed_after_it_was_acknowledged() {
    let team = Project::team();
    let work = team.acknowledged("dev", "");
    let ship = team.enqueue("design", &format!("--after {work}"));
    let audit = team.judged(&work, "fail");
    assert!(team.run(&format!("task ack {audit} {AS_LEAD}")).stderr.contains("TASK_FAILURE_STANDS"));
    team.refused(&format!("task claim {ship}"), "audit failed");
    assert_eq!(team.ok("task next --department design --claim"), "NO_TASKS\n");

    team.ok(&format!("task ack {work} --reason 'It is only a typo' {AS_LEAD}"));
    assert_eq!(team.task(&audit)["verdict"]["objection"]["state"], "overruled");
    team.ok(&format!("task claim {ship}"));
}

#[test]
fn sending_the_audit_back_and_closing_it_lifts_nothing() {
    let team = Project::team();
    let work = team.acknowledged("dev", "");
    let audit = team.judged(&work, "fail");
    team.ok(&format!("task rework {audit} --reason 'Look again' {AS_LEAD}"));
    team.ok(&format!(
        "task resolve --in-state queued --older-than 0 --state abandoned --reason r --evidence e {AS_LEAD}"
    ));
    let status = team.ok("status");
    assert!(status.contains(&work) && status.contains("audit failed"), "{status}");
}

#[test]
fn reworked_work_is_audited_again_and_the_pass_frees_what_waited_for_the_failed_audit() {
    let team = Project::team();
    let work = team.completed("dev", "");
    let failed = team.judged(&work, "fail");
    let ship = team.enqueue("design", &format!("--after {failed}"));
    team.ok(&format!("task ack {failed} {AS_LEAD}"));
    team.redo(&work);
    assert_eq!(team.next_step(&work), format!("task rework {failed} --reason TEXT"));
    assert!(!team.ok("doctor").contains("--no-after"));
    team.refused(&format!("task claim {ship}"), "audit failed");

    team.judged(&work, "pass");
    team.ok(&format!("task claim {ship}"));
    team.ok(&format!("task ack {work} {AS_LEAD}"));
}

#[test]
fn what_waits_for_a_pass_of_an_earlier_round_is_offered_a_new_audit_first() {
    let team = Project::team();
    let work = team.completed("dev", "");
    let audit = team.judged(&work, "pass");
    let ship = team.enqueue("design", &format!("--after {audit}"));
    team.redo(&work);
    assert_eq!(team.next_step(&ship), format!("task rework {audit} --reason TEXT"));
}

#[test]
fn a_pass_lifts_only_its_own_departments_failures_and_only_those_that_it_saw() {
    let team = Project::team_with("--language en", &["lead", "dev", "test", "security"]);
    let work = team.completed("dev", "");
    let early = team.claimed("test", &format!("--reviews {work}"));
    team.ok(&format!("task block {early} --reason 'No device'"));
    let failed = team.judged(&work, "fail");
    team.ok(&format!("task resume {early}"));
    let report = quote(team.audit_report(&early, "pass", ""));
    team.ok(&format!("task complete {early} --report {report} --artifact {report} {CHECKED}"));
    team.audit(&team.enqueue("security", &format!("--reviews {work}")), "pass");
    team.refused(&format!("task ack {work} {AS_LEAD}"), &format!("audit failed ({failed})"));
}

#[test]
fn an_audit_that_lifts_its_own_failure_gets_the_receipt_of_a_completion() {
    let team = Project::team();
    let audit = team.judged(&team.completed("dev", ""), "fail");
    team.ok(&format!("task rework {audit} --reason 'Wrong data' {AS_LEAD}"));
    team.ok(&format!("task claim {audit}"));
    let report = quote(team.audit_report(&audit, "pass", ""));
    let complete = format!("task complete {audit} --report {report} --artifact {report} {CHECKED}");
    assert_eq!(field(&team.ok(&complete), 0), "TASK_STATE_OK");
    assert_eq!(field(&team.ok(&complete), 0), "TASK_STATE_NOOP");
}

#[test]
fn work_and_its_failed_audit_are_acknowledged_in_one_command() {
    let team = Project::team();
    let work = team.completed("dev", "");
    let audit = team.judged(&work, "fail");
    team.ok(&format!("task ack {work} {audit} --reason 'Good enough' {AS_LEAD}"));
    assert_eq!(team.ok("task list --open"), "NO_TASKS\n");
}

#[test]
fn what_a_later_version_made_of_a_failure_is_no_damage_and_no_all_clear() {
    let team = Project::team();
    let work = team.completed("dev", "");
    let audit = team.judged(&work, "fail");
    team.write(&task_path(&audit), team.read(&task_path(&audit)).replace("standing", "on_appeal"));
    team.ok(&format!("task ack {audit} {AS_LEAD}"));
    assert_eq!(team.task(&audit)["verdict"]["objection"]["state"], "on_appeal");
    team.refused(&format!("task ack {work} {AS_LEAD}"), "audit failed");
}

#[test]
fn only_the_user_lifts_their_rejection() {
    let team = Project::team();
    let work = team.completed("dev", "");
    let ship = team.enqueue("design", &format!("--after {work}"));
    team.ok(&format!("task trial {work} --state rejected --evidence 'Too slow' {AS_LEAD}"));
    team.refused(&format!("task ack {work} {AS_LEAD}"), "the user rejected it");
    team.ok(&format!("task ack {work} --reason 'Fast enough for me' {AS_LEAD}"));
    team.refused(&format!("task claim {ship}"), "rejected by the user");
    team.redo(&work);
    team.refused(&format!("task ack {work} {AS_LEAD}"), "the user rejected it");

    team.ok(&format!("{} {AS_LEAD}", team.next_step(&work).replace("USER_MESSAGE", "'Much better'")));
    team.ok(&format!("task ack {work} {AS_LEAD}"));
    team.ok(&format!("task claim {ship}"));
}

#[test]
fn a_pass_is_for_the_bytes_in_the_worktree_and_follows_them_to_the_main_branch() {
    let team = Project::team();
    team.commit("Start");
    team.git("worktree add -q -b side ../side");
    team.write("../side/src/app.txt", "v2\n");
    let work = team.passed("../side", "src");
    assert_eq!(team.review_of(&work), "pass");
    team.write("../side/src/app.txt", "v3\n");
    team.refused(&format!("task ack {work} {AS_LEAD}"), "out of date");

    team.write("../side/src/app.txt", "v2\n");
    team.git("-C ../side commit -qam v2");
    team.git("merge -q side");
    team.git("worktree remove ../side");
    assert_eq!(team.review_of(&work), "pass");
    team.write("src/app.txt", "v4\n");
    assert_eq!(team.review_of(&work), "out_of_date");
}

#[test]
fn an_ignored_folder_counts_if_it_was_named_and_not_if_it_only_lies_within() {
    for pattern in ["dist/", "dist/*"] {
        let team = Project::team();
        team.write(".gitignore", format!("{pattern}\n*.log\n"));
        team.commit("Start");
        team.write("dist/app.js", "good");
        let (built, sources) = (team.passed(".", "dist"), team.passed(".", "src"));
        team.write("src/debug.log", "noise");
        team.write("dist/.DS_Store", "noise");
        assert_eq!([team.review_of(&built), team.review_of(&sources)], ["pass", "pass"]);
        team.write("dist/app.js", "evil");
        team.refused(&format!("task ack {built} {AS_LEAD}"), "out of date");
    }
}

#[cfg(unix)]
#[test]
fn a_pass_is_for_the_bytes_behind_a_link() {
    use std::os::unix::fs::symlink;
    let team = Project::team();
    team.write("shared/prices.md", "Rye 4");
    team.write("../assets/logo.svg", "<svg/>");
    symlink("../shared/prices.md", team.path("src/prices.md")).unwrap();
    symlink(team.outside().join("assets"), team.path("src/assets")).unwrap();
    symlink(".", team.path("src/itself")).unwrap();
    let work = team.passed(".", "src");
    for file in ["shared/prices.md", "../assets/logo.svg"] {
        let audited = team.read(file);
        team.write(file, "changed");
        assert_eq!(team.review_of(&work), "out_of_date", "{file}");
        team.write(file, audited);
        assert_eq!(team.review_of(&work), "pass", "{file}");
    }
}

#[test]
fn a_change_that_keeps_a_files_size_and_time_shows_although_its_digest_is_cached() {
    let team = Project::team();
    team.write("src/large.bin", vec![1; 100_000]);
    std::thread::sleep(std::time::Duration::from_millis(50));
    let work = team.passed(".", "src");
    assert!(team.path(&format!("{LAYER}/.locks/files-{work}.cache")).exists());
    let modified = team.path("src/large.bin").metadata().unwrap().modified().unwrap();
    team.write("src/large.bin", vec![2; 100_000]);
    if cfg!(unix) {
        std::fs::File::options().write(true).open(team.path("src/large.bin")).unwrap().set_modified(modified).unwrap();
    }
    assert_eq!(team.review_of(&work), "out_of_date");
}

/// The file has no blocks on disk, and nothing could hash it in the time of a test.
#[cfg(target_os = "linux")]
#[test]
fn other_commands_do_not_wait_while_files_are_hashed() {
    let team = Project::team();
    let work = team.claimed("dev", "");
    std::fs::File::create(team.path("src/film.raw")).unwrap().set_len(1 << 40).unwrap();
    team.ok(&format!("task complete {work} --artifact src {CHECKED}"));
    let audit = team.enqueue("test", &format!("--reviews {work}"));
    let mut claim = team
        .command(&format!("task claim {audit}"))
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let is_hashing = |id: u32| {
        let open = std::fs::read_dir(format!("/proc/{id}/fd")).unwrap();
        open.flatten().any(|file| file.path().read_link().is_ok_and(|path| path.ends_with("film.raw")))
    };
    while claim.try_wait().unwrap().is_none() && !is_hashing(claim.id()) {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let others = ["status".to_owned(), format!("task note {audit} --text meanwhile")].map(|line| team.run(&line));
    let was_still_hashing = claim.try_wait().unwrap().is_none();
    claim.kill().and_then(|()| claim.wait()).unwrap();
    assert!(was_still_hashing && others.iter().all(|ran| ran.code == Some(0)), "{others:?}");
}

/// Version 2.0.0 wrote these records. The title of each piece of work says what happened to it.
#[test]
fn the_verdicts_of_version_2_0_0_are_read_as_they_were_meant() {
    let team = Project::team();
    copy_tree(&fixture("verdicts-2.0.0"), &team.path(&format!("{LAYER}/tasks")));
    let listed = team.json("task list");
    let text = |task: &serde_json::Value, key: &str| task[key].as_str().unwrap().to_owned();
    let ids: BTreeMap<_, _> =
        listed["tasks"].as_array().unwrap().iter().map(|task| (text(task, "title"), text(task, "task_id"))).collect();
    for (title, next) in [
        ("passed", "task ack ID"),
        ("failed", "task rework ID"),
        ("failed, reworked, passed", "task ack ID"),
        ("after the lifted failure", "task declare-impact ID --write-path PATH"),
        ("failed, acknowledged with a reason", ""),
        ("failed late", "task rework ID"),
        ("failed late, kept with a reason", ""),
        ("rejected", "task rework ID"),
        ("rejected, reworked", "task ack ID"),
        ("outsourced, passed", "temporary land ID --evidence WHERE_KNOWLEDGE_WENT"),
        ("outsourced, passed, then failed by an older audit", "temporary rework ID --evidence TEXT"),
    ] {
        assert_eq!(team.next_step(&ids[title]).replace(&ids[title], "ID"), next, "{title}");
    }
    let waiting = &ids["after the late failure"];
    team.ok(&format!("task declare-impact {waiting} --write-path src"));
    team.refused(&format!("task claim {waiting}"), "audit failed");
    team.ok(&format!("task ack {} --reason 'Good enough' {AS_LEAD}", ids["failed late"]));
    team.ok(&format!("task claim {waiting}"));

    // Its audit is sent back, and the failure stands until that has passed.
    let work = &ids["failed, reworked"];
    let again = team.next_step(work).replace("TEXT", "again");
    let audit = again.split(' ').nth(2).unwrap();
    team.ok(&format!("{again} {AS_LEAD}"));
    team.refused(&format!("task ack {work} {AS_LEAD}"), "audit failed");
    team.audit(audit, "pass");
    team.ok(&format!("task ack {work} {AS_LEAD}"));

    team.write("src/app.txt", "v2\n");
    assert_eq!(team.review_of(&ids["passed"]), "out_of_date");
}
