"""A Hugging Face Hub on loopback, for tests that go through the real client.

It serves `root/<owner>/<name>` as a dataset and as a model. Tests get it from the `hub` fixture.
"""

import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import pytest

_REPO = r"(?P<repo>[^/]+/[^/]+)"
_API = rf"/api/(?:dataset|model)s/{_REPO}"
_ROUTES = {
    "info": re.compile(rf"{_API}(?:/revision/(?P<revision>[^/]+))?"),
    "tree": re.compile(rf"{_API}/tree/(?P<revision>[^/]+)(?:/(?P<path>.*))?"),
    "paths_info": re.compile(rf"{_API}/paths-info/(?P<revision>[^/]+)"),
    "resolve": re.compile(rf"(?:/datasets)?/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)"),
}


@dataclass
class Request:
    method: str
    path: str
    range: str | None
    authorization: str | None
    status: int | None = None
    bytes_sent: int = 0


@dataclass
class Fault:
    """What happens to the next `times` requests whose "METHOD path" has a match for `pattern`."""

    pattern: str = ""
    times: float = 1
    status: int | None = None
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    silent: bool = False  # Accept the request, and never answer.
    cut_after: int | None = None  # Drop the connection after this many bytes of the body.


class HubServer(ThreadingHTTPServer):
    def __init__(self, root: Path):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.gated: set[str] = set()  # Repos whose files need a token.
        self.token = "hf_right"
        self.tags = {"main", "v1"}
        self.page_size = 50
        self.stopping = threading.Event()
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def fail(self, pattern="", **how):
        self.faults.append(Fault(pattern, **how))

    def files(self, repo):
        folder = self.root / repo
        return {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}

    def commit(self, repo):
        """It changes whenever a file of the repo does."""
        state = [(name, _oid(path)) for name, path in self.files(repo).items()]
        return hashlib.sha1(repr(state).encode()).hexdigest()

    def stop(self):
        if not self.stopping.is_set():
            self.stopping.set()
            self.shutdown()
            self.server_close()

    def handle_error(self, request, client_address):
        """Clients may hang up in mid-answer."""


def _oid(path):
    status = path.stat()
    return hashlib.sha1(f"{path}:{status.st_size}:{status.st_mtime_ns}".encode()).hexdigest()


def _entry(folder, path):
    kind, size = ("file", path.stat().st_size) if path.is_file() else ("directory", 0)
    return {"type": kind, "path": path.relative_to(folder).as_posix(), "size": size, "oid": _oid(path)}


class _Handler(BaseHTTPRequestHandler):
    server: HubServer

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        posted = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.query = parse_qs(posted or url.query)
        self.logged = Request(
            self.command, unquote(url.path), self.headers["Range"], self.headers["Authorization"]
        )
        route = next(((name, m) for name, path in _ROUTES.items() if (m := path.fullmatch(url.path))), None)
        self.fault = Fault()
        if route is None:
            return self.send(404)
        with hub.lock:
            hub.requests.append(self.logged)
            for fault in hub.faults:
                if fault.times > 0 and re.search(fault.pattern, f"{self.command} {self.logged.path}"):
                    fault.times -= 1
                    self.fault = fault
                    break
        if self.fault.silent:
            return hub.stopping.wait()
        if self.fault.status:
            return self.send(self.fault.status, self.fault.body, self.fault.headers)

        name, match = route
        parts = {key: unquote(value or "") for key, value in match.groupdict().items()}
        repo = parts["repo"]
        if self.logged.authorization not in (None, f"Bearer {hub.token}"):
            return self.send(401, headers={"X-Error-Message": "Invalid credentials in Authorization header"})
        if not (hub.root / repo).is_dir():
            return self.refuse(404 if self.logged.authorization else 401, "RepoNotFound")
        self.commit = hub.commit(repo)
        if parts["revision"] not in ("", self.commit, *hub.tags):
            return self.refuse(404, "RevisionNotFound")
        return getattr(self, name)(repo, parts.get("path", ""))

    do_HEAD = do_POST = do_GET

    def info(self, repo, _):
        siblings = [{"rfilename": name} for name in self.server.files(repo)]
        self.send_json({"id": repo, "sha": self.commit, "siblings": siblings})

    def tree(self, repo, path):
        folder = self.server.root / repo
        if not (folder / path).is_dir():
            return self.refuse(404, "EntryNotFound")
        recursive = self.query.get("recursive", [""])[0].lower() in ("true", "1")
        entries = sorted((folder / path).glob("**/*" if recursive else "*"))
        start = int(self.query.get("cursor", [0])[0])
        end = start + self.server.page_size
        following = urlencode({"recursive": recursive, "cursor": end})
        link = {"Link": f'<{self.server.url}{urlsplit(self.path).path}?{following}>; rel="next"'}
        page = [_entry(folder, entry) for entry in entries[start:end]]
        return self.send_json(page, link if end < len(entries) else {})

    def paths_info(self, repo, _):
        folder = self.server.root / repo
        paths = [folder / path for path in self.query.get("paths", [])]
        self.send_json([_entry(folder, path) for path in paths if path.exists()])

    def resolve(self, repo, path):
        if repo in self.server.gated and not self.logged.authorization:
            return self.refuse(401, "GatedRepo")
        file = self.server.files(repo).get(path)
        if file is None:
            return self.refuse(404, "EntryNotFound")
        data = file.read_bytes()
        headers = {"X-Repo-Commit": self.commit, "ETag": f'"{_oid(file)}"', "Accept-Ranges": "bytes"}
        if not self.logged.range:
            return self.send(200, data, headers)
        first, last = self.logged.range.removeprefix("bytes=").split("-")
        start = int(first) if first else max(0, len(data) - int(last))
        end = min(int(last) + 1, len(data)) if first and last else len(data)
        if start >= len(data):
            return self.send(416, headers={"Content-Range": f"bytes */{len(data)}"})
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
        return self.send(206, data[start:end], headers)

    def refuse(self, status, code):
        self.send(status, headers={"X-Error-Code": code})

    def send_json(self, value, headers=None):
        self.send(200, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})})

    def send(self, status, body=b"", headers=None):
        sent = b"" if self.command == "HEAD" else body[: self.fault.cut_after]
        self.logged.status, self.logged.bytes_sent = status, len(sent)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(sent)


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    """An empty Hub that the client talks to, here and in child processes, with no token and a new cache."""
    from huggingface_hub import constants, file_download, hf_api

    server = HubServer(tmp_path_factory.mktemp("hub"))
    home = tmp_path_factory.mktemp("hf_home")
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(home))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    # The client reads its environment once, on import.
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    # Before version 1 it keeps a second copy, by which downloads would go to the real Hub.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE
    monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    yield server
    server.stop()
    _forget_sessions()


def go_offline(monkeypatch):
    """As if HF_HUB_OFFLINE had been set from the start."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    _forget_sessions()


def _forget_sessions():
    """Before version 1, the client looks at offline mode only when it makes a session."""
    from huggingface_hub import utils

    if hasattr(utils, "reset_sessions"):
        utils.reset_sessions()
