"""Launching and waking sessions in the real hosts, in a project that had no `setup`."""

import json
import uuid
from pathlib import Path

import calls
from mock_model import NO_QUOTA, Json, ToolCall
from team import TeamTest

EXPERT = Path(__file__).resolve().parents[1] / "fixtures/experts/changelog-editor"
# No host holds this to be safe, and it needs no sandbox to be left.
UNSAFE = "python3 -c pass > written"


class Shared:
    """A namespace, so that unittest runs these tests only as a part of each host's."""

    class AnyHost(TeamTest):
        # Those of a turn with two calls to the model.
        tokens: int | None = 22

        def shell(self, command: str) -> ToolCall:
            return calls.shell(self.host, command, leaves_sandbox=command == UNSAFE)

        def claim(self, task_id: str) -> ToolCall:
            return calls.our_tool(self.host, "task_claim", {"task_id": task_id})

        def notify(self, task_id: str, flags: str = "") -> Json:
            return dict(json.loads(self.ok(f"agent-team session notify --department dev {task_id} --json {flags}")))

        def test_a_woken_session_has_its_past_and_its_expert_and_claims_as_itself(self) -> None:
            self.ok(f"agent-team expert use {EXPERT} --department dev --evidence yes --actor lead/lead-1")
            thread, task_id = self.launch(), self.enqueue()
            self.assert_model_saw("<expert_specialization")
            self.model.script.append(self.claim(task_id))
            woken = self.notify(task_id, "--wait --permission-mode ask")
            self.assertEqual((woken["delivery"], woken.get("denied")), ("answered", None))
            self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")
            for text in ("Take over, but start no task yet", "<expert_specialization", f"{task_id} queued: "):
                self.assert_model_saw(text)
            usage = woken["usage"]
            self.assertEqual(usage["input_tokens"] and usage["input_tokens"] + usage["output_tokens"], self.tokens)
            self.assertEqual(bool(usage["cost_usd"]), self.host == "claude")

        def test_a_command_is_denied_and_named_in_the_receipt(self) -> None:
            self.launch()
            self.model.script.append(self.shell(UNSAFE))
            [denied] = self.notify(self.enqueue(), "--wait --permission-mode edits")["denied"]
            self.assertIn(UNSAFE, denied)
            self.assertFalse((self.root / "written").exists())

    class MainHost(AnyHost):
        def allow_our_commands(self) -> None:
            """Plays the user, who lets the host's shell run `agent-team`."""
            settings = self.home / f".{self.host}/settings.json"
            old = json.loads(settings.read_text()) if settings.exists() else {}
            self.write_json(settings, old | {"permissions": {"allow": ["Bash(agent-team:*)"]}})

        def test_the_shell_tells_who_is_calling(self) -> None:
            self.allow_our_commands()
            self.env |= {"CLAUDE_CODE_SESSION_ID": "lead-1", "AGENT_TEAM_ACTOR": "lead/lead-1"}
            thread, task_id = self.launch(), self.enqueue()
            self.model.script.append(self.shell(f"agent-team task claim {task_id}"))
            self.notify(task_id, "--wait")
            self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")

        def test_a_failed_launch_is_recorded_and_its_retry_uses_the_same_session(self) -> None:
            self.model.refusal = NO_QUOTA
            failed = self.execute(f"agent-team session launch --department dev --host {self.host}")
            self.assertIn("the quota is used up", failed.stderr)
            first = self.department()
            self.assertEqual((failed.returncode, first["step"]), (2, "failed"))
            self.model.refusal = None
            self.assertEqual(self.launch(), first["thread_id"] or first["planned_thread_id"])

        def test_notify_does_not_report_a_session_that_the_host_does_not_have(self) -> None:
            self.ok(f"agent-team session register --department dev --thread-id {uuid.uuid4()}")
            notify = f"agent-team session notify --department dev --host {self.host} --task-id {self.enqueue()}"
            self.assertEqual(self.execute(notify).returncode, 2)
            self.assertEqual(self.model.requests, [])

    class WithWindows(MainHost):
        def test_a_session_that_is_open_gets_no_second_turn(self) -> None:
            thread, task_id = self.launch(), self.enqueue()
            with self.print_conversation(f"{self.host} -p --resume {thread}") as say:
                say("Hello.")
                refused = self.execute(f"agent-team session notify --department dev {task_id}")
            self.assertIn("open in a window", refused.stderr)
            self.assertNotIn(task_id, self.model.last_request())
            self.assertIn(self.notify(task_id)["delivery"], ("answered", "working"))

        def test_the_experts_limit_on_steps_holds_in_a_woken_turn(self) -> None:
            self.ok(f"agent-team expert use {EXPERT} --department dev --evidence yes --actor lead/lead-1")
            self.launch()
            task_id = self.enqueue()
            self.model.script.extend(ToolCall("mcp__agent-team__task_list", {"limit": limit}) for limit in range(1, 61))
            self.notify(task_id, "--wait")
            self.assertIn(len(self.model.script), (9, 10))


class ClaudeCode(Shared.WithWindows):
    host = "claude"


class CodeBuddy(Shared.WithWindows):
    host = "codebuddy"
    tokens = None


class Codex(Shared.MainHost):
    host = "codex"

    def allow_our_commands(self) -> None:
        self.codex_config.write_text(f'sandbox_mode = "workspace-write"\n{self.codex_config.read_text()}')


class OpenCode(Shared.MainHost):
    host = "opencode"
    # It counts only the last call.
    tokens = 11

    def allow_our_commands(self) -> None:
        settings = self.home / ".config/opencode/opencode.json"
        allowed = {"agent": {"build": {"permission": {"bash": {"agent-team *": "allow"}}}}}
        self.write_json(settings, json.loads(settings.read_text()) | allowed)


class Qwen(Shared.AnyHost):
    host = "qwen"


class Gemini(Shared.AnyHost):
    host = "gemini"

    def setUp(self) -> None:
        super().setUp()
        # It starts no MCP server in a folder that the user has not trusted.
        self.trust_in_gemini()


class Copilot(Shared.AnyHost):
    host = "copilot"
