"""When imports run, and which snapshots are kept."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from planner.inventory.models import Snapshot
from planner.jobs.models import Job
from planner.kube.errors import InputError
from planner.live import retention, schedules, services
from planner.live.models import Source
from planner.scenarios.services import create_scenario
from tests.support import build
from tests.support.stand_in_api import TOKEN

FRIDAY = datetime(2026, 1, 30, 12, 7, tzinfo=UTC)


@pytest.fixture
def source(api, run_jobs):
    api.objects = [build.node("n1")]
    made = services.create_source("prod", {"server": api.url, "token": TOKEN, "schedule": "1h"}, None)
    run_jobs()
    return Source.objects.get(pk=made.pk)


def make_due(source):
    Source.objects.filter(pk=source.pk).update(next_run_at=timezone.now() - timedelta(seconds=1))


@pytest.mark.parametrize(
    ("schedule", "following", "spoken"),
    [
        ("15m", "01-30 12:22", "Every 15 minutes"),
        ("Every 2 hours", "01-30 14:07", "Every 2 hours"),
        ("1d", "01-31 12:07", "Every day"),
        ("0 6 * * 1-5", "02-02 06:00", "0 6 * * 1-5 (UTC)"),
        ("*/5  * * * *", "01-30 12:10", "*/5 * * * * (UTC)"),
        ("0 6-6 * * *", "01-31 06:00", "0 6-6 * * * (UTC)"),
        ("5-05/2,6 * * * *", "01-30 13:05", "5-05/2,6 * * * * (UTC)"),
        ("0 0 * * Mon-1", "02-02 00:00", "0 0 * * mon-1 (UTC)"),
        ("0 0 * mar-mar 7-sun", "03-01 00:00", "0 0 * mar-mar 7-sun (UTC)"),
        ("0 7-0 * * 0-7", "01-30 13:00", "0 7-0 * * 0-7 (UTC)"),
        ("@daily", "01-31 00:00", "@daily (UTC)"),
    ],
)
def test_next_run(schedule, following, spoken):
    schedule = schedules.normalized(schedule)
    assert f"{schedules.next_after(schedule, FRIDAY):%m-%d %H:%M}" == following
    assert schedules.spoken(schedule) == spoken


def test_an_interval_keeps_in_step_and_does_not_make_up_missed_runs():
    assert schedules.next_after("1h", FRIDAY + timedelta(hours=5, minutes=20), FRIDAY) == FRIDAY + timedelta(hours=6)


@pytest.mark.parametrize(
    "schedule",
    ["0m", "1s", "999999999w", "hourly", "* * * * * *", "61 * * * *", "0 0 30 2 *", "*/0 * * * *", "a b c d e"],
)
def test_a_bad_schedule_is_refused(schedule):
    with pytest.raises(InputError, match="schedule: "):
        schedules.next_after(schedule, FRIDAY)


def test_only_a_due_source_is_imported(source, run_jobs):
    services.start_due_imports()
    assert not run_jobs()
    make_due(source)
    services.start_due_imports()
    run_jobs()
    assert source.cluster.snapshots.ready().count() == 2
    assert Source.objects.get().next_run_at > timezone.now() + timedelta(minutes=59)


def test_two_beats_start_one_import_even_if_it_ends_between_them(source, run_jobs):
    make_due(source)
    for seen in [Source.objects.get(), Source.objects.get()]:
        services.start_if_due(seen)
        run_jobs()
    assert source.imports().count() == 2


def test_imports_of_one_cluster_never_overlap(source):
    services.import_now(source, None)
    make_due(source)
    services.start_due_imports()
    assert Job.objects.filter(state="queued").count() == 1
    assert Source.objects.get().next_run_at > timezone.now()


def test_a_failed_import_keeps_the_last_snapshot_and_marks_its_pages_stale(source, api, run_jobs, viewer_client):
    good = source.cluster.latest
    api.interfere = lambda path, query: path.endswith("/pods") and 503
    services.import_now(source, None)
    run_jobs()
    source.cluster.refresh_from_db()
    assert list(Snapshot.objects.all()) == [good] == [source.cluster.latest]
    for page in ("/", f"/snapshots/{good.pk}/", f"/snapshots/{good.pk}/nodes/", f"/snapshots/{good.pk}/devices/"):
        assert "stale" in viewer_client.get(page).text.lower()
    api.interfere = lambda path, query: None
    services.import_now(source, None)
    run_jobs()
    source.cluster.refresh_from_db()
    assert source.cluster.stale_reason == ""
    assert [job.state for job in source.imports()] == ["succeeded", "failed", "succeeded"]
    assert "HTTP 503" in viewer_client.get("/clusters/prod/source/?show=failed").text


def test_hourly_snapshots_thin_to_days_and_then_weeks():
    policy, history = Source(keep_all_days=1, keep_daily_days=7, keep_weekly_days=28), {}
    for hour in range(24 * 40):
        history[hour] = now = FRIDAY + timedelta(hours=hour)
        for unwanted in retention.surplus(policy, history.items(), now):
            del history[unwanted]
    ages = {moment: (now - moment) / timedelta(days=1) for moment in history.values()}
    assert sum(age <= 1 for age in ages.values()) == 25
    assert [moment.hour for moment, age in ages.items() if 1 < age <= 7] == [0] * 6
    assert [f"{moment:%a}" for moment, age in ages.items() if age > 7] == ["Mon"] * 3


def test_retention_spares_pinned_used_uploaded_and_latest(source, run_jobs, user):
    for _ in range(3):
        services.import_now(source, None)
        run_jobs()
    pinned, used, uploaded, plain = Snapshot.objects.order_by("pk")
    Snapshot.objects.filter(pk=pinned.pk).update(pinned=True)
    Snapshot.objects.filter(pk=uploaded.pk).update(origin="upload")
    create_scenario(name="what if", snapshot=used, draft="", user=user)
    services.update_source(source, {"keep_all_days": 0, "keep_daily_days": 0, "keep_weekly_days": 0}, None)
    job = services.import_now(source, None)
    run_jobs()
    assert list(Snapshot.objects.order_by("pk")) == [pinned, used, uploaded, Snapshot.objects.get(job=job)]
    assert source.imports().get(pk=plain.job_id).snapshot_id is None


def test_the_list_of_imports_is_bounded(source, run_jobs, monkeypatch):
    monkeypatch.setattr(retention, "IMPORTS_LISTED", 2)
    for _ in range(2):
        services.import_now(source, None)
        run_jobs()
    assert (source.imports().count(), Snapshot.objects.ready().count()) == (2, 3)
