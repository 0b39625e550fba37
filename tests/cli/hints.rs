//! Agents run whatever a hint or a next step says, so it must work as printed, from where they are.

use serde_json::json;

use crate::support::{AS_LEAD, LAYER, Project, quote};

/// The first of our commands in a refusal's hint or a finding's remedy, without the program's name.
fn offered(output: &str, label: &str) -> String {
    let line = output.split_once(label).unwrap().1.lines().next().unwrap();
    line.split_once("agent-team ").unwrap().1.to_owned()
}

#[test]
fn a_command_within_a_hint_names_the_project_too() {
    let team = Project::team();
    let (id, root) = (team.claimed("dev", ""), quote(team.path("")));
    let refusal = team.refused(
        &format!("-C {root} task authorize {id} --state user_required --evidence ask {AS_LEAD}"),
        "is claimed",
    );
    let release = team.command(&offered(&refusal, "hint:")).current_dir(team.outside()).output().unwrap();
    assert!(release.status.success(), "{refusal}");
    assert_eq!(team.task(&id)["execution_state"], "queued");
}

#[test]
fn a_repair_runs_from_the_subfolder_in_which_it_was_offered() {
    let team = Project::team();
    let in_src = |line: &str| {
        let ran = team.command(line).current_dir(team.path("src")).output().unwrap();
        (ran.status.success(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
    };
    team.lose(&format!("{LAYER}/routing.md"));
    assert!(in_src(&offered(&in_src("doctor").1, "remedy:")).0);
    assert!(team.path(&format!("{LAYER}/routing.md")).is_file());

    team.lose(&format!("{LAYER}/protocol.json"));
    let (succeeded, preview) = in_src(&offered(&in_src("status").1, "hint:"));
    assert!(succeeded && preview.contains("protocol.json"), "{preview}");
}

#[test]
fn show_offers_no_step_that_a_freeze_or_other_work_would_refuse() {
    let team = Project::team();
    let next = |id: &str| team.json(&format!("task show {id}"))["next"].clone();
    let (done, queued) = (team.completed("design", ""), team.enqueue("dev", ""));
    assert_eq!(next(&queued), json!([format!("agent-team task claim {queued}")]));
    let held = team.claimed("dev", "");
    assert_eq!(next(&queued), json!([format!("agent-team task show {held}")]));

    team.ok(&format!("task block {held} --reason data"));
    team.ok(&format!("task freeze-new-work --evidence stop {AS_LEAD}"));
    assert_eq!(next(&queued), json!([]));
    let answer = format!(" --text TEXT --shown {}", &agent_team::model::ids::sha256("data")[..8]);
    let steps = [("answer", answer.as_str()), ("wait", " --for user --reason TEXT"), ("release", "")];
    assert_eq!(next(&held), json!(steps.map(|(name, flags)| format!("agent-team task {name} {held}{flags}"))));
    assert_eq!(next(&done), json!([format!("agent-team task ack {done}")]));
}

#[test]
fn show_offers_the_review_to_read_until_it_has_passed() {
    let team = Project::team();
    let made = team.completed("dev", "");
    let audit = team.enqueue("test", &format!("--reviews {made}"));
    let first = || team.json(&format!("task show {made}"))["next"][0].clone();
    assert_eq!(first(), format!("agent-team task show {audit}"));
    team.audit(&audit, "pass");
    assert_eq!(first(), format!("agent-team task ack {made}"));
}

#[test]
fn an_audit_finds_the_folder_for_its_report_after_a_clone() {
    let team = Project::team();
    let reports = team.path(&format!("{LAYER}/departments/test/reports"));
    std::fs::remove_dir(&reports).unwrap();
    team.claimed("test", "");
    assert!(reports.is_dir());
}

#[test]
fn a_step_that_withdraws_a_question_says_so() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    for step in ["resume", "release"] {
        team.ok(&format!("task wait {id} --for user --reason 'Which format?'"));
        let ran = team.run(&format!("task {step} {id}"));
        assert!(ran.stderr.contains("TASK_QUESTION_WITHDRAWN | user had not answered: Which format?"), "{ran:?}");
    }
}

#[test]
fn a_refused_step_does_not_say_that_it_withdrew_a_question() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    team.ok(&format!("task wait {id} --for user --reason 'Which format?'"));
    team.claimed("dev", "");
    let refusal = team.refused(&format!("task resume {id}"), "already working");
    assert!(!refusal.contains("TASK_QUESTION_WITHDRAWN"), "{refusal}");
}
