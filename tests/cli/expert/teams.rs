//! `scaffold --from-expert` and `expert export`.

use super::*;
use crate::support::{LAYER, quote};

/// Each department's name, role and custom role.
fn departments(project: &Project, sessions: &str) -> Vec<(String, Value, Value)> {
    let team = project.read_json(&format!("{LAYER}/{sessions}"));
    let describe = |role: &Value| {
        let (name, entry) =
            team["departments"].as_object().unwrap().iter().find(|(_, entry)| entry["role_id"] == *role).unwrap();
        (name.clone(), role.clone(), entry["custom_role"].clone())
    };
    team["role_order"].as_array().unwrap().iter().map(describe).collect()
}

fn names(project: &Project, sessions: &str) -> Vec<String> {
    departments(project, sessions).into_iter().map(|(name, ..)| name).collect()
}

#[test]
fn a_team_becomes_departments_with_their_personas_and_a_review_department() {
    let project = shop();
    let command = format!("{SCAFFOLD} --from-expert packages/menu-planning-team");
    assert!(project.ok(&command).starts_with("SCAFFOLD_OK"));
    assert!(project.ok(&command).contains("idempotent"));
    assert_eq!(names(&project, "会话启动状态.json"), ["统筹部", "营养核对员", "成本估算员", "检验部"]);
    delete(&project, "packages");
    assert!(project.ok("expert prompt --department cost-estimator").contains("你估算菜单的人均成本"));
    assert_in_order(
        &project.ok("expert prompt --department lead"),
        &["你协调两位成员", "`--department nutrition-checker`"],
    );
    let rules = [
        "一切经你",
        "--after",
        "task show",
        "Phase 1: 核对（并行） → `nutrition-checker`, `cost-estimator`",
        "Phase 2: 替换（串行） → `cost-estimator`",
    ];
    assert_in_order(&project.read(&format!("{LAYER}/部门/统筹部/岗位说明.md")), &rules);
}

#[test]
fn audit_members_review_and_wrong_ones_are_refused() {
    let project = shop();
    let command = format!("{SCAFFOLD} --language en --from-expert packages/bird-survey-team --audit-member");
    project.refused(&format!("{command} survey-director"), "not among the members: route-planner, tally-keeper");
    project.refused(&format!("{command} route-planner,tally-keeper"), "execution");
    project.ok(&format!("{command} tally-keeper"));
    let departments = departments(&project, "sessions.json");
    assert_eq!((departments.len(), departments[2].2["layer"].as_str()), (3, Some("audit")));
}

#[test]
fn any_member_can_name_a_department_and_a_single_expert_becomes_one() {
    let project = shop();
    let ids = ["review", "数据 员", "9", "Same", "same"];
    for id in ids {
        project.write(
            &format!("packages/{MENU}/agents/{id}.md"),
            "---\nprofession: \"测试部\"\ndisplayName: a/b\n---\nWork.",
        );
    }
    edit_manifest(&project, MENU, |json| json["teamInfo"]["memberAgents"] = [&ids[..], &["absent"]].concat().into());
    let ran = project.run(&format!("{SCAFFOLD} --from-expert packages/menu-planning-team"));
    assert!(ran.code == Some(0) && ran.stderr.contains("EXPERT_MEMBER_SKIPPED"), "{ran:?}");
    assert_eq!(names(&project, "会话启动状态.json").len(), 9);

    let project = shop();
    project.ok(&format!("{SCAFFOLD} --language en --from-expert packages/changelog-editor --roles test"));
    assert_eq!(names(&project, "sessions.json"), ["lead", EDITOR, "test"]);
}

#[test]
fn an_exported_team_is_valid_and_comes_back_with_the_same_departments_and_works() {
    for (language, sessions, role) in
        [("zh", "会话启动状态.json", "部门/开发部/岗位说明.md"), ("en", "sessions.json", "departments/dev/role.md")]
    {
        let mut first = shop();
        first.ok(&format!("{SCAFFOLD} --language {language} --roles lead,dev,content,test --custom-role 'legal_2:法务部:audit:Checks a | b: licences'"));
        become_lead(&mut first);
        append(&first, &format!("{LAYER}/{role}"), "\nAlways use tabs. [TODO] [TODO] [TODO]\n");
        first.ok("expert use packages/changelog-editor --department content --evidence yes");
        first.ok("expert export ledger-team");
        let (code, verdict) = verdict(&first, "ledger-team");
        assert_eq!((code, rules(&verdict)), (0, ["AVA-01"].into()), "{verdict:#}");
        first.refused("expert export ledger-team", "already exists");
        first.ok("expert pack ledger-team");

        let second = shop();
        second.ok(&format!("expert install {}", quote(first.path("ledger-team.zip"))));
        second.ok(&format!("{SCAFFOLD} --from-expert ledger-team"));
        assert_eq!(departments(&second, sessions), departments(&first, sessions));
        assert!(second.ok("expert prompt --department dev").contains("Always use tabs."));
        assert_in_order(&second.ok("expert prompt --department content"), &["零散的提交记录", "Put each subject"]);
        second.ok("session register --department lead --thread-id lead-1");
        second_phase_sees_the_first(&second);
    }
}

fn second_phase_sees_the_first(project: &Project) {
    let first = project.acknowledged("dev", "");
    let second = project.enqueue("content", &format!("--after {first}"));
    let artifact = project.task(&first)["artifacts"][0].take();
    assert!(project.ok(&format!("task show {second}")).contains(artifact.as_str().unwrap()));
}

#[test]
fn a_team_of_22_gives_a_sound_layer_whose_lead_is_onboarded_with_the_teams_rules() {
    let project = shop();
    let members: String = (1..22).map(|number| format!(" --member member-{number}")).collect();
    project.ok(&format!("expert new large --type team{members}"));
    project.ok(&format!("{SCAFFOLD} --language en --from-expert ./large"));
    assert_eq!(names(&project, "sessions.json").len(), 23);
    assert_eq!(project.json("doctor")["findings"], serde_json::json!([]));
    let onboarding = project.ok("onboard --department lead");
    assert_in_order(&onboarding, &["expert prompt --department lead", "Everything goes through you", "--after"]);
    assert!(!onboarding.contains("<!--"), "{onboarding}");
}
