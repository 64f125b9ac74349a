"""Real servers whose processes are killed, frozen and cut off. No work may be lost, doubled or left stuck."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing

import psycopg
import pytest
import requests

from tests.support.server import PATIENCE, Server, wait_until
from tests.support.services import Redis
from tests.support.smoke import DRAFT, SNAPSHOT, assert_fits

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


class TestEmbedded:
    @pytest.fixture(scope="class")
    def server(self, tmp_path_factory):
        with Server(tmp_path_factory.mktemp("embedded"), "--no-demo", env=SHORT_LEASE) as server:
            yield server

    def test_a_whole_worker_is_killed_during_an_import(self, server):
        path = start_import(server.api, "killed-import")
        os.killpg(os.getpgid(freeze_worker(server)), signal.SIGKILL)
        assert server.api.finished(path)["state"] == "succeeded"
        assert last_job(server)[1] == 2
        assert server.api.json("GET", path + "nodes/")["count"] == NODES
        assert query(server, "SELECT count(*) FROM inventory_uploadchunk") == [(0,)]

    def test_a_worker_process_is_killed_during_a_run(self, server):
        path = start_run(server.api, big_scenario(server.api, "killed-run"))
        os.kill(freeze_worker(server), signal.SIGKILL)
        assert_whole_run(server.api, path)
        assert last_job(server)[1] == 2

    def test_web_and_beat_come_back(self, server):
        def running(word):
            return {pid for pid, command in descendants(server).items() if word in command.split()}

        killed = running("gunicorn") | running("beat")
        for group in {os.getpgid(pid) for pid in killed}:
            os.killpg(group, signal.SIGKILL)
        wait_until(lambda: running("gunicorn") - killed and running("beat") - killed, "new processes")
        assert server.api.get("/healthz").ok

    def test_ctrl_c_stops_everything(self, server):
        children = descendants(server)
        assert server.stop(signal.SIGINT) == 0
        wait_until(lambda: all(map(is_gone, children)), "every process to end", timeout=10)


def test_the_whole_server_is_killed_and_restarted_with_default_settings(tmp_path):
    with Server(tmp_path, "--no-demo") as server:
        scenario = big_scenario(server.api, "restart")
        working = start_run(server.api, scenario)
        freeze_worker(server)
        waiting = start_run(server.api, scenario)
        children = descendants(server)
        server.stop(signal.SIGKILL)
        wait_until(lambda: all(map(is_gone, children)), "the orphans to end")
        with pytest.raises(requests.ConnectionError):
            server.api.get("/healthz")

        server.start()
        wait_until(lambda: server.api.json("GET", working)["state"] == "succeeded", "the lost job", timeout=120)
        assert_whole_run(server.api, working)
        assert_whole_run(server.api, waiting)


@pytest.mark.parametrize(
    ("setting", "named"),
    [({"STOWPLAN_JOB_SECONDS": "0"}, "run time limit"), ({"STOWPLAN_JOB_MEMORY_MIB": "20"}, "memory limit of 20 MiB")],
)
def test_a_job_past_its_limit_fails_by_name_and_the_worker_takes_the_next(tmp_path, setting, named):
    with Server(tmp_path, "--no-demo", env=setting | SHORT_LEASE) as server:
        for _ in range(2):
            assert named in server.api.finished(start_import(server.api, "limited"))["error"]
            assert last_job(server)[:2] == ("failed", 1)


class TestPostgresRedisAndTwoWorkers:
    """The processes that compose.yaml runs, each with a data directory of its own."""

    @pytest.fixture(scope="class")
    def redis(self, tmp_path_factory):
        with Redis(tmp_path_factory.mktemp("redis")) as redis:
            yield redis

    @pytest.fixture(scope="class")
    def servers(self, postgres, redis, tmp_path_factory):
        env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url, "STOWPLAN_SECRET_KEY": "shared"}
        with ExitStack() as stack:
            servers = [
                stack.enter_context(
                    Server(tmp_path_factory.mktemp(part), "--no-demo", "--only", part, env=env | SHORT_LEASE)
                )
                for part in ("web", "worker", "worker", "beat")
            ]
            yield servers
            for server in servers:
                server.process.terminate()  # all at once, which is quicker

    @pytest.fixture(scope="class")
    def scenario(self, servers):
        return big_scenario(servers[0].api, "big")

    def test_end_to_end(self, servers):
        api = servers[0].api
        assert_fits(api.result(api.run(api.create_scenario(api.import_snapshot("small", SNAPSHOT), DRAFT))))
        assert servers[1].cli("manage", "ping") == "ok"

    def test_a_stale_worker_finishes_late(self, servers, scenario):
        web = servers[0]
        path = start_run(web.api, scenario)
        stale = freeze_worker(*servers)
        try:
            assert_whole_run(web.api, path)
            before = (last_job(web), web.api.json("GET", path))
            assert before[0][1] == 2 and not before[0][2].endswith(f":{stale}")
        finally:
            os.kill(stale, signal.SIGCONT)

        def stale_worker_took_new_work():
            for run in [start_run(web.api, scenario) for _ in range(2)]:
                web.api.finished(run)
            return query(web, f"SELECT 1 FROM jobs_job WHERE worker LIKE '%:{stale}' AND id > {job}") or is_gone(stale)

        ((job,),) = query(web, "SELECT max(id) FROM jobs_job")
        wait_until(stale_worker_took_new_work, "the stale worker to finish")
        assert query(web, f"SELECT state, attempt, worker FROM jobs_job WHERE id = {job}") == [before[0]]
        assert web.api.json("GET", path) == before[1]

    def test_a_duplicate_delivery(self, servers, redis, scenario):
        from celery import Celery

        web = servers[0]
        path = start_run(web.api, scenario)
        ((job,),) = query(web, "SELECT max(id) FROM jobs_job")
        with Celery(broker=redis.url, set_as_current=False, fixups=[]) as sender:
            for _ in range(5):
                sender.send_task("stowplan.run_job", [job], queue="runs")
        assert_whole_run(web.api, path)
        assert_whole_run(web.api, start_run(web.api, scenario))  # queued behind the duplicates
        assert query(web, f"SELECT state, attempt FROM jobs_job WHERE id = {job}") == [("succeeded", 1)]

    def test_a_broker_outage(self, servers, redis, scenario):
        api = servers[0].api
        before = start_run(api, scenario)
        redis.stop()
        during = start_run(api, scenario)
        assert api.json("GET", during)["state"] == "queued"
        assert api.get("/healthz").ok
        redis.start()
        assert_whole_run(api, before)
        assert_whole_run(api, during)
