"""The processes that compose.yaml runs, on PostgreSQL and Redis with two workers, frozen and cut off."""

import os
import signal
from contextlib import ExitStack, suppress

import pytest
import requests
from celery import Celery

from tests.support.faults import (
    SHORT_LEASE,
    assert_whole_run,
    big_scenario,
    freeze_worker,
    is_gone,
    is_healthy,
    last_job,
    query,
    runs_worker,
    start_run,
)
from tests.support.server import Api, Server, follow_link, wait_until
from tests.support.services import Postgres, Redis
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
    wait_until(lambda: is_healthy(servers[1]), "the worker to be healthy")


def test_a_stale_worker_finishes_late(servers, scenario):
    web = servers[0]
    path, stale = freeze_worker(lambda: start_run(web.api, scenario), *servers)
    try:
        assert_whole_run(web.api, path)
        before = (last_job(web), web.api.json("GET", path))
        assert before[0][1] == 2 and not before[0][2].endswith(f":{stale}")
    finally:
        with suppress(ProcessLookupError):  # it may have been replaced by now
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
    assert api.get("/healthz").ok
    redis.start()
    assert_whole_run(api, before)
    assert_whole_run(api, during)


def test_redis_stops_during_a_run_and_the_same_worker_takes_the_next(postgres, tmp_path):
    with Redis(tmp_path) as redis:
        env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url, "STOWPLAN_WEB_PROCESSES": "1"}
        with Server(tmp_path, "--no-demo", env=env) as server:
            scenario = big_scenario(server.api, "big")
            wait_until(lambda: is_healthy(server), "the workers to start")
            path, pid = freeze_worker(lambda: start_run(server.api, scenario), server)
            redis.stop()
            os.kill(pid, signal.SIGCONT)
            assert_whole_run(server.api, path)
            assert not is_healthy(server)
            redis.start()

            def took_a_run():
                assert_whole_run(server.api, start_run(server.api, scenario))
                return last_job(server)[2].endswith(f":{pid}")

            wait_until(took_a_run, "the worker to take a run")
            assert pid in runs_worker(server) and "Couldn't ack" not in server.log()


def test_the_database_starts_late_and_goes_away_again(tmp_path):
    def get(path):
        with suppress(requests.ConnectionError):
            return Api(server.url, "any").get(path)

    with Postgres() as postgres, ExitStack() as stack:
        server = Server(tmp_path, "--no-demo", "--only", "web", env={"DATABASE_URL": postgres.url("postgres")})
        postgres.stop()
        stack.push(server.start(wait=False))
        wait_until(lambda: get("/healthz") is not None, "the web server")
        assert [get(path).status_code for path in ("/healthz", "/api/v1/clusters/")] == [503, 503]
        postgres.start()
        wait_until(server.is_ready, "the server to start")
        api, browser = server.api, Api(server.url, "")
        follow_link(browser, server.sign_in_link.removeprefix(server.url))

        postgres.stop()
        for answer in (api.get("/api/v1/clusters/"), api.post("/api/v1/runs/", json={}), api.get("/metrics")):
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
            assert "database" in answer.json()["detail"]
        page = browser.get("/")
        assert (page.status_code, "<h1>The database does not answer" in page.text) == (503, True)
        postgres.start()
        assert api.get("/api/v1/clusters/").ok and browser.get("/").ok
