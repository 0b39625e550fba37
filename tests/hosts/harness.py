"""A scratch project and home, in which the real clients talk to the mock model and to nothing else."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mock_model import Json, MockModel

CLIENTS = Path(os.environ["AGENT_TEAM_CLIENTS"])
TIMEOUT = 300
# Says one thing to a session that stays open, and waits for the end of its turn.
Conversation = Callable[[str], None]

CODEX_CONFIG = """\
check_for_update_on_startup = false
model = "mock"
model_provider = "mock"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }}
sandbox_workspace_write.exclude_slash_tmp = true
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
"""


class JsonLines:
    """A client that takes and gives one JSON message a line."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout

    def send(self, message: Json) -> None:
        print(json.dumps(message), file=self.input, flush=True)

    def wait_for(self, key: str, value: str) -> Json:
        return dict(next(message for message in map(json.loads, self.output) if message.get(key) == value))

    def say(self, text: str) -> None:
        """One turn of Claude Code or CodeBuddy."""
        self.send({"type": "user", "message": {"role": "user", "content": text}})
        self.wait_for("type", "result")


class AppServer:
    """Codex, as its own windows drive it."""

    def __init__(self, lines: JsonLines) -> None:
        self.lines = lines
        self.ask("initialize", {"clientInfo": {"name": "test", "version": "0"}})
        lines.send({"method": "initialized"})

    def ask(self, method: str, params: Json) -> Json:
        self.lines.send({"id": method, "method": method, "params": params})
        reply = self.lines.wait_for("id", method)
        assert "result" in reply, reply
        return dict(reply["result"])

    def say(self, thread: str, text: str) -> None:
        if text == "/compact":
            self.ask("thread/compact/start", {"threadId": thread})
        else:
            self.ask("turn/start", {"threadId": thread, "input": [{"type": "text", "text": text}]})
        self.lines.wait_for("method", "turn/completed")


class HostTest(unittest.TestCase):
    def setUp(self) -> None:
        interfaces = [name for _, name in socket.if_nameindex()]
        self.assertEqual(interfaces, ["lo"], "run these tests through .ci/hosts, which cuts off the network")
        self.model = MockModel()
        self.addCleanup(self.model.close)
        scratch = Path(tempfile.mkdtemp(prefix="agent-team-hosts-")).resolve()
        self.addCleanup(shutil.rmtree, scratch, ignore_errors=True)
        self.root, self.home = scratch / "project", scratch / "home"
        for folder in (self.root / "docs", self.home / ".codex", self.home / ".codebuddy", scratch / "tmp"):
            folder.mkdir(parents=True)
        (scratch / "bin").mkdir()
        (scratch / "bin/agent-team").symlink_to(Path(os.environ["AGENT_TEAM"]).resolve())
        self.env = {
            "PATH": f"{scratch / 'bin'}:{CLIENTS / 'bin'}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(scratch / "tmp"),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "placeholder",
            "CODEBUDDY_BASE_URL": f"{self.model.url}/v1",
            "CODEBUDDY_API_KEY": "placeholder",
            "CODEBUDDY_SKIP_BUILTIN_MARKETPLACE": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": "placeholder",
            "OPENAI_MODEL": "mock",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "placeholder",
            "GEMINI_MODEL": "gemini-2.5-flash",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "mock",
        }
        # A host's shell tool may be a login shell, whose system profile sets a PATH of its own.
        (self.home / ".profile").write_text(f"PATH={self.env['PATH']}\n")
        self.codex_config = self.home / ".codex/config.toml"
        self.codex_config.write_text(CODEX_CONFIG.format(url=self.model.url))
        model = {"id": "mock", "name": "mock", "vendor": "OpenAI", "apiKey": "placeholder", "supportsToolCall": True}
        models = {"models": [model | {"url": f"{self.model.url}/v1/chat/completions"}]}
        self.write_json(self.home / ".codebuddy/models.json", models)
        self.write_json(self.home / ".codebuddy/settings.json", {"model": "mock"})
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "placeholder"}
        limit = {"context": 100_000, "output": 1000}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {"limit": limit}}}
        opencode = {"provider": {"mock": provider}, "model": "mock/mock", "autoupdate": False}
        self.write_json(self.home / ".config/opencode/opencode.json", opencode)
        self.write_json(self.home / ".gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}})
        # Its memory would call the model between turns, with tools, and so play the script's next step.
        memory = {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False}
        self.write_json(self.home / ".qwen/settings.json", {"memory": memory})
        (self.root / "docs/spec.md").write_text("# Goal\n\nA bookkeeping app.\n")
        self.ok("git init -q -b main")

    def write_json(self, path: Path, value: Json) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))

    def execute(self, line: str, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        words = shlex.split(line)
        return subprocess.run(
            words,
            cwd=self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )

    def ok(self, line: str, stdin: str = "") -> str:
        ran = self.execute(line, stdin)
        self.assertEqual(ran.returncode, 0, f"{line}\n{ran.stdout}{ran.stderr}")
        return ran.stdout

    @contextmanager
    def keep_open(self, line: str) -> Iterator[JsonLines]:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            shlex.split(line), cwd=self.root, env=self.env, stdin=pipe, stdout=pipe, stderr=quiet, text=True
        ) as process:
            # A client that hangs fails its test, not the whole run.
            watchdog = threading.Timer(TIMEOUT, process.terminate)
            watchdog.start()
            self.addCleanup(watchdog.cancel)
            yield JsonLines(process)
            process.communicate()

    @contextmanager
    def app_server(self) -> Iterator[AppServer]:
        with self.keep_open("codex app-server") as lines:
            yield AppServer(lines)

    @contextmanager
    def print_conversation(self, line: str) -> Iterator[Conversation]:
        with self.keep_open(f"{line} --input-format stream-json --output-format stream-json --verbose") as lines:
            yield lines.say

    def add_to_codex_config(self, text: str) -> None:
        self.codex_config.write_text(f"{self.codex_config.read_text()}\n{text}\n")

    def trust_in_codex(self) -> None:
        """Plays the user, who trusts the project and approves each of its hooks."""
        self.add_to_codex_config(f'[projects."{self.root}"]\ntrust_level = "trusted"')
        with self.app_server() as server:
            hooks = server.ask("hooks/list", {"cwds": [str(self.root)]})["data"][0]["hooks"]
        for hook in hooks:
            self.add_to_codex_config(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"')

    def trust_in_gemini(self) -> None:
        self.write_json(self.home / ".gemini/trustedFolders.json", {str(self.root): "TRUST_FOLDER"})
