"""How a model calls our tools and the shell in each host."""

from mock_model import Json, ToolCall

TOOL_PREFIXES = {"opencode": "agent-team_", "gemini": "mcp_agent-team_", "copilot": "agent-team-"}
SHELLS = {"opencode": "bash", "copilot": "bash", "qwen": "run_shell_command", "gemini": "run_shell_command"}


def our_tool(host: str, name: str, arguments: Json) -> ToolCall:
    if host == "codex":
        return ToolCall(name, arguments, "mcp__agent_team")
    name = TOOL_PREFIXES.get(host, "mcp__agent-team__") + name
    if host == "codebuddy":
        return ToolCall("DeferExecuteTool", {"toolName": name, "params": arguments})
    return ToolCall(name, arguments)


def shell(host: str, command: str, leaves_sandbox: bool = False) -> ToolCall:
    """Only Codex has a sandbox, which a command must ask to leave."""
    if host != "codex":
        return ToolCall(SHELLS.get(host, "Bash"), {"command": command, "description": "A command"})
    escalate = {"sandbox_permissions": "require_escalated", "justification": "It may write anywhere."}
    return ToolCall("exec_command", {"cmd": command, "login": False} | (escalate if leaves_sandbox else {}))
