//! The agents, skills and rules of an existing project or plugin.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::expert::document::MarkdownFile;
use crate::expert::files::FileSet;
use crate::expert::manifest::{Manifest, is_slug, slug};
use crate::expert::package::{SKILL_FILE, skills_at, stem};
use crate::expert::path;
use crate::store::disk;

/// The folders under which a plugin, and each host's project, keep `agents/` and `skills/`.
const HOMES: [&str; 6] = ["", ".claude", ".codebuddy", ".workbuddy", ".agents", ".codex"];

#[derive(Default)]
pub struct Imported {
    /// By Agent ID.
    pub agents: BTreeMap<String, MarkdownFile>,
    /// Skills and rules, at the paths that they will have in the package.
    pub files: FileSet,
    pub manifest: Option<Manifest>,
}

pub fn read(project: &Path) -> Result<Imported> {
    if !project.is_dir() {
        return Err(Error::new(Code::NotFound, format!("--from {} is not a folder", project.display())));
    }
    let part = |folder: &str| -> Result<FileSet> {
        let path = project.join(folder);
        if !path.is_dir() {
            return Ok(FileSet::default());
        }
        let files = FileSet::read_part(&path, project).map_err(|finding| Error::from(finding).at(path.display()))?;
        Ok(files.only(|path| path::is_shareable(path) && !path::is_key_file(path)))
    };
    let mut imported = Imported { manifest: Manifest::from_folder(project)?, ..Imported::default() };
    for home in HOMES {
        let agents = part(&path::join(home, "agents"))?;
        for (file, name) in agents.0.keys().filter_map(|file| Some((file, stem(file)?))) {
            if !name.eq_ignore_ascii_case("readme") {
                imported.add_agent(name, MarkdownFile::read(&agents, file)?);
            }
        }
        let skills = part(&path::join(home, "skills"))?;
        for name in skills_at(&skills, "") {
            // Several hosts often hold copies of one skill.
            if !imported.files.has_folder(&path::join("skills", &name)) && !name.is_empty() {
                imported.files.copy_folder(&path::join("skills", &name), &skills, &name);
            }
        }
    }
    if project.join(SKILL_FILE).is_file() {
        let real = disk::canonical(project).map_err(|error| Error::io("find", project, error))?;
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        imported.files.copy_folder(&path::join("skills", &name), &part("")?, "");
    }
    imported.files.copy_folder("rules", &part("rules")?.only(|path| stem(path).is_some()), "");
    if imported.agents.is_empty() && !imported.files.has_folder("skills") {
        let project = project.display();
        let message =
            format!("{project} has no agents/*.md and no skills/*/{SKILL_FILE}, nor has a host's folder in it");
        return Err(Error::new(Code::NotFound, message).hint("leave out --from to start from nothing"));
    }
    Ok(imported)
}

impl Imported {
    fn add_agent(&mut self, name: &str, document: MarkdownFile) {
        if self.agents.values().any(|known| known.body() == document.body()) {
            return;
        }
        let base = Some(slug(name)).filter(|id| is_slug(id)).unwrap_or_else(|| "agent".to_owned());
        let numbered = (2..).map(|number| format!("{base}-{number}"));
        let id = std::iter::once(base.clone()).chain(numbered).find(|id| !self.agents.contains_key(id));
        self.agents.insert(id.expect("the numbers do not run out"), document);
    }
}
