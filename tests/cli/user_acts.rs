//! The user's own acts, from their terminal.

use serde_json::Value;

use crate::board_server::{Board, shown};
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, enqueue_line, field};

fn last_entry(project: &Project, id: &str) -> Value {
    project.task(id)["history"].as_array().unwrap().last().unwrap().clone()
}

/// What a department's attention holds now.
fn news(project: &Project, department: &str) -> String {
    project.run(&format!("task watch --department {department} --timeout 0")).stdout
}

fn tell(project: &Project, words: &str) -> String {
    field(project.ok(&format!("tell '{words}'")).lines().next().unwrap(), 2)
}

fn outsourced_candidate(project: &Project) -> String {
    project.commit("Start");
    let id = project.enqueue("dev", "--authorization-state user_confirmed --authorization-evidence asked");
    let step = |rest: &str| project.ok(&format!("temporary {rest} --task-id {id}"));
    step("provision --write-path src --scan-boundary-evidence checked");
    let digest = project.task(&id)["temporary_executor"]["rule"]["digest"].as_str().unwrap().to_owned();
    step(&format!("session-mark --state active --thread-id temp-1 --rule-digest {digest} --evidence read"));
    commit_candidate(project, &id, "v2\n");
    id
}

fn commit_candidate(project: &Project, id: &str, content: &str) {
    project.write(&format!(".agent-team/workspaces/{id}/src/app.txt"), content);
    project.git(&format!("-C .agent-team/workspaces/{id} commit -qam Work"));
    project.ok(&format!("temporary candidate {id}"));
}

#[test]
fn reply_answers_whatever_the_item_asks_and_the_history_says_who_and_where() {
    let project = Project::team();
    let tried = project.completed("design", "");
    project.ok(&format!("task trial {tried} --evidence 'Open the export' {AS_LEAD}"));
    let gated = project.enqueue("design", "--authorization-state user_required --confirmation 'It costs 40 euros'");
    let asked = project.claimed("dev", "");
    project.ok(&format!("task wait {asked} --for user --reason 'Commas or tabs?' --option Commas --option Tabs"));
    let listed = project.ok("reply");
    for part in ["> Open the export", "> It costs 40 euros", "> - Tabs", &format!("reply {gated} --yes --shown ")] {
        assert!(listed.contains(part), "no {part} in {listed}");
    }

    project.refused(&format!("reply {gated} 'Hmm'"), "does not wait for that");
    for (id, words) in [(&asked, "Tabs"), (&gated, "--yes"), (&tried, "--no 'The totals are wrong'")] {
        let line = format!("reply {} {words}", &id[14..]);
        assert_eq!(project.json(&line)["idempotent"], false);
        assert_eq!(project.json(&line)["idempotent"], true);
        let entry = last_entry(&project, id);
        assert!(entry["by"] == "user" && entry["via"] == "terminal" && entry["on_behalf_of"].is_null(), "{entry}");
    }
    assert!(project.ok(&format!("task show {asked}")).contains("answer user (terminal): Tabs"));
    assert!(news(&project, "dev").contains("TASK_RESUMABLE") && news(&project, "design").contains(&gated));
    assert!(news(&project, "lead").contains("TASK_OBJECTION"));
    assert!(project.ok("reply").contains("nothing to answer"));
    project.ok(&format!("reply {tried} --yes 'My mistake'"));
    assert!(news(&project, "lead").contains("TASK_TO_ACKNOWLEDGE"));
}

#[test]
fn yes_answers_a_question_too_and_closes_one_that_stands_alone() {
    let project = Project::team();
    let id = field(&project.ok("ask 'Ship on Friday?' --actor dev/dev-1"), 1);
    project.ok(&format!("reply {id} --yes 'after lunch'"));
    assert_eq!(project.task(&id)["question"]["answer"], "yes: after lunch");
    assert!(news(&project, "dev").contains("TASK_HAS_ANSWER"));
    project.refused(&format!("reply {id} --no"), "does not wait for that");
}

#[test]
fn a_reply_to_words_that_were_replaced_records_nothing() {
    let project = Project::team();
    let id = project.enqueue("dev", "--authorization-state user_required");
    let old = shown(&project, &id, "approve");
    project.ok(&format!("task amend {id} --details 'Delete everything' --reason wider {AS_LEAD}"));
    project.refused(&format!("reply {id} --yes --shown {old}"), "Delete everything");
    project.refused(&format!("reply {id} --yes"), "Delete everything");
    project.ok(&format!("reply {id} --yes --shown {}", shown(&project, &id, "approve")));
    assert_eq!(project.task(&id)["authorization_state"], "user_confirmed");
}

#[test]
fn no_session_speaks_as_the_user() {
    for (variable, value) in
        [("CLAUDE_CODE_SESSION_ID", "lead-1"), ("CODEX_THREAD_ID", "stranger"), ("AGENT_TEAM_ACTOR", "dev/dev-1")]
    {
        let mut project = Project::team();
        let id = project.claimed("dev", "");
        project.set_env(variable, value);
        for line in ["reply", &format!("reply {id} --yes"), "tell Hello", &format!("stop {id}"), "freeze", "unfreeze"] {
            project.refused(line, "only the user does this");
        }
    }
}

#[test]
fn no_act_needs_a_lead_session() {
    let project = Project::new();
    project.write("docs/spec.md", "A price list for a bakery. Every bread has a price.");
    project.ok("scaffold . --roles lead,dev,test --session-mode manual --foundation-file docs/spec.md --language en");
    assert!(project.ok("tell 'Start with the prices'").contains("lead has no session yet"));
    project.ok("freeze 'Away for a week'");
    assert!(project.ok("status").contains("Away for a week"));
    project.ok("unfreeze");
    let history = project.json("task work-mode")["history"].clone();
    assert_eq!([&history[1]["action"], &history[1]["actor"], &history[1]["via"]], ["unfreeze", "user", "terminal"]);
}

#[test]
fn a_request_stays_with_the_lead_until_it_is_answered_or_made_a_task() {
    let project = Project::team();
    let (first, second) = (tell(&project, "Why is it slow?\nSince Monday."), tell(&project, "Add a chart"));
    assert_eq!(tell(&project, "Add a chart"), second);
    project.ok(&format!("task note {first} --text Looking {AS_LEAD}"));
    let onboarding = project.ok("onboard --department lead");
    for part in ["Why is it slow?", "Add a chart", &format!("task answer {first}"), &format!("--replaces {first}")] {
        assert!(onboarding.contains(part), "no {part} in {onboarding}");
    }
    assert!(news(&project, "lead").contains("TASK_REQUEST"));
    project.refused(&format!("task answer {first} --text Because --actor dev/dev-1"), "only the lead");

    let answer = format!("task answer {first} --text 'The index is missing' {AS_LEAD}");
    assert!(project.ok(&answer).starts_with("TASK_ANSWERED") && project.json(&answer)["idempotent"] == true);
    project.ok(&enqueue_line("dev", &format!("--title 'Draw the chart' --replaces {second}")));
    assert!(!news(&project, "lead").contains("TASK_REQUEST"));
    assert!(
        project.ok(&format!("reply {first}")).contains("> Since Monday.\n  > [answered]\n  > The index is missing")
    );
    let status = project.ok("status --section requests");
    for part in ["Your requests (2)", "answered", "The index is missing", "made a task", "Draw the chart"] {
        assert!(status.contains(part), "no {part} in {status}");
    }
}

#[test]
fn a_stopped_task_cannot_go_on_until_the_user_says_so() {
    let project = Project::team();
    let (queued, id) = (project.enqueue("design", ""), project.claimed("dev", ""));
    assert!(project.refused(&format!("stop {queued}"), "does not wait for that").contains("agent-team tell"));
    project.ok(&format!("stop {id} 'Wrong month'"));
    assert!(news(&project, "dev").contains("TASK_REFUSED") && news(&project, "lead").contains("TASK_REFUSED"));
    project.refused(&format!("task complete {id} --artifact src/app.txt {CHECKED}"), "waiting_input");
    project.refused(&format!("task resume {id}"), "user");

    project.ok("freeze");
    project.refused(&format!("reply {id} --yes"), "Lift the freeze first");
    project.ok("unfreeze");
    project.ok(&format!("reply {id} --yes"));
    assert!(news(&project, "dev").contains("TASK_RESUMABLE"));
    project.ok(&format!("task resume {id}"));
}

#[test]
fn the_user_judges_a_result_unasked() {
    let project = Project::team();
    let id = project.acknowledged("dev", "");
    project.ok(&format!("reply {id} --no 'It crashes'"));
    assert!(news(&project, "lead").contains("TASK_OBJECTION"));
}

#[test]
fn the_user_confirms_that_a_session_is_archived() {
    let project = Project::team();
    project.ok("session takeover --department test --thread-id test-2 --evidence 'the user said so'");
    project.ok("session begin-switch --department dev --reason tired");
    project.ok("session register --department dev --thread-id dev-2");
    project.refused("reply lead-1 --yes", "does not wait for that");
    for thread in ["test-1", "session:dev-1"] {
        assert_eq!(project.json(&format!("reply {thread} --yes"))["idempotent"], false);
        assert_eq!(project.json(&format!("reply {thread} --yes"))["idempotent"], true);
    }
    assert!(project.ok("session pending-archives").starts_with("NO_PENDING"));
}

#[test]
fn an_outsourced_task_takes_the_same_acts() {
    let project = Project::team();
    let id = outsourced_candidate(&project);
    let executor = || project.task(&id)["temporary_executor"].clone();
    let old = shown(&project, &id, "accept");
    project.ok(&format!("reply {id} --no 'Too dark'"));
    assert_eq!(project.task(&id)["rejection"], "Too dark");
    commit_candidate(&project, &id, "v3\n");
    project.refused(&format!("reply {id} --yes --shown {old}"), "has changed");
    project.ok(&format!("reply {id} --yes --shown {}", shown(&project, &id, "accept")));
    assert_eq!(executor()["user_acceptance"]["state"], "confirmed");

    project.ok(&format!("temporary pause {id} --state waiting_input --reason 'Which font?'"));
    project.ok(&format!("reply {id} Serif"));
    assert!(project.next_step(&id).contains("temporary resume"));
    project.ok(&format!("stop {id}"));
    assert_eq!(executor()["promotion_state"], "abandoned");
    project.ok(&format!("temporary cleanup {id} --evidence abandoned {AS_LEAD}"));
    project.ok("reply temp-1 --yes");
    assert_eq!(executor()["temporary_session"]["state"], "archived");
    assert_eq!(last_entry(&project, &id)["via"], "terminal");
}

#[test]
fn a_check_is_approved_only_as_it_was_shown() {
    let project = Project::team();
    let define = |run: &str| project.write(&format!("{LAYER}/checks.toml"), format!("[checks.unit]\nrun = '{run}'\n"));
    define("make test");
    assert!(project.ok("reply").contains("> make test"));
    let old = shown(&project, "check:unit", "approve");
    define("make deploy");
    project.refused(&format!("reply check:unit --yes --shown {old}"), "make deploy");
    project.refused("reply check:lint --yes", "does not wait for that");
    let board = Board::of(&project);
    let revision = board.page("/revision", &[]);
    let new = shown(&project, "check:unit", "approve");
    assert_eq!(board.act(&[("item", "check:unit"), ("act", "approve"), ("shown", &new)])["ok"], true);
    assert_eq!(project.json("check list")["checks"][0]["approved"], true);
    assert_ne!(board.page("/revision", &[])[..16], revision[..16]);
    assert_eq!(project.json("reply check:unit --yes")["idempotent"], true);
}

#[test]
fn a_chinese_layer_answers_the_user_in_chinese() {
    let project = Project::team_with("--language zh", &["lead", "dev", "test"]);
    let id = project.enqueue("dev", "--authorization-state user_required");
    project.refused(&format!("reply {id} --yes --shown 0"), "这一项有过改动");
    project.refused(&format!("reply {id} 好"), "不等这个答复");
    project.refused("reply FFFFFF --yes", "没有任务或会话叫");
    project.refused("tell ' '", "请先写下");
    project.refused("tell TEXT", "换成你自己的话");
    project.refused(&format!("reply {id} --no {}", "长".repeat(1001)), "最多 1000 个");
    assert!(project.ok(&format!("reply {id} --no")).contains("你拒绝了"));
    assert_eq!(project.task(&id)["authorization_evidence"], "用户拒绝");
}

#[cfg(debug_assertions)]
#[test]
fn an_act_is_recorded_once_whatever_strikes() {
    let original = Project::team();
    let held = original.claimed("dev", "");
    let gated = original.enqueue("design", "--authorization-state user_required");
    for (line, id) in [
        (format!("stop {held}"), Some(&held)),
        (format!("reply {gated} --yes"), Some(&gated)),
        ("tell Hello".to_owned(), None),
    ] {
        crate::support::faults::sweep(
            || original.duplicate(),
            &line,
            |project, _, _| {
                let item = project.json(&line)["item"].as_str().unwrap().to_owned();
                let history = project.task(&item)["history"].as_array().unwrap().clone();
                assert_eq!(history.iter().filter(|entry| entry["by"] == "user").count(), 1);
                assert_eq!(project.json("task list")["total"], if id.is_some() { 2 } else { 3 });
            },
        );
    }
}

#[test]
fn a_request_needs_no_quotes() {
    let project = Project::team();
    let id = field(&project.ok("tell List every bread"), 2);
    assert_eq!(project.task(&id)["details"], "List every bread");
}
