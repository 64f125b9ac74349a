"""A stand-in API server on loopback, for the faults that a real one will not produce on request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from planner.kube.kinds import known_kind
from planner.sources.live import client

TOKEN = "stand-in-token-never-shown"


class StandInApi(ThreadingHTTPServer):
    """Serves `objects`. `interfere(path, query)` may answer instead, with a status or (status, body, headers)."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.requests = [], []
        self.interfere = lambda path, query: None

    def kubeconfig(self, cluster=None, **user):
        return json.dumps(
            {
                "current-context": "here",
                "clusters": [{"name": "here", "cluster": {"server": self.url, **(cluster or {})}}],
                "users": [{"name": "here", "user": user or {"token": TOKEN}}],
                "contexts": [{"name": "here", "context": {"cluster": "here", "user": "here"}}],
            }
        )

    def asked_for(self, ending):
        return [query for path, query in self.requests if path.endswith(ending)]

    def handle_error(self, request, client_address):
        """A client that gave up is what some tests expect."""

    def answer(self, path, query):
        lists = {("/api/v1", "nodes"): [], ("/api/v1", "pods"): []}
        for obj in self.objects:
            root = f"/apis/{obj['apiVersion']}" if "/" in obj["apiVersion"] else "/api/v1"
            item = {key: value for key, value in obj.items() if key not in ("kind", "apiVersion")}
            lists.setdefault((root, known_kind(obj).plural), []).append(item)
        if path == "/version":
            return {"gitVersion": "v1.33.1"}
        if path == "/apis":
            groups = {}
            for root in dict.fromkeys(root for root, _ in lists if root != "/api/v1"):
                groups.setdefault(root.split("/")[2], []).append({"version": root.split("/")[3]})
            return {"groups": [{"name": name, "versions": versions} for name, versions in groups.items()]}
        if resources := [{"name": plural} for root, plural in lists if root == path]:
            return {"resources": resources}
        items = lists.get(tuple(path.rsplit("/", 1)))
        if items is None:
            return 404
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        more = {"continue": str(end), "remainingItemCount": len(items) - end} if end < len(items) else {}
        return {"metadata": more, "items": items[start:end]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.requests.append((url.path, query))
        answer = 401
        if self.headers.get("Authorization", "").split()[-1:] == [TOKEN]:
            answer = self.server.interfere(url.path, query) or self.server.answer(url.path, query)
        if isinstance(answer, int):
            answer = (answer, {"kind": "Status", "message": f"status {answer}"}, {})
        status, body, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with StandInApi() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
