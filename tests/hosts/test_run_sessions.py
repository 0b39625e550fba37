"""What `agent-team run` relies on a real host for: noticing a person's window, and a shift change."""

from calls import our_tool
from live_run import Run, RunTest
from mock_model import ToolCall
from team import IN_HANDOVER, TeamTest

RESULT = {"artifacts": ["docs/spec.md"], "verified": ["it opens"], "unverified": ["none"], "mistake_check": "none"}


class Sessions(TeamTest, RunTest):
    def flags(self, more: str = "") -> str:
        return f"--department dev --host {self.host} {more}"

    def wait_for_line(self, run: Run, start: str) -> None:
        run.wait_for(start, lambda: f"\n{start}" in run.output.read_text())

    def play_work(self, task_id: str) -> None:
        claim = our_tool(self.host, "task_claim", {"task_id": task_id})
        self.model.script.extend([claim, our_tool(self.host, "task_complete", dict(RESULT))])

    def leave_a_live_session_to_its_window(self, host: str) -> None:
        self.host = host
        self.play_work(self.enqueue())
        with self.start(self.flags("--keep-alive 600")) as run:
            self.wait_for_line(run, "RUN_TURN_END")
            with self.print_conversation(f"{host} -p --resume {self.department()['thread_id']}") as say:
                say("Hello from the window.")
                self.wait_for_line(run, "RUN_LEFT_ALONE")
                task_id = self.enqueue()
                self.play_work(task_id)
            run.wait_for("work", lambda: self.task(task_id)["execution_state"] == "completed")
        self.assert_model_saw("Hello from the window.")

    def change_shift(self, input_tokens: int, write: list[ToolCall]) -> None:
        """The handover is written with the host's own tools, and nobody is asked for that."""
        self.play_work(self.enqueue())
        self.model.input_tokens = input_tokens
        self.assertIn("% full", self.ok(f"agent-team run --port 0 --until-idle {self.flags()}"))
        old = self.department()["thread_id"]
        self.model.input_tokens = 10
        self.model.script.extend(write)
        self.ok("agent-team reply run:1 --yes")
        with self.start(self.flags()) as run:
            run.wait_for("shift", lambda: any(it in run.output.read_text() for it in ("CLOSED", "RUN_ASKS")))
        self.assertIn(f"RUN_SESSION_CLOSED | dev | {old}", run.output.read_text())
        self.assert_model_saw(IN_HANDOVER)

    def test_a_window_of_claude_code(self) -> None:
        self.leave_a_live_session_to_its_window("claude")

    def test_a_window_of_codebuddy(self) -> None:
        self.leave_a_live_session_to_its_window("codebuddy")

    def test_a_shift_in_claude_code(self) -> None:
        self.host = "claude"
        file = {"file_path": str(self.layer / "departments/dev/handover.md")}
        self.change_shift(750_000, [ToolCall("Read", dict(file)), ToolCall("Write", file | {"content": IN_HANDOVER})])

    def test_a_shift_in_opencode(self) -> None:
        self.host = "opencode"
        file = {"filePath": str(self.layer / "departments/dev/handover.md")}
        self.change_shift(75_000, [ToolCall("read", dict(file)), ToolCall("write", file | {"content": IN_HANDOVER})])
