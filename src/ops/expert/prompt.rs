//! `expert prompt`.

use super::pinned::{self, ExpertPrompt};
use crate::expert::library;
use crate::expert::prompt::{self, Specialization};
use crate::ops::prelude::*;

#[derive(Debug, Args)]
pub struct Request {
    /// An installed name, a folder or an archive; NAME:AGENT is one member of a team
    #[arg(required_unless_present = "department", conflicts_with = "department")]
    pub name: Option<String>,
    /// The prompt of this department: its role, then its pinned experts
    #[arg(long, value_name = "D")]
    pub department: Option<String>,
    /// The language of the text around a named expert [default: the layer's, or en]
    #[arg(long, conflicts_with = "department")]
    pub language: Option<Lang>,
}

pub fn prompt(call: &Call, request: Request) -> Result<ExpertPrompt> {
    let Some(given) = request.name else { return of_department(call, &request.department.unwrap_or_default()) };
    let (package, agent) = library::persona(&call.start, &given)?;
    let lang = request.language.or_else(|| Some(call.layer().ok()?.lang)).unwrap_or(Lang::En);
    let prompt = prompt::assemble(
        lang,
        None,
        &[Specialization { package: &package, agent: &agent, departments_by_agent: None }],
    )?;
    Ok(ExpertPrompt { prompt, max_turns: package.agent(&agent)?.max_turns() })
}

fn of_department(call: &Call, given: &str) -> Result<ExpertPrompt> {
    let layer = call.layer()?;
    let team = layer.team()?;
    let (name, department) = team.find(given)?;
    pinned::persona(call, &layer, &team, name)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("{name} uses no expert"))
            .hint_command(format!("onboard --department {}", department.role_id))
    })
}

impl Outcome for ExpertPrompt {
    fn text(&self) -> String {
        self.prompt.clone()
    }
}
