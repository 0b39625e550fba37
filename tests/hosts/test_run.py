"""`agent-team run` on the real hosts, in a project that had no `setup` and has no session."""

import json
import re

from agents import EXPORT, FIRST_TRY, HEADER, QUESTION, SECOND_TRY, Agents, QuickAgents, SlowAgents
from live_run import RunTest
from mock_model import SIGNED_OUT
from team import TeamTest


class OneRequest(RunTest):
    """From `tell` through a plan, a question, work, a failed audit and rework to a pass."""

    def is_done(self) -> bool:
        is_closed = json.loads(self.ok("agent-team status --json"))["open"] == 0
        return is_closed and all(it["flags"][0]["text"] == "idle" for it in self.section("sessions"))

    def take_one_request(self, host: str, auditor: str | None = None) -> None:
        hosts = {"lead": host, "dev": host, "test": auditor or host}
        self.model.next_call = Agents(self.root, hosts).next_call
        team = f"--roles {','.join(hosts)} --session-mode manual --language en"
        self.ok(f"agent-team scaffold . {team} --foundation-file docs/spec.md")
        self.ok("agent-team tell 'I want to export a month'")

        with self.start(f"--host {host}" + (f" --host test={auditor}" if auditor else "")) as run:
            run.press(QUESTION, {"text": "Commas"})
            for command in (FIRST_TRY, SECOND_TRY):
                run.wait_for(command, lambda: self.section("user"))
                self.assertNotEqual(self.exported(), "1\n" if command == FIRST_TRY else f"{HEADER}\n")
                run.press(command, {"act": "allow-once"})
            run.wait_for("end", self.is_done)
            self.assertIn("Nothing waits on you", run.page())
        lines = run.output.read_text()
        # Only the two commands needed the user's permission, and each department kept one session.
        self.assertEqual(lines.count("RUN_ASKS"), 2, lines)
        self.assertEqual(re.findall(r"RUN_SESSION \| (\w+) \| (\w+) .* created", lines), list(hosts.items()))
        self.assertEqual(self.processes_in_project(), [])
        self.assertEqual(self.exported(), f"{HEADER}\n")
        self.check_records()
        self.check_costs(hosts)

    def exported(self) -> str:
        return (self.root / EXPORT).read_text() if (self.root / EXPORT).exists() else ""

    def check_records(self) -> None:
        layer = self.root / "docs/collaboration"
        sessions = json.loads((layer / "sessions.json").read_text())["departments"]
        tasks = [json.loads(path.read_text()) for path in layer.glob("tasks/*.json")]
        [work] = [task for task in tasks if task["department"] == "dev"]
        self.assertEqual(work["execution_state"], "acknowledged")
        self.assertEqual(work["claimed_by"], f"dev/{sessions['dev']['thread_id']}")
        steps = ["enqueue", "claim", "wait", "answer", "resume", "complete", "rework", "claim", "complete", "ack"]
        self.assertEqual([it["action"] for it in work["history"] if it["action"] in steps], steps)
        [answer] = [it for it in work["history"] if it["action"] == "answer"]
        self.assertEqual((answer["by"], answer["via"], answer["text"]), ("user", "board", "Commas"))
        reports = "".join(path.read_text() for path in layer.glob("departments/test/reports/*.md"))
        self.assertEqual(sorted(re.findall(r"^decision: (\w+)", reports, re.MULTILINE)), ["fail", "pass"])

    def check_costs(self, hosts: dict[str, str]) -> None:
        spent = {it["title"]: it["spent"] for it in self.section("costs") if it["kind"] == "department_cost"}
        self.assertEqual((spent["dev"]["turns"], spent["test"]["turns"]), (3, 2))
        for name, host in hosts.items():
            self.assertEqual(spent[name]["tokens"] is None, host == "codebuddy")
            # OpenCode knows no price for the mock.
            self.assertEqual(bool(spent[name]["cost_usd"]), host == "claude")
            self.assertEqual(spent[name]["cost_usd"] is None, host in ("codex", "codebuddy", "opencode"))

    def test_claude_code(self) -> None:
        self.take_one_request("claude")

    def test_codex(self) -> None:
        self.take_one_request("codex")

    def test_codebuddy(self) -> None:
        self.take_one_request("codebuddy")

    def test_opencode(self) -> None:
        self.take_one_request("opencode")

    def test_codex_audits_the_work_of_claude_code(self) -> None:
        self.take_one_request("claude", auditor="codex")


class OneTask(TeamTest):
    """The other hosts get a session, which claims a task as itself and hands it in."""

    def take_one_task(self, host: str) -> None:
        self.model.next_call = QuickAgents(self.root, {"dev": host}).next_call
        task_id = self.enqueue()
        lines = self.ok(f"agent-team run --host {host} --department dev --until-idle --port 0")
        self.assertTrue(lines.splitlines()[-1].startswith("RUN_IDLE"), lines)
        task = self.task(task_id)
        self.assertEqual(task["execution_state"], "completed")
        self.assertEqual(task["claimed_by"], f"dev/{self.department()['thread_id']}")

    def test_qwen_code(self) -> None:
        self.take_one_task("qwen")

    def test_gemini_cli(self) -> None:
        self.trust_in_gemini()
        self.take_one_task("gemini")

    def test_copilot_cli(self) -> None:
        self.take_one_task("copilot")


class Setbacks(TeamTest, RunTest):
    """A failed login, and then a run that is killed in the middle of a turn."""

    def come_through(self, host: str) -> None:
        self.model.next_call = SlowAgents(self.root, {"dev": host}).next_call
        self.model.refusal = SIGNED_OUT
        task_id = self.enqueue()
        flags = f"--host {host} --department dev"
        with self.start(flags) as run:
            run.wait_for("login", lambda: "is not signed in" in run.page())
            self.model.refusal = None
            run.press("is not signed in", {"act": "go-on"})
            run.wait_for("request", lambda: [it for it in self.section("user") if it["kind"] == "permission"])
            thread = self.department()["thread_id"]
            run.process.kill()
        with self.start(flags) as run:
            run.wait_for("old turn", lambda: "RUN_TURN_END | dev | interrupted" in run.output.read_text())
            run.press(SECOND_TRY, {"act": "allow-always"})
            run.wait_for("end", lambda: self.task(task_id)["execution_state"] == "completed")
        self.assertEqual(self.processes_in_project(), [])
        self.assertEqual(self.task(task_id)["claimed_by"], f"dev/{thread}")
        self.assertIn(f"RUN_SESSION | dev | {host} | {thread} | resumed", run.output.read_text())
        # The same command a second time was not asked about.
        self.assertEqual(run.output.read_text().count("RUN_ASKS"), 1)

    def test_claude_code(self) -> None:
        self.come_through("claude")

    def test_codex(self) -> None:
        self.come_through("codex")

    def test_codebuddy(self) -> None:
        self.come_through("codebuddy")

    def test_opencode(self) -> None:
        self.come_through("opencode")
