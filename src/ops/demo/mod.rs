//! `agent-team demo`: a sample project, and the real commands run on it.

mod open_work;
mod outsourcing;
mod story;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::env;
use crate::host::identity;
use crate::ops::prelude::*;
use crate::store::{flush, locate};

#[derive(Clone, Debug, Args)]
pub struct Request {
    /// A new or empty folder for the sample project [default: a temporary one]
    pub dir: Option<PathBuf>,
    /// The sample's language
    #[arg(long, default_value = "en")]
    pub language: Lang,
}

#[derive(Debug, Serialize)]
pub struct Demo {
    pub project: String,
    pub steps: Vec<TranscriptEntry>,
    #[serde(skip)]
    root: PathBuf,
    #[serde(skip)]
    lang: Lang,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum TranscriptEntry {
    Comment { comment: String },
    Command { command: String, output: String },
}

pub fn demo(_: &Call, request: Request) -> Result<Demo> {
    let root = match request.dir.map(env::expand_home) {
        Some(dir) => disk::make_folders(&dir, "")?,
        None => {
            let made = tempfile::Builder::new().prefix("agent-team-demo-").tempdir();
            made.map_err(|error| Error::io("make a folder in", &std::env::temp_dir(), error))?.keep()
        }
    };
    if !disk::list(&root)?.is_empty() {
        return Err(Error::invalid(format!("{} is not empty", root.display()))
            .hint("name a new folder, or none: ")
            .and_command("demo"));
    }
    let root = disk::canonical(&root).map_err(|error| Error::io("enter", &root, error))?;
    if locate::linked_worktree(&root)?.is_some() {
        let message = format!("{} is in a linked worktree, whose layer is never used", root.display());
        return Err(Error::new(Code::UnsafePath, message)
            .hint("name a folder outside it, or none: ")
            .and_command("demo"));
    }
    let mut demo = Demo { project: root.display().to_string(), steps: Vec::new(), root, lang: request.language };
    flush::once_after(&demo.root.clone(), || story::tell(&mut demo))?;
    Ok(demo)
}

impl Demo {
    fn say(&mut self, zh: &str, en: &str) {
        self.steps.push(TranscriptEntry::Comment { comment: self.lang.pick(zh, en).to_owned() });
    }

    /// Writes a file of the sample project, as an agent would.
    fn write(&self, relative: &str, content: &str) -> Result<()> {
        let (folder, name) = relative.rsplit_once('/').unwrap_or(("", relative));
        disk::replace_unsynced(&disk::make_folders(&self.root, folder)?.join(name), content)
    }

    /// Runs this same executable with `arguments`, quoted as for a shell, and returns the fields of its receipt.
    fn run(&mut self, arguments: &str) -> Result<Vec<String>> {
        let program = std::env::current_exe().map_err(|error| Error::new(Code::External, error.to_string()))?;
        let mut command = Command::new(program);
        command.env(flush::LEFT_TO_PARENT, "1");
        // Whoever runs the demo is not a member of its team.
        for name in identity::variables() {
            command.env_remove(name);
        }
        let output = self.step(command, "agent-team", arguments)?;
        Ok(output.lines().next().unwrap_or_default().split(" | ").map(str::to_owned).collect())
    }

    /// Runs a program in the sample project, and returns what it printed. The transcript calls it `name`.
    fn step(&mut self, mut command: Command, name: &str, arguments: &str) -> Result<String> {
        let line = format!("{name} {arguments}");
        let failed = |cause: String| Error::new(Code::External, format!("the demo stopped at `{line}`: {cause}"));
        command.args(shlex::split(arguments).unwrap_or_default()).current_dir(&self.root).stdin(Stdio::null());
        let ran = command.output().map_err(|error| failed(error.to_string()))?;
        let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).trim_end().to_owned();
        if !ran.status.success() {
            return Err(failed(output));
        }
        self.steps.push(TranscriptEntry::Command { command: line, output: output.clone() });
        Ok(output)
    }
}

impl Outcome for Demo {
    fn text(&self) -> String {
        let steps = self.steps.iter().map(|step| match step {
            TranscriptEntry::Comment { comment } => format!("\n# {comment}\n"),
            TranscriptEntry::Command { command, output } if output.is_empty() => format!("$ {command}\n"),
            TranscriptEntry::Command { command, output } => format!("$ {command}\n{output}\n"),
        });
        let board = format!("agent-team -C {} board --open", text::shell_word(&self.project));
        format!(
            "{}\nDEMO_OK | {} | answer what waits on you with: {board}",
            steps.collect::<String>().trim_start(),
            self.project
        )
    }
}
