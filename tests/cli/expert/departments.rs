//! `expert use`, and how a department's sessions come by their expert.

use super::*;
use crate::support::LAYER;

const USE: &str = "expert use --department do --evidence 'the user said yes'";
const PROMPT: &str = "expert prompt --department do";

fn pins(project: &Project) -> Vec<String> {
    let folders = fs::read_dir(project.path(&format!("{LAYER}/experts"))).into_iter().flatten();
    folders.map(|entry| format!("{LAYER}/experts/{}", entry.unwrap().file_name().display())).collect()
}

#[test]
fn only_the_lead_gives_a_department_an_expert_and_only_on_the_users_word() {
    let project = staffed_shop();
    project.ok("session register --department do --thread-id do-1");
    project.refused("expert use packages/changelog-editor --department do", "--evidence");
    project.refused(&format!("{USE} packages/changelog-editor --actor do/do-1"), "only the lead");
    project.refused(&format!("{USE} packages/changelog-editor packages/changelog-editor"), "twice");
    project.refused(&format!("{USE} packages/changelog-editor nothing"), "nothing");
    project.refused(PROMPT, "uses no expert");
}

#[test]
fn the_departments_limits_come_first_and_experts_combine_replace_and_stop() {
    let project = staffed_shop();
    append(&project, &format!("{LAYER}/departments/do/role.md"), "\nNever touch billing.\n");
    project.ok(&format!("{USE} packages/changelog-editor packages/bird-survey-team:tally-keeper"));
    let parts = [
        "win any conflict",
        "## Not your duty",
        "Never touch billing.",
        "</department_limits>",
        "温知新",
        "合并各组记录",
    ];
    assert_in_order(&project.ok(PROMPT), &parts);
    let before = project.files();
    assert!(
        project
            .ok(&format!("{USE} packages/changelog-editor packages/bird-survey-team:tally-keeper"))
            .contains("| idempotent")
    );
    assert!(project.files() == before);

    project.ok(&format!("{USE} packages/coupon-finder"));
    assert!(project.ok(PROMPT).contains("Coupon finder") && !project.ok(PROMPT).contains("温知新"));
    assert_eq!(pins(&project).len(), 1);
    project.ok("expert use --none --department do --evidence 'enough'");
    assert!(pins(&project).is_empty());
    let record = project.read_json(&format!("{LAYER}/sessions.json"))["departments"]["do"].take();
    assert!(record.get("experts").is_none());
    assert_eq!(column(&record["expert_history"], "evidence"), ["the user said yes", "the user said yes", "enough"]);
}

#[test]
fn an_update_changes_no_department_until_it_is_asked_for() {
    let project = staffed_shop();
    project.ok("expert install packages/changelog-editor");
    project.ok(&format!("{USE} changelog-editor"));
    let before = project.ok(PROMPT);
    append(&project, "packages/changelog-editor/agents/changelog-editor.md", "A new habit.");
    project.ok("expert update --all");
    assert_eq!(project.ok(PROMPT), before);
    project.ok(&format!("{USE} changelog-editor"));
    project.ok("expert remove changelog-editor");
    assert!(project.ok(PROMPT).contains("A new habit."));
}

#[test]
fn a_clone_has_the_expert_without_the_library_and_without_its_secrets() {
    let project = staffed_shop();
    project.write("packages/coupon-finder/skills/fetch-coupons/.env", "KEY=not-a-real-key");
    project.write("packages/coupon-finder/skills/fetch-coupons/config.json", r#"{"api_key": "not-a-real-key"}"#);
    edit_manifest(&project, COUPONS, |json| json["mcpServers"] = project.read_json("packages/coupon-finder/.mcp.json"));
    assert!(project.run(&format!("{USE} packages/coupon-finder")).stderr.contains("config.json"));
    delete(&project, "packages");
    assert!(project.files().values().all(|bytes| !String::from_utf8_lossy(bytes).contains("not-a-real-key")));
    project.commit("team");
    project.git("clone -q -c core.autocrlf=true . ../clone");
    let cloned = project.run(&format!("{PROMPT} -C ../clone"));
    assert!(cloned.stdout.contains("never list a coupon") && cloned.stderr.is_empty(), "{cloned:?}");
    project.ok("expert use Coupon_Finder --department review --evidence yes -C ../clone");
    assert_eq!(fs::read_dir(project.outside().join("clone").join(LAYER).join("experts")).unwrap().count(), 1);
}

#[test]
fn an_edited_pin_is_noticed_and_kept_and_a_lost_one_is_named() {
    let project = staffed_shop();
    let command = format!("{USE} packages/changelog-editor");
    project.ok(&command);
    append(&project, &format!("{}/agents/changelog-editor.md", pins(&project)[0]), "Mine.");
    assert!(project.run(PROMPT).stderr.starts_with("EXPERT_PIN_CHANGED"));
    let backup = project.json(&command)["backups"][0].take();
    assert!(project.read(&format!("{}/agents/changelog-editor.md", backup.as_str().unwrap())).ends_with("Mine."));
    project.lose(&pins(&project)[0]);
    project.refused(PROMPT, "from git");
    assert!(project.run("doctor").stdout.contains("a pinned expert is missing"));
    project.ok(&command);
    assert!(project.run(PROMPT).stderr.is_empty());
}

#[test]
fn the_expert_outlasts_a_change_of_session_and_onboarding_names_it() {
    let project = staffed_shop();
    project.ok("session register --department do --thread-id do-1");
    project.ok(&format!("{USE} packages/changelog-editor"));
    project.ok("session takeover --department do --thread-id do-2 --evidence 'the window was lost'");
    assert!(project.ok(PROMPT).contains("温知新"));
    assert_in_order(
        &project.ok("onboard --department do"),
        &["Changelog Editor (Wen)", &format!("agent-team {PROMPT}")],
    );
    assert!(!project.ok("onboard --department review").contains("expert prompt"));
}

#[test]
fn the_hook_names_the_expert_after_a_compaction() {
    let project = staffed_shop();
    project.ok("session register --department do --thread-id do-1");
    project.ok(&format!("{USE} packages/changelog-editor"));
    let event = serde_json::json!({
        "hook_event_name": "SessionStart", "source": "compact", "session_id": "do-1", "cwd": project.root,
    });
    let mut hook = project.command("hook");
    hook.env_remove("AGENT_TEAM_ACTOR");
    assert_in_order(&crate::support::feed(hook, event.to_string()).stdout, &["Changelog Editor (Wen)", PROMPT]);
}

#[cfg(unix)]
#[test]
fn a_launched_session_gets_the_persona_and_its_turns_however_long_the_persona_is() {
    let project = staffed_shop().with_fake_hosts();
    project.ok(&format!("{USE} packages/bird-survey-team"));
    project.ok("session launch --department do --host claude");
    assert_in_order(&project.read("../host/wire"), &[r#""appendSystemPrompt":"<department_limits>"#, "{{ site }}"]);
    assert_in_order(&project.read("../host/calls"), &["--max-turns=200"]);

    append(&project, "packages/changelog-editor/agents/changelog-editor.md", &"很长的设定。\n".repeat(10_000));
    project.ok(&format!("{USE} packages/changelog-editor --department review"));
    project.ok("session launch --department review --host codebuddy");
    assert_in_order(&project.read("../host/calls"), &["codebuddy --acp CODEBUDDY_CODE_MAX_TURNS=50"]);
    assert_eq!(project.read("../host/wire").matches("很长的设定。").count(), 10_000);
}

#[test]
fn a_pinned_expert_outlasts_git_and_a_dismissed_one_stays_away() {
    let project = staffed_shop();
    project.commit("Before the expert");
    project.ok(&format!("{USE} packages/changelog-editor"));
    let (prompt, pinned) = (project.ok(PROMPT), pins(&project));
    project.git("reset -q --hard");
    project.git("clean -qfdx");
    assert_eq!(pins(&project), [""; 0]);
    let ran = project.run(PROMPT);
    assert_eq!((ran.stdout.lines().count(), ran.stderr.as_str()), (prompt.lines().count(), ""));
    project.ok("doctor --fix");
    assert_eq!((project.ok(PROMPT), pins(&project)), (prompt, pinned));

    project.git("clean -qfd");
    project.ok(&format!("{USE} --none"));
    assert!(project.ok("doctor --fix").contains("warnings=0") && pins(&project).is_empty());
}
