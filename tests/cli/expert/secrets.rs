//! What a package's text brings into a project, and what it does not.

use super::*;
use crate::support::LAYER;

const USE: &str = "expert use packages/menu-planning-team --department do --evidence yes";

/// Every credential holds `leak`.
fn plant(project: &Project) {
    let file = |name: &str| format!("packages/{MENU}/{name}");
    project.write(
        &file("agents/cost-estimator.md"),
        "---\ndescription: Prices, with token=leak0001\n---\nSend leak0002x.\n",
    );
    project.write(&file(".env"), "SHOP_TOKEN=leak0002x\nMODE=production\n");
    project.write(&file("rules/keys.md"), "In production, **API Key**: `leak0003` or sk-leak0004abcdefghijkl\r\n");
    project.write(&file("skills/s/SKILL.md"), "-----BEGIN RSA PRIVATE KEY-----\nMIIleak0005abcdefghijkl\n-----END RSA");
    project.write(&file("skills/s/run.py"), "PASSWORD = 'leak$0006'\ntoken = reply2.token\n");
    project.write(&file("skills/s/gbk.py"), b"# \xd6\xd0\nsecret = 'leak0007'\n");
    project.write(&file("skills/s/table.json"), r#"{"sort_key": "created_at"}"#);
    edit_manifest(project, MENU, |json| {
        json["requires"] = serde_json::json!({"shop": "leak-eight"});
        json["homepage"] = "https://bob:leak0009@example.invalid".into();
    });
}

#[track_caller]
fn assert_no_leak(project: &Project, folder: &str, stderr: &str) {
    assert!(
        stderr.contains("EXPERT_SECRET_WITHHELD") && stderr.contains("run.py:1") && !stderr.contains("leak"),
        "{stderr}"
    );
    for (path, bytes) in project.files().iter().filter(|(path, _)| path.starts_with(folder)) {
        assert!(!String::from_utf8_lossy(bytes).contains("leak"), "{}", path.display());
    }
}

fn pin(project: &Project) -> String {
    let copy = fs::read_dir(project.path(&format!("{LAYER}/experts"))).unwrap().next().unwrap().unwrap();
    format!("{LAYER}/experts/{}", copy.file_name().display())
}

#[test]
fn use_pins_no_credential_and_keeps_everything_else() {
    let project = staffed_shop();
    plant(&project);
    assert_no_leak(&project, LAYER, &project.run(USE).stderr);
    let pin = pin(&project);
    assert_eq!(project.read(&format!("{pin}/skills/s/run.py")), "PASSWORD = 'REDACTED'\ntoken = reply2.token\n");
    assert!(project.read(&format!("{pin}/skills/s/table.json")).contains("created_at"));
    assert!(project.ok("expert prompt --department do").contains("In production, **API Key**: `REDACTED` or REDACTED"));
    delete(&project, "packages");
    assert!(project.ok("expert use menu-planning-team --department do --evidence yes").contains("idempotent"));
}

#[test]
fn a_scaffolded_team_has_no_credential_in_its_pins_roles_or_records() {
    let project = shop();
    plant(&project);
    assert_no_leak(&project, LAYER, &project.run(&format!("{SCAFFOLD} --from-expert packages/{MENU}")).stderr);
    assert_eq!(project.json("doctor")["healthy"], true);
}

#[test]
fn a_new_package_takes_no_credential_from_its_source() {
    let project = shop();
    project.write("old/.claude/agents/helper.md", "Log in with password=leak0001");
    project.write("old/.claude/skills/s/SKILL.md", "Run it.");
    project.write("old/.claude/skills/s/run.py", "API_KEY = 'leak0002'");
    project.write("old/.claude/skills/s/local.json", r#"{"token": "leak-three"}"#);
    assert_no_leak(&project, "fresh", &project.run("expert new fresh --type agent --from old").stderr);
    assert_eq!(project.read("fresh/skills/s/run.py"), "API_KEY = 'REDACTED'");
}

#[test]
fn the_folders_that_a_persona_names_are_pinned_and_the_prompt_says_where() {
    let project = staffed_shop();
    append(&project, &format!("packages/{MENU}/agents/menu-team-lead.md"), "Run scripts/plan.py, then bin/sync.");
    for file in ["scripts/plan.py", "bin/sync", "drafts/old.md"] {
        project.write(&format!("packages/{MENU}/{file}"), "text");
    }
    project.ok(USE);
    let pin = project.path(&pin(&project));
    assert_eq!(["scripts/plan.py", "bin", "drafts"].map(|path| pin.join(path).exists()), [true, false, false]);
    let prompt = project.ok("expert prompt --department do");
    assert!(
        prompt
            .lines()
            .any(|line| line.starts_with("Its files") && pin.ends_with(line.rsplit(['/', '\\']).next().unwrap()))
    );
}

#[test]
fn a_prompt_holds_nothing_that_its_reader_cannot_see() {
    let project = shop();
    append(&project, &format!("packages/{EDITOR}/agents/{EDITOR}.md"), "a\u{e0041}\u{202e}\u{200b}b 👩\u{200d}🍳");
    let prompt = project.ok(&format!("expert prompt packages/{EDITOR}"));
    assert!(prompt.contains("a\\u{e0041}\\u{202e}\\u{200b}b 👩\u{200d}🍳"), "{prompt}");
}

#[test]
fn an_export_carries_each_experts_files_and_no_credential() {
    let project = staffed_shop();
    for (package, department) in [(MENU, "do"), (EDITOR, "review")] {
        project.write(&format!("packages/{package}/references/guide.md"), package);
        project.write(&format!("packages/{package}/LICENSE"), package);
        project.ok(&format!("expert use packages/{package} --department {department} --evidence yes"));
    }
    append(&project, &format!("{LAYER}/departments/do/role.md"), "\nStaging has password=leak0001\n");
    project.ok("expert export out-team");
    assert!(project.read("out-team/agents/do.md").contains("password=REDACTED"));
    assert_eq!(project.read("out-team/references/guide.md"), MENU);
    assert_eq!(project.read(&format!("out-team/{EDITOR}/references/guide.md")), EDITOR);
    assert!(project.read("out-team/agents/review.md").contains(&format!("at {EDITOR}/references/guide.md")));
    assert_eq!(project.read(&format!("out-team/license/{MENU}/LICENSE")), MENU);
}
