//! Reading the experts that a layer has pinned.

use std::collections::BTreeMap;

use crate::expert::Package;
use crate::expert::pin::PinnedCopy;
use crate::expert::prompt::{self, Specialization};
use crate::model::endings;
use crate::model::managed::{DOCUMENT, TEAM_RULES};
use crate::model::team::{Department, PinnedExpert, Team};
use crate::ops::prelude::*;

/// Prepares the copy of a package that a layer keeps, and warns of any credentials that it leaves out.
pub fn pin(call: &Call, package: &Package) -> Result<PinnedCopy> {
    let pin = PinnedCopy::new(package)?;
    super::report_redactions(call, &pin.redactions);
    Ok(pin)
}

/// Opens the copy that the layer has pinned. The library's copy may have changed since, so it is never used.
pub fn open(call: &Call, layer: &Layer, department: &Department, expert: &PinnedExpert) -> Result<Package> {
    let folder = expert.folder();
    let package = layer.path_in_force(&folder).and_then(|path| Package::open(&path)).map_err(|error| {
        let words = format!("{} --department {}", text::shell_word(&expert.label()), department.role_id);
        Error::new(Code::Damaged, format!("the pinned copy of {} cannot be used: {error}", expert.package))
            .hint(format!("restore {} from git, or have the lead run ", in_project(&folder)))
            .and_command(format!("expert use {words} --evidence \"what the user said\""))
    })?;
    if package.files.digest()? != expert.digest {
        call.warn("EXPERT_PIN_CHANGED", format_args!("{} differs from what was pinned", in_project(&folder)));
    }
    Ok(package)
}

/// The command that prints a department's prompt.
pub fn command(department: &Department) -> String {
    format!("agent-team expert prompt --department {}", text::shell_word(&department.role_id))
}

/// Names a department's experts and tells its session to load them. A whole persona would not fit in an onboarding.
pub fn notice(lang: Lang, department: &Department) -> Option<String> {
    let names = text::list(department.experts.iter().map(|expert| format!("{} [{}]", expert.title, expert.package)));
    let names = text::cut(&names, 200);
    let command = command(department);
    (!department.experts.is_empty()).then(|| {
        lang.pick(
            format!("专家：{names}。上下文里若没有完整的专家设定，先运行 {command}"),
            format!("Expert: {names}. Unless its whole prompt is in your context, first run {command}"),
        )
    })
}

/// What a host is given to make a session work as its department's experts.
#[derive(Debug, Serialize)]
pub struct ExpertPrompt {
    pub prompt: String,
    pub max_turns: u32,
}

/// `None` for a department without an expert.
pub fn persona(call: &Call, layer: &Layer, team: &Team, name: &str) -> Result<Option<ExpertPrompt>> {
    let department = &team.departments[name];
    let Some(max_turns) = department.experts.iter().map(|expert| expert.max_turns).max() else { return Ok(None) };
    let packages = department.experts.iter().map(|expert| open(call, layer, department, expert));
    let packages = packages.collect::<Result<Vec<_>>>()?;
    let parts = packages.iter().zip(&department.experts).map(|(package, expert)| Specialization {
        package,
        agent: &expert.agent,
        departments_by_agent: Some(departments_by_agent(team, &expert.package)),
    });
    let path = layer.names().of(name, layer.names().role);
    let role = layer.read(&path)?.ok_or_else(|| {
        let message = format!("{} is missing, and an expert never works without its limits", in_project(&path));
        Error::new(Code::Damaged, message).hint_command(layer.place.upgrade_arguments())
    })?;
    let role = TEAM_RULES.strip(&DOCUMENT.strip(&endings::with_lf(&role)));
    let prompt = prompt::assemble(layer.lang, Some(&role), &parts.collect::<Vec<_>>())?;
    Ok(Some(ExpertPrompt { prompt, max_turns }))
}

/// The department, by role id, that works as each agent of a package.
fn departments_by_agent(team: &Team, package: &str) -> BTreeMap<String, String> {
    let mut departments_by_agent = BTreeMap::new();
    for (_, department) in team.active() {
        for expert in department.experts.iter().filter(|expert| expert.package == package) {
            departments_by_agent.entry(expert.agent.clone()).or_insert_with(|| department.role_id.clone());
        }
    }
    departments_by_agent
}
