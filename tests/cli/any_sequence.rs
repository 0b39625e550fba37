//! Whatever commands are accepted, in whatever order, the layer stays sound and every task can still be closed.
//! `tests/rules` runs many more sequences. These check what lies around the rules: the cache and the printed commands.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, copy_tree, enqueue_line, field, quote};

const DEPARTMENTS: [&str; 3] = ["dev", "test", "lead"];
const CLOSING: &str = "--reason r --evidence e --actor lead/lead-1";

/// One command about the task `id`. Most are refused in most states, which is part of the test.
fn command(team: &Project, choice: usize, id: &str, other: &str, department: &str) -> String {
    let propose = || enqueue_line(department, &format!("--after {other}")).replace("enqueue", "propose");
    let complete = |decision: &str| {
        let report = quote(team.audit_report(id, decision, ""));
        format!(
            "task complete {id} --artifact {report} --report {report} {CHECKED} --expected-revision {}",
            team.task(id)["revision"]
        )
    };
    match choice {
        0 => enqueue_line(department, "--authorization-state user_confirmed --authorization-evidence yes"),
        1 => enqueue_line(department, &format!("--after {id}")),
        2 => enqueue_line("test", &format!("--reviews {id}")),
        3 => enqueue_line(department, &format!("--replaces {id} --after {other}")),
        36 => enqueue_line(department, "--review-by test"),
        4 => propose(),
        5 => format!("task accept {id} {AS_LEAD}"),
        6 => format!("task block {id} --on {other}"),
        7 => format!("task wait {id} --for {department} --reason why"),
        8 => format!("task answer {id} --text because"),
        9 => format!("task resume {id}"),
        10 => format!("task release {id}"),
        11 => format!("task rework {id} --reason again {AS_LEAD}"),
        12 => format!("task amend {id} --title {other} --reason r {AS_LEAD}"),
        13 => format!("task amend {id} --after {other} --department {department} --reason r {AS_LEAD}"),
        14 => format!("task authorize {id} --state user_rejected --evidence no {AS_LEAD}"),
        15 => format!("task authorize {id} --state user_confirmed --evidence yes {AS_LEAD}"),
        16 => format!("task resolve {id} --state rejected_by_user {CLOSING}"),
        17 => format!("task supersede {id} --replacement-task {other} {CLOSING}"),
        18 => format!("task trial {id} --evidence try {AS_LEAD}"),
        19 => format!("task note {id} --text so-far"),
        20 => format!("task declare-impact {id} --write-path src"),
        21 => format!("task freeze-new-work --evidence full {AS_LEAD}"),
        22..=24 => format!("task unfreeze-new-work --user-confirmation go {AS_LEAD}"),
        25 => complete("fail"),
        26..=29 => complete("pass"),
        30..=32 => format!("task ack {id} --reason anyway {AS_LEAD}"),
        33..=35 => format!("task next --department {department} --claim"),
        _ => format!("task claim {id}"),
    }
}

/// What the reports say, without the times that they give.
fn reports(team: &Project, ids: &[String]) -> Vec<String> {
    let watches =
        DEPARTMENTS.iter().map(|department| format!("task watch --department {department} --timeout 0 --json"));
    let shows = ids.iter().map(|id| format!("task show {id} --json"));
    let mut reports: Vec<_> =
        watches.chain(shows).chain(["task list".into()]).map(|line| team.run(&line).stdout).collect();
    for section in team.json("status")["sections"].as_object().unwrap().values() {
        let items = section["items"].as_array().unwrap().iter();
        reports.extend(items.map(|item| format!("{} {} {}", item["task_id"], item["flags"], item["detail"])));
    }
    reports
}

/// A copy of the project that has no cache.
fn without_cache(team: &Project) -> Project {
    let copy = Project::new();
    copy_tree(&team.root, &copy.root);
    std::fs::remove_dir_all(copy.path(&format!("{LAYER}/.locks"))).unwrap();
    copy
}

/// The next command that is printed for anybody, with the session that is to run it.
fn printed_step(team: &Project) -> Option<(String, &'static str)> {
    for department in DEPARTMENTS {
        let watched = team.run(&format!("task watch --department {department} --timeout 0")).stderr;
        if let Some(step) = watched.lines().find_map(|line| line.strip_prefix("NEXT | ")) {
            return Some((step.to_owned(), department));
        }
    }
    let status = team.json("status --section user");
    let first = &status["sections"]["user"]["items"][0];
    match first["next"][0].as_str() {
        Some(step) => Some((step.to_owned(), "lead")),
        None if status["frozen"].is_null() => None,
        None => Some(("agent-team task unfreeze-new-work --user-confirmation USER_MESSAGE".to_owned(), "lead")),
    }
}

/// Runs the printed commands, each with its placeholders filled in, until none is left.
fn follow_printed_steps(team: &Project) {
    for _ in 0..300 {
        let Some((step, department)) = printed_step(team) else { return };
        let words: Vec<_> = step.split(' ').skip(1).collect();
        let fill = |word: &&str| match *word {
            "TEXT" | "USER_MESSAGE" => "'As we said'".to_owned(),
            "PATH" => "src/app.txt".to_owned(),
            "PASS_OR_FAIL" => "pass".to_owned(),
            word => word.to_owned(),
        };
        let line = words.iter().map(fill).collect::<Vec<_>>().join(" ");
        let ran = team.command(&line).env("CLAUDE_CODE_SESSION_ID", format!("{department}-1")).output().unwrap();
        assert!(ran.status.success(), "{department}: {line}\n{}", String::from_utf8_lossy(&ran.stderr));
    }
    panic!("the printed steps do not end the project:\n{}", team.ok("status"));
}

proptest! {
    #![proptest_config(Config { cases: 20, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, max_shrink_iters: 40, ..Config::default() })]

    #[test]
    #[ignore = "slow; .ci/run runs it"]
    fn no_sequence_leaves_damage_or_a_task_that_cannot_be_closed(
        steps in prop::collection::vec((0..40_usize, 0..4_usize, 0..8_usize, 0..3_usize), 80),
    ) {
        let team = Project::team_with("--language en", &["lead", "dev", "test"]);
        let mut ids = vec![team.enqueue("dev", ""), team.enqueue("test", "")];
        for (choice, first, second, department) in steps {
            let recent = |back: usize| &ids[ids.len() - 1 - back % ids.len()];
            let line = command(&team, choice, recent(first), recent(second), DEPARTMENTS[department]);
            let before = team.files();
            let ran = team.run(&line);
            if ran.code != Some(0) {
                let explained = ran.code == Some(2) && !ran.stderr.contains("would be invalid");
                prop_assert!(explained && team.files() == before, "{line}: {ran:?}");
            } else if ["TASK_ENQUEUED", "TASK_PROPOSED"].contains(&field(&ran.stdout, 0).as_str()) {
                ids.push(field(&ran.stdout, 1));
            }
        }
        // `doctor` trusts no cache, so it also shows that the cached view wrote the right inboxes.
        prop_assert!(!team.ok("doctor").contains("wrong_derived_file"));

        let copy = without_cache(&team);
        prop_assert_eq!(reports(&team, &ids), reports(&copy, &ids));

        // The project ends if everybody does what they are told.
        follow_printed_steps(&team);
        prop_assert_eq!(&team.json("status")["open"], 0);
        prop_assert_eq!(reports(&team, &ids), reports(&without_cache(&team), &ids));
        team.ok("doctor");

        // It also ends if the lead closes everything.
        let team = copy;
        for task in team.json("task list --open")["tasks"].as_array().unwrap() {
            let id = task["task_id"].as_str().unwrap();
            if task["execution_state"] == "claimed" {
                team.ok(&format!("task release {id}"));
            }
            match task["execution_state"] == "completed" {
                true => team.ok(&format!("task ack {id} --reason anyway {AS_LEAD}")),
                false => team.ok(&format!("task resolve {id} --state abandoned {CLOSING}")),
            };
        }
        prop_assert_eq!(team.ok("task list --open"), "NO_TASKS\n");
        team.ok("doctor");
    }
}
