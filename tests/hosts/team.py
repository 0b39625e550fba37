"""A team whose department `dev` is to run in one real host."""

import json

from harness import HostTest
from mock_model import Json

BRIEF = "--details 'Export a month' --acceptance-exit 'The file opens' --failure-path 'An empty month'"
IN_HANDOVER = "Amounts are kept in cents"


class TeamTest(HostTest):
    host: str

    def setUp(self) -> None:
        super().setUp()
        team = "--roles lead,dev,test --session-mode auto --language en"
        self.ok(f"agent-team scaffold . {team} --foundation-file docs/spec.md")
        self.ok("agent-team session register --department lead --thread-id lead-1")
        self.layer = self.root / "docs/collaboration"

    def department(self) -> Json:
        return dict(json.loads((self.layer / "sessions.json").read_text())["departments"]["dev"])

    def task(self, task_id: str) -> Json:
        return dict(json.loads((self.layer / f"tasks/{task_id}.json").read_text()))

    def launch(self) -> str:
        self.ok(f"agent-team session launch --department dev --host {self.host}")
        return str(self.department()["thread_id"])

    def enqueue(self) -> str:
        receipt = self.ok(f"agent-team task enqueue --actor lead/lead-1 --department dev --title Export {BRIEF}")
        return receipt.split(" | ")[1]

    def hand_over(self, decision: str) -> None:
        handover = self.layer / "departments/dev/handover.md"
        heading = "## Settled decisions\n"
        handover.write_text(handover.read_text().replace(heading, f"{heading}\n- {decision}\n"))

    def assert_model_saw(self, text: str) -> None:
        self.assertTrue(text in self.model.last_request(), f"{text!r} did not reach the model")
