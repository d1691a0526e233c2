"""An OpenAI-compatible server on loopback, whose responses a test decides."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """A response with status 200."""

    content: str | None
    finish_reason: str = "stop"
    refusal: str | None = None


@dataclass
class Failure:
    """An error response. `error_type` defaults to `code`."""

    status: int
    message: str = "something broke"
    code: str | None = None
    error_type: str | None = None


HANG = object()  # no response until the server closes
DROP = object()  # the connection closes without a response


class ChatCompletions:
    """The wire format of OpenAI's Chat Completions API. `tests/mock_providers.py` has the other providers'."""

    def validate_request(self, request):
        """Return the message of a 400 response, or None."""

    def format_failure(self, failure):
        return {"error": {"message": failure.message, "code": failure.code, "type": failure.error_type or failure.code}}

    def format_reply(self, request, reply):
        message = {"role": "assistant", "content": reply.content, "refusal": reply.refusal}
        if request.get("tools"):
            function = {"name": request["tools"][0]["function"]["name"], "arguments": reply.content}
            message |= {"content": None, "tool_calls": [{"id": "call_0", "type": "function", "function": function}]}
        return {
            "id": "completion",
            "object": "chat.completion",
            "created": 0,
            "model": request.get("model"),
            "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }


class ChatServer(ThreadingHTTPServer):
    """Set `answer` to a function from a request's body to text, JSON, a `Reply`, a `Failure`, `HANG` or `DROP`."""

    request_queue_size = 256

    def __init__(self, answer=lambda request: {"acts": []}, protocol=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.protocol = protocol or ChatCompletions()
        self.requests = []
        self.request_headers = []
        self.closing = threading.Event()
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"

    def script(self, *answers):
        """Return `answers` in order, and then repeat the last."""
        remaining = list(answers)
        self.answer = lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, protocol = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.protocol
        self.server.requests.append(request)
        self.server.request_headers.append(self.headers)
        violation = protocol.validate_request(request)
        answer = Failure(400, violation) if violation else self.server.answer(request)
        if answer is HANG:
            self.server.closing.wait(60)
        elif isinstance(answer, Failure):
            self.send_json(answer.status, protocol.format_failure(answer))
        elif answer is not DROP:
            if not isinstance(answer, Reply):
                answer = Reply(answer if isinstance(answer, str) else json.dumps(answer))
            self.send_json(200, protocol.format_reply(request, answer))

    def send_json(self, status, body):
        data = json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):  # the client may have timed out
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
