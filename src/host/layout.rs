//! Where each host looks within a project, and what it asks of the user before it uses what it finds.

use super::settings::Setting;
use crate::model::host::Host;

/// The instructions file that a host falls back on while it has none of its own.
pub const SHARED_INSTRUCTIONS: &str = "AGENTS.md";
const APPROVE_SERVER: &str = "approve the MCP server agent-team from .mcp.json";
const ALLOW_TOOLS: &str = "allow its tools, and the agent-team command, on first use";
/// How long a host waits for the hook.
const SECONDS: u32 = 10;

#[derive(Debug)]
pub struct Layout {
    pub skill: &'static str,
    /// The first of these that exists gets the block. If none does, the last is made.
    pub instructions: &'static [&'static str],
    pub server: (&'static str, Setting),
    /// `None` for a host that runs no command on its events.
    pub hooks: Option<(&'static str, Setting)>,
    pub approvals: &'static [&'static str],
}

impl Layout {
    /// `None` for a program that we do not know by name.
    pub fn of(host: Host) -> Option<&'static Self> {
        Some(match host {
            Host::Claude => &Self {
                skill: ".claude/skills/agent-team",
                instructions: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.md"],
                server: (".mcp.json", Setting::JsonServer),
                // Its MCP servers keep the old session's id after `/clear`, and only `SessionEnd` reports that.
                hooks: Some((
                    ".claude/settings.json",
                    Setting::Hooks { events: &["SessionStart", "Stop", "SessionEnd"], timeout: SECONDS },
                )),
                approvals: &["trust this folder, which lets its hooks run", APPROVE_SERVER, ALLOW_TOOLS],
            },
            Host::Codex => &Self {
                skill: ".agents/skills/agent-team",
                instructions: &["AGENTS.override.md", SHARED_INSTRUCTIONS],
                server: (".codex/config.toml", Setting::TomlServer),
                hooks: Some((
                    ".codex/hooks.json",
                    Setting::Hooks { events: &["SessionStart", "Stop"], timeout: SECONDS },
                )),
                approvals: &[
                    "trust this project; until then it ignores .codex/",
                    "approve both hooks in /hooks; until then it skips them",
                    "allow the tools of the MCP server agent-team on use",
                ],
            },
            Host::CodeBuddy => &Self {
                skill: ".codebuddy/skills/agent-team",
                instructions: &["CODEBUDDY.md", ".codebuddy/CODEBUDDY.md", "CODEBUDDY.md"],
                server: (".mcp.json", Setting::JsonServer),
                hooks: Some((
                    ".codebuddy/settings.json",
                    Setting::Hooks { events: &["SessionStart", "Stop"], timeout: SECONDS },
                )),
                approvals: &["trust this folder", APPROVE_SERVER, ALLOW_TOOLS],
            },
            Host::OpenCode => &Self {
                skill: ".agents/skills/agent-team",
                instructions: &[SHARED_INSTRUCTIONS],
                server: ("opencode.json", Setting::OpenCodeServer),
                hooks: None,
                approvals: &[],
            },
            Host::Qwen => &Self {
                skill: ".qwen/skills/agent-team",
                instructions: &[SHARED_INSTRUCTIONS],
                server: (".qwen/settings.json", Setting::JsonServer),
                hooks: Some((
                    ".qwen/settings.json",
                    Setting::Hooks { events: &["SessionStart", "Stop"], timeout: SECONDS },
                )),
                approvals: &[
                    "trust this folder, if you have turned folder trust on",
                    "approve the MCP server agent-team",
                    ALLOW_TOOLS,
                ],
            },
            Host::Gemini => &Self {
                skill: ".agents/skills/agent-team",
                instructions: &["GEMINI.md"],
                server: (".gemini/settings.json", Setting::JsonServer),
                // It counts in milliseconds.
                hooks: Some((
                    ".gemini/settings.json",
                    Setting::Hooks { events: &["SessionStart", "AfterAgent"], timeout: SECONDS * 1000 },
                )),
                approvals: &["trust this folder; until then it ignores .gemini/", ALLOW_TOOLS],
            },
            Host::Copilot => &Self {
                skill: ".agents/skills/agent-team",
                instructions: &[SHARED_INSTRUCTIONS],
                server: (".mcp.json", Setting::JsonServer),
                hooks: Some((
                    ".github/hooks/agent-team.json",
                    Setting::Hooks { events: &["SessionStart", "Stop"], timeout: SECONDS },
                )),
                approvals: &["trust this folder, which lets its hooks and MCP server run", ALLOW_TOOLS],
            },
            Host::Acp => return None,
        })
    }

    /// The entry that is written last, and so shows that the host is set up.
    pub fn last_entry(&self) -> (&'static str, Setting) {
        self.hooks.unwrap_or(self.server)
    }
}
