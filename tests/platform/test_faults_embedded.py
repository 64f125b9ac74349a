"""An embedded server whose processes are killed. No work may be lost, doubled or left stuck."""

import os
import signal
import socket

import pytest
import requests

from tests.support.faults import (
    NODES,
    SHORT_LEASE,
    assert_whole_run,
    big_scenario,
    descendants,
    freeze_worker,
    is_gone,
    is_healthy,
    last_job,
    query,
    runs_worker,
    start_import,
    start_run,
)
from tests.support.server import Server, wait_until
from tests.support.smoke import DRAFT, SNAPSHOT, assert_fits


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("embedded"), "--no-demo", env=SHORT_LEASE) as server:
        yield server


def test_a_whole_worker_is_killed_during_an_import(server):
    path, pid = freeze_worker(lambda: start_import(server.api, "killed-import"), server)
    os.killpg(os.getpgid(pid), signal.SIGKILL)
    assert server.api.finished(path)["state"] == "succeeded"
    assert last_job(server)[1] == 2
    assert server.api.json("GET", path + "nodes/")["count"] == NODES
    assert query(server, "SELECT count(*) FROM inventory_uploadchunk") == [(0,)]


def test_a_worker_process_is_killed_during_a_run(server):
    scenario = big_scenario(server.api, "killed-run")
    path, pid = freeze_worker(lambda: start_run(server.api, scenario), server)
    os.kill(pid, signal.SIGKILL)
    assert_whole_run(server.api, path)
    assert last_job(server)[1] == 2


def test_a_worker_that_takes_no_messages_is_unhealthy_and_replaced(server):
    wait_until(lambda: is_healthy(server), "the workers to start")
    stuck = os.getpgid(min(runs_worker(server)))
    os.kill(stuck, signal.SIGSTOP)
    wait_until(lambda: not is_healthy(server), "the health check to fail")
    wait_until(lambda: is_gone(stuck) and is_healthy(server), "a new worker")


def test_quick_work_passes_silent_clusters(server):
    def state(cluster):
        return api.json("GET", f"/api/v1/sources/{cluster}/")["last_import"]["state"]

    api = server.api
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = {"server": f"http://127.0.0.1:{silent.getsockname()[1]}", "token": "any"}
        for cluster in ("silent-1", "silent-2"):  # the second holds the spare
            api.json("POST", "/api/v1/sources/", json={"cluster": cluster, **source})
            wait_until(lambda cluster=cluster: state(cluster) == "running", "the import to start")
        api.import_snapshot("quick", SNAPSHOT)
        assert {state("silent-1"), state("silent-2")} <= {"queued", "running"}
        for cluster in ("silent-1", "silent-2"):
            assert api.delete(f"/api/v1/sources/{cluster}/").ok


def test_web_and_beat_come_back(server):
    def running(word):
        return {pid for pid, command in descendants(server).items() if word in command.split()}

    killed = running("gunicorn") | running("beat")
    for group in {os.getpgid(pid) for pid in killed}:
        os.killpg(group, signal.SIGKILL)
    wait_until(lambda: running("gunicorn") - killed and running("beat") - killed, "new processes")
    assert server.api.get("/healthz").ok


def test_the_whole_server_is_killed_restarted_and_stopped_with_default_settings(tmp_path):
    with Server(tmp_path, "--no-demo") as server:
        scenario = big_scenario(server.api, "restart")
        quick = server.api.create_scenario(server.api.import_snapshot("quick", SNAPSHOT), DRAFT)
        wait_until(lambda: is_healthy(server), "the workers to start")
        working, _ = freeze_worker(lambda: start_run(server.api, scenario), server)
        assert_fits(server.api.result(server.api.run(quick)))
        assert server.api.json("GET", working)["state"] == "running", "a quick run passes one that holds the worker"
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

        children = descendants(server)
        assert len(children) >= 4
        assert server.stop(signal.SIGINT) == 0
        wait_until(lambda: all(map(is_gone, children)), "Ctrl-C to end every process")


@pytest.mark.parametrize(
    ("setting", "named"),
    [({"STOWPLAN_JOB_SECONDS": "0"}, "run time limit"), ({"STOWPLAN_JOB_MEMORY_MIB": "20"}, "memory limit of 20 MiB")],
)
def test_a_job_past_its_limit_fails_by_name_and_the_worker_takes_the_next(tmp_path, setting, named):
    with Server(tmp_path, "--no-demo", "--only", "web", "--only", "worker", env=setting | SHORT_LEASE) as server:
        for _ in range(2):
            assert named in server.api.finished(start_import(server.api, "limited"))["error"]
            assert last_job(server)[:2] == ("failed", 1)
