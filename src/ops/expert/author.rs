//! `expert new`, `avatars` and `pack`.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;

use super::{arguments, command, open_nearest, shown};
use crate::expert::author::starter::Starter;
use crate::expert::avatars::{self, Image};
use crate::expert::files::FileSet;
use crate::expert::finding::Severity;
use crate::expert::library;
use crate::expert::manifest::{CATEGORIES, ExpertType, is_slug};
use crate::expert::{Package, archive, audit, path, validate, visible};
use crate::model::managed::Markers;
use crate::ops::prelude::*;

#[derive(Debug, Args)]
pub struct New {
    /// The package's name, such as changelog-editor
    pub name: String,
    /// One persona, or a lead with members
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: ExpertType,
    /// Take the agents, skills and rules of this project or plugin
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// The Agent ID of a team's member. Repeatable [default: analyst and reviewer]
    #[arg(long, value_name = "ID")]
    pub member: Vec<String>,
    /// The marketplace's category, which also colours the avatars
    #[arg(long, value_name = "ID", value_parser = PossibleValuesParser::new(CATEGORIES.map(|(id, _)| id)))]
    pub category: Option<String>,
    /// The language of the personas' text
    #[arg(long, default_value_t)]
    pub language: Lang,
    /// The folder to make [default: ./NAME]
    #[arg(long, short, value_name = "DIR")]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct NewPackage {
    pub name: String,
    pub kind: ExpertType,
    pub path: PathBuf,
    pub files: Vec<String>,
}

pub(super) fn require_slug(what: &str, name: &str) -> Result<()> {
    if is_slug(name) && name.len() <= 64 {
        return Ok(());
    }
    Err(Error::invalid(format!("{what} {name:?} must be 2 to 64 of a-z, 0-9 and -, with no - at either end")))
}

pub fn new(call: &Call, request: New) -> Result<NewPackage> {
    let New { name, kind, from, member, category, language, output } = request;
    let mut faults = Faults::default();
    faults.keep(require_slug("the name", &name));
    faults.require(name != "team-lead", "the name team-lead is reserved");
    faults.require(kind == ExpertType::Team || member.is_empty(), "--member goes with --type team");
    for (at, id) in member.iter().enumerate() {
        faults.keep(require_slug("--member", id));
        faults.require(!member[..at].contains(id), format_args!("--member {id} is given twice"));
        faults.require(!id.ends_with("team-lead"), format_args!("--member {id} names a lead, which is added anyway"));
    }
    faults.finish()?;
    let from = from.map(|from| library::given_path(&call.start, &from));
    let starter = Starter { name: &name, kind, lang: language, category, members: &member, from: from.as_deref() };
    let mut files = starter.blueprint()?.build();
    // The files from `--from` may hold credentials that their own project never committed.
    super::report_redactions(call, &audit::redact(&mut files, &FileSet::default())?);
    let path = library::given_path(&call.start, output.as_deref().unwrap_or(Path::new(&name)));
    files.create(&path)?;
    Ok(NewPackage { name, kind, path, files: files.0.into_keys().collect() })
}

impl Outcome for NewPackage {
    fn text(&self) -> String {
        let first =
            receipt!("EXPERT_NEW", self.name, self.kind, shown(&self.path), format!("files: {}", self.files.len()));
        format!("{first}\nfill each [TODO …]; this lists them: {}", command("validate", &self.path))
    }
}

const MISSING_AVATARS: Markers = Markers::html("agent-team-avatars");

#[derive(Debug, Args)]
pub struct Avatars {
    /// A folder, a .zip, a .tar.gz or an installed name
    pub package: String,
    /// List the missing images and their prompts in the package's README.md
    #[arg(long)]
    pub readme: bool,
}

#[derive(Debug, Serialize)]
pub struct AvatarPrompts {
    pub name: String,
    pub images: Vec<Image>,
    /// The README, if it was changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readme: Option<PathBuf>,
}

pub fn avatars(call: &Call, request: Avatars) -> Result<AvatarPrompts> {
    let (package, _) = open_nearest(call, &request.package)?;
    let images = avatars::images(&package);
    let readme = if request.readme { list_missing(&package, &images)? } else { None };
    Ok(AvatarPrompts { name: package.name, images, readme })
}

fn list_missing(package: &Package, images: &[Image]) -> Result<Option<PathBuf>> {
    if !package.path.is_dir() {
        return Err(Error::invalid("--readme needs a folder, not an archive").hint("unpack it, or leave out --readme"));
    }
    let path = package.path.join("README.md");
    let before = disk::read_text(&path, disk::RECORD_LIMIT)?.unwrap_or_else(|| format!("# {}\n", package.name));
    if MISSING_AVATARS.find(&before)?.is_some_and(|block| block.is_edited()) {
        let message = format!("the list of missing avatars in {} was edited", path.display());
        return Err(Error::new(Code::Conflict, message)
            .hint("move your text out of that block and delete the block, then run this again"));
    }
    let row = |image: &Image| format!("- {}: {}\n", text::markdown(&image.file), text::markdown(&image.prompt));
    let rows: String = images.iter().filter(|image| !image.present).map(row).collect();
    let block = format!("## Missing avatars / 缺少的头像\n\n{rows}");
    let after =
        if rows.is_empty() { MISSING_AVATARS.remove(&before)? } else { MISSING_AVATARS.put(&before, &block)? };
    (after != before).then(|| disk::replace(&path, after).map(|()| path)).transpose()
}

impl Outcome for AvatarPrompts {
    fn text(&self) -> String {
        let missing = self.images.iter().filter(|image| !image.present).count();
        let counts = format!("images: {}, missing: {missing}", self.images.len());
        let mut lines = vec![receipt!("EXPERT_AVATARS", visible::line(&self.name), counts)];
        for Image { file, present, prompt, .. } in &self.images {
            let state = if *present { "present" } else { "missing" };
            lines.push(format!("\n{} ({state})\n{prompt}", visible::line(file)));
        }
        lines.push(
            "\nGenerate each at 1024x1024 into avatars/ (in WorkBuddy: ImageGen, with size and output_dir), give it the \
             name above and check that it exists. If that fails, --readme lists the missing ones in README.md. The user \
             may replace any image with a 512x512 PNG or JPG of at most 500 KB."
                .to_owned(),
        );
        lines.extend(self.readme.as_deref().map(|readme| format!("updated {}", shown(readme))));
        lines.join("\n")
    }
}

#[derive(Debug, Args)]
pub struct Pack {
    /// A folder, a .zip, a .tar.gz or an installed name
    pub package: String,
    /// The zip to write, or the folder for it [default: ./NAME.zip]
    #[arg(long, short, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Pack it although it holds what looks like a key or password
    #[arg(long)]
    pub allow_secrets: bool,
}

#[derive(Debug, Serialize)]
pub struct Packed {
    pub name: String,
    pub path: PathBuf,
    pub files: usize,
    pub bytes: usize,
    pub sha256: String,
    pub left_out: Vec<String>,
}

pub(super) fn require_valid(package: &Package) -> Result<()> {
    let findings = validate::check(package);
    let errors = findings.iter().filter(|finding| finding.severity != Severity::Warn);
    let errors: Vec<_> = errors.map(|error| format!("{} {}: {}", error.rule, error.file, error.message)).collect();
    if errors.is_empty() {
        return Ok(());
    }
    let message = format!("{} is not valid: {}", package.name, errors.join("; "));
    Err(Error::invalid(message).hint_command(arguments("validate", &package.path)))
}

pub fn pack(call: &Call, request: Pack) -> Result<Packed> {
    let (package, _) = open_nearest(call, &request.package)?;
    require_valid(&package)?;
    let zip_name = format!("{}.zip", package.name);
    let mut path = library::given_path(&call.start, request.output.as_deref().unwrap_or(Path::new(&zip_name)));
    if path.is_dir() || path.extension().is_none() {
        path.push(&zip_name);
    }
    let real = disk::canonical(&path).unwrap_or_else(|_| path.clone());
    let is_output = |file: &str| file == zip_name || file.starts_with("dist/") || package.path.join(file) == real;
    let is_packed = |file: &str| path::is_shareable(file) && !path::is_key_file(file) && !is_output(file);
    let files = package.files.only(is_packed);
    check_packed(&package, &files, request.allow_secrets)?;
    let bytes = archive::zip(&files, &package.name)?;
    // An earlier zip of this package may be overwritten. Any other file at that path may be somebody's work.
    let is_rebuild = || real != package.path && Package::read(&path).is_ok_and(|earlier| earlier.name == package.name);
    if path.exists() && disk::read(&path, u64::from(u32::MAX))?.as_ref() != Some(&bytes) && !is_rebuild() {
        return Err(Error::new(Code::Conflict, format!("{} exists and is not an earlier build", path.display()))
            .hint("give --output another path"));
    }
    disk::make_folders(path.parent().unwrap_or(&path), "")?;
    disk::replace(&path, &bytes)?;
    let left_out = package.files.0.keys().filter(|file| !is_packed(file)).cloned().collect();
    let sha256 = ids::sha256(&bytes);
    Ok(Packed { name: package.name, path, files: files.0.len(), bytes: bytes.len(), sha256, left_out })
}

/// The packed files must be a valid package without those that are left out, and must hold no credential.
fn check_packed(package: &Package, files: &FileSet, allow_secrets: bool) -> Result<()> {
    let packed = Package::from_files(package.path.clone(), files.clone()).map_err(Error::from);
    packed.and_then(|packed| require_valid(&packed)).map_err(|error| error.at("without its hidden files and dist/"))?;
    let secrets = audit::shipped_secrets(files)?;
    if allow_secrets || secrets.is_empty() {
        return Ok(());
    }
    let places = secrets.iter().map(|(file, line)| format!("{file}:{line}"));
    Err(Error::invalid(format!("there is what looks like a key or password at {}", visible::line(&text::list(places))))
        .hint("put a variable such as ${API_KEY} in its place"))
}

impl Outcome for Packed {
    fn text(&self) -> String {
        let counts = format!("files: {}, bytes: {}", self.files, self.bytes);
        let first = receipt!("EXPERT_PACKED", self.name, shown(&self.path), counts, format!("sha256: {}", self.sha256));
        if self.left_out.is_empty() {
            return first;
        }
        let files = visible::line(&text::list(&self.left_out));
        format!("{first}\nleft out ({}): {}", self.left_out.len(), text::cut(&files, 400))
    }
}
