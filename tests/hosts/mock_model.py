"""A model on loopback that records what each client sends, and answers from a script."""

import json
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
REPLY = "Understood."


@dataclass
class ToolCall:
    name: str
    arguments: Json
    # Codex groups the tools of an MCP server.
    namespace: str | None = None


def anthropic_events(call: ToolCall | None, tokens: int) -> Iterator[Json]:
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": "mock", "content": []}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": REPLY}
    if call:
        block = {"type": "tool_use", "id": fresh("toolu"), "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(call: ToolCall | None, tokens: int) -> Iterator[Json]:
    response = {"id": fresh("resp")}
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    if call:
        item = {"type": "function_call", "call_id": fresh("call"), "name": call.name, "namespace": call.namespace}
        item["arguments"] = json.dumps(call.arguments)
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def chat_events(call: ToolCall | None, tokens: int) -> Iterator[Json]:
    chunk = {"id": fresh("chat"), "object": "chat.completion.chunk", "model": "mock"}
    delta: Json = {"role": "assistant", "content": REPLY}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        tool_call = {"index": 0, "id": fresh("call"), "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool_call]}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield chunk | {
        "choices": [last],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1},
    }


def gemini_events(call: ToolCall | None, tokens: int) -> Iterator[Json]:
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": REPLY}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    yield {"candidates": [candidate], "usageMetadata": usage}


def fresh(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


# By the end of the request's path.
DIALECTS = {
    "/v1/messages": anthropic_events,
    "/v1/responses": responses_events,
    "/v1/chat/completions": chat_events,
    ":streamGenerateContent": gemini_events,
}
# The status, type and words with which a vendor refuses.
Refusal = tuple[int, str, str]
NO_QUOTA = (400, "invalid_request_error", "the quota is used up")
# These are Anthropic's words. OpenCode passes on a vendor's words, and not the status.
SIGNED_OUT = (401, "authentication_error", "invalid x-api-key")
RATE_LIMITED = (429, "rate_limit_error", "slow down")


class MockModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []
        # The tool calls to make, one for each request. When it is empty, the answer is plain text.
        self.script: deque[ToolCall] = deque()
        # Chooses the call from the request, for a test in which several sessions speak.
        self.next_call: Callable[[Json], ToolCall | None] = lambda _: self.script.popleft() if self.script else None
        self.refusal: Refusal | None = None
        # How large it says that each request was.
        self.input_tokens = 10
        # Runs once, while the next request waits for its answer.
        self.meanwhile: Callable[[], None] | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def last_request(self) -> str:
        """All that the model was given in its latest turn. Side requests, as for a title, offer no tools."""
        return json.dumps([body for body in self.requests if body.get("tools")][-1], ensure_ascii=False)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        dialect = next((it for ending, it in DIALECTS.items() if self.path.split("?")[0].endswith(ending)), None)
        if dialect is None:
            self.answer(404, "application/json", "{}")
        elif self.server.refusal:
            status, kind, message = self.server.refusal
            error = {"type": "error", "error": {"type": kind, "message": message}}
            self.answer(status, "application/json", json.dumps(error))
        else:
            body = json.loads(content)
            self.server.requests.append(body)
            if self.server.meanwhile:
                meanwhile, self.server.meanwhile = self.server.meanwhile, None
                meanwhile()
            call = self.server.next_call(body) if body.get("tools") else None
            stream = "".join(map(server_sent, dialect(call, self.server.input_tokens)))
            self.answer(200, "text/event-stream", stream + ("data: [DONE]\n\n" if dialect is chat_events else ""))

    def answer(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output free of an access log."""


def server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
