//! `expert list`, `show` and `recommend`.

use super::shown;
use crate::expert::card::{Card, TEAM_COST};
use crate::expert::manifest::{ExpertType, Localized};
use crate::expert::package::Person;
use crate::expert::recommend::{self, Match};
use crate::expert::{Package, library, path, visible};
use crate::ops::prelude::*;

fn cards(call: &Call) -> Vec<Card> {
    let (cards, faults) = library::cards();
    faults.iter().for_each(|fault| call.warn("EXPERT_UNREADABLE", visible::line(&fault.message)));
    cards
}

/// The receipt's fields that tell one installed package from another.
fn identity(card: &Card) -> String {
    receipt!(visible::line(&card.name), card.kind, visible::line(&card.version), visible::line(&card.source))
}

#[derive(Debug, Args)]
pub struct ListExperts {
    /// Show names in one language instead of both
    #[arg(long)]
    pub language: Option<Lang>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub experts: Vec<Card>,
    #[serde(skip)]
    language: Option<Lang>,
}

pub fn list(call: &Call, request: ListExperts) -> Result<Listed> {
    Ok(Listed { experts: cards(call), language: request.language })
}

impl Outcome for Listed {
    fn text(&self) -> String {
        let row = |card: &Card| format!("{} | {}", identity(card), text::field(&card.headline(self.language)));
        let mut lines = vec![receipt!("EXPERT_LIST", self.experts.len())];
        lines.extend(self.experts.iter().map(row));
        if self.experts.is_empty() {
            lines
                .push("add one with agent-team expert install PACKAGE, or write one with agent-team expert new".into());
        }
        lines.join("\n")
    }
}

#[derive(Debug, Args)]
pub struct ShowExpert {
    /// An installed name, a folder, a .zip or a .tar.gz
    pub package: String,
    /// Show one language instead of both
    #[arg(long)]
    pub language: Option<Lang>,
}

#[derive(Debug, Serialize)]
pub struct ExpertDetails {
    #[serde(flatten)]
    pub card: Card,
    /// The one persona, or the lead.
    pub agent: Person,
    pub members: Vec<Person>,
    pub skills: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_warning: Option<&'static str>,
    #[serde(skip)]
    language: Option<Lang>,
}

pub fn show(call: &Call, request: ShowExpert) -> Result<ExpertDetails> {
    let found = library::locate(&call.start, &request.package)?;
    let package = Package::open(&found.path)?;
    let card = Card::new(&package.manifest, &found.source, package.path.clone()).expect("it loads, so it has a kind");
    let mut members = package.people();
    Ok(ExpertDetails {
        card,
        agent: members.remove(0),
        members,
        skills: package.skill_folders().iter().map(|folder| path::file_name(folder).to_owned()).collect(),
        cost_warning: (package.kind == ExpertType::Team).then_some(TEAM_COST),
        language: request.language,
    })
}

impl Outcome for ExpertDetails {
    fn text(&self) -> String {
        let card = &self.card;
        let is_team = card.kind == ExpertType::Team;
        let say = |text: &Localized| text.shown(self.language);
        let person = |person: &Person| {
            let turns = format!("{} turns", person.max_turns);
            let parts = [visible::line(&person.id), say(&person.name), say(&person.profession), turns];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
        };
        let name = if card.source == library::BY_PATH { shown(&card.path) } else { visible::line(&card.name) };
        let next = if is_team {
            format!("agent-team scaffold . --from-expert {}", text::shell_word(&name))
        } else {
            format!(
                "agent-team expert use {} --department D --evidence \"what the user said\"",
                text::shell_word(&name)
            )
        };
        let rows = [
            ("name", vec![say(&card.display_name)]),
            ("profession", vec![say(&card.profession)]),
            ("description", vec![say(&card.description)]),
            ("tags", vec![text::list(card.tags.iter().map(say))]),
            ("category", vec![visible::line(&card.category)]),
            ("avatar", vec![visible::line(&card.avatar)]),
            ("opening prompt", vec![say(&card.opening_prompt)]),
            ("quick prompts", card.quick_prompts.iter().map(say).collect()),
            (if is_team { "lead" } else { "agent" }, vec![person(&self.agent)]),
            ("members", self.members.iter().map(person).collect()),
            ("skills", vec![visible::line(&text::list(&self.skills))]),
            ("cost", self.cost_warning.into_iter().map(str::to_owned).collect()),
            ("path", vec![shown(&card.path)]),
            ("to use it", vec![next]),
        ];
        let mut lines = vec![format!("EXPERT | {}", identity(card))];
        for (label, values) in rows {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            let values = values.into_iter().filter(|value| !value.is_empty());
            lines.extend(labels.zip(values).map(|(label, value)| format!("{label:14}  {value}")));
        }
        lines.join("\n")
    }
}

#[derive(Debug, Args)]
pub struct Recommend {
    /// The question or the job, in Chinese or English
    #[arg(value_name = "TEXT", required = true)]
    pub text: Vec<String>,
    /// The most experts to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub limit: usize,
    /// Show names in one language instead of both
    #[arg(long)]
    pub language: Option<Lang>,
}

#[derive(Debug, Serialize)]
pub struct Recommended {
    pub experts: Vec<Match>,
    /// How many fit, shown or not.
    pub total: usize,
    #[serde(skip)]
    language: Option<Lang>,
}

pub fn recommend(call: &Call, request: Recommend) -> Result<Recommended> {
    let question = text::long("TEXT", &request.text.join(" "))?;
    let mut cards = cards(call);
    // Of several experts with one name, commands can reach only the first.
    cards.dedup_by(|later, first| later.name == first.name);
    let mut experts = recommend::rank(cards, &question);
    let total = experts.len();
    experts.truncate(request.limit);
    Ok(Recommended { experts, total, language: request.language })
}

impl Outcome for Recommended {
    fn text(&self) -> String {
        let mut lines = vec![receipt!("EXPERT_MATCHES", self.total)];
        for (Match { card, matched, .. }, rank) in self.experts.iter().zip(1_usize..) {
            let words = format!("matched: {}", text::list(matched));
            lines.push(receipt!(rank, visible::line(&card.name), card.kind, card.headline(self.language), words));
        }
        if self.total == 0 {
            lines.push("no installed expert shares a word with that; agent-team expert list shows them all".into());
        } else if self.total > self.experts.len() {
            lines.push(format!("… and {} more: add --limit {}", self.total - self.experts.len(), self.total));
        }
        if self.experts.iter().any(|found| found.card.kind == ExpertType::Team) {
            lines.push(TEAM_COST.to_owned());
        }
        lines.join("\n")
    }
}
