"""The server's speed and storage on the `large` workload, measured against a real `stowplan serve` on loopback.

python -m benchmarks.server FOLDER      (the folder holds that workload's snapshot.json)
"""

import argparse
import random
import re
import sqlite3
import statistics
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec
import requests

from tests.support.server import Server, follow_link, wait_until

SAMPLES = 20
CHANGED = 0.05
ONE_POD = """
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: what-if}
spec:
  devices:
    requests:
    - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}
    - {name: nic, exactly: {deviceClassName: dra.net}}
    constraints: [{matchAttribute: resource.kubernetes.io/pcieRoot}]
---
apiVersion: v1
kind: Pod
metadata: {name: what-if}
spec:
  resourceClaims: [{name: devices, resourceClaimName: what-if}]
  containers:
  - {name: main, image: example.com/new:1, resources: {requests: {cpu: %dm, memory: 8Gi}}}
"""


class Row(NamedTuple):
    work: str
    measured: str
    target: str
    met: bool


def with_pods_changed(source, destination):
    """Replace a random twentieth of the pods, each by a new one on the same node. Claims follow their pods."""
    chance, document = random.Random(1), msgspec.json.decode(source.read_bytes())
    pods = [item for item in document["items"] if item["kind"] == "Pod"]
    replaced = {}
    for pod in chance.sample(pods, int(len(pods) * CHANGED)):
        metadata, uid = pod["metadata"], str(uuid.UUID(int=chance.getrandbits(128)))
        replaced[metadata["uid"]] = new = {"name": f"{metadata['name'].rpartition('-')[0]}-{uid[:8]}", "uid": uid}
        metadata |= new | {"creationTimestamp": f"2026-01-01T00:{chance.randrange(60):02}:{chance.randrange(60):02}Z"}
        pod["status"]["startTime"] = metadata["creationTimestamp"]
    for item in document["items"]:
        for user in item.get("status", {}).get("reservedFor", ()):
            user |= replaced.get(user["uid"], {})
    destination.write_bytes(msgspec.json.encode(document))


def stored_bytes(server):
    """The database's pages that are in use: blobs, rows and indexes."""
    with closing(sqlite3.connect(server.data_dir / "stowplan.sqlite3")) as database:
        pages, free, size = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


def active_jobs(server):
    with closing(sqlite3.connect(server.data_dir / "stowplan.sqlite3")) as database:
        return database.execute("SELECT count(*) FROM jobs_job WHERE state IN ('queued', 'running')").fetchone()[0]


def signed_in(server):
    browser = requests.Session()
    browser.trust_env = False
    follow_link(browser, server.sign_in_link)
    return browser


def peak_memory(pid):
    """The highest resident size that a process or any of its descendants has reached. Linux only; else 0."""
    try:
        own = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = [c for task in Path(f"/proc/{pid}/task").iterdir() for c in (task / "children").read_text().split()]
    except OSError:
        return 0
    return max([int(own[1]) * 1024 if own else 0, *map(peak_memory, children)])


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def import_file(server, path):
    return server.api.import_snapshot("large", path.read_bytes(), path.name)


def route_times(server, snapshot, browser, more=()):
    """The 95th percentile of each route, in milliseconds, after one request that is not counted."""
    base = f"/snapshots/{snapshot}"
    node = server.api.json("GET", f"/api/v1{base}/nodes/?sort=-gpus_free")["results"][0]["name"]
    lists = ["nodes/", "nodes/?q=h100&sort=-gpus_free&page=2", "devices/", "devices/?q=h100&sort=-state&page=9"]
    lists += ["pods/", "pods/?q=1&sort=-name&page=9", "workloads/", "workloads/?q=1&sort=-pods", "headroom/"]
    # Until it is there, the map and two of the lists are only a notice.
    server.api.json("POST", f"/api/v1{base}/roster/")
    wait_until(lambda: not active_jobs(server), "the lists to be drawn up", timeout=600)
    shared = [f"{base}/{tail}" for tail in ("", *lists, f"nodes/{node}/")] + [
        "/clusters/large/",
        "/clusters/large/history/",
    ]
    routes = ["/", f"{base}/report/", f"/scenarios/new/?snapshot={snapshot}"]
    routes += [f"{base}/{page}/" for page in ("map", "queues", "plan")] + list(more)
    routes += ["/clusters/large/usage/", "/api/v1/clusters/large/usage/"]
    routes += [*shared, *(f"/api/v1{route}" for route in (*shared, "/snapshots/"))]

    def get(route):
        browser.get(server.url + route, allow_redirects=False).raise_for_status()

    samples = {route: [timed(get, route)[0] * 1000 for _ in range(SAMPLES + 1)][1:] for route in routes}
    return {route: statistics.quantiles(times, n=20, method="inclusive")[-1] for route, times in samples.items()}


def slowest_route(times, log=lambda line: None):
    for route, milliseconds in times.items():
        log(f"{milliseconds:6.0f} ms  {route}")
    slowest = max(times, key=times.get)
    work = f"slowest of {len(times)} routes, 95th percentile"
    return Row(work, f"{times[slowest]:.0f} ms ({slowest})", "200 ms", times[slowest] <= 200)


def what_if(server, snapshot, number):
    """From saving a draft to holding its answer. Each draft differs, so that no answer can be reused."""
    run = server.api.run(server.api.create_scenario(snapshot, ONE_POD % (2000 + number)))
    assert server.api.result(run)["pods"][-1]["status"] == "scheduled"


def measure(folder, log=lambda line: None):
    """The table's rows. `log` is given each route's own time."""
    with tempfile.TemporaryDirectory() as scratch:
        first, second = Path(folder, "snapshot.json"), Path(scratch, "changed.json")
        with_pods_changed(first, second)
        with Server(Path(scratch, "data"), "--no-demo") as server:
            server.api.json("GET", "/api/v1/clusters/")
            empty = stored_bytes(server)
            seconds, _ = timed(import_file, server, first)
            memory, one = peak_memory(server.process.pid), stored_bytes(server) - empty
            snapshot = import_file(server, second)
            two = stored_bytes(server) - empty - one
            wait_until(lambda: not active_jobs(server), "the worker to be warm", timeout=600)
            with signed_in(server) as browser:
                comparing = [f"/snapshots/compare/?after={snapshot}", f"/api/v1/snapshots/{snapshot}/diff/"]
                times = route_times(server, snapshot, browser, comparing)
            cold, *warm = (timed(what_if, server, snapshot, number)[0] for number in range(11))
    return [
        Row(
            "import over REST", f"{seconds:.1f} s, {memory / 1e9:.2f} GB", "30 s, 2 GB", seconds <= 30 and memory <= 2e9
        ),
        Row(
            "warm worker: a one-pod what-if",
            f"{statistics.median(warm):.2f} s (slowest of 10: {max(warm):.2f} s; the first: {cold:.1f} s)",
            "1 s",
            max(warm) <= 1,
        ),
        slowest_route(times, log),
        Row(
            "second snapshot, 5% of pods changed",
            f"{two / one:.0%} ({two / 1e6:.1f} of {one / 1e6:.1f} MB)",
            "under 33%",
            two * 3 < one,
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    for row in measure(parser.parse_args().folder, log=print):
        print(f"| {row.work} | {row.measured} | {row.target} | {'met' if row.met else 'missed'} |")
