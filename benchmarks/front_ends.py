"""Elapsed time as users meet it: on the command line, over REST and in Chromium, against a real `stowplan serve`."""

import statistics
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import questions
from benchmarks.server import Row, active_jobs, import_file, route_times, signed_in, slowest_route, timed
from benchmarks.untidy import ZONE
from tests.support.live_fixtures import QUIET_FLAGS
from tests.support.programs import find
from tests.support.server import Server, wait_until

PLAIN_POD = """
apiVersion: v1
kind: Pod
metadata: {name: what-if}
spec:
  containers:
  - {name: main, image: example.com/new:1, resources: {requests: {cpu: %dm, memory: 128Mi}}}
"""
# By the browser's clock, which leaves out Playwright's own waiting.
CLICK = "button => { setTimeout(() => button.click()); return Date.now() }"
PAINTED = "() => performance.timeOrigin + performance.getEntriesByName('first-contentful-paint')[0]?.startTime"
CANDIDATES = [{"like": pool, "price": price} for pool, price in questions.PRICES.items()]
# Each command, and the same question's parameters for REST.
ASKED = {
    "simulate -f one.json": {},
    "fit -f one.json": {},
    f"domains -f train.json --label {ZONE}": {"label": ZONE},
    f"size {questions.PRICED}": {"candidates": CANDIDATES},
    "forecast --growth 10% --periods 4": {"growth": [{"percent": 10}], "periods": 4},
    "lose --zone z0 --drain": {"zones": ["z0"], "drain": True},
    "sweep --drain": {"mode": "drain"},
    "upgrade --pool general --max-surge 1": {"pool": "general", "max_surge": 1},
    "waste": {},
    "why tenant-331/db-0-2": {"name": "tenant-331/db-0-2"},
    "usage": {},
    "verify": {},
}


@contextmanager
def serving(path):
    """A server whose worker is warm, the id of the snapshot, and a page that is signed in."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch, "data"), "--no-demo") as server,
        sync_playwright() as playwright,
    ):
        snapshot = import_file(server, path)
        wait_until(lambda: not active_jobs(server), "the worker to be warm", timeout=600)
        with signed_in(server) as session:
            browser = playwright.chromium.launch(executable_path=find("chromium"), args=QUIET_FLAGS)
            page = browser.new_page(base_url=server.url)
            page.context.add_cookies([{"name": c.name, "value": c.value, "url": server.url} for c in session.cookies])
            yield server, snapshot, session, page


def backlog_rows(path):
    """On a cluster with many pending pods: a what-if from click to result, and every page's time."""
    with serving(path) as (server, snapshot, session, page):
        seconds = []
        for number in range(10):
            page.goto(f"/scenarios/{server.api.create_scenario(snapshot, PLAIN_POD % (100 + number))}/")
            page.wait_for_load_state("networkidle")
            clicked = page.get_by_role("button", name="Simulate", exact=True).evaluate(CLICK)
            page.wait_for_selector("[aria-label='The answer']")
            seconds.append((page.wait_for_function(PAINTED).json_value() - clicked) / 1000)
        times = route_times(server, snapshot, session, [page.url.removeprefix(server.url)])
    median = statistics.median(seconds)
    measured = f"{median:.2f} s (the first: {seconds[0]:.2f} s)"
    return [Row("a one-pod what-if, from click to result", measured, "0.5 s", median <= 0.5), slowest_route(times)]


def question_rows(scratch, nodes):
    with serving(questions.made("lived_in", nodes, scratch)) as (server, snapshot, _, page):

        def answered(name, body):
            run = server.api.json("POST", f"/api/v1/snapshots/{snapshot}/questions/{name}/", json=body)["id"]
            assert server.api.finished(f"/api/v1/runs/{run}/")["state"] == "succeeded", name
            server.api.get(f"/api/v1/runs/{run}/result/").raise_for_status()
            return run

        for command, params in ASKED.items():
            line = questions.command_line(questions.Work("lived_in", command, None), nodes, scratch)
            drafts = [{"draft": word.read_text()} for word in line[1:-4] if isinstance(word, Path)]
            by_command, done = timed(lambda line=line: subprocess.run(line, capture_output=True, check=False))
            assert done.returncode in (0, 1), done.stderr
            name = command.split()[0]
            by_rest, run = timed(answered, name, params | dict(*drafts))
            to_page, _ = timed(page.goto, f"/runs/{run}/")
            measured = f"command {by_command:.1f} s, REST {by_rest:.1f} s, its page {to_page:.2f} s"
            yield Row(f"lived_in: `{command}`, {nodes:,} nodes", measured, "", None)
