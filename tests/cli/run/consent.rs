//! No user speaks in a session under `run`, so it cannot record their word.

use super::*;

const REFUSED: &str = "no user speaks in this session";

#[test]
fn a_session_can_ask_the_user_and_cannot_answer_for_them() {
    let project = team();
    let consent = project.enqueue("dev", "--authorization-state user_required --authorization-evidence costly");
    let question = project.claimed("dev", "");
    project.ok(&format!("task wait {question} --for user --reason 'Which month?'"));
    let result = project.completed("design", "");
    project.ok(&format!("task trial {result} --evidence 'try it' {AS_LEAD}"));
    project.ok("freeze");
    project.write("../session", r#"{"host": "acp", "thread": "lead-1"}"#);
    let mut project = project;
    project.set_env("AGENT_TEAM_SESSION_FILE", project.path("../session").to_str().unwrap());

    for line in [
        format!("task authorize {consent} --state user_confirmed --evidence yes"),
        format!("task authorize {consent} --state user_rejected --evidence no"),
        format!("task amend {consent} --title Other --reason better --evidence yes"),
        format!("task resolve {consent} --state rejected_by_user --reason no --evidence no"),
        crate::support::enqueue_line("dev", "--authorization-state user_confirmed --authorization-evidence yes"),
        format!("task answer {question} --text May"),
        format!("task trial {result} --state accepted --evidence fine"),
        format!("task trial {result} --state rejected --evidence bad"),
        "task unfreeze-new-work --user-confirmation yes".to_owned(),
        "session begin-switch --department lead --reason asked".to_owned(),
        "session transfer --department dev --evidence asked".to_owned(),
        "run --host codex".to_owned(),
    ] {
        project.refused(&line, REFUSED);
    }
    for line in [format!("reply {consent} --yes"), "unfreeze".to_owned(), "tell more".to_owned()] {
        project.refused(&line, "");
    }
    assert!(project.run("ask 'May I go on?'").stderr.contains("they are asked on the board"));
}

#[test]
fn that_holds_for_its_tools_and_its_shell_on_every_wire() {
    for host in ["claude", "codex", "opencode"] {
        let (project, id) = one_task(json!([
            tool("task_next", json!({"claim": true})),
            tool("task_wait", json!({"for": "user", "reason": "Which month?"})),
            tool("task_answer", json!({"task_id": "{task}", "text": "May"})),
            {"run": "agent-team task answer {task} --text May"},
        ]));
        assert!(
            until_idle(&project, &format!("--host {host}")).contains(&format!("RUN_NEEDS_USER | {id} has a question"))
        );
        assert_eq!(host_file(&project, "results").matches(REFUSED).count(), 2, "{}", host_file(&project, "results"));

        project.host_script(json!([{"do": [tool("task_resume", json!({"task_id": "{task}"})), tool("task_block", json!({"reason": "no data"}))]}]));
        project.ok(&format!("reply {id} May"));
        assert!(until_idle(&project, "").contains("has its answer and can go on"));
    }
}

#[test]
fn a_session_neither_waits_for_work_nor_starts_another_and_what_it_leaves_running_is_not_the_user() {
    let commands = [
        "task watch --department test",
        "session launch --department test --host codex",
        "session notify --department lead {task}",
    ];
    let mut steps = commands.map(|command| json!({"run": format!("agent-team {command}")})).to_vec();
    steps.extend([json!({"run": "AGENT_TEAM_SESSION_FILE=gone agent-team freeze"}), json!("work")]);
    let (project, _) = one_task(steps.into());
    assert_eq!(outcomes(&until_idle(&project, "--acp scripted-agent")), ["progress"]);
    let results = host_file(&project, "results");
    assert!(
        results.matches("is not for a session under run").count() == 3 && results.contains("FREEZE_ERROR"),
        "{results}"
    );
}
