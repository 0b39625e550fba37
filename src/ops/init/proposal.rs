//! What `init` would do in a folder. Working it out writes nothing.

use std::path::{Path, PathBuf};

use super::{Request, set_up, upgrade_request};
use crate::clock::Moment;
use crate::model::foundation::{self, SPEC};
use crate::model::host::Host;
use crate::model::lang::LAYER;
use crate::model::staffing;
use crate::model::team::{Mode, Team};
use crate::ops::prelude::*;
use crate::ops::scaffold::{self, Scaffolded};
use crate::ops::setup;
use crate::store::locate;

const SKILL_FOLDER: &str = "/skills/agent-team/";
/// A folder that has one of these holds software.
const SOFTWARE: [&str; 12] = [
    "src",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "CMakeLists.txt",
];

#[derive(Debug, Serialize)]
pub struct Proposal {
    pub project: PathBuf,
    pub language: Lang,
    #[serde(flatten)]
    pub beginning: Beginning,
    pub hosts: Vec<Host>,
    /// Whether more than one host is on the PATH.
    #[serde(skip)]
    pub has_several_hosts: bool,
    /// The hosts' files that would be made or changed.
    #[serde(skip)]
    host_files: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "team", rename_all = "snake_case")]
pub enum Beginning {
    New(NewTeam),
    Upgrade { from: String },
    Existing,
}

#[derive(Debug, Serialize)]
pub struct NewTeam {
    pub foundation: String,
    /// The text of a foundation that has yet to be written.
    #[serde(skip)]
    pub new_foundation: Option<String>,
    pub goal: String,
    pub roles: String,
    #[serde(skip)]
    departments: Vec<String>,
}

/// `None` means that the user has to say what the goal is.
pub fn propose(call: &Call, request: &Request) -> Result<Option<Proposal>> {
    let (project, language, beginning) = match locate::project(&call.start) {
        Ok(place) => {
            let (language, beginning) = existing_team(call, &place.root, request)?;
            (place.root, language, beginning)
        }
        Err(_) => {
            let project = disk::canonical(&call.start).map_err(|error| Error::io("enter", &call.start, error))?;
            setup::refuse_home_folder(&project)?;
            let Some((language, team)) = new_team(&project, request)? else { return Ok(None) };
            (project, language, Beginning::New(team))
        }
    };
    let found = Vec::from_iter(Host::ALL.into_iter().filter(|host| which::which(host.as_str()).is_ok()));
    let is_wanted = |host: &Host| if request.hosts.is_empty() { &found } else { &request.hosts }.contains(host);
    let hosts: Vec<_> =
        Host::ALL.into_iter().chain([Host::Acp]).filter(|it| !request.no_hosts && is_wanted(it)).collect();
    let mut host_files = Vec::new();
    // A settings file that cannot be read is thus named before anything is written.
    for host in &hosts {
        host_files.extend(set_up(call, *host, true)?.changed_files());
    }
    // The skill's many files are shown as their folder.
    for file in &mut host_files {
        file.truncate(file.find(SKILL_FOLDER).map_or(file.len(), |at| at + SKILL_FOLDER.len()));
    }
    host_files.sort();
    host_files.dedup();
    Ok(Some(Proposal { project, language, beginning, hosts, has_several_hosts: found.len() > 1, host_files }))
}

fn existing_team(call: &Call, project: &Path, request: &Request) -> Result<(Lang, Beginning)> {
    if request.goal.is_some() || request.foundation_file.is_some() || request.roles.is_some() {
        call.warn("FLAGS_IGNORED", "this project has a team, which keeps its goal and its departments");
    }
    let lang = Layer::open_any_version(locate::project(project)?).map_or(Lang::default(), |layer| layer.lang);
    let Scaffolded::Upgraded(preview) = scaffold::scaffold(call, upgrade_request(project, true))? else {
        unreachable!("an upgrade was asked for");
    };
    if !preview.needed {
        return Ok((lang, Beginning::Existing));
    }
    Ok((lang, Beginning::Upgrade { from: preview.plan.map(|plan| plan.from_protocol).unwrap_or_default() }))
}

fn new_team(project: &Path, request: &Request) -> Result<Option<(Lang, NewTeam)>> {
    let file = request.foundation_file.as_deref().unwrap_or(SPEC);
    let is_written = request.foundation_file.is_some() || project.join(SPEC).exists();
    let written = is_written.then(|| scaffold::read_foundation(project, file)).transpose()?;
    let goal = match (&request.goal, &written) {
        (Some(goal), _) => text::long("--goal", goal)?,
        (None, Some((_, document))) => foundation::goal(document),
        (None, None) => return Ok(None),
    };
    let is_chinese = goal.chars().any(|c| ('\u{4e00}'..='\u{9fff}').contains(&c));
    let lang = request.language.unwrap_or(if is_chinese { Lang::Zh } else { Lang::En });
    let of_goal = format!("# {}\n\n{}\n", lang.pick("目标", "Goal"), text::markdown_lines(&goal));
    let (foundation, new_foundation) = match written {
        // The same goal is no conflict: an earlier `init` may have been cut off after it wrote the file.
        Some((_, document)) if request.goal.is_some() && document.trim() != of_goal.trim() => {
            let message = format!("--goal is not needed, because {SPEC} describes the goal and is never replaced");
            return Err(Error::new(Code::Conflict, message).hint(format!("edit {SPEC}, or leave --goal out")));
        }
        Some((path, _)) => (path, None),
        None => (SPEC.to_owned(), Some(of_goal)),
    };
    let is_software = SOFTWARE.iter().any(|name| project.join(name).exists());
    let roles = request.roles.as_deref().unwrap_or(if is_software { "lead,dev,test" } else { "lead,do,review" });

    let now = Moment::now(None)?;
    let mut team = Team::new(String::new(), Mode::Manual, &now.date());
    staffing::specs(roles, &[]).and_then(|specs| team.staff(&specs, lang, now)).map_err(|it| it.at_flag("--roles"))?;
    let departments = team.ordered().map(|(name, _)| name.to_owned()).collect();
    Ok(Some((lang, NewTeam { foundation, new_foundation, goal, roles: roles.to_owned(), departments })))
}

impl Proposal {
    pub fn changes_nothing(&self) -> bool {
        matches!(self.beginning, Beginning::Existing) && self.host_files.is_empty()
    }

    /// What the user is asked to agree to.
    pub fn text(&self) -> String {
        let lang = self.language;
        let mut rows = vec![(lang.pick("项目", "Project"), self.project.display().to_string())];
        let mut writes = Vec::new();
        match &self.beginning {
            Beginning::New(team) => {
                rows.push((lang.pick("目标", "Goal"), text::cut(&text::one_line(&team.goal), 200).into()));
                rows.push((lang.pick("语言", "Language"), lang.pick("中文", "English").to_owned()));
                rows.push((lang.pick("部门", "Departments"), text::list(&team.departments)));
                writes.extend(team.new_foundation.as_ref().map(|_| SPEC.to_owned()));
                writes.push(format!("{LAYER}/"));
            }
            Beginning::Upgrade { from } => {
                let upgrade = lang.pick(
                    format!("把 {from} 版的团队更新到当前版本。先备份，不丢任何记录。"),
                    format!(
                        "bring the team of version {from} up to date. A backup comes first, and no record is lost."
                    ),
                );
                rows.push((lang.pick("升级", "Upgrade"), upgrade));
                writes.push(format!("{LAYER}/"));
            }
            Beginning::Existing => {}
        }
        let hosts = text::list(self.hosts.iter().map(|host| host.title()));
        let hosts = if hosts.is_empty() { lang.pick("无", "none").to_owned() } else { hosts };
        rows.push((lang.pick("智能体", "Agents"), hosts));
        writes.extend(self.host_files.iter().cloned());
        rows.push((lang.pick("写入", "Writes"), text::list(writes)));
        rows.iter().map(|(name, value)| format!("  {name}: {value}")).collect::<Vec<_>>().join("\n")
    }
}
