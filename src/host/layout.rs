//! Where each host looks within a project, and what it asks of the user before it uses what it finds.

use super::settings::Setting;
use crate::model::host::Host;

/// The instructions file that a host falls back on while it has none of its own.
pub const SHARED_INSTRUCTIONS: &str = "AGENTS.md";
const APPROVE_SERVER: &str = "approve the MCP server agent-team from .mcp.json";
const ALLOW_TOOLS: &str = "allow its tools, and the agent-team command, on first use";

#[derive(Debug)]
pub struct Layout {
    pub skill: &'static str,
    /// The first of these that exists gets the block. If none does, the last is made.
    pub instructions: &'static [&'static str],
    pub server: (&'static str, Setting),
    pub hooks: (&'static str, Setting),
    pub approvals: &'static [&'static str],
}

impl Layout {
    pub fn of(host: Host) -> Option<&'static Self> {
        Some(match host {
            Host::Claude => &Self {
                skill: ".claude/skills/agent-team",
                instructions: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.md"],
                server: (".mcp.json", Setting::JsonServer),
                // Its MCP servers keep the old session's id after `/clear`, and only `SessionEnd` reports that.
                hooks: (".claude/settings.json", Setting::Hooks(&["SessionStart", "Stop", "SessionEnd"])),
                approvals: &["trust this folder, which lets its hooks run", APPROVE_SERVER, ALLOW_TOOLS],
            },
            Host::Codex => &Self {
                skill: ".agents/skills/agent-team",
                instructions: &["AGENTS.override.md", SHARED_INSTRUCTIONS],
                server: (".codex/config.toml", Setting::TomlServer),
                hooks: (".codex/hooks.json", Setting::Hooks(&["SessionStart", "Stop"])),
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
                hooks: (".codebuddy/settings.json", Setting::Hooks(&["SessionStart", "Stop"])),
                approvals: &["trust this folder", APPROVE_SERVER, ALLOW_TOOLS],
            },
            _ => return None,
        })
    }
}
