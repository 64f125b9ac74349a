"""The job row's rules, with the steps of two workers and the sweeper interleaved by hand."""

import os
import re
import socket
import subprocess
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import AuditEntry
from planner.jobs import runner, services, spare
from planner.jobs.context import Stopped
from planner.jobs.models import Job
from planner.jobs.registry import HANDLERS, Handler
from planner.kube.errors import InputError

pytestmark = pytest.mark.django_db


def save_result():
    audit.record(None, "result")


def written():
    return list(AuditEntry.objects.order_by("id").values_list("action", flat=True))


def expire(job):
    Job.objects.filter(pk=job.pk).update(lease_expires_at=timezone.now() - timedelta(hours=1))


def fresh(job):
    return Job.objects.get(pk=job.pk)


@pytest.fixture
def sent(monkeypatch):
    messages = []
    monkeypatch.setattr(services.app, "send_task", lambda _, args, queue, **options: messages.append((*args, queue)))
    return messages


@pytest.fixture
def start(monkeypatch, sent):
    def start(work=lambda context: save_result, **options):
        monkeypatch.setitem(HANDLERS, "test", Handler(work, "imports", lambda job: audit.record(None, job.state)))
        return services.enqueue("test", 1, **options)

    return start


def test_the_id_is_sent_only_once_the_row_is_committed(start, sent, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        with pytest.raises(ZeroDivisionError), transaction.atomic():
            start()
            raise ZeroDivisionError
        job = start()
        assert sent == []
    assert sent == [(job.pk, "imports")]


def test_a_duplicate_delivery_does_nothing(start):
    def work(context):
        runner.run(context.job.pk)
        return save_result

    job = start(work)
    runner.run(job.pk)
    runner.run(job.pk)
    assert (fresh(job).state, fresh(job).attempt, fresh(job).progress) == ("succeeded", 1, 1)
    assert written() == ["result", "succeeded"]


def test_a_stale_attempt_can_neither_report_nor_commit(start):
    job = start()
    stale = runner.claim(job.pk)
    expire(job)
    services.sweep()
    current = runner.claim(job.pk)

    assert not services.end(job, stale.row(), "succeeded", commit=save_result)
    with pytest.raises(Stopped):
        stale.progress(0.9, "stale")
    current.progress(0.25, "current")
    assert (fresh(job).state, fresh(job).percent, fresh(job).progress_text) == ("running", 25, "current")
    assert written() == []


def test_a_renewed_lease_is_left_alone(start, sent):
    job = start()
    context = runner.claim(job.pk)
    expire(job)
    context.renew()
    services.sweep()
    assert (fresh(job).state, sent) == ("running", [])


def test_a_starting_worker_takes_back_only_the_jobs_of_dead_processes_on_its_machine(start):
    with subprocess.Popen(["true"]) as ended:
        pass
    here = socket.gethostname()
    workers = {f"{here}:{ended.pid}": "queued", f"{here}:{os.getpid()}": "running", f"other:{ended.pid}": "running"}
    for worker in workers:
        runner.claim(start().pk).row().update(worker=worker)
    services.expire_orphans()
    services.sweep()
    assert dict(Job.objects.values_list("worker", "state")) == workers


def test_a_job_fails_after_three_lost_attempts(start, sent):
    job = start()
    for _ in range(3):
        assert runner.claim(job.pk)
        expire(job)
        services.sweep()
    assert fresh(job).state == "failed"
    assert "3 attempts" in fresh(job).error
    assert (len(sent), written()) == (2, ["failed"])


def test_a_lost_message_is_sent_again_but_not_at_every_sweep(start, sent):
    job = start()
    services.sweep()
    assert sent == []
    Job.objects.update(sent_at=timezone.now() - timedelta(minutes=1))
    services.sweep()
    services.sweep()
    assert sent == [(job.pk, "imports")]


def test_a_job_cancelled_in_the_queue_never_runs(start):
    job = start()
    assert services.cancel(job)
    runner.run(job.pk)
    assert not services.cancel(job)
    assert (job.state, job.attempt, written()) == ("cancelled", 0, ["cancelled"])


@pytest.mark.parametrize("reports", [True, False])
def test_a_job_cancelled_at_work_commits_nothing(start, reports):
    def work(context):
        services.cancel(fresh(context.job))
        if reports:
            context.progress(0.5)
            audit.record(None, "carried on")
        return save_result

    runner.run(start(work).pk)
    assert written() == ["cancelled"]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (InputError("not a \0 quantity", source="a.yaml", field="cpu"), "a.yaml: cpu: not a ? quantity"),
        (runner.JobFailed("The cluster does not answer."), "The cluster does not answer."),
        (MemoryError(), "memory limit"),
        (KeyError("private"), "Internal error (KeyError)"),
    ],
)
def test_a_failing_commit_leaves_no_half_result(start, error, shown):
    def commit():
        save_result()
        raise error

    job = start(lambda context: commit)
    runner.run(job.pk)
    assert shown in fresh(job).error
    assert "private" not in fresh(job).error
    assert written() == ["failed"]


def test_losing_the_database_is_retried_and_then_named(start, monkeypatch):
    def work(context):
        raise OperationalError("server closed the connection\nSELECT private")

    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)  # the test's transaction is in it
    job, states = start(work), []
    for _ in range(3):
        runner.run(job.pk)
        states.append(fresh(job).state)
    assert states == ["queued", "queued", "failed"]
    assert fresh(job).error.endswith("the database failed: server closed the connection.")


def test_what_the_database_refuses_fails_at_once_in_its_own_words(start):
    def commit():
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                cursor.execute("SELECT " + ",".join("1" * 5000))
            cursor.execute("SELECT repeat('x', 2000000000)")

    job = start(lambda context: commit)
    runner.run(job.pk)
    assert (fresh(job).state, fresh(job).attempt) == ("failed", 1)
    assert re.fullmatch(
        "The database refused the work: (too many columns.*|requested length too large).", fresh(job).error
    )


def test_the_spare_takes_turns_that_cost_a_job_no_attempts(start, user):
    def left_waiting(**options):
        job = start(**options)
        Job.objects.filter(pk=job.pk).update(created_at=timezone.now() - 2 * spare.PATIENCE)
        return job

    long = left_waiting(user=user)
    context = runner.claim(long.pk)
    spare.give_way(context, 10 * spare.TURN)
    assert not context.stopped, "nothing else waits"

    older, newer, scheduled = left_waiting(user=user), left_waiting(user=user), left_waiting()
    spare.give_way(context, spare.TURN / 2)
    assert not context.stopped
    for turn in range(1, spare.MOST_TURNS + 1):
        spare.give_way(context, 2 * spare.TURN)
        assert context.stopped
        assert list(spare.waiting())[:3] == [newer, older, scheduled]
        assert (long in spare.waiting()) == (turn < spare.MOST_TURNS)
        context = runner.claim(long.pk)
    expire(long)
    services.sweep()
    assert fresh(long).state == "queued"


def test_jobs_with_one_key_never_overlap(start):
    first = start(key="a")
    start(key="b")
    with pytest.raises(services.AlreadyActive):
        start(key="a")
    runner.run(first.pk)
    assert start(key="a").is_active


def test_jobs_in_one_line_run_in_turn(start, sent, django_capture_on_commit_callbacks):
    first, second, _, other = (start(line=line) for line in "aaab")
    Job.objects.update(created_at=timezone.now() - 2 * spare.PATIENCE)
    context = runner.claim(first.pk)
    assert (runner.claim(second.pk), list(spare.waiting())) == (None, [other])
    with django_capture_on_commit_callbacks(execute=True):
        services.end(first, context.row(), "failed")
    assert sent == [(second.pk, "imports")]
    assert runner.claim(second.pk)


@pytest.mark.parametrize(
    ("state", "age", "seen"),
    [("running", 0, "succeeded"), ("queued", 0, "succeeded"), ("queued", 0.5, "queued"), ("running", 5, "running")],
)
def test_a_page_waits_only_for_a_job_that_may_end_within_moments(start, monkeypatch, state, age, seen):
    job = start()
    Job.objects.filter(pk=job.pk).update(state=state)
    job = fresh(job)
    monkeypatch.setattr(services.timezone, "now", lambda: job.created_at + timedelta(seconds=age))
    monkeypatch.setattr(services.time, "sleep", lambda _: Job.objects.update(state="succeeded"))
    services.wait_if_new(job)
    assert job.state == seen
