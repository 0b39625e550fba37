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
    }
}

/// Variables that other agent programs set in their shells.
pub const OTHER_HOST_VARIABLES: [&str; 5] =
    ["OPENCODE", "GEMINI_CLI", "QWEN_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "CURSOR_AGENT"];

impl Host {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::CodeBuddy];

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::CodeBuddy => "CodeBuddy",
        }
    }

    /// The variable in which it gives a shell its session's id.
    pub fn session_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CODE_SESSION_ID",
            Self::Codex => "CODEX_THREAD_ID",
            Self::CodeBuddy => "CODEBUDDY_SESSION_ID",
        }
    }

    /// The command with which a person opens a session.
    pub fn open_command(self, thread: &str) -> String {
        let resume = if self == Self::Codex { "resume" } else { "--resume" };
        format!("{self} {resume} {}", text::shell_word(thread))
    }
}
