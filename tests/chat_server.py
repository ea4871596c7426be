"""An OpenAI-compatible chat endpoint on loopback. Tests get it from the `chat` fixture, and script it:

chat.answer = lambda request: "entailed"             # what the model says
chat.script += [Response(429, {"Retry-After": "1"})]  # what the next requests get instead
"""

import base64
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Request:
    path: str
    authorization: str | None
    body: dict
    received_at: float

    @property
    def parts(self):
        contents = [message["content"] for message in self.body["messages"]]
        return [p for c in contents for p in ([{"type": "text", "text": c}] if isinstance(c, str) else c)]

    @property
    def text(self):
        """The text of all messages."""
        return "\n".join(part["text"] for part in self.parts if part["type"] == "text")

    @property
    def audio(self):
        """(format, bytes) of each audio part."""
        sounds = [part["input_audio"] for part in self.parts if part["type"] == "input_audio"]
        return [(sound["format"], base64.b64decode(sound["data"], validate=True)) for sound in sounds]


@dataclass
class Response:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | dict = b""
    hang_up: bool = False  # Close the connection without a word.


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Response(body={"object": "chat.completion", "choices": [choice]})


def refusal(status, message):
    return Response(status, body={"error": {"message": message}})


def gemini_refusal(status, message, *details):
    """Gemini puts its error in a list."""
    error = {"code": status, "message": message, "details": list(details)}
    return Response(status, body=json.dumps([{"error": error}]).encode())


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda request: "Hello."  # Returns the model's text, or a Response.
        self.script: list[str | Response] = []
        self.requests: list[Request] = []
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def respond(self, request):
        if request.path.partition("?")[0] != "/v1/chat/completions":
            return refusal(404, "no such route")
        if any(kind not in ("wav", "mp3") for kind, _ in request.audio):
            return refusal(400, "audio must be wav or mp3")
        with self.lock:
            self.requests.append(request)
            scripted = self.script.pop(0) if self.script else None
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            response = self.answer(request) if scripted is None else scripted
        finally:
            with self.lock:
                self.at_once -= 1
        return completion(response) if isinstance(response, str) else response

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(size)) < size:
            return  # The client gave up, as it does once another request has stopped the run.
        posted = json.loads(data)
        response = self.server.respond(
            Request(self.path, self.headers["Authorization"], posted, time.monotonic())
        )
        if response.hang_up:
            return
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": str(len(body)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def chat(monkeypatch):
    """The server, with no API key set and no pause between retries unless it asks for one."""
    from soundscape_gen.models import chat as client

    monkeypatch.delenv(client.KEY_VARIABLE, raising=False)
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.0)
    monkeypatch.setattr(client, "FIRST_BACKOFF_S", 0.0)
    server = ChatServer()
    yield server
    server.stop()
