//! Experts: a library of 400 packages, and a team of 22.

use crate::meter::table;
use crate::sample::Sample;

const INSTALLED: usize = 400;
const TEAM: usize = 22;
const FIELDS: [(&str, &str); 5] =
    [("menus", "菜单"), ("release notes", "发布说明"), ("contracts", "合同"), ("budgets", "预算"), ("surveys", "问卷")];

/// Writes a valid team whose personas are as long as real ones, and returns its folder.
fn write_team(sample: &Sample, number: usize, size: usize) -> String {
    let (name, (en, zh)) = (format!("team-{number}"), FIELDS[number % FIELDS.len()]);
    let members: String = (1..size).map(|member| format!(" --member member-{member}")).collect();
    sample.ok(&format!("expert new {name} --type team --category 04-DataAI{members}"));
    let avatar = include_bytes!("../../tests/fixtures/experts/changelog-editor/avatars/expert.png");
    let folder = sample.root().join(&name);
    std::fs::write(folder.join("avatars/team.png"), avatar).unwrap();
    let agents = std::fs::read_dir(folder.join("agents")).unwrap().map(|entry| entry.unwrap().path());
    for file in agents.chain([folder.join(".codebuddy-plugin/plugin.json")]).collect::<Vec<_>>() {
        let mut text = std::fs::read_to_string(&file).unwrap().replace("[TODO:", &format!("[{en} {zh}"));
        if file.extension().is_some_and(|extension| extension == "md") {
            text.push_str(&"先核对来源，再写结论，并注明没有验证的部分。\n".repeat(100));
            let image = file.with_extension("png");
            std::fs::write(folder.join("avatars").join(image.file_name().unwrap()), avatar).unwrap();
        }
        std::fs::write(file, text).unwrap();
    }
    name
}

pub fn experts() {
    let sample = Sample::bare();
    let command = |line: &str| {
        let mut command = sample.command(line);
        command.env("AGENT_TEAM_HOME", sample.root().join("home"));
        command.env("WORKBUDDY_CONFIG_DIR", sample.root().join("workbuddy"));
        command
    };
    for number in 0..INSTALLED {
        let folder = write_team(&sample, number, 3 + number % 8);
        crate::meter::timed(command(&format!("expert install {folder}")), "");
    }
    let large = write_team(&sample, INSTALLED, TEAM);
    table(&format!("Experts: {INSTALLED} installed teams of 3 to 10, and one team of {TEAM}"), 20, |meter| {
        let listed = meter.run("expert list", command("expert list"));
        assert_eq!(listed.lines().count(), INSTALLED + 1);
        meter.run("expert recommend", command("expert recommend 'check the budgets of our menus 帮我核对菜单的预算'"));
        meter.run("expert show", command("expert show team-7"));
        meter.run(&format!("expert install, team of {TEAM}"), command(&format!("expert install ./{large}")));
        meter.run("expert remove", command(&format!("expert remove {large}")));
        for verb in ["validate", "audit", "prompt"] {
            meter.run(&format!("expert {verb}, team of {TEAM}"), command(&format!("expert {verb} ./{large}")));
        }
    });
}
