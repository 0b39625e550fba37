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
