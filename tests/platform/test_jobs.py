"""The job row's rules, with the steps of two workers and the sweeper interleaved by hand."""

import os
import socket
import subprocess
from datetime import timedelta

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import AuditEntry
from planner.jobs import runner, services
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


def test_losing_the_database_is_retried_and_not_a_failure(start):
    def work(context):
        raise OperationalError("server closed the connection")

    job = start(work)
    runner.run(job.pk)
    expire(job)
    services.sweep()
    assert fresh(job).state == "queued"


def test_jobs_with_one_key_never_overlap(start):
    first = start(key="a")
    start(key="b")
    with pytest.raises(services.AlreadyActive):
        start(key="a")
    runner.run(first.pk)
    assert start(key="a").is_active
