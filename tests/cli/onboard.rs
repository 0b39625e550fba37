//! Onboarding and inboxes keep their byte budgets on any layer.

use crate::support::{AS_LEAD, LAYER, Project};

#[test]
fn a_fresh_layer_onboards_in_one_small_call_that_changes_nothing() {
    for (language, documents) in [
        ("zh", ["上岗引导.md", "岗位说明.md", "交接班文档.md", "收件箱.md"]),
        ("en", ["onboarding.md", "role.md", "handover.md", "inbox.md"]),
    ] {
        for role in ["lead", "do", "review"] {
            let team = Project::team_with(&format!("--language {language}"), &["lead", "do", "review"]);
            let id = team.enqueue(role, "");
            for step in ["claim", "complete"] {
                let before = team.files();
                let text = team.ok(&format!("onboard --department {role}"));
                assert!(text.len() <= 4500 && team.files() == before, "{language} {role}: {} bytes", text.len());
                assert!(documents.map(|name| text.find(&format!("== {name} ==")).unwrap()).is_sorted());
                assert!(
                    text.contains("Export the month as CSV")
                        && text.contains(&format!("\nagent-team task {step} {id}")),
                    "{text}"
                );
                team.ok(&format!("task claim {id} --claimed-by me"));
            }
        }
    }
}

#[test]
fn a_clogged_layer_stays_workable_and_one_command_clears_it() {
    let team = Project::team();
    team.multiply(&team.acknowledged("dev", ""), 9999);
    let blocked = team.claimed("dev", &format!("--title {}", "长".repeat(200)));
    team.ok(&format!("task block {blocked} --reason 'waiting for months'"));
    team.multiply(&blocked, 499);
    team.multiply(&team.enqueue("dev", &format!("--title {}", "题".repeat(200))), 49);
    let held = team.claimed("dev", &format!("--title 'The one in hand' --details {}", "细".repeat(20_000)));
    team.ok(&format!("task note {held} --text 'the latest note'"));
    let section = |name: &str| {
        format!("## {name}\n\n")
            + &(0..600).map(|n| format!("- {name} number {n} with its reasons\n")).collect::<String>()
    };
    team.write(
        &format!("{LAYER}/departments/dev/handover.md"),
        ["Current task", "Settled decisions", "Key files"].map(section).concat(),
    );

    let text = team.ok("onboard --department dev");
    assert!(text.len() <= 9000, "{}", text.len());
    for kept in [
        "The one in hand",
        "the latest note",
        "Settled decisions number 599 ",
        "oversized",
        &format!("agent-team task complete {held}"),
        &format!("the whole is in: agent-team task show {held}"),
        "the whole is in: docs/collaboration/departments/dev/handover.md",
    ] {
        assert!(text.contains(kept), "{kept} in {text}");
    }
    assert!(team.ok("onboard --department lead").len() <= 9000 && team.ok("status").lines().count() <= 60);
    let inbox = team.inbox("dev");
    let folded: usize =
        inbox.lines().filter_map(|line| line.strip_prefix("- _(")?.split(' ').next()?.parse::<usize>().ok()).sum();
    assert!(inbox.len() <= 8000 && inbox.contains(&held), "{inbox}");
    assert_eq!(folded + inbox.matches("- [`TASK").count(), 551);

    let closed = team.ok(&format!(
        "task resolve --in-state blocked --older-than 0 --state abandoned --reason dead --evidence agreed {AS_LEAD}"
    ));
    assert_eq!((closed.lines().count(), team.json("task list --open --limit 0")["total"].as_u64()), (500, Some(51)));
}

#[test]
fn a_stranger_is_told_not_to_borrow_an_id_and_a_freeze_offers_no_claim() {
    let mut team = Project::team();
    team.enqueue("dev", "");
    team.ok(&format!("task freeze-new-work --evidence 'disk is full' {AS_LEAD}"));
    team.set_env("CLAUDE_CODE_SESSION_ID", "a-new-window");
    let onboarded = team.json("onboard --department dev");
    let text = onboarded["text"].as_str().unwrap();
    assert!(text.contains("Do not borrow its id") && text.contains("disk is full"), "{text}");
    assert!(!onboarded["commands"].to_string().contains("claim"));
}

#[test]
fn the_demo_runs_from_scaffold_to_a_shift_change_in_both_languages() {
    let project = Project::new();
    for language in ["zh", "en"] {
        let text = project.ok(&format!("demo ../{language} --language {language}"));
        let tokens = [
            "SCAFFOLD_OK",
            "TASK_ENQUEUED",
            "TASK_STATE_OK",
            "TASK_REWORK",
            "TASK_ACK",
            "LOG_OK",
            "SESSION_SWITCH_DONE",
            "DEMO_OK",
        ];
        assert!(tokens.map(|token| text.find(&format!("\n{token}")).unwrap()).is_sorted(), "{text}");
        assert_eq!(project.json(&format!("-C ../{language} doctor"))["healthy"], true);
        let asks = project.json(&format!("-C ../{language} status"))["sections"]["user"]["items"].clone();
        let kinds: Vec<_> = asks.as_array().unwrap().iter().map(|ask| ask["kind"].as_str().unwrap()).collect();
        assert_eq!(kinds, ["question", "authorization", "trial"]);
    }
    project.refused("demo .", "is not empty");
}

#[test]
fn the_demo_writes_nothing_in_a_linked_worktree_and_says_where_it_can_run() {
    let project = Project::new();
    project.commit("Start");
    project.git("worktree add -q side");
    assert!(project.refused("demo side/sample", "linked worktree").ends_with("agent-team demo\n"));
}

/// The lines under one heading of an onboarding.
#[track_caller]
fn part<'a>(text: &'a str, heading: &str) -> Vec<&'a str> {
    let (_, rest) = text.split_once(&format!("\n== {heading} ==\n")).unwrap_or_else(|| panic!("{heading} in {text}"));
    rest.lines().take_while(|line| !line.is_empty()).collect()
}

fn log(team: &Project, kind_and_initiator: &str, fact: &str) {
    team.ok(&format!(
        "log append --department lead --type {kind_and_initiator} --fact '{fact}' --trigger Asked --impact i \
         --result r --pointer docs/spec.md"
    ));
}

#[test]
fn a_fresh_session_knows_the_goal_and_the_users_word_and_the_lead_also_the_plan() {
    let mut team = Project::team();
    team.set_env("AGENT_TEAM_TEST_NOW", "2027-01-04T09:00+00:00");
    log(&team, "decision --initiator user", "No cloud sync");
    let done = team.acknowledged("design", "--title Palette");
    team.set_env("AGENT_TEAM_TEST_NOW", "2027-03-04T09:00+00:00");
    log(&team, "incident --initiator agent", "The disk filled up");
    let begun = team.claimed("dev", "--title Exporter");
    team.ok(&format!("task wait {begun} --reason 'Commas or tabs?' --for user"));
    team.ok(&format!("task answer {begun} --text Commas {AS_LEAD}"));
    let later = team.enqueue("design", &format!("--title Icons --after {begun}"));

    let text = team.ok("onboard --department test");
    assert_eq!(part(&text, "The project"), ["Foundation: docs/spec.md", "Goal: A bookkeeping app."]);
    assert_eq!(
        part(&text, "The user's latest decisions"),
        [&format!("- 2027-03-04 {begun} · Commas or tabs? → Commas"), "- 2027-01-04 DECISION · Asked → No cloud sync"]
    );
    assert!(!text.contains("The open plan") && !text.contains("disk filled"), "{text}");

    let text = team.ok("onboard --department lead");
    assert_eq!(
        part(&text, "The open plan"),
        [
            format!("- {begun} · dev · waiting for input · Exporter"),
            format!("- {later} · design · queued, after {begun} · Icons")
        ]
    );
    assert_eq!(
        part(&text, "Lately"),
        [
            "- 2027-03-04 INCIDENT · Asked → The disk filled up",
            &format!("- 2027-01-04 {done} · design · acknowledged · Palette")
        ]
    );
}

#[test]
fn the_lead_of_a_large_project_still_gets_each_part() {
    let team = Project::team_with("--language zh", &["lead", "dev", "test"]);
    team.write("docs/spec.md", format!("# 目标\n\n记账{}", "长".repeat(5000)));
    team.write(&format!("{LAYER}/部门/统筹部/交接班文档.md"), "- 很长的交接内容\n".repeat(900));
    let title = format!("--title {}", "题".repeat(200));
    team.multiply(&team.enqueue("dev", &title), 299);
    team.multiply(&team.completed("dev", &title), 30);
    team.claimed("lead", &format!("--details {}", "细".repeat(9000)));
    for number in 0..8 {
        log(&team, "decision --initiator user", &format!("决定{number}{}", "定".repeat(400)));
    }
    let text = team.ok("onboard --department lead");
    assert!(text.len() <= 9000 && text.contains("\nagent-team status"), "{text}");
    assert!(
        part(&text, "项目")[1].starts_with("目标:记账长") && part(&text, "用户最近的决定")[0].contains("决定7"),
        "{text}"
    );
    let plan = part(&text, "未完成的计划");
    assert_eq!(plan[plan.len() - 2], format!("- 另有 {} 项", 300 - (plan.len() - 2)));
    assert!(part(&text, "近况")[0].contains("待统筹核收"), "{text}");
}

#[test]
fn any_foundation_is_found_and_a_lost_one_is_named() {
    let project = Project::new();
    project.write("BRIEF.md", "\u{feff}# Shop\r\n\r\nPurpose: sell tea\r\n");
    project.ok("scaffold . --session-mode manual --language en --foundation-file BRIEF.md --allow-without-foundation");
    let about = || part(&project.ok("onboard --department dev"), "The project").join("\n");
    let guide = project.read("docs/agent-guide.md");
    project.lose("docs/agent-guide.md");
    assert_eq!(about(), "Foundation: BRIEF.md\nGoal: sell tea");

    // As 2.0.0 left it.
    let protocol = format!("{LAYER}/protocol.json");
    let older = project.read(&protocol).replace("\"foundation\"", "\"unknown\"");
    project.write(&protocol, older);
    project.write("docs/agent-guide.md", guide);
    project.lose("BRIEF.md");
    assert_eq!(about(), "Foundation: BRIEF.md (it is missing)");
}

#[test]
fn a_handover_is_faulted_neither_before_any_work_nor_for_work_that_awaits_a_trial() {
    let team = Project::team();
    let flaws = || team.json("onboard --department dev")["handover_flaws"].to_string();
    let id = team.enqueue("dev", "");
    assert_eq!(flaws(), "[]");
    team.ok(&format!("task claim {id} --claimed-by me"));
    assert!(flaws().contains("unfilled"));

    team.ok(&format!("task complete {id} --artifact src/app.txt {}", crate::support::CHECKED));
    team.write(&format!("{LAYER}/departments/dev/handover.md"), format!("- The user is to try {id}.\n"));
    team.ok(&format!("task trial {id} --state requested --evidence 'Open it' {AS_LEAD}"));
    team.ok(&format!("task ack {id} {AS_LEAD}"));
    assert_eq!((flaws().as_str(), team.findings("stale_handover").len()), ("[]", 0));
    team.ok(&format!("task trial {id} --state accepted --evidence 'The user: fine' {AS_LEAD}"));
    assert!(flaws().contains("names_closed"));
}

#[test]
fn registering_prints_the_onboarding_beside_its_receipt() {
    let mut project = Project::new();
    project.ok("scaffold . --session-mode manual --language en --foundation-file docs/spec.md");
    project.set_env("CLAUDE_CODE_SESSION_ID", "window-1");
    let ran = project.run("session register --department dev");
    assert!(ran.stdout.starts_with("SESSION_OK | dev | registered") && ran.stdout.lines().count() == 1, "{ran:?}");
    assert_eq!(ran.stderr.trim_end(), project.ok("onboard").trim_end());
    assert!(!ran.stderr.contains("\n! "), "{ran:?}");
    // Whoever registers another session has no use for its onboarding.
    assert_eq!(project.run("session register --department test --thread-id window-2").stderr, "");

    project.set_env("CLAUDE_CODE_SESSION_ID", "window-3");
    let taken = project.json("session takeover --department dev --evidence 'The user: that window is gone'");
    assert!(taken["guidance"].as_str().unwrap().starts_with("ONBOARD_OK | dev | session:window-3"), "{taken}");
}
