"""Catching a real server's worker in the middle of a job."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import psycopg

from tests.support.server import PATIENCE, wait_until

SHORT_LEASE = {"STOWPLAN_JOB_LEASE_SECONDS": "4", "STOWPLAN_WEB_PROCESSES": "1"}
NODES, PODS = 2000, 4000  # enough work to be caught in the middle of


def big_cluster():
    status = {"allocatable": {"cpu": "64", "memory": "256Gi", "pods": "110"}}
    nodes = [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"n{n}"}, "status": status} for n in range(NODES)
    ]
    return "".join(f"---\n{json.dumps(node)}\n" for node in nodes)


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


def _connect(server, patience=PATIENCE):
    url = server.env.get("DATABASE_URL")
    return psycopg.connect(url) if url else sqlite3.connect(server.data_dir / "stowplan.sqlite3", timeout=patience)


def query(server, sql):
    with closing(_connect(server)) as database:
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


def _state(pid):
    return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()


def is_gone(pid):
    return _state(pid)[:1] in ("", "Z")


def runs_worker(server):
    """The pids of the Celery worker for runs, and of its pool."""
    return {pid for pid, command in descendants(server).items() if "--queues=runs" in command}


def is_healthy(server):
    return not subprocess.run([*server.command, "manage", "ping"], env=server.env, capture_output=True).returncode


def freeze_worker(start, *servers):
    """Start a job, and stop the process that takes it in the middle of its work. Gives the job's path and the pid.

    The signal can come after the job has ended, or while it writes. Then another job is started.
    """
    web = servers[0]
    for _ in range(20):
        ours = descendants(*servers)
        path = start()
        deadline = time.monotonic() + PATIENCE
        while (job := last_job(web))[0] == "queued":
            assert time.monotonic() < deadline, "no worker took the job"
            time.sleep(0.005)
        if (pid := int(job[2].rpartition(":")[2])) in ours:
            os.kill(pid, signal.SIGSTOP)
            wait_until(lambda pid=pid: _state(pid).startswith("T"), "the worker to stop")
            if _can_write(web) and last_job(web)[:2] == ("running", 1):
                return path, pid
            os.kill(pid, signal.SIGCONT)
        web.api.finished(path)
    raise AssertionError("every job ended before it could be interrupted")


def _can_write(server):
    with closing(_connect(server, patience=0.5)) as database:
        embedded = isinstance(database, sqlite3.Connection)
        try:
            database.execute("BEGIN IMMEDIATE" if embedded else "SELECT 1 FROM jobs_job FOR UPDATE NOWAIT")
        except (sqlite3.OperationalError, psycopg.errors.LockNotAvailable):
            return False
    return True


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
