//! A library of 400 expert teams of 3 to 10, and beside it a team of 22 in the folder `large`.

use crate::sample::Sample;

const INSTALLED: usize = 400;
const TEAM: usize = 22;
const FIELDS: [(&str, &str); 5] =
    [("menus", "菜单"), ("release notes", "发布说明"), ("contracts", "合同"), ("budgets", "预算"), ("surveys", "问卷")];

pub fn fill_library(sample: &Sample) {
    for number in 0..INSTALLED {
        let name = format!("team-{number}");
        write_team(sample, &name, 3 + number % 8, FIELDS[number % FIELDS.len()]);
        sample.ok(&format!("expert install {name}"));
    }
    write_team(sample, "large", TEAM, FIELDS[0]);
}

/// Writes a valid team whose personas are as long as real ones.
fn write_team(sample: &Sample, name: &str, size: usize, (en, zh): (&str, &str)) {
    let members: String = (1..size).map(|member| format!(" --member member-{member}")).collect();
    sample.ok(&format!("expert new {name} --type team --category 04-DataAI{members}"));
    let avatar = include_bytes!("../../tests/fixtures/experts/changelog-editor/avatars/expert.png");
    let folder = sample.root().join(name);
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
}
