"""Starting `agent-team run` and playing its user."""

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

from harness import TIMEOUT, HostTest
from mock_model import Json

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


class RunTest(HostTest):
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

    def processes_in_project(self) -> list[str]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").readlink() == self.root:
                    found.append((process / "cmdline").read_text())
            except OSError:
                continue
        return found
