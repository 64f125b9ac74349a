"""The processes that compose.yaml runs, on PostgreSQL and Redis with two workers, frozen and cut off."""

import os
import signal
from contextlib import ExitStack

import pytest
from celery import Celery

from tests.support.faults import (
    SHORT_LEASE,
    assert_whole_run,
    big_scenario,
    freeze_worker,
    is_gone,
    last_job,
    query,
    start_run,
)
from tests.support.server import Server, wait_until
from tests.support.services import Redis
from tests.support.smoke import DRAFT, SNAPSHOT, assert_fits


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis


@pytest.fixture(scope="module")
def servers(postgres, redis, tmp_path_factory):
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


@pytest.fixture(scope="module")
def scenario(servers):
    return big_scenario(servers[0].api, "big")


def test_end_to_end(servers):
    api = servers[0].api
    assert_fits(api.result(api.run(api.create_scenario(api.import_snapshot("small", SNAPSHOT), DRAFT))))
    assert servers[1].cli("manage", "ping") == "ok"


def test_a_stale_worker_finishes_late(servers, scenario):
    web = servers[0]
    path, stale = freeze_worker(lambda: start_run(web.api, scenario), *servers)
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


def test_a_duplicate_delivery(servers, redis, scenario):
    web = servers[0]
    path = start_run(web.api, scenario)
    ((job,),) = query(web, "SELECT max(id) FROM jobs_job")
    with Celery(broker=redis.url, set_as_current=False, fixups=[]) as sender:
        for _ in range(5):
            sender.send_task("stowplan.run_job", [job], queue="runs")
    assert_whole_run(web.api, path)
    assert_whole_run(web.api, start_run(web.api, scenario))  # queued behind the duplicates
    assert query(web, f"SELECT state, attempt FROM jobs_job WHERE id = {job}") == [("succeeded", 1)]


def test_a_broker_outage(servers, redis, scenario):
    api = servers[0].api
    before = start_run(api, scenario)
    redis.stop()
    during = start_run(api, scenario)
    assert api.json("GET", during)["state"] == "queued"
    assert api.get("/healthz").ok
    redis.start()
    assert_whole_run(api, before)
    assert_whole_run(api, during)
