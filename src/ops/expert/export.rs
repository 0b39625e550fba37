//! `expert export`.

use std::path::PathBuf;

use super::author::{require_slug, require_valid};
use super::{command, pinned, shown};
use crate::expert::author::export::{self, SourceDepartment};
use crate::expert::files::FileSet;
use crate::expert::library;
use crate::expert::{Package, audit, manifest};
use crate::model::endings;
use crate::model::managed::{DOCUMENT, TEAM_RULES};
use crate::model::team::{Department, Team};
use crate::ops::prelude::*;
use crate::views::documents::Documents;

#[derive(Debug, Args)]
pub struct Request {
    /// The folder to make
    #[arg(value_name = "DIR")]
    pub target: PathBuf,
    /// The package's name [default: from the folder's name]
    #[arg(long)]
    pub name: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ExportedTeam {
    pub name: String,
    pub path: PathBuf,
    /// The Agent IDs, the lead's first.
    pub agents: Vec<String>,
}

pub fn export(call: &Call, request: Request) -> Result<ExportedTeam> {
    let layer = call.layer()?;
    let team = layer.team()?;
    let path = library::given_path(&call.start, &request.target);
    if path.starts_with(layer.folder()) {
        return Err(Error::new(Code::UnsafePath, format!("{} lies in the layer", path.display())));
    }
    let what =
        if request.name.is_some() { "--name" } else { "the name made from the folder's Latin letters and digits" };
    let name = request.name.unwrap_or_else(|| manifest::slug(&path.file_name().unwrap_or_default().to_string_lossy()));
    require_slug(what, &name).map_err(|error| error.hint("add --name, such as --name project-team"))?;
    let mut sources = Vec::new();
    for (folder, department) in team.active() {
        let mut experts = Vec::new();
        for expert in &department.experts {
            experts.push((pinned::open(call, &layer, department, expert)?, expert.agent.clone()));
            let note =
                format_args!("it holds text of {}; check that its licence lets you publish that", expert.package);
            call.warn("EXPERT_BORROWED", note);
        }
        sources.push(SourceDepartment {
            department,
            additions: additions(&layer, &team, folder, department)?,
            experts,
        });
    }
    sources.sort_by_key(|source| !source.department.is_lead());
    let blueprint = export::blueprint(&name, layer.lang, &sources)?;
    let mut files = blueprint.build();
    super::report_redactions(call, &audit::redact(&mut files, &FileSet::default())?);
    require_valid(&Package::from_files(path.clone(), files.clone())?)?;
    files.create(&path)?;
    Ok(ExportedTeam { name, path, agents: blueprint.personas.into_iter().map(|persona| persona.id).collect() })
}

/// The text of a role document that we did not generate, whether it is inside the managed blocks or around them.
fn additions(layer: &Layer, team: &Team, name: &str, department: &Department) -> Result<String> {
    let role = layer.read(&layer.names().of(name, layer.names().role))?.unwrap_or_default();
    let role = endings::with_lf(&role);
    let role = match TEAM_RULES.find(&role)? {
        Some(block) if !block.is_edited() => TEAM_RULES.remove(&role)?,
        _ => TEAM_RULES.strip(&role),
    };
    let Some(block) = DOCUMENT.find(&role)? else { return Ok(role.trim().to_owned()) };
    let [_, generated, _] = Documents::new(layer.lang, team).department(name, department);
    let is_ours = |line: &str| !block.is_edited() || generated.text.lines().any(|ours| ours == line);
    let edits = block.body.lines().filter(|line| !is_ours(line)).collect::<Vec<_>>().join("\n");
    let parts = [block.before.trim(), edits.trim(), block.after.trim()];
    Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

impl Outcome for ExportedTeam {
    fn text(&self) -> String {
        let first = receipt!("EXPERT_EXPORTED", self.name, shown(&self.path), text::list(&self.agents));
        let advice = "it holds what the user added to the roles, so read it before sharing it";
        format!("{first}\n{advice}\nthen: {}; {}", command("avatars", &self.path), command("pack", &self.path))
    }
}
