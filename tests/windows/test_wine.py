"""The Windows executable under Wine. `.ci/systems` sets $AGENT_TEAM and $WINDOWS_PYTHON."""

import json
import os
import select
import shlex
import shutil
import subprocess
import tempfile
import time
import unittest
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

AGENT = Path(__file__).resolve().parents[1] / "fixtures" / "scripted-agent.py"
BRIEF = "--title 价目表 --details 'List each bread' --acceptance-exit 'All are priced' --failure-path 'One is not'"
RESULT = "--artifact docs/spec.md --verified 'Read it' --unverified none --mistake-check clear"
PATIENCE = 120


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


class Team(unittest.TestCase):
    folder = "the project 项目"

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.scratch, ignore_errors=True)
        self.root = self.scratch / self.folder
        self.root.mkdir(parents=True)
        self.layer = self.root / "docs/collaboration"
        self.variables = {name: value for name, value in os.environ.items() if name.startswith(("WINE", "LC_"))}
        self.variables |= {"PATH": "/usr/bin:/bin", "HOME": str(self.scratch)}
        self.variables["AGENT_TEAM_HOME"] = windows(self.scratch / "home")
        self.ok("init --yes --no-hosts --goal 'A price list'")

    def start(self, line, program=None):
        command = [*(program or [os.environ["AGENT_TEAM"]]), *shlex.split(line)]
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(command, cwd=self.root, env=self.variables, encoding="utf-8", **streams)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_python(self, code, *arguments):
        return self.start(shlex.join(["-c", code, *arguments]), ["wine", os.environ["WINDOWS_PYTHON"]])

    def first_line(self, process):
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0], "it printed nothing")
        return process.stdout.readline().strip()

    def call(self, line):
        process = self.start(line)
        output, errors = process.communicate(timeout=PATIENCE)
        return process.returncode, output, errors

    def ok(self, line):
        code, output, errors = self.call(line)
        self.assertEqual(code, 0, f"{line}\n{output}{errors}")
        return output

    def json(self, line):
        return json.loads(self.ok(f"{line} --json"))

    def register(self, *departments):
        for department in departments:
            self.ok(f"session register --department {department} --thread-id {department}-1")

    def enqueue(self):
        return self.ok(f"task enqueue --actor lead/lead-1 --department do {BRIEF}").split(" | ")[1]

    def eventually(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)


class Records(Team):
    def setUp(self):
        super().setUp()
        self.register("lead", "do")

    def test_of_racing_claims_one_wins(self):
        tasks = [self.enqueue() for _ in range(6)]
        with ThreadPoolExecutor(len(tasks)) as pool:
            codes = [code for code, _, _ in pool.map(self.call, [f"task claim {task}" for task in tasks])]
        self.assertEqual(codes.count(0), 1, codes)
        self.assertEqual(self.json("task list --state claimed")["total"], 1)
        self.assertIn("DOCTOR_OK", self.ok("doctor"))

    def test_writes_succeed_beside_readers(self):
        task = self.enqueue()
        self.ok(f"task claim {task}")
        lines = [
            line for n in range(8) for line in [f"task note {task} --text note-{n}", "status", f"task show {task}"]
        ]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.ok, lines))
        shown = self.ok(f"task show {task}")
        self.assertEqual([n for n in range(8) if f"note-{n}" not in shown], [])

    def test_a_write_waits_for_a_program_that_has_the_record_open(self):
        task = self.enqueue()
        # Python opens a file without letting others delete or replace it, as most Windows programs do.
        hold = "import sys, time; file = open(sys.argv[1]); print('open', flush=True); time.sleep(0.7)"
        record = windows(self.layer / "tasks" / f"{task}.json")
        reader = self.start_python(hold, record)
        self.assertEqual(self.first_line(reader), "open")
        code, _, errors = self.call(f"task claim {task}")
        if code != 0:
            # On a machine so busy that the reader outlasts the wait, the refusal must say what to do.
            self.assertIn("close any", errors)
            reader.wait(PATIENCE)
            self.ok(f"task claim {task}")
        self.assertEqual(self.json("task list --state claimed")["total"], 1)

    def test_a_safe_copy_keeps_a_claim_that_was_taken_back(self):
        task = self.enqueue()
        record = self.layer / "tasks" / f"{task}.json"
        queued = record.read_bytes()
        self.ok(f"task claim {task}")
        record.unlink()
        record.write_bytes(queued)
        self.assertEqual(self.json(f"task show {task}")["task"]["execution_state"], "claimed")
        self.ok("doctor --fix")
        self.assertEqual(json.loads(record.read_bytes())["execution_state"], "claimed")

    def test_the_board_shows_a_question_and_takes_its_answer(self):
        question = self.ok("ask 'Do prices include tax?' --actor lead/lead-1").split(" | ")[1]
        address = self.first_line(self.start("board --port 0")).split(" | ")[1]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(address, timeout=PATIENCE) as page:
            self.assertIn("Do prices include tax?", page.read().decode())
        [shown] = [it["shown"] for it in self.json(f"reply {question}")["items"][0]["acts"] if it["act"] == "answer"]
        form = urllib.parse.urlencode({"item": question, "act": "answer", "shown": shown, "text": "Always"}).encode()
        headers = {"Origin": "http://" + urllib.parse.urlsplit(address).netloc, "Accept": "application/json"}
        with direct.open(
            urllib.request.Request(f"{address.rstrip('/')}/act", form, headers), timeout=PATIENCE
        ) as answer:
            self.assertTrue(json.load(answer)["ok"])
        self.assertIn("Always", self.ok(f"task show {question}"))


class LongPaths(Team):
    # The folder itself must be short enough to be a working directory. The records' paths are over 260 characters.
    folder = "a" * 100 + "/" + "b" * 115

    def test_a_task_goes_its_whole_way(self):
        self.register("lead", "do")
        task = self.enqueue()
        self.assertGreater(len(str(self.layer / "tasks" / f"{task}.json")), 260)
        self.ok(f"task claim {task}")
        self.ok(f"task complete {task} {RESULT}")
        self.assertIn("TASK_ACK", self.ok(f"task ack {task} --actor lead/lead-1"))


class Agents(Team):
    """The agent is started through a `.cmd` file, like a host that npm has installed."""

    def setUp(self):
        super().setUp()
        self.host = self.scratch / "host"
        self.host.mkdir()
        self.program = self.host / "agent.cmd"
        self.program.write_bytes(f'@"{windows(os.environ["WINDOWS_PYTHON"])}" "{windows(AGENT)}" %*\r\n'.encode())
        self.variables |= {"FAKE_HOST": windows(self.host), "WINEPATH": windows(self.host), "PYTHONUTF8": "1"}

    def play(self, *rules):
        (self.host / "script.json").write_text(json.dumps(rules))
        (self.host / "played").write_text("")

    def test_notify_returns_while_the_turn_goes_on_and_gives_no_second_turn(self):
        self.register("lead")
        self.ok("session launch --department do --acp agent")
        self.ok("session set-notification --department do --mode auto --actor lead/lead-1 --evidence 'The user: yes'")
        task = self.enqueue()
        self.play({"do": [{"say": "Starting."}, {"wait": "busy"}]})
        (self.host / "busy").write_text("")
        self.addCleanup((self.host / "busy").unlink)
        notify = f"session notify --department do --task-id {task} --acp agent"
        # The caller is a Windows program, whose pipes end only when no other process holds them.
        call = "import subprocess, sys; print(subprocess.run(sys.argv[1:], capture_output=True), flush=True)"
        caller = self.start_python(call, windows(f"{os.environ['AGENT_TEAM']}.exe"), *notify.split())
        self.assertIn("| working", self.first_line(caller))
        code, _, errors = self.call(notify)
        self.assertNotEqual(code, 0)
        self.assertIn("still at work", errors)

    def test_run_takes_a_request_through_its_audit(self):
        self.play(*json.loads(AGENT.with_name("readme-agent.json").read_text()))
        self.ok("tell 'List every bread'")
        output = self.ok(f"run --until-idle --port 0 --acp {shlex.quote(windows(self.program))}")
        self.assertIn("is done and passed its audit", output)
        self.assertEqual(output.splitlines()[-1], "RUN_IDLE")
        self.assertEqual(self.json("task list --open")["total"], 0)
