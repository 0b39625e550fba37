"""`agent-team run` on the real hosts, in a project that had no `setup` and has no session."""

import html
import json
import re
import signal
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from agents import EXPORT, FIRST_TRY, HEADER, QUESTION, SECOND_TRY, Agents, QuickAgents
from harness import TIMEOUT, HostTest
from mock_model import Json
from team import TeamTest

T = TypeVar("T")
CARD = re.compile(r'<li class="ask".*?</form>', re.DOTALL)
FIELD = re.compile(r'<input type="hidden" name="(\w+)" value="(.*?)">')


class Run:
    """A live `run`, as its user sees it."""

    def __init__(self, process: "subprocess.Popen[bytes]", output: Path) -> None:
        self.process, self.output = process, output
        self.board = self.wait_for("start", lambda: re.match(r"RUN_OK \| (\S+)\n", output.read_text()))[1]

    def wait_for(self, what: str, look: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + TIMEOUT
        while not (found := look()):
            lines = self.output.read_text()
            is_stopped = self.process.poll() is not None or "changed no record" in lines
            assert not is_stopped and time.monotonic() < deadline, f"no {what}:\n{lines}"
            time.sleep(0.3)
        return found

    def page(self) -> str:
        with urllib.request.urlopen(self.board, timeout=TIMEOUT) as page:
            return str(page.read().decode())

    def press(self, words: str, button: dict[str, str]) -> None:
        """Waits for the card that shows these words, and sends its form."""
        card = self.wait_for(words, lambda: [it for it in CARD.findall(self.page()) if words in html.unescape(it)])[0]
        form = {name: html.unescape(value) for name, value in FIELD.findall(card)} | button
        request = urllib.request.Request(
            f"{self.board}act", urllib.parse.urlencode(form).encode(), {"Accept": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=TIMEOUT) as answer:
            assert json.load(answer)["ok"]


class OneRequest(HostTest):
    """From `tell` through a plan, a question, work, a failed audit and rework to a pass."""

    @contextmanager
    def start(self, flags: str) -> Iterator[Run]:
        output = self.home / "run.log"
        with output.open("w") as file:
            line = ["agent-team", "run", "--port", "0", *flags.split()]
            process = subprocess.Popen(line, cwd=self.root, env=self.env, stdout=file, stderr=file)
        try:
            yield Run(process, output)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(TIMEOUT)

    def section(self, name: str) -> list[Json]:
        return list(json.loads(self.ok(f"agent-team status --section {name} --json"))["sections"][name]["items"])

    def is_done(self) -> bool:
        is_closed = json.loads(self.ok("agent-team status --json"))["open"] == 0
        return is_closed and all(it["flags"][0]["text"] == "idle" for it in self.section("sessions"))

    def processes_in_project(self) -> list[str]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").readlink() == self.root:
                    found.append((process / "cmdline").read_text())
            except OSError:
                continue
        return found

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
