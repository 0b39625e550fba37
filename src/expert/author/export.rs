//! A layer's departments as an expert team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Blueprint, LEAD_TURNS, Persona, lead_body, lead_id, member_body, with_reporting};
use crate::error::Result;
use crate::expert::document::{DEFAULT_TURNS, PackageRule};
use crate::expert::files::FileSet;
use crate::expert::manifest::{ExpertType, GAP, Localized};
use crate::expert::{Package, path};
use crate::model::role::{CustomRole, Role, Tier};
use crate::model::team::Department;
use crate::model::{Lang, json, paths, text};
use crate::views::documents::role_description;

/// The key under which a member's entry holds its [`Provenance`].
pub const PROVENANCE: &str = "agentTeam";

/// The department that a member was exported from, so that `scaffold --from-expert` can make the same one again.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    pub role: String,
    pub language: Lang,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom: Option<CustomRole>,
}

/// One department, and all that the project has added to its role.
pub struct SourceDepartment<'a> {
    pub department: &'a Department,
    /// What the user wrote into its role document.
    pub additions: String,
    /// Its pinned experts, each with the Agent ID in use.
    pub experts: Vec<(Package, String)>,
}

/// `sources` starts with the lead.
pub fn blueprint(name: &str, lang: Lang, sources: &[SourceDepartment]) -> Result<Blueprint> {
    let title = Localized::new(capitalized(name), format!("{name} 团队"));
    let mut files = FileSet::default();
    let mut personas = Vec::new();
    for source in sources {
        let body = if source.department.is_lead() {
            lead_body(lang, &lead_values(title.get(lang), lang, sources))
        } else {
            member_body(lang, &member_values(lang, source.department))
        };
        personas.push(persona(name, lang, source, &body, &mut files)?);
    }
    let size = sources.len();
    let members = size - 1;
    Ok(Blueprint {
        name: name.to_owned(),
        kind: ExpertType::Team,
        lang,
        description: format!("A team of {size} roles in which a lead directs the work and reviewers check it."),
        display_name: title.clone(),
        profession: title,
        display_description: Localized::new(
            format!(
                "A lead splits the goal among {members} specialists, has their work checked, and reports with evidence."
            ),
            format!("由主理人拆解目标，交给{members}位成员分头执行并独立审核，最后汇总成一份有证据、可验收的结果。"),
        ),
        category: Some("10-ProjectQuality".to_owned()),
        tags: [("Project work", "项目协作"), ("Division of work", "分工执行"), ("Independent review", "独立审核")]
            .map(|(en, zh)| Localized::new(en, zh)),
        quick_prompts: [
            ("Turn this goal into a plan and carry it out", "把这个目标拆成计划并推进"),
            ("Have this result checked independently", "请独立检查这份成果"),
            ("What is left, and what needs my decision?", "还剩哪些事，哪些要我决定？"),
        ]
        .map(|(en, zh)| Localized::new(en, zh)),
        personas,
        files,
    })
}

fn capitalized(id: &str) -> String {
    let words = id.split(['-', '_']).filter(|word| !word.is_empty());
    let capitalize = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + rest
    };
    words.map(capitalize).collect::<Vec<_>>().join(" ")
}

fn names(department: &Department) -> (Localized, Localized) {
    let id = &department.role_id;
    let built_in = Role::find(id).map(|role| role.department(Lang::Zh));
    let zh = department.custom_role.as_ref().map_or(built_in.unwrap_or(id), |role| &role.name);
    let profession = match department.tier() {
        Tier::Management => Localized::new("Project Director", "项目总监"),
        Tier::Execution => Localized::new(format!("{} Specialist", capitalized(id)), format!("{zh}专员")),
        Tier::Audit => Localized::new(format!("{} Auditor", capitalized(id)), format!("{zh}审核员")),
    };
    (Localized::new(format!("{} Department", capitalized(id)), zh), profession)
}

fn persona(team: &str, lang: Lang, source: &SourceDepartment, body: &str, files: &mut FileSet) -> Result<Persona> {
    let department = source.department;
    let (mut name, mut profession) = names(department);
    let mut sections = vec![body.trim_end().to_owned()];
    let mut skills = Vec::new();
    if !source.additions.is_empty() {
        sections.push(format!("## {}\n{}", lang.pick("项目补充", "Project additions"), source.additions));
    }
    for (package, agent) in &source.experts {
        let person = package.person(agent)?;
        let heading = format!("## {}{}", lang.pick("专家设定：", "Expert: "), person.title(lang));
        sections.push(format!("{heading}\n{}", package.agent(agent)?.body()));
        // Rules in `rules/` would bind every member, so the rules of one department's expert go into its persona.
        for file in package.rules() {
            let Some(PackageRule { paths, text }) = file?.as_rule() else { continue };
            sections.push(paths.map(|paths| format!("{paths}: {text}")).unwrap_or(text));
        }
        skills.extend(copy_skills(package, agent, files)?);
        for path in copy_resources(package, files)? {
            let moved = path::join(&package.name, path);
            sections.push(lang.pick(format!("上文的 {path} 在 {moved}。"), format!("The {path} above is at {moved}.")));
        }
        if source.experts.len() == 1 && !person.profession.is_empty() {
            name = in_both_languages(&person.name);
            profession = in_both_languages(&person.profession);
        }
    }
    // A "[TODO" that the user wrote must not count as an unfilled gap of the package.
    let body = sections.join("\n\n").replace(GAP, "[todo");
    let provenance =
        Provenance { role: department.role_id.clone(), language: lang, custom: department.custom_role.clone() };
    let pinned_turns = department.experts.iter().map(|expert| expert.max_turns).max().unwrap_or(DEFAULT_TURNS);
    let is_lead = department.is_lead();
    Ok(Persona {
        id: if is_lead { lead_id(team) } else { department.role_id.clone() },
        name,
        profession,
        description: format!(
            "Use for this duty: {}",
            text::from_markdown(&role_description(Lang::En, department).duty)
        ),
        max_turns: if is_lead { pinned_turns.max(LEAD_TURNS) } else { pinned_turns },
        skills,
        body: if is_lead { body } else { with_reporting(&body, lang) },
        extra: Map::from_iter([(PROVENANCE.to_owned(), json::to_value(&provenance))]),
    })
}

fn in_both_languages(text: &Localized) -> Localized {
    Localized::new(text.get(Lang::En), text.get(Lang::Zh))
}

/// Adds a package's skills to `files`, and returns the names there of those that the agent preloads.
fn copy_skills(package: &Package, agent: &str, files: &mut FileSet) -> Result<Vec<String>> {
    let wanted = package.agent(agent)?.names("skills");
    let mut preloaded = Vec::new();
    for skill in package.skills() {
        let skill = skill?;
        let same_name = files.get(&format!("skills/{}/SKILL.md", skill.name)).map(|file| file.text()).transpose()?;
        let is_taken = same_name.is_some_and(|other| other.text != skill.document.whole());
        let name = if is_taken { format!("{}-{}", package.name, skill.name) } else { skill.name.clone() };
        files.copy_folder(&path::join("skills", &name), &package.files, &skill.folder);
        preloaded.extend(skill.is_named_in(&wanted).then_some(name));
    }
    Ok(preloaded)
}

/// Adds the other files that a pinned expert's text may refer to. If another expert's file has the same path, the file
/// goes under the package's name instead, and its path is returned.
fn copy_resources<'a>(package: &'a Package, files: &mut FileSet) -> Result<Vec<&'a str>> {
    let mut handled_elsewhere = package.skill_folders();
    handled_elsewhere.extend(["agents", "rules", "skills"].map(str::to_owned));
    handled_elsewhere.extend(package.agents.values().map(|agent| agent.file.clone()));
    let is_resource = |path: &str| {
        !path.starts_with('.')
            && !handled_elsewhere.iter().any(|part| part.is_empty() || paths::within_exactly(path, part))
    };
    let mut moved = Vec::new();
    for (path, file) in package.files.0.iter().filter(|(path, _)| is_resource(path)) {
        let place = match files.get(path) {
            // At the top, it would be taken for the licence of the exported team.
            _ if path.to_lowercase().starts_with("license") => format!("license/{}/{path}", package.name),
            Some(other) if other.bytes()? != file.bytes()? => {
                moved.push(path.as_str());
                path::join(&package.name, path)
            }
            _ => path.clone(),
        };
        files.0.insert(place, file.clone());
    }
    Ok(moved)
}

fn member_values(lang: Lang, department: &Department) -> Value {
    let role = role_description(lang, department);
    let (name, profession) = names(department);
    let work = match department.tier() {
        Tier::Audit => lang.pick(
            "亲自验证到用户最终所见，覆盖验收标准和每条失败路径；不修复，不放行。",
            "Verify for yourself, up to what the user sees, covering each criterion and failure path. \
             Neither fix nor release.",
        ),
        _ => lang.pick("在职责之内完成工作，并做自检。", "Do the work, within your duty, and check it yourself."),
    };
    let abilities = role.duty.split([';', '；']).map(str::trim).filter(|part| !part.is_empty());
    json!({
        "profession": profession.get(lang),
        "name": name.get(lang),
        "introduction": format!("{}{}", lang.pick("你负责：", "Your duty: "), role.duty),
        "abilities": Vec::from_iter(abilities),
        "steps": [
            lang.pick(
                "读清任务和验收标准；缺了就退回主理人。",
                "Read the task and its acceptance criteria; without them, hand it back.",
            ),
            work,
            lang.pick("写明产出、已验证项和未验证项。", "State what you made, what you verified and what you did not."),
        ],
        "inputs": role.inputs,
        "outputs": role.outputs,
        "limits": [
            format!("{}{}", lang.pick("不负责：", "Not your duty: "), role.boundary),
            format!("{}{}", lang.pick("经主理人请用户确认：", "The user confirms, through the lead: "), role.confirms),
        ],
    })
}

fn lead_values(team: &str, lang: Lang, sources: &[SourceDepartment]) -> Value {
    let role = role_description(lang, sources[0].department);
    let members = || sources[1..].iter().map(|source| source.department);
    let row = |department: &Department| {
        let role = role_description(lang, department);
        let cell = |text: &str| text::markdown(&text::from_markdown(text)).into_owned();
        let wanted = if department.custom_role.is_some() { &role.duty } else { &role.outputs };
        let questions = format!("{}{}", lang.pick("需要：", "A request for: "), cell(wanted));
        json!({"id": department.role_id, "strengths": cell(&role.duty), "questions": questions})
    };
    let ids = |tier| text::list(members().filter(|entry| entry.tier() == tier).map(|entry| &entry.role_id));
    let doers = ids(Tier::Execution);
    let checkers = ids(Tier::Audit);
    let phases = [
        lang.pick(
            ("执行", format!("按职责把任务连同验收标准交给 {doers}。有先后依赖的依次进行，其余同时开始。")),
            ("Do the work", format!("Give {doers} tasks with acceptance criteria, in parallel where possible.")),
        ),
        lang.pick(
            ("独立审核", format!("把上一阶段的完整产出交给 {checkers}。未通过的退回返工，再审。")),
            ("Independent review", format!("Give the whole output to {checkers}. What fails is redone.")),
        ),
    ];
    json!({
        "team": team,
        "introduction": lang.pick(
            format!("你负责：{}\n不负责：{}\n须请用户确认：{}", role.duty, role.boundary, role.confirms),
            format!("Your duty: {}\nNot your duty: {}\nThe user confirms: {}", role.duty, role.boundary, role.confirms),
        ),
        "members": Vec::from_iter(members().map(row)),
        "trigger": lang.pick("用户要一份完整的成果。", "the user wants a finished result."),
        "phases": phases.map(|(title, text)| json!({"title": title, "text": text})),
    })
}
