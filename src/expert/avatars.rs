//! Prompts from which an image model can draw a package's avatars. Each is made from that persona's own file.

use serde::Serialize;

use super::document::MarkdownFile;
use super::manifest::{self, CATEGORIES, ExpertType, Localized};
use super::package::Person;
use super::{Package, path, visible};
use crate::model::{Lang, text};

const TEAM_STYLE: &str = "consistent art style with warm lighting and soft shadows,";

#[derive(Debug, Serialize)]
pub struct Image {
    /// Within the package.
    pub file: String,
    /// `None` for a team's group image.
    pub agent: Option<String>,
    pub present: bool,
    pub prompt: String,
}

/// One image for an agent; for a team, the group and then each person.
pub fn images(package: &Package) -> Vec<Image> {
    let image = |declared: &str, default: String, agent: Option<&Person>, prompt: String| {
        let file = path::resolve("", declared).filter(|file| !file.is_empty()).unwrap_or(default);
        let present = package.files.has(&file);
        Image { file, agent: agent.map(|person| person.id.clone()), present, prompt: visible::line(&prompt) }
    };
    let people = package.people();
    let own = package.manifest.text("avatar");
    if package.kind == ExpertType::Agent {
        return vec![image(own, "avatars/expert.png".into(), people.first(), portrait(package, &people[0]))];
    }
    let portraits = people.iter().map(|person| {
        let declared = manifest::text(&package.manifest.member(&person.id)["avatar"]);
        image(declared, format!("avatars/{}.png", person.id), Some(person), portrait(package, person))
    });
    std::iter::once(image(own, "avatars/team.png".into(), None, group(package, &people))).chain(portraits).collect()
}

fn portrait(package: &Package, person: &Person) -> String {
    let agent = &package.agents[&person.id];
    let style = if package.kind == ExpertType::Team { format!(" {TEAM_STYLE}") } else { String::new() };
    let title = agent.body().lines().find_map(|line| line.strip_prefix("# ")).unwrap_or_default();
    let abilities = points(agent, &["核心能力", "abilities", "capabilities", "strengths"]);
    let habits =
        [points(agent, &["工作流程", "workflow", "steps"]), points(agent, &["注意事项", "limits", "cautions"])];
    // Most real personas have none of the usual headings.
    let about = if person.description.is_empty() { agent.introduction() } else { &person.description };
    let or_about = |points: &[&str]| if points.is_empty() { brief([about]) } else { brief(points.iter().copied()) };
    let tags = manifest::items(&package.manifest.json["tags"]).iter().map(Localized::read).collect::<Vec<_>>();
    let field = [job(person)].into_iter().chain(tags.iter().map(|tag| tag.get(Lang::En)));
    format!(
        "Professional cartoon-style illustration avatar,{style} one person: {}. Let the name suggest gender and tone. \
         Clothes and props that suggest: {}. The expression of someone who works like this: {}. \
         Faint symbols of the field behind them: {}. Bust shot, facing forward. {} High quality, professional, natural.",
        brief([person.title(Lang::En).as_str(), title, agent.introduction()]),
        or_about(&abilities),
        or_about(&habits.concat()),
        brief(field),
        background(package),
    )
}

fn group(package: &Package, people: &[Person]) -> String {
    let lead = &package.agents[&package.entry];
    let scene = package.manifest.localized("displayDescription").or(|| package.manifest.localized("description"));
    let phases: Vec<_> = lead.phases().into_iter().map(|(title, _)| title).collect();
    format!(
        "Professional cartoon-style illustration, {TEAM_STYLE} a team of {} in this scene: {}. \
         They work together, with faces and not as silhouettes, through: {}. Each has a symbol of their trade: {}. \
         {} High quality, professional, team composition.",
        people.len(),
        brief([scene.get(Lang::En)]),
        if phases.is_empty() { brief([lead.introduction()]) } else { brief(phases) },
        text::list(people.iter().map(job)),
        background(package),
    )
}

fn job(person: &Person) -> &str {
    if person.profession.is_empty() { &person.id } else { person.profession.get(Lang::En) }
}

fn background(package: &Package) -> String {
    let category = CATEGORIES.iter().find(|(id, _)| *id == package.manifest.text("categoryId"));
    match category.and_then(|(_, colour)| *colour) {
        Some(colour) => format!("Clean simple {colour}-toned background."),
        None => "Clean simple background.".to_owned(),
    }
}

/// The first points of a section, without their list marks.
fn points<'a>(agent: &'a MarkdownFile, headings: &[&str]) -> Vec<&'a str> {
    let lines = agent.section(headings).into_iter().filter(|line| !line.starts_with(['|', '`']));
    lines.map(|line| line.trim_start_matches(|c: char| c.is_ascii_digit() || "#-*.、) ".contains(c))).take(3).collect()
}

fn brief<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let parts = parts.into_iter().map(|part| part.trim().trim_end_matches(['.', '。']).replace(['*', '`'], ""));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).map(|part| text::cut(&part, 180).into_owned()).collect();
    parts.join("; ")
}
