//! The programs that agents run in.

use super::{text, words};

words! {
    Host {
        /// Claude Code
        Claude = "claude",
        /// Codex
        Codex = "codex",
        /// CodeBuddy, which WorkBuddy embeds
        CodeBuddy = "codebuddy",
        /// OpenCode
        OpenCode = "opencode",
        /// Qwen Code
        Qwen = "qwen",
        /// Gemini CLI
        Gemini = "gemini",
        /// GitHub Copilot CLI
        Copilot = "copilot",
        /// Any other program that speaks the Agent Client Protocol
        Acp = "acp",
    }
}

words! {
    /// What a session may do unasked, besides calling our MCP tools. No mode skips permissions.
    PermissionMode {
        /// Ask before editing a file or running a command
        Ask = "ask",
        /// Edit files in the working folder, and ask before anything else. Codex also runs commands in its sandbox
        Edits = "edits",
        /// Whatever the host's own settings allow
        HostSettings = "host-settings",
    }
}

impl Host {
    /// Those that we know by name.
    pub const ALL: [Self; 7] =
        [Self::Claude, Self::Codex, Self::CodeBuddy, Self::OpenCode, Self::Qwen, Self::Gemini, Self::Copilot];

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::CodeBuddy => "CodeBuddy",
            Self::OpenCode => "OpenCode",
            Self::Qwen => "Qwen Code",
            Self::Gemini => "Gemini CLI",
            Self::Copilot => "Copilot CLI",
            Self::Acp => "ACP agent",
        }
    }

    /// The variable in which it gives a shell its session's id, if it does.
    pub fn session_variable(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("CLAUDE_CODE_SESSION_ID"),
            Self::Codex => Some("CODEX_THREAD_ID"),
            Self::CodeBuddy => Some("CODEBUDDY_SESSION_ID"),
            Self::Qwen => Some("QWEN_CODE_SESSION_ID"),
            Self::Copilot => Some("COPILOT_AGENT_SESSION_ID"),
            Self::OpenCode | Self::Gemini | Self::Acp => None,
        }
    }

    /// Whether it can report what a turn cost. Of an [`Self::Acp`] program, only a turn can tell.
    pub fn may_report_cost(self) -> bool {
        matches!(self, Self::Claude | Self::OpenCode | Self::Acp)
    }

    pub fn may_report_tokens(self) -> bool {
        self != Self::CodeBuddy
    }

    /// Whether it can tell us that a person has a session open.
    pub fn reports_windows(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::CodeBuddy)
    }

    /// The command with which a person opens a session, if we know one.
    pub fn open_command(self, thread: &str) -> Option<String> {
        let resume = match self {
            Self::Acp => return None,
            Self::Codex => "resume ",
            Self::OpenCode => "--session ",
            Self::Copilot => "--resume=",
            _ => "--resume ",
        };
        Some(format!("{self} {resume}{}", text::shell_word(thread)))
    }
}
