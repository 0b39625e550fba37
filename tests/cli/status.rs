//! `status`: one screen for the owner.

use std::fs;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::{AS_LEAD, LAYER, Project, field, fixture, task_path};

const PROPOSAL: &str = "task propose --actor dev/dev-1 --department design --title Icons --details d \
                        --acceptance-exit e --failure-path f";

/// One key of each item in a section.
#[track_caller]
fn column(project: &Project, section: &str, key: &str) -> Value {
    let status = project.json(&format!("status --section {section}"));
    status["sections"][section]["items"].as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// The row of a section that holds `words`.
#[track_caller]
fn row(project: &Project, section: &str, words: &str) -> String {
    let screen = project.ok(&format!("status --section {section}"));
    let found = screen.lines().find(|line| line.contains(words));
    found.unwrap_or_else(|| panic!("no {words} in\n{screen}")).to_owned()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}

#[cfg(debug_assertions)]
fn at(project: &mut Project, time: &str) {
    project.set_env("AGENT_TEAM_TEST_NOW", &format!("2027-{time}Z"));
}

#[cfg(debug_assertions)]
#[test]
fn it_says_who_does_what_since_when_and_changes_nothing() {
    let mut project = Project::team();
    project.ok("scaffold . --add-roles data");
    at(&mut project, "03-01T09:00");
    let id = project.claimed("dev", "");
    let unseen = project.enqueue("data", "");
    at(&mut project, "03-01T11:30");
    project.ok(&format!("task note {id} --text 'Half of it\nworks'"));
    let before = project.files();
    let expected = format!(
        "project · 2 open\n\nWaiting on you (1)\n\
         \x20 data  open its session  Tell data: {unseen} is new: agent-team task claim {unseen}\n\nDepartments (5)\n\
         \x20 lead                              idle\n\
         \x20 dev     {id}  2h  working              Export · Half of it works\n\
         \x20 design                            idle\n\
         \x20 test                              idle\n\
         \x20 data                              no session, 1 ready\n"
    );
    assert_eq!(project.ok("status"), expected);
    assert!(project.files() == before);
}

#[test]
fn it_names_a_departments_expert() {
    let project = Project::team();
    let package = crate::support::quote(fixture("experts/changelog-editor"));
    project.ok(&format!("expert use {package} --department dev --evidence yes {AS_LEAD}"));
    let title = project.json("session show")["departments"]["dev"]["experts"][0]["title"].clone();
    assert_holds(&row(&project, "departments", "dev"), &[title.as_str().unwrap()]);
}

#[test]
fn each_kind_of_thing_waits_on_the_user_until_it_is_settled() {
    let project = Project::team();
    let tried = project.completed("dev", "");
    project.ok(&format!("task trial {tried} --evidence 'Open the export' {AS_LEAD}"));
    project.ok(&format!("task ack {tried} --reason 'The trial can follow' {AS_LEAD}"));
    let asked = project.claimed("dev", "");
    project.ok(&format!("task wait {asked} --for user --reason 'Commas or tabs?'"));
    let gated = project.enqueue("design", "--authorization-state user_required");
    project.ok("session takeover --department test --thread-id test-2 --evidence 'the user said so'");

    assert_eq!(column(&project, "user", "kind"), json!(["question", "authorization", "trial", "archive"]));
    assert_eq!(column(&project, "user", "task_id"), json!([asked, gated, tried, null]));
    assert_holds(&project.ok("status"), &["Waiting on you (4)", "Commas or tabs?", "Open the export", "test-1"]);
    assert_eq!(
        column(&project, "user", "detail")[1],
        "Export the month as CSV",
        "the default confirmation would say that none is needed"
    );
    assert_eq!(column(&project, "blocked", "task_id"), json!([]));

    project.ok(&format!("task answer {asked} --text Commas"));
    project.ok(&format!("task authorize {gated} --state user_confirmed --evidence yes {AS_LEAD}"));
    project.ok(&format!("task trial {tried} --state accepted --evidence fine {AS_LEAD}"));
    project.ok("session record-archive --evidence 'host=app thread_id=test-1 archived=true'");
    assert_holds(&row(&project, "questions", &asked), &["answered", "Commas"]);
    // In manual mode it is still the user who tells the two departments.
    assert_eq!(column(&project, "user", "kind"), json!(["relay", "relay"]));
    assert_holds(&row(&project, "user", "Tell design"), &[&format!("agent-team task claim {gated}")]);
    project.ok(&format!("task resume {asked}"));
    project.ok(&format!("task claim {gated}"));
    assert_holds(&project.ok("status"), &["Nothing waits on you."]);
}

#[test]
fn questions_between_departments_proposals_and_a_freeze_show() {
    let project = Project::team();
    let asked = project.claimed("dev", "");
    project.ok(&format!("task wait {asked} --for design --reason 'Which blue?'"));
    let proposal = field(&project.ok(PROPOSAL), 1);
    project.ok(&format!("task freeze-new-work --evidence 'Data loss in the field' {AS_LEAD}"));
    assert_holds(&row(&project, "questions", &asked), &["asks design", "Which blue?"]);
    assert_holds(&row(&project, "proposals", &proposal), &["from dev", "Icons"]);
    assert_holds(&project.ok("status"), &["New work is frozen", "Data loss in the field", "lift or keep the freeze"]);
}

#[cfg(debug_assertions)]
#[test]
fn a_result_shows_its_wait_its_review_and_when_that_is_out_of_date() {
    let mut project = Project::team();
    at(&mut project, "03-01T09:00");
    let work = project.completed("dev", "");
    let audit = project.enqueue("test", &format!("--reviews {work}"));
    assert_holds(&row(&project, "results", &work), &["audit pending"]);
    project.audit(&audit, "pass");
    at(&mut project, "04-05T09:00");
    assert_holds(&row(&project, "results", &work), &["35d", "audit passed"]);
    project.write("src/app.txt", "v2\n");
    assert_holds(&row(&project, "results", &work), &["audit out of date"]);
    assert_holds(&row(&project, "results", &audit), &["verdict: pass", "audit out of date"]);
}

#[test]
fn acknowledged_work_that_then_fails_its_audit_stays_until_somebody_acts() {
    let project = Project::team();
    let judge = |work: &str, decision: &str| {
        let audit = project.enqueue("test", &format!("--reviews {work}"));
        project.audit(&audit, decision);
        (project.run(&format!("task ack {audit} {AS_LEAD}")).stderr, audit)
    };
    let listed = || column(&project, "results", "task_id");
    let fail = || {
        let work = project.acknowledged("dev", "");
        let (warning, audit) = judge(&work, "fail");
        assert_holds(&warning, &[&format!("TASK_FAILURE_STANDS | {work}"), &format!("task ack {audit} --reason")]);
        assert_eq!(listed(), json!([work]));
        (work, audit)
    };

    let (work, audit) = fail();
    // Neither a change to its files nor the loss of the cache is an answer.
    project.write("src/app.txt", "v2\n");
    fs::remove_dir_all(project.path(&format!("{LAYER}/.locks"))).unwrap();
    for _cold_then_warm in 0..2 {
        assert_holds(&row(&project, "results", &work), &["acknowledged, audit failed", &audit]);
    }
    project.ok(&format!("task ack {work} {AS_LEAD}"));
    assert_eq!(listed(), json!([work]), "a repeat without a reason settles nothing");
    project.ok(&format!("task ack {audit} --reason 'Mended by another task' {AS_LEAD}"));
    assert_eq!((listed(), &project.task(&audit)["verdict"]["decision"]), (json!([]), &json!("fail")));

    project.ok(&format!("task ack {} --reason 'It may stand' {AS_LEAD}", fail().0));
    assert_eq!(listed(), json!([]));

    judge(&fail().0, "pass");
    assert_eq!(listed(), json!([]));

    let (work, _) = fail();
    project.ok(&format!("task rework {work} --reason again {AS_LEAD}"));
    assert_eq!(listed(), json!([]));
}

#[test]
fn a_failure_that_the_lead_weighed_on_acknowledging_does_not_stay() {
    let project = Project::team();
    let [weighed, unseen] = [(); 2].map(|()| project.completed("dev", ""));
    let [early, late] = [&weighed, &unseen].map(|work| project.enqueue("test", &format!("--reviews {work}")));
    project.audit(&early, "fail");
    project.ok(&format!("task ack {weighed} {unseen} --reason 'It has to ship' {AS_LEAD}"));
    project.audit(&late, "fail");
    project.ok(&format!("task ack {early} {late} --reason 'The first was weighed' {AS_LEAD}"));
    assert_eq!(column(&project, "results", "task_id"), json!([unseen]));
}

#[test]
fn a_blocked_task_says_what_became_of_its_dependency() {
    let project = Project::team();
    let after = |id: &str| project.enqueue("design", &format!("--after {id}"));
    let [pending, abandoned, lost] = [(); 3].map(|()| project.enqueue("dev", ""));
    let (sent_back, failed) = (project.completed("dev", ""), project.enqueue("test", ""));
    let waiting = [&abandoned, &failed, &lost, &sent_back, &pending].map(|id| after(id));
    project.ok(&format!("task resolve {abandoned} --state abandoned --reason no --evidence said {AS_LEAD}"));
    project.ok(&format!("task rework {sent_back} --reason again {AS_LEAD}"));
    project.audit(&failed, "fail");
    project.lose(&task_path(&lost));

    let words = ["dependency abandoned", "failed its audit", "dependency unknown", "sent back", "not done yet"];
    for ((id, other), words) in waiting.iter().zip([&abandoned, &failed, &lost, &sent_back, &pending]).zip(words) {
        let section = if [&sent_back, &pending].contains(&other) { "planned" } else { "blocked" };
        assert_holds(&row(&project, section, id), &[other, words]);
    }
    let listed = column(&project, "blocked", "task_id");
    assert!(waiting[..3].iter().all(|dead| listed.as_array().unwrap()[..3].contains(&json!(dead))), "{listed}");
}

#[cfg(debug_assertions)]
#[test]
fn a_task_goes_stale_after_a_week_without_news() {
    let mut project = Project::team();
    at(&mut project, "03-01T09:00");
    let (quiet, noted) = (project.claimed("dev", ""), project.claimed("design", ""));
    at(&mut project, "03-08T08:59");
    assert_eq!(column(&project, "stale", "task_id"), json!([]));
    project.ok(&format!("task note {noted} --text 'Still at it'"));
    at(&mut project, "03-08T09:00");
    assert_eq!(column(&project, "stale", "task_id"), json!([quiet]));
}

#[test]
fn an_unfinished_or_failed_switch_shows_with_its_cause() {
    let project = Project::team();
    project.ok("session begin-switch --department dev --reason 'the user asked'");
    assert_holds(&row(&project, "switches", "dev-1"), &["no new session yet", "handover: it is unfilled"]);
    project.ok("session mark --department dev --step failed --evidence 'The host refused'");
    assert_holds(&row(&project, "switches", "dev-1"), &["switch failed", "The host refused"]);
}

#[test]
fn damaged_records_and_double_claims_are_named_and_the_rest_still_shows() {
    let project = Project::team();
    let (held, broken) = (project.claimed("dev", ""), project.enqueue("design", ""));
    let twin = project.multiply(&held, 1).remove(0);
    project.write(&task_path(&broken), "{\"task_id\":");
    project.lose(&format!("{LAYER}/dispatch-control.json"));
    assert_holds(&row(&project, "problems", "double claim"), &[&held, &twin]);
    assert_holds(&row(&project, "problems", &broken), &["damaged"]);
    assert_holds(&project.ok("status"), &["Records that need repair (3)", "dispatch-control.json", "working"]);
}

#[test]
fn an_outsourced_task_shows_its_stage() {
    let (project, id) = crate::board::with_outsourced_task();
    assert_holds(&row(&project, "outsourced", &id), &["待统筹接收"]);
}

#[cfg(debug_assertions)]
#[test]
fn a_clogged_team_fits_sixty_lines_and_each_cut_leads_to_the_rest() {
    let roles = "lead do research planning product design dev data auto content growth review test security finance";
    let mut project = Project::team_with("--language en", &roles.split(' ').collect::<Vec<_>>());
    at(&mut project, "03-01T09:00");
    let blocked = project.claimed("dev", "");
    project.ok(&format!("task block {blocked} --reason 'No access'"));
    let asking = project.claimed("data", "");
    project.ok(&format!("task wait {asking} --for dev --reason 'Which table?'"));
    let samples = [
        (project.acknowledged("dev", ""), 9_999),
        (blocked, 499),
        (project.enqueue("do", ""), 49),
        (project.enqueue("do", "--authorization-state user_required --confirmation Costly"), 39),
        (project.completed("design", ""), 39),
        (field(&project.ok(PROPOSAL), 1), 39),
        (asking, 39),
    ];
    project.ok("session begin-switch --department auto --reason 'the user asked'");
    project.ok(&format!("task freeze-new-work --evidence Stop {AS_LEAD}"));
    samples.iter().for_each(|(id, copies)| drop(project.multiply(id, *copies)));
    (0..30).for_each(|number| project.write(&task_path(&format!("TASK-20250101-{number:06}")), "{"));
    at(&mut project, "04-01T09:00");

    let (screen, status) = (project.ok("status"), project.json("status"));
    assert!(screen.lines().count() <= 60, "{screen}");
    assert_eq!(status["sections"]["departments"]["items"].as_array().unwrap().len(), 15);
    let section = &status["sections"]["blocked"];
    let (shown, more) = (section["items"].as_array().unwrap().len(), section["more"].as_str().unwrap());
    assert_eq!(section["total"], 500);
    assert_holds(&screen, &["Blocked (500)", &format!("{} more: {more}\n", 500 - shown)]);
    assert_eq!(project.ok(more.strip_prefix("agent-team ").unwrap()).matches("No access").count(), 500);

    for columns in [44, 80] {
        project.set_env("COLUMNS", &columns.to_string());
        let narrow = project.ok("status");
        assert!(narrow.lines().count() <= 60 && narrow.lines().all(|line| line.width() <= columns), "{narrow}");
    }
}

#[test]
fn wide_characters_are_aligned_and_never_cut_in_two() {
    let mut project = Project::team_with("", &["lead", "growth", "dev", "test"]);
    let title = "账本👨‍👩‍👧导出".repeat(12);
    let ids = ["growth", "dev"].map(|department| project.claimed(department, &format!("--title {title}")));
    for columns in [30, 41, 42, 43, 77, 80, 125] {
        project.set_env("COLUMNS", &columns.to_string());
        let screen = project.ok("status");
        assert!(screen.lines().all(|line| line.width() <= columns), "{screen}");
        assert_eq!(screen.matches('👨').count(), screen.matches('👧').count(), "{screen}");
        let start = |id: &String| screen.lines().find_map(|line| Some(line[..line.find(&id[14..])?].width())).unwrap();
        assert_eq!(start(&ids[0]), start(&ids[1]), "{screen}");
    }
    assert_eq!(column(&project, "departments", "title")[1], title);
}

#[test]
fn only_a_terminal_gets_colour_and_a_record_cannot_add_its_own() {
    let mut project = Project::team();
    let id = project.claimed("dev", "");
    project.write(&task_path(&id), project.read(&task_path(&id)).replace("\"Export\"", "\"Ex\\u001b[2Jport\""));
    assert!(!project.ok("status").contains('\x1b'));
    project.set_env("CLICOLOR_FORCE", "1");
    let coloured = project.ok("status");
    assert!(coloured.contains("\x1b[32mNothing waits on you.") && !coloured.contains("\x1b[2J"), "{coloured:?}");
}

#[cfg(debug_assertions)]
#[test]
fn a_lived_in_layer_shows_its_forgotten_task_and_its_unread_verdict() {
    let mut project = Project::from_fixture("layer-1.4.10-lived-in");
    project.ok("scaffold . --upgrade-collaboration");
    project.set_env("AGENT_TEAM_TEST_NOW", "2026-06-25T23:00+08:00");
    assert_holds(&row(&project, "stale", "381452"), &["阻断"]);
    assert_holds(&row(&project, "results", "B2C749"), &["结论：不通过", "36天"]);
}
