"""A scripted model on loopback, in the dialects that Claude Code, Codex and Gemini CLI speak.

A script is a list of steps, one for each request, of which the last repeats; or a function from the request's
body, as JSON text, to a step.

    {"text": "done"}                          a final answer
    {"tool": "Bash", "input": {...}}          a call of one of the CLI's own tools
    {"status": 429, "message": "..."}         an HTTP error; also "type", "headers" and "error" (more fields)

Any step may have "usage": (input tokens, output tokens), and "hang": True never answers.
"""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# As Anthropic, OpenAI and Google name each status.
ERRORS = {
    400: ("invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "invalid_api_key", "UNAUTHENTICATED"),
    429: ("rate_limit_error", "rate_limit_exceeded", "RESOURCE_EXHAUSTED"),
    500: ("api_error", "server_error", "INTERNAL"),
}
USAGE = (100, 20)


def anthropic(step, number, body):
    taken, given = step.get("usage", USAGE)
    if "tool" in step:
        start = {"type": "tool_use", "id": f"toolu_{number}", "name": step["tool"], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}, "tool_use"
    else:
        start = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": step["text"]}, "end_turn"
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body.get("model")}
    message |= {"content": [], "stop_reason": None, "usage": {"input_tokens": taken, "output_tokens": 0}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": given}},
        {"type": "message_stop"},
    ]


def openai(step, number, _body):
    taken, given = step.get("usage", USAGE)
    if "tool" in step:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": step["tool"]}
        item["arguments"] = json.dumps(step["input"])
    else:
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": step["text"]}]
    usage = {"input_tokens": taken, "output_tokens": given, "total_tokens": taken + given}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def google(step, _number, _body):
    taken, given = step.get("usage", USAGE)
    part = (
        {"functionCall": {"name": step["tool"], "args": step["input"]}}
        if "tool" in step
        else {"text": step["text"]}
    )
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": taken, "candidatesTokenCount": given, "totalTokenCount": taken + given}
    return [{"candidates": [candidate], "usageMetadata": usage}]


DIALECTS = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}


def error_body(step, dialect):
    kind = step.get("type") or ERRORS[step["status"]][list(DIALECTS.values()).index(dialect)]
    names = {"code": step["status"], "status": kind} if dialect is google else {"type": kind, "code": kind}
    message = step.get("message", f"scripted {step['status']}")
    return {"type": "error", "error": {**names, "message": message, **step.get("error", {})}}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def send(self, status, text, kind="application/json", headers=None):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        # Codex tries a WebSocket first.
        self.send(426, "{}")

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        path = self.path.partition("?")[0]
        dialect = next((one for ending, one in DIALECTS.items() if path.endswith(ending)), None)
        if dialect is None:
            self.server.strays.append(self.headers)
            return self.send(
                200 if path in self.server.pages else 404, json.dumps(self.server.pages.get(path, {}))
            )
        body = json.loads(raw)
        number, step = self.server.next_step(path, self.headers, body)
        if step.get("hang"):
            return self.server.closing.wait()
        if "status" in step:
            return self.send(
                step["status"], json.dumps(error_body(step, dialect)), headers=step.get("headers")
            )
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in dialect(step, number, body)
        ]
        return self.send(200, "".join(lines), "text/event-stream")


class ScriptedModel(ThreadingHTTPServer):
    """`requests` holds the path, lower-cased headers and body of each call of the model.

    `pages` maps other paths to the JSON that a POST gets, and `strays` holds the headers of such requests.
    """

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.pages, self.strays = script, [], {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.closing = threading.Lock(), threading.Event()

    def next_step(self, path, headers, body):
        with self.lock:
            lowered = {name.lower(): value for name, value in headers.items()}
            self.requests.append({"path": path, "headers": lowered, "body": body})
            number = len(self.requests)
            if callable(self.script):
                return number, self.script(json.dumps(body))
            return number, self.script[min(number, len(self.script)) - 1]

    def heard(self, index=-1):
        """The body of one request, as JSON text."""
        return json.dumps(self.requests[index]["body"])

    def handle_error(self, request, client_address):
        # The CLIs drop their connections as they exit.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


@contextmanager
def scripted_model(script):
    with ScriptedModel(script) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
