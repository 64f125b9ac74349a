"""20 users browse the demo while 50 runs queue, on a server that this script starts on loopback.

python -m benchmarks.load sqlite|postgresql
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import requests

from tests.support.server import Server, follow_link
from tests.support.services import Postgres, Redis

USERS, RUNS = 20, 50
PAUSE = 1.0  # a user's mean seconds between pages
SHORTEST, LONGEST = 30, 300  # seconds of browsing


def start(stack, database):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    if database == "sqlite":
        return stack.enter_context(Server(folder))
    env = {
        "DATABASE_URL": stack.enter_context(Postgres()).new_database(),
        "REDIS_URL": stack.enter_context(Redis(folder)).url,
    }
    web, *_ = [stack.enter_context(Server(folder, "--only", p, env=env)) for p in ("web", "worker", "worker", "beat")]
    return web


def signed_in(api, name):
    user = api.json("POST", "/api/v1/users/", json={"username": name, "role": "planner"})
    session = requests.Session()
    session.trust_env = False
    session.headers["Connection"] = "close"
    follow_link(session, api.json("POST", f"/api/v1/users/{user['id']}/sign-in-link/")["url"])
    return session


def listed(api, path):
    return api.json("GET", f"/api/v1/{path}/")["results"]


def pages(api):
    paths = ["/", "/scenarios/", *(f"/clusters/{cluster['name']}/" for cluster in listed(api, "clusters"))]
    for snapshot in listed(api, "snapshots")[:3]:
        base = f"snapshots/{snapshot['id']}"
        paths += [f"/{base}/nodes/", f"/{base}/devices/"]
        paths += [f"/{base}/nodes/{node['name']}/" for node in listed(api, f"{base}/nodes")[:2]]
    paths += [f"/scenarios/{scenario['id']}/" for scenario in listed(api, "scenarios")[:4]]
    return paths + [f"/runs/{run['id']}/" for run in listed(api, "runs")[:4]]


def browse(session, urls, seed, keep_going):
    chance, samples = random.Random(seed), []
    while keep_going():
        time.sleep(chance.uniform(0, 2 * PAUSE))
        started = time.monotonic()
        try:
            outcome = session.get(chance.choice(urls), timeout=60, allow_redirects=False).status_code
        except requests.RequestException as error:
            outcome = type(error).__name__
        samples.append((outcome, time.monotonic() - started))
    return samples


def measure(server):
    api = server.api
    for run in listed(api, "runs"):
        api.finished(f"/api/v1/runs/{run['id']}/")
    urls, scenarios = [server.url + path for path in pages(api)], listed(api, "scenarios")
    sessions = [signed_in(api, f"user-{number}") for number in range(USERS)]
    started, drained = time.monotonic(), None

    def keep_going():
        return time.monotonic() - started < (SHORTEST if drained else LONGEST)

    def start_run(number):
        return api.json("POST", "/api/v1/runs/", json={"scenario": scenarios[number % len(scenarios)]["id"]})["id"]

    with ThreadPoolExecutor(USERS + 10) as pool:
        users = [pool.submit(browse, session, urls, seed, keep_going) for seed, session in enumerate(sessions)]
        try:
            runs = list(pool.map(start_run, range(RUNS)))
            states = Counter(api.finished(f"/api/v1/runs/{run}/")["state"] for run in runs)
        finally:
            drained = time.monotonic() - started
        samples = [sample for user in users for sample in user.result()]

    outcomes = Counter(outcome for outcome, _ in samples)
    cuts = statistics.quantiles([seconds * 1000 for _, seconds in samples], n=100)
    return set(outcomes) == {200} and set(states) == {"succeeded"}, (
        f"pages: {dict(outcomes)}, median {cuts[49]:.0f} ms, 95th percentile {cuts[94]:.0f} ms\n"
        f"runs: {dict(states)}, all ended after {drained:.1f} s\n"
        f"machine: {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    with ExitStack() as servers:
        clean, report = measure(start(servers, parser.parse_args().database))
    print(report)
    sys.exit(not clean)
