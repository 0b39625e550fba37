"""The mock model as a whole team. Each department acts only on what `run` tells it, so a lost message stalls it."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path

from calls import our_tool, shell
from mock_model import Json, ToolCall

PROMPT = re.compile(r"agent-team: work for (\w+)\.\n((?:TASK-.*\n?)+)")
MATTER = re.compile(r"^(TASK-\S+) (.*?): agent-team ", re.MULTILINE)
CHECKED = {"verified": ["Opened it"], "unverified": ["none"], "mistake_check": "No match"}
QUESTION = "Commas or tabs?"
EXPORT = "export.csv"
HEADER = "amount"
# No host holds these to be safe. The first result lacks its header.
FIRST_TRY = f"python3 -c pass && echo 1 > {EXPORT}"
SECOND_TRY = f"python3 -c pass && echo {HEADER} > {EXPORT}"

Steps = Iterator[ToolCall]


def texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts(part)


class Agents:
    def __init__(self, root: Path, hosts: dict[str, str]) -> None:
        self.root, self.hosts = root, hosts
        # Each turn's steps, by its department and by how many prompts its conversation holds.
        self.turns: dict[tuple[str, int], Steps] = {}
        self.lock = threading.Lock()

    def next_call(self, request: Json) -> ToolCall | None:
        prompts = [found for text in texts(request) for found in PROMPT.findall(text)]
        if not prompts:
            return None
        department, lines = prompts[-1]
        with self.lock:
            return next(self.turns.setdefault((department, len(prompts)), self.turn(department, lines)), None)

    def turn(self, department: str, lines: str) -> Steps:
        play = {"lead": self.lead, "dev": self.dev, "test": self.test}[department]
        for task_id, status in MATTER.findall(lines):
            yield from play(task_id, status)

    def call(self, department: str, tool: str, /, **arguments: object) -> ToolCall:
        return our_tool(self.hosts[department], tool, arguments)

    def lead(self, task_id: str, status: str) -> Steps:
        if status == "is a request from the user":
            brief = {"title": "Export", "details": "Export a month", "acceptance_exit": "The file has a header"}
            plan = {"department": "dev", "review_by": ["test"], "failure_paths": ["An empty month"]}
            yield self.call("lead", "task_enqueue", replaces=task_id, **brief, **plan)
        elif status == "failed its audit":
            yield self.call("lead", "task_rework", task_id=task_id)
        elif status.startswith("is done"):
            yield self.call("lead", "task_ack", task_ids=[task_id])

    def dev(self, task_id: str, status: str) -> Steps:
        if status == "is new":
            yield self.call("dev", "task_claim", task_id=task_id)
            question = {"for": "user", "reason": QUESTION, "options": ["Commas", "Tabs"]}
            yield self.call("dev", "task_wait", task_id=task_id, **question)
        elif status == "has its answer and can go on":
            yield self.call("dev", "task_resume", task_id=task_id)
            yield from self.deliver(task_id, FIRST_TRY)
        elif status == "was sent back":
            yield self.call("dev", "task_claim", task_id=task_id)
            yield from self.deliver(task_id, SECOND_TRY)

    def deliver(self, task_id: str, command: str) -> Steps:
        yield shell(self.hosts["dev"], command, leaves_sandbox=True)
        yield self.call("dev", "task_complete", task_id=task_id, artifacts=[EXPORT], **CHECKED)

    def test(self, task_id: str, status: str) -> Steps:
        yield self.call("test", "task_claim", task_id=task_id)
        finding: Json = {"verdict": "fail", "summary": "It has no header", "findings": "Line 1 holds data"}
        if (self.root / EXPORT).read_text().startswith(HEADER):
            finding = {"verdict": "pass", "summary": "It has its header"}
        yield self.call("test", "task_complete", task_id=task_id, **finding, **CHECKED)


class QuickAgents(Agents):
    """A department that hands its task in at once."""

    def dev(self, task_id: str, status: str) -> Steps:
        yield self.call("dev", "task_claim", task_id=task_id)
        yield self.call("dev", "task_complete", task_id=task_id, artifacts=["docs/spec.md"], **CHECKED)


class SlowAgents(Agents):
    """A department that needs a command in each turn, and hands its task in only in a later one."""

    def dev(self, task_id: str, status: str) -> Steps:
        if status == "is new":
            yield self.call("dev", "task_claim", task_id=task_id)
            yield shell(self.hosts["dev"], FIRST_TRY, leaves_sandbox=True)
        else:
            yield shell(self.hosts["dev"], SECOND_TRY, leaves_sandbox=True)
            yield from self.deliver(task_id, SECOND_TRY)
