//! Files that people edit give the same result whatever their line endings.

use crate::field_faults::EVENT;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, field};

type Saving = fn(&str) -> String;

const SAVINGS: [Saving; 4] = [
    |text| text.replace('\n', "\r"),
    |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r")),
    |text| mixed(text, ["\r", "\r\n"]),
    |text| mixed(text, ["\r\n", "\n"]),
];

/// The first half of the lines get one ending, and the rest another.
fn mixed(text: &str, [first, second]: [&str; 2]) -> String {
    let half = text.lines().count() / 2;
    text.lines().enumerate().flat_map(|(at, line)| [line, if at < half { first } else { second }]).collect()
}

fn save_documents(project: &Project, save: Saving) {
    for path in project.files().keys().map(|path| path.to_str().unwrap()) {
        if path.ends_with(".md") || path.ends_with(".json") {
            project.write(path, save(&project.read(path)));
        }
    }
}

#[test]
fn a_layer_reads_the_same_and_takes_new_entries() {
    for save in SAVINGS {
        let team = Project::team();
        team.claimed("dev", "");
        let keyed = format!("{EVENT} --fact first --client-key k");
        let event = field(&team.ok(&keyed), 3);
        let mistake = |title| format!("mistake add --title {title} --wrong a --right b --event {event}");
        team.ok(&mistake("First"));
        team.write(&format!("{LAYER}/departments/dev/handover.md"), "# Handover\n\n- Prices include tax.\n");
        let reports = || ["log list", "mistake list", "onboard --department dev", "doctor"].map(|line| team.ok(line));
        let clean = reports();

        save_documents(&team, save);
        let saved = team.files();
        assert_eq!(reports(), clean);
        assert!(team.ok(&keyed).ends_with("idempotent\n"));
        assert!(team.ok("scaffold . --upgrade-collaboration").starts_with("UPGRADE_NOT_NEEDED"));
        assert!(team.files() == saved);

        team.ok(&format!("{EVENT} --fact second"));
        team.ok(&mistake("Second"));
        team.enqueue("dev", "");
        assert!(team.ok("log list").starts_with(&clean[0]) && team.json("log list")["total"] == 2);
        assert!(team.ok("mistake list").ends_with(&clean[1]) && team.json("mistake list")["total"] == 2);
        assert!(!team.path(&format!("{LAYER}/backups")).exists(), "a line ending was taken for an edit");
    }
}

#[test]
fn a_report_and_a_details_file_read_the_same() {
    for save in SAVINGS {
        let team = Project::team();
        team.write("brief.txt", save("first\nsecond\nthird\n"));
        let brief = "--title Check --details-file brief.txt --acceptance-exit a --failure-path b";
        let id = field(&team.ok(&format!("task enqueue {AS_LEAD} --department test {brief}")), 1);
        team.ok(&format!("task claim {id}"));
        let report = team.audit_report(&id, "fail", "note: not YAML: at all\n");
        team.write(&report, save(&team.read(&report)));
        team.ok(&format!("task complete {id} --report {report} --artifact {report} {CHECKED}"));
        let task = team.task(&id);
        assert_eq!([&task["details"], &task["verdict"]["decision"]], ["first\nsecond\nthird", "fail"]);
    }
}

#[test]
fn an_upgrade_finds_the_same_edits() {
    for fixture in ["layer-1.4.10-lived-in", "layer-1.5.1-small"] {
        let findings = |save: Saving| {
            let project = Project::from_fixture(fixture);
            save_documents(&project, save);
            let output = project.ok("scaffold . --upgrade-collaboration");
            let guide = project.read("docs/agent-guide.md");
            assert_eq!(guide.matches("agent-team-guide:start").count(), 1, "{guide:?}");
            let named = output.lines().skip(1).filter(|line| line.contains(" | "));
            named.map(|line| [field(line, 0), field(line, 1)]).collect::<Vec<_>>()
        };
        let clean = findings(str::to_owned);
        SAVINGS.into_iter().for_each(|save| assert_eq!(findings(save), clean, "{fixture}"));
    }
}

#[test]
fn setup_comes_and_goes_without_a_trace() {
    for save in SAVINGS {
        let project = Project::new();
        project.write("AGENTS.md", save("# Rules\n\nBe brief.\nBe kind.\n"));
        project.write(".codex/hooks.json", save("{\n  // mine\n  \"note\": 1\n}\n"));
        project.write(".codex/config.toml", mixed("# mine\nmodel = \"m\"\n", ["\r\n", "\n"]));
        let before = project.files();
        project.ok("setup --host codex");
        let skill = ".agents/skills/agent-team/SKILL.md";
        project.write(skill, save(&project.read(skill)));
        assert!(project.ok("setup --host codex").contains("changes=0"));
        project.ok("setup --host codex --remove");
        assert_eq!(project.files(), before);
    }
    let project = Project::new();
    project.write(".codex/config.toml", "# mine\rmodel = \"m\"\r");
    project.refused("setup --host codex", "carriage return");
}
