"""What the real hosts do with what `setup` installs."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from harness import Conversation, HostTest
from mock_model import ToolCall
from team import BRIEF, IN_HANDOVER, TeamTest

ONBOARDING = "agent-team onboard --department dev"


class Skill(HostTest):
    def test_the_official_validator_accepts_it_in_both_languages(self) -> None:
        for language in ("zh", "en"):
            self.ok(f"agent-team setup --host claude --language {language}")
            self.ok("agentskills validate .claude/skills/agent-team")
            self.ok("claude plugin validate --strict .claude/skills")


class Shared:
    """A namespace, so that unittest runs these tests only as a part of each host's."""

    class Tests(TeamTest):
        skill_listing = "Use it to form or change a team"

        def setUp(self) -> None:
            super().setUp()
            (self.root / "AGENTS.md").write_text("The user's own instructions.\n")
            self.ok(f"agent-team setup --host {self.host}")

        def resume(self, thread: str, text: str = "Go on.") -> None:
            self.ok(f"{self.host} -p --resume {thread}", text)

        def shift(self) -> str:
            return self.ok("agent-team session shift --department dev --evidence 'The user: change shift'")

        def test_launch_makes_a_session_that_has_the_skill_and_all_instructions(self) -> None:
            self.launch()
            self.assertEqual(self.department()["step"], "registered")
            for text in (ONBOARDING, "Take none unasked", "The user's own instructions", self.skill_listing):
                self.assert_model_saw(text)

        def conversation(self, thread: str) -> AbstractContextManager[Conversation]:
            return self.print_conversation(f"{self.host} -p --resume {thread}")

        def test_the_hook_restores_the_role_on_resume_and_after_compaction(self) -> None:
            thread = self.launch()
            self.hand_over(IN_HANDOVER)
            with self.conversation(thread) as say:
                say("Go on.")
                self.assert_model_saw(IN_HANDOVER)
                # The session stays open, so only the hook that follows the compaction can bring this.
                self.hand_over("Written just before the compaction")
                say("/compact")
                say("Go on.")
            self.assert_model_saw("Written just before the compaction")

        def test_work_that_arrives_during_a_turn_is_announced_once_at_its_end(self) -> None:
            thread = self.launch()
            arrived: list[str] = []
            self.model.meanwhile = lambda: arrived.append(self.enqueue())
            self.model.requests.clear()
            self.resume(thread)
            self.assert_model_saw(arrived[0])
            self.assertEqual(len([body for body in self.model.requests if body.get("tools")]), 2)


class WithoutArchive:
    class Tests(Shared.Tests):
        def test_the_hook_gives_a_registered_session_its_role_at_start(self) -> None:
            thread = uuid.uuid4()
            self.ok(f"agent-team session register --department dev --thread-id {thread}")
            self.hand_over(IN_HANDOVER)
            self.ok(f"{self.host} -p --session-id {thread}", "Hello.")
            self.assert_model_saw(IN_HANDOVER)

        def test_shift_starts_afresh_and_asks_the_user_to_archive(self) -> None:
            old = self.launch()
            self.resume(old, "Words of the old conversation")
            self.hand_over(IN_HANDOVER)
            self.assertIn(f"ARCHIVE_THREAD_REQUIRED:{old}", self.shift())
            self.assert_model_saw(IN_HANDOVER)
            self.assertNotIn("Words of the old conversation", self.model.last_request())
            department = self.department()
            self.assertEqual((department["step"], department["previous_thread_id"]), ("registered", old))

        def test_a_session_changes_its_own_shift_from_its_shell(self) -> None:
            old = self.launch()
            self.hand_over(IN_HANDOVER)
            shift = "agent-team session shift --department dev --evidence asked"
            self.model.script.append(ToolCall("Bash", {"command": shift, "description": "Change shift"}))
            self.ok(f"{self.host} -p --resume {old} --allowedTools 'Bash(agent-team:*)'", "Change shift.")
            self.assert_model_saw(f"ARCHIVE_THREAD_REQUIRED:{old}")
            self.resume(self.department()["thread_id"])
            self.assert_model_saw("Take over, but start no task yet")


class ClaudeCode(WithoutArchive.Tests):
    host = "claude"

    def converse(self, thread: str, *messages: str) -> None:
        with self.print_conversation(f"claude -p --resume {thread} --allowedTools mcp__agent-team") as say:
            for message in messages:
                say(message)

    def test_an_mcp_call_claims_a_task_as_the_session(self) -> None:
        thread, task_id = self.launch(), self.enqueue()
        self.model.script.append(ToolCall("mcp__agent-team__task_claim", {"task_id": task_id}))
        self.converse(thread, "Go on.")
        self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")
        self.assert_model_saw("TASK_CLAIMED")

    def test_after_continue_the_server_speaks_for_the_session(self) -> None:
        thread, task_id = str(uuid.uuid4()), self.enqueue()
        self.ok(f"agent-team session register --department dev --thread-id {thread}")
        self.ok(f"claude -p --session-id {thread}", "Hello.")
        self.model.script.append(ToolCall("mcp__agent-team__task_claim", {"task_id": task_id}))
        self.ok("claude -p --continue --allowedTools mcp__agent-team", "Go on.")
        self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")

    def test_news_at_the_end_of_a_turn_is_not_shown_as_a_problem(self) -> None:
        thread = self.launch()
        arrived: list[str] = []
        self.model.meanwhile = lambda: arrived.append(self.enqueue())
        shown = self.ok(f"claude -p --resume {thread} --output-format stream-json --verbose", "Go on.")
        self.assert_model_saw(arrived[0])
        self.assertNotRegex(shown.lower(), "stop.hook.(error|problem)")

    def test_after_clear_the_server_no_longer_speaks_for_the_old_session(self) -> None:
        thread, task_id = self.launch(), self.enqueue()
        self.model.script.append(ToolCall("mcp__agent-team__task_claim", {"task_id": task_id}))
        self.converse(thread, "/clear", "Go on.")
        self.assertEqual(self.task(task_id)["execution_state"], "claimed")
        self.assertNotIn(thread, self.task(task_id)["claimed_by"])

    def test_a_server_restarted_after_clear_does_not_regain_the_old_session(self) -> None:
        thread, task_id = self.launch(), self.enqueue()
        stream = "--input-format stream-json --output-format stream-json --verbose"
        with self.keep_open(f"claude -p --resume {thread} --allowedTools mcp__agent-team {stream}") as window:
            window.say("/clear")
            restart = {"subtype": "mcp_reconnect", "serverName": "agent-team"}
            window.send({"type": "control_request", "request_id": "1", "request": restart})
            self.assertEqual(window.wait_for("type", "control_response")["response"]["subtype"], "success")
            self.resume(thread)
            self.model.script.append(ToolCall("mcp__agent-team__task_claim", {"task_id": task_id}))
            window.say("Go on.")
        self.assertEqual(self.task(task_id)["execution_state"], "claimed")
        self.assertNotIn(thread, self.task(task_id)["claimed_by"])


class CodeBuddy(WithoutArchive.Tests):
    host = "codebuddy"

    def test_an_mcp_call_claims_a_task_as_the_session(self) -> None:
        thread, task_id = self.launch(), self.enqueue()
        self.model.script.append(ToolCall("mcp__agent-team__task_claim", {"task_id": task_id}))
        approved = json.dumps({"enabledMcpjsonServers": ["agent-team"]})
        allowed = "--allowedTools mcp__agent-team DeferExecuteTool"
        self.ok(f"codebuddy -p --resume {thread} --settings '{approved}' {allowed}", "Go on.")
        self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")


class Codex(Shared.Tests):
    host = "codex"
    skill_listing = "agent-team/SKILL.md"

    def setUp(self) -> None:
        super().setUp()
        self.trust_in_codex()

    def resume(self, thread: str, text: str = "Go on.") -> None:
        self.ok(f"codex exec resume --json {thread} -", text)

    def archived(self) -> list[str]:
        with self.app_server() as server:
            return [thread["id"] for thread in server.ask("thread/list", {"archived": True})["data"]]

    @contextmanager
    def conversation(self, thread: str) -> Iterator[Conversation]:
        with self.app_server() as server:
            server.ask("thread/resume", {"threadId": thread})
            yield lambda text: server.say(thread, text)

    def test_the_hook_gives_a_registered_session_its_role_at_start(self) -> None:
        self.hand_over(IN_HANDOVER)
        with self.app_server() as server:
            thread = server.ask("thread/start", {})["thread"]["id"]
            self.ok(f"agent-team session register --department dev --thread-id {thread}")
            server.say(thread, "Hello.")
        self.assert_model_saw(IN_HANDOVER)

    def test_an_mcp_call_claims_a_task_as_the_session(self) -> None:
        thread, task_id = self.launch(), self.enqueue()
        self.model.script.append(ToolCall("task_claim", {"task_id": task_id}, "mcp__agent_team"))
        self.resume(thread)
        self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")
        self.assert_model_saw("TASK_CLAIMED")

    def test_shift_really_archives_the_old_thread(self) -> None:
        old = self.launch()
        self.hand_over(IN_HANDOVER)
        self.assertIn("SESSION_SWITCH_DONE", self.shift())
        self.assert_model_saw(IN_HANDOVER)
        self.assertEqual(self.archived(), [old])
        self.assertEqual(self.department()["evidence"], f"host=codex thread_id={old} archived=true")
        self.assertNotEqual(self.execute(f"codex exec resume --json {old} Hello").returncode, 0)

    def test_an_open_thread_gets_its_message_queued_and_is_archived_later(self) -> None:
        old, task_id = self.launch(), self.enqueue()
        self.hand_over(IN_HANDOVER)
        with self.app_server() as window:
            window.ask("thread/resume", {"threadId": old})
            self.assertIn("queued", self.ok(f"agent-team session notify --department dev --task-id {task_id}"))
            self.assertIn(f"ARCHIVE_THREAD_REQUIRED:{old}", self.shift())
        self.assertEqual((self.archived(), self.department()["previous_thread_id"]), ([], old))

        # The user gets there first, so our own archiving is a repeat.
        self.ok(f"codex archive {old}")
        self.assertIn("SESSION_SWITCH_DONE", self.ok("agent-team session archive --department dev"))
        self.assertEqual((self.archived(), self.department()["previous_thread_id"]), ([old], ""))

    def test_launch_grants_no_trust_and_needs_no_repository(self) -> None:
        untrusting = self.codex_config.read_text().split("[projects.")[0]
        self.codex_config.write_text(untrusting)
        shutil.rmtree(self.root / ".git")
        self.launch()
        self.assertEqual(self.codex_config.read_text(), untrusting)

    def test_a_launched_session_is_granted_no_approval(self) -> None:
        outside = self.home / "written"
        escalate = {"sandbox_permissions": "require_escalated", "justification": "It lies outside the project."}
        self.model.script.append(ToolCall("exec_command", {"cmd": f"touch {outside}"} | escalate))
        self.launch()
        self.assertFalse(self.model.script or outside.exists())

    def test_a_task_goes_through_its_life_inside_the_sandbox(self) -> None:
        def sandboxed(line: str) -> str:
            return self.ok(f"codex sandbox -P :workspace -- agent-team {line}")

        self.assertNotEqual(self.execute("codex sandbox -P :workspace -- touch .git/probe").returncode, 0)
        task_id = sandboxed(f"task enqueue --actor lead/lead-1 --department dev --title Export {BRIEF}").split(" | ")[1]
        sandboxed("onboard --department dev")
        sandboxed(f"task claim {task_id}")
        sandboxed(f"task complete {task_id} --artifact docs/spec.md --verified a --unverified b --mistake-check c")
        event = "--type MILESTONE --initiator agent --fact Exported --result Done --pointer docs/spec.md"
        sandboxed(f"log append --department dev {event}")
        sandboxed(f"task ack {task_id} --acknowledged-by lead/lead-1")
        self.assertEqual(self.task(task_id)["execution_state"], "acknowledged")

    def test_the_shell_tool_tells_who_is_calling(self) -> None:
        thread, task_id = self.launch(), self.enqueue()
        self.model.script.append(ToolCall("exec_command", {"cmd": f"agent-team task claim {task_id}", "login": False}))
        self.resume(thread)
        self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")


class Newer:
    """The hosts whose windows these tests do not play. Each is run once, with a prompt on its command line."""

    class Tests(TeamTest):
        def set_up_host(self) -> None:
            self.ok(f"agent-team setup --host {self.host}")

        def assert_model_has_our_instructions(self) -> None:
            for text in ("Take none unasked", "Use it to form or change a team"):
                self.assert_model_saw(text)


class WithHooks:
    class Tests(Newer.Tests):
        claim_tool: str
        flags = ""

        def test_a_session_has_the_skill_the_server_its_role_and_the_news(self) -> None:
            self.set_up_host()
            thread = uuid.uuid4()
            self.ok(f"agent-team session register --department dev --thread-id {thread}")
            self.hand_over(IN_HANDOVER)
            arrived: list[str] = []
            self.model.meanwhile = lambda: arrived.append(self.enqueue())
            self.ok(f"{self.host} {self.flags} --session-id {thread} -p Hello.")
            self.assert_model_has_our_instructions()
            for text in (self.claim_tool, IN_HANDOVER, arrived[0]):
                self.assert_model_saw(text)


class OpenCode(Newer.Tests):
    host = "opencode"

    def test_a_session_has_the_skill_and_the_server(self) -> None:
        self.set_up_host()
        self.ok("opencode run Hello.")
        self.assert_model_has_our_instructions()
        self.assert_model_saw("agent-team_task_claim")


class Qwen(WithHooks.Tests):
    host = "qwen"
    claim_tool = "mcp__agent-team__task_claim"

    def set_up_host(self) -> None:
        super().set_up_host()
        self.ok("qwen mcp approve agent-team")


class Gemini(WithHooks.Tests):
    host = "gemini"
    claim_tool = "mcp_agent-team_task_claim"
    # Without a window, it hides the tools that it would have to ask about.
    flags = "--allowed-mcp-server-names agent-team"

    def set_up_host(self) -> None:
        super().set_up_host()
        self.trust_in_gemini()


class Copilot(WithHooks.Tests):
    host = "copilot"
    claim_tool = "agent-team-task_claim"

    def set_up_host(self) -> None:
        super().set_up_host()
        self.write_json(self.home / ".copilot/config.json", {"trustedFolders": [str(self.root)]})
