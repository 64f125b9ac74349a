"""A real `stowplan serve` on loopback, and a small REST client for it."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import requests

from tests.support.programs import free_port

PATIENCE = 180  # seconds; only a failing test waits this long
STOWPLAN = [sys.executable, "-c", "from planner.cli.main import main; main()"]


def wait_until(check, what, timeout=PATIENCE):
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return result


def follow_link(session, link):
    """Sign a requests session in, as opening the link and pressing its button would."""
    session.get(link).raise_for_status()
    session.post(link, {"csrfmiddlewaretoken": session.cookies["csrftoken"]}).raise_for_status()


class Api(requests.Session):
    """Takes paths, and sends the token."""

    def __init__(self, url, token):
        super().__init__()
        self.url, self.trust_env = url, False
        self.headers.update({"Authorization": f"Bearer {token}", "Connection": "close"})

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **{"timeout": PATIENCE, **options})

    def json(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json()

    def finished(self, path):
        """The body of an import or a run, once its job has ended."""

        def ended():
            body = self.json("GET", path)
            return body["state"] not in ("queued", "running") and body

        return wait_until(ended, path)

    def import_snapshot(self, cluster, content, name="cluster.yaml"):
        """Upload text or bytes, wait for the import to succeed, and return the snapshot's id."""
        started = self.json("POST", "/api/v1/snapshots/", data={"cluster": cluster}, files={"file": (name, content)})
        snapshot = self.finished(f"/api/v1/snapshots/{started['id']}/")
        assert snapshot["state"] == "succeeded", snapshot
        return snapshot["id"]

    def create_scenario(self, snapshot, draft, name="test"):
        return self.json("POST", "/api/v1/scenarios/", json={"name": name, "snapshot": snapshot, "draft": draft})["id"]

    def run(self, scenario, **options):
        """Start a run, wait for it to succeed, and return its id."""
        started = self.json("POST", "/api/v1/runs/", json={"scenario": scenario, **options})
        run = self.finished(f"/api/v1/runs/{started['id']}/")
        assert run["state"] == "succeeded", run
        return run["id"]

    def result(self, run):
        return self.json("GET", f"/api/v1/runs/{run}/result/")


class Server:
    """Use as a context manager. `arguments` go to `stowplan serve`, and `env` into its environment."""

    def __init__(self, data_dir, *arguments, env=None, command=STOWPLAN):
        self.data_dir, self.arguments, self.command = Path(data_dir), arguments, command
        self.data_dir.mkdir(parents=True, exist_ok=True)
        inherited = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
        self.env = {**inherited, "STOWPLAN_DATA_DIR": str(self.data_dir), **(env or {})}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = self.data_dir / f"serve-{self.port}.log"
        self.process = self._api = self.browser_state = None

    def start(self, wait=True):
        with self.log_path.open("w") as log:
            command = [*self.command, "serve", "--port", str(self.port), *self.arguments]
            self.process = subprocess.Popen(command, env=self.env, cwd=self.data_dir, stdout=log, stderr=log)
        if wait and ("--only" not in self.arguments or "web" in self.arguments):
            wait_until(self.is_ready, "the server to start")
        return self

    def is_ready(self):
        assert self.process.poll() is None and "web process ended" not in self.log(), self.log()
        return "Stowplan is ready" in self.log()

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *error):
        self.stop()
        print(self.log(), file=sys.stderr)  # pytest shows it beside a failure

    def log(self):
        return self.log_path.read_text()

    def cli(self, *arguments):
        """The output of another stowplan command on the same data."""
        done = subprocess.run(
            [*self.command, *arguments], env=self.env, cwd=self.data_dir, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @property
    def sign_in_link(self):
        printed = re.search(r"http\S+key=\S+", self.log())
        return printed[0] if printed else self.cli("manage", "sign_in_link", "admin", "--url", self.url)

    @property
    def api(self):
        """A REST client with an admin's token."""
        self._api = self._api or Api(self.url, self.cli("token", "create", "tests", "--role", "admin"))
        return self._api

    def token(self, role, **fields):
        return self.api.json("POST", "/api/v1/tokens/", json={"name": role, "role": role, **fields})["token"]
