//! What a scenario is made of.
//!
//! In a step's text, `{name}` stands for one of [`crate::scenarios::values`], for `{n}`, the number of the round, or for
//! what an earlier answer held: `answer` is a regular expression that must match, and its named groups are kept.

#[derive(Clone, Copy)]
pub enum Action {
    /// `agent-team` with these arguments.
    Command(&'static str),
    /// An event, and the other members of its JSON object.
    Hook(&'static str, &'static str),
    /// An MCP tool, and the members of its arguments.
    Tool(&'static str, &'static str),
    /// A path on the board.
    Page(&'static str),
    /// The form of one of the user's acts, posted to the board.
    Act(&'static str),
    /// Starts a server, until it is ready.
    StartMcp,
    StartBoard,
    /// What a person, an agent or an accident does between two commands.
    Shell(&'static str),
    /// Taskwarrior's name for the job, and its arguments. The time goes beside that of the step before.
    Peer(&'static str, &'static str),
    /// As [`Self::Peer`], for a name and a script of git commands.
    Git(&'static str, &'static str),
    /// A row for the sum of all that was timed since the last such row, beside the sum of these git commands.
    TotalBesideGit(&'static str, &'static [&'static str]),
    /// Has the steps up to the next total count only towards that, and not in their own rows.
    OnlySum,
    /// Puts the layer back as it was built.
    Restore,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    pub answer: &'static str,
    /// What follows the command in the row's name: flags if it starts with `-`, or else words.
    pub variant: &'static str,
    pub is_timed: bool,
    pub exit_codes: &'static [i32],
    /// Whether a receipt that names a task means that its record has changed.
    pub changes: bool,
}

pub const fn step(action: Action, answer: &'static str) -> Step {
    Step { action, answer, variant: "", is_timed: true, exit_codes: &[0], changes: true }
}

pub const fn run(line: &'static str, answer: &'static str) -> Step {
    step(Action::Command(line), answer)
}

/// A command that only sets the scene.
pub const fn given(line: &'static str, answer: &'static str) -> Step {
    run(line, answer).untimed()
}

pub const fn hook(event: &'static str, members: &'static str, answer: &'static str) -> Step {
    step(Action::Hook(event, members), answer)
}

pub const fn tool(name: &'static str, members: &'static str, answer: &'static str) -> Step {
    step(Action::Tool(name, members), answer)
}

pub const fn page(path: &'static str, answer: &'static str) -> Step {
    step(Action::Page(path), answer)
}

pub const fn shell(script: &'static str) -> Step {
    step(Action::Shell(script), "").untimed()
}

pub const fn peer(name: &'static str, line: &'static str, answer: &'static str) -> Step {
    step(Action::Peer(name, line), answer)
}

pub const RESTORE: Step = step(Action::Restore, "").untimed();

impl Step {
    pub const fn variant(self, variant: &'static str) -> Self {
        Self { variant, ..self }
    }

    pub const fn untimed(self) -> Self {
        Self { is_timed: false, ..self }
    }

    pub const fn exits(self, exit_codes: &'static [i32]) -> Self {
        Self { exit_codes, ..self }
    }

    pub const fn only_reads(self) -> Self {
        Self { changes: false, ..self }
    }

    /// The name of its row, in Markdown.
    pub fn name(&self) -> String {
        let (flags, words) = if self.variant.starts_with('-') { (self.variant, "") } else { ("", self.variant) };
        let name = match self.action {
            Action::Command(line) => {
                let is_name = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '{']);
                let command: Vec<_> = line.split(' ').take(2).take_while(is_name).collect();
                format!("`{}`", format!("{} {flags}", command.join(" ")).trim())
            }
            Action::Hook(event, _) => format!("hook {event}"),
            Action::Tool(name, _) => format!("MCP {name}"),
            Action::Page(path) => format!("page `{}`", path.replace("{id}", "ID")),
            Action::Act(_) => "an act on the board".to_owned(),
            Action::StartMcp => "`mcp`, until it has answered".to_owned(),
            Action::StartBoard => "`board`, until it listens".to_owned(),
            Action::Shell(name) | Action::Peer(name, _) | Action::Git(name, _) | Action::TotalBesideGit(name, _) => {
                name.to_owned()
            }
            Action::OnlySum | Action::Restore => String::new(),
        };
        if words.is_empty() { name } else { format!("{name}, {words}") }
    }
}
