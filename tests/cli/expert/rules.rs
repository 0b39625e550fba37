//! The loader and `validate`.

use serde_json::json;

use super::*;

#[test]
fn every_sample_gives_exactly_its_expected_findings() {
    let project = shop();
    let expected = project.read("packages/EXPECTED.md");
    let rows: Vec<Vec<_>> =
        expected.lines().filter(|line| line.contains("` | yes | ")).map(|row| row.split(" | ").collect()).collect();
    assert_eq!(rows.len(), 4);
    for row in rows {
        let (code, verdict) = verdict(&project, &format!("packages/{}", row[0].trim_matches(['|', ' ', '`'])));
        let valid = row[2] == "yes";
        assert_eq!((code, &verdict["loads"], &verdict["valid"]), (i32::from(!valid), &json!(true), &json!(valid)));
        for (severity, cell) in [("error", row[3]), ("warn", row[4])] {
            let findings = verdict["findings"].as_array().unwrap().iter().filter(|found| found["severity"] == severity);
            let found: BTreeSet<_> = findings.map(|finding| finding["rule"].as_str().unwrap()).collect();
            let listed = cell.trim_end_matches(" |").split(", ").filter(|id| *id != "none");
            assert_eq!(found, listed.collect(), "{} {severity}", row[0]);
        }
    }
}

/// One change to a valid package.
enum Break {
    /// Sets the manifest's value at a JSON pointer.
    Set(&'static str, Value),
    Write(&'static str, Vec<u8>),
    Replace(&'static str, &'static str, &'static str),
    Delete(&'static str),
    Move(&'static str, &'static str),
}

impl Break {
    fn apply(self, project: &Project, package: &str) {
        let within = |file: &str| format!("packages/{package}/{file}");
        match self {
            Self::Set(pointer, value) => {
                edit_manifest(project, package, |json| *json.pointer_mut(pointer).unwrap() = value)
            }
            Self::Write(file, bytes) => project.write(&within(file), bytes),
            Self::Replace(file, from, to) => replace(project, &within(file), from, to),
            Self::Delete(file) => delete(project, &within(file)),
            Self::Move(from, to) => fs::rename(project.path(&within(from)), project.path(&within(to))).unwrap(),
        }
    }
}

const AGENT: &str = "agents/changelog-editor.md";
const LEAD: &str = "agents/menu-team-lead.md";

fn breaks_of_an_agent() -> Vec<(&'static str, Break)> {
    use Break::*;
    let image = |sample: &str| fs::read(fixture("experts").join(sample)).unwrap();
    let heavy = [image("changelog-editor/avatars/expert.png"), vec![0; 512_000]].concat();
    vec![
        ("PKG-01", Delete(MANIFEST)),
        ("PKG-01", Write(MANIFEST, b"[]".into())),
        ("PKG-01", Write(MANIFEST, b"{\"name\": \"\xff\"}".into())),
        ("PKG-01", Write(MANIFEST, "[".repeat(100_000).into())),
        ("PKG-02", Move(".codebuddy-plugin", ".workbuddy-plugin")),
        ("PKG-03", Set("/skills/0", json!("../elsewhere"))),
        ("PKG-03", Set("/avatar", json!("/etc/logo.png"))),
        ("MAN-08 PKG-03", Set("/agentName", json!("../README"))),
        ("PKG-04", Write("commands/go.md", b"go".into())),
        ("PKG-04", Write(".lsp.json", b"{}".into())),
        ("PKG-05", Write(".codebuddy-plugin/skills/x/SKILL.md", b"x".into())),
        ("PKG-06", Delete("README.md")),
        ("PKG-07", Replace(AGENT, "## 核心能力", "[TODO] [TODO] [TODO]")),
        ("", Replace(AGENT, "## 核心能力", "[TODO] [TODO]")),
        ("PKG-08", Replace(AGENT, "---\nname", "\u{feff}---\nname")),
        ("MAN-01", Set("/name", json!("../x"))),
        ("MAN-01", Set("/name", json!(7))),
        ("MAN-02 MAN-12", Set("/name", json!("Changelog"))),
        ("MAN-03", Set("/version", Value::Null)),
        ("MAN-04", Set("/version", json!("1.2"))),
        ("MAN-05", Set("/keywords", json!("a, b"))),
        ("", Set("/homepage", json!({"url": "https://example.invalid", "type": "git"}))),
        ("MAN-06", Set("/expertType", json!("plugin"))),
        ("MAN-07", Set("/agentName", Value::Null)),
        ("MAN-08", Delete(AGENT)),
        ("MAN-10", Set("/agents/0", json!("./agents/other.md"))),
        ("", Set("/agents", Value::Null)),
        ("MAN-11", Delete("skills")),
        ("MAN-13", Set("/plugin", Value::Null)),
        ("DSP-01", Set("/profession/en", json!(" "))),
        ("DSP-02", Set("/displayDescription/zh", json!("字".repeat(51)))),
        ("", Set("/displayDescription/zh", json!("字".repeat(40)))),
        ("DSP-03", Set("/tags", json!([]))),
        ("DSP-04", Set("/quickPrompts", Value::Null)),
        ("DSP-05", Set("/tags/1", json!("plain"))),
        ("DSP-06", Set("/defaultInitPrompt/en", json!("Other"))),
        ("DSP-07", Set("/categoryId", json!("16-Other"))),
        ("DSP-08", Set("/avatar", Value::Null)),
        ("AGT-01", Write("agents/helper.md", b"No front matter".into())),
        ("AGT-01", Write("agents/helper.md", b"\xff\xfe".into())),
        ("AGT-02", Replace(AGENT, "name: changelog-editor", "name: other")),
        ("AGT-03", Replace(AGENT, "maxTurns", "tools:\nmaxTurns")),
        ("", Replace(AGENT, "maxTurns", "allowed-tools: \"tools: none\"\nmaxTurns")),
        ("AGT-04", Replace(AGENT, "maxTurns: 50\n", "")),
        ("AGT-05", Replace(AGENT, "Use when", "Use: when")),
        ("AGT-06", Replace(AGENT, "maxTurns: 50", "maxTurns: 0")),
        ("AVA-01", Delete("avatars")),
        ("AVA-02", Write("avatars/expert.png", b"<svg/>".into())),
        ("AVA-03", Write("avatars/expert.png", image("bird-survey-team/avatars/survey-director.png"))),
        ("AVA-04", Write("avatars/expert.png", heavy)),
    ]
}

fn breaks_of_a_team() -> Vec<(&'static str, Break)> {
    use Break::*;
    vec![
        ("MAN-08", Set("/agentName", json!("nobody"))),
        ("MAN-07", Set("/agentName", Value::Null)),
        ("DSP-09", Set("/profession/zh", json!("别的"))),
        ("DSP-10", Set("/profession/en", json!("Other"))),
        ("TEAM-01", Set("/teamInfo/leadAgent", Value::Null)),
        ("TEAM-02", Replace(MANIFEST, "\"memberAgents\": [", "\"memberAgents\": [\"menu-team-lead\",")),
        ("TEAM-03 TEAM-07", Set("/members/0/role", json!("member"))),
        ("TEAM-04", Move("settings.json", "setting.json")),
        ("TEAM-04", Write("settings.json", b"{".into())),
        ("TEAM-05", Replace("settings.json", "menu-team-lead", "cost-estimator")),
        ("TEAM-05", Set("/teamInfo/leadAgent", json!("cost-estimator"))),
        ("MAN-10 TEAM-06", Delete("agents/cost-estimator.md")),
        ("TEAM-08", Set("/members/1/avatar", Value::Null)),
        ("TEAM-10", Set("/members/1/name/zh", json!("营养核对员"))),
        ("TEAM-11", Set("/members/1/name/zh", json!("张三"))),
        ("TEAM-11", Set("/members/1/name/zh", json!("衡衡"))),
        ("TEAM-11", Set("/members/1/name/en", json!("nutrition-checker"))),
        ("TEAM-12", Set("/members/0/profession/zh", json!("主理人"))),
        ("TEAM-13", Replace("agents/cost-estimator.md", "SendMessage", "邮件")),
        ("TEAM-14", Replace(LEAD, "cost-estimator", "钱有数")),
    ]
}

#[test]
fn each_rule_is_found_alone_with_its_exit_code_and_a_remedy() {
    let mut seen = BTreeSet::new();
    for (package, breaks) in [(EDITOR, breaks_of_an_agent()), (MENU, breaks_of_a_team())] {
        for (expected, change) in breaks {
            let project = shop();
            change.apply(&project, package);
            let (code, verdict) = verdict(&project, &format!("packages/{package}"));
            assert_eq!(rules(&verdict), expected.split_whitespace().collect(), "{verdict:#}");
            let severities = column(&verdict["findings"], "severity");
            assert_eq!(code, if severities.contains(&"fatal") { 2 } else { severities.contains(&"error").into() });
            assert!(["file", "message", "remedy"].iter().all(|key| !column(&verdict["findings"], key).contains(&"")));
            seen.extend(expected.split_whitespace());
        }
    }
    // The next test has these two, which take several changes.
    seen.extend(["MAN-09", "TEAM-09"]);
    assert_eq!(seen, agent_team::expert::finding::RULES.iter().map(|(id, ..)| *id).collect());
}

#[test]
fn a_bare_team_lead_is_an_error() {
    let project = shop();
    for file in [MANIFEST, "settings.json", LEAD] {
        Break::Replace(file, "menu-team-lead", "team-lead").apply(&project, MENU);
    }
    Break::Move(LEAD, "agents/team-lead.md").apply(&project, MENU);
    assert_eq!(rules(&verdict(&project, "packages/menu-planning-team").1), ["AVA-01", "MAN-09", "TEAM-09"].into());
}

#[test]
fn several_packages_exit_with_the_worst_result() {
    let project = shop();
    assert_eq!(project.run("expert validate packages/changelog-editor packages/coupon-finder").code, Some(1));
    let ran = project.run("expert validate packages/changelog-editor docs packages/coupon-finder");
    assert_eq!(ran.code, Some(2));
    assert_in_order(&ran.stdout, &["EXPERT_VALID", "EXPERT_UNLOADABLE", "PKG-01", "fix: ", "EXPERT_INVALID"]);
    assert!(project.refused("expert validate nothing", "neither a folder").starts_with("EXPERT_ERROR"));
}

#[test]
fn the_quirks_of_real_packages_read_as_they_were_meant() {
    let project = shop();
    let card = project.json("expert show packages/bird-survey-team");
    let lead = &card["agent"];
    assert_eq!(
        (&lead["id"], &lead["max_turns"], &lead["name"]["zh"]),
        (&json!("survey-director"), &json!(200), &json!("林知远"))
    );
    assert_eq!(
        lead["description"],
        "Runs a count in two steps: routes first, tallies second. Triggers: \"观鸟\", \"bird count\""
    );
    let [planner, keeper] = [0, 1].map(|at| &card["members"][at]);
    assert_eq!((&planner["name"]["zh"], &keeper["name"]["zh"]), (&json!("路先行"), &json!("纪无遗")));
    assert_eq!((&planner["max_turns"], &planner["skills"]), (&json!(50), &json!(["walk-timing"])));
    assert_eq!(planner["description"], "规划步行样线， 避开封闭区域。");
    assert_eq!(keeper["description"], "Merges tally sheets.\nFlags double counts.");
    assert_eq!(card["skills"], json!(["walk-timing"]));

    // Without `members`, names come from the front matter, even where that is not YAML, and then from the id.
    edit_manifest(&project, BIRDS, |json| {
        json.as_object_mut().unwrap().retain(|key, _| ["name", "description", "expertType"].contains(&key.as_str()));
    });
    project.write("packages/bird-survey-team/setting.json", r#"{"agent": "survey-director"}"#);
    let card = project.json("expert show packages/bird-survey-team");
    assert_eq!((&card["display_name"]["zh"], &card["agent"]["name"]["zh"]), (&json!(BIRDS), &json!("林知远")));
    assert_eq!(
        (&card["members"][0]["name"]["en"], &card["members"][1]["name"]["en"]),
        (&json!("路先行"), &json!("tally-keeper"))
    );

    let entry = project.json("expert show packages/coupon-finder")["agent"].take();
    assert_eq!((&entry["id"], &entry["max_turns"]), (&json!(COUPONS), &json!(50)));
}

#[test]
fn byte_order_marks_and_line_endings_do_not_change_the_prompt() {
    for ending in ["\r\n", "\r"] {
        let project = shop();
        let clean = project.ok("expert prompt packages/changelog-editor");
        for file in [MANIFEST, AGENT, "skills/group-commits/SKILL.md"] {
            let file = format!("packages/{EDITOR}/{file}");
            project.write(&file, format!("\u{feff}{}", project.read(&file).trim_end().replace('\n', ending)));
        }
        assert_eq!(project.ok("expert prompt packages/changelog-editor"), clean);
    }
}
