"""Catching a real server's worker in the middle of a job."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import psycopg

from tests.support.server import PATIENCE

SHORT_LEASE = {"STOWPLAN_JOB_LEASE_SECONDS": "4", "STOWPLAN_WEB_PROCESSES": "1"}
NODES, PODS = 2000, 4000  # enough work to be caught in the middle of


def big_cluster():
    status = {"allocatable": {"cpu": "64", "memory": "256Gi", "pods": "110"}}
    nodes = [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"n{n}"}, "status": status} for n in range(NODES)
    ]
    return "\n---\n".join(map(json.dumps, nodes)).join(["---\n", "\n"])


BIG_DRAFT = f"""
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: {PODS}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      containers: [{{name: main, image: example.com/web:1, resources: {{requests: {{cpu: "1"}}}}}}]
"""


def query(server, sql):
    url = server.env.get("DATABASE_URL")
    database = psycopg.connect(url) if url else sqlite3.connect(server.data_dir / "stowplan.sqlite3", timeout=PATIENCE)
    with closing(database):
        return database.execute(sql).fetchall()


def last_job(server):
    return query(server, "SELECT state, attempt, worker FROM jobs_job ORDER BY id DESC LIMIT 1")[0]


def descendants(*servers):
    """The pids and command lines of everything that these servers started."""
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
    table = [line.split(None, 2) for line in listing.splitlines()]
    found, parents = {}, {server.process.pid for server in servers}
    while children := {int(pid): args for pid, parent, args in table if int(parent) in parents}:
        found |= children
        parents = set(children)
    return found


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return not state or state.startswith("Z")


def freeze_worker(*servers):
    """Stop the process that takes the newest job, in the middle of it, and return its pid."""
    deadline = time.monotonic() + PATIENCE
    while (job := last_job(servers[0]))[0] == "queued" and time.monotonic() < deadline:
        time.sleep(0.005)
    pid = int(job[2].rpartition(":")[2])
    assert pid in descendants(*servers)
    os.kill(pid, signal.SIGSTOP)
    assert last_job(servers[0])[0] == "running", "the job ended before it could be interrupted"
    return pid


def start_import(api, cluster):
    body = api.json("POST", "/api/v1/snapshots/", data={"cluster": cluster}, files={"file": ("a.yaml", big_cluster())})
    return f"/api/v1/snapshots/{body['id']}/"


def start_run(api, scenario):
    return f"/api/v1/runs/{api.json('POST', '/api/v1/runs/', json={'scenario': scenario})['id']}/"


def big_scenario(api, cluster):
    return api.create_scenario(api.import_snapshot(cluster, big_cluster()), BIG_DRAFT)


def assert_whole_run(api, path):
    assert api.finished(path)["state"] == "succeeded"
    assert sum(bool(pod["node"]) for pod in api.json("GET", path + "result/")["pods"]) == PODS
