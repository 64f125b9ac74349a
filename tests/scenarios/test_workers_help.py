"""What workers do besides answering: warming a new snapshot, and sharing a sweep."""

import pytest
import zstandard

from planner.inventory import rosters, worlds
from planner.jobs import runner
from planner.jobs.models import Job, State
from planner.questions import decode_answer, sweep
from planner.scenarios import asking, services, sharing, warming
from planner.scenarios.models import Part, Result, Run
from tests.scenarios.cluster import cluster_objects
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db


@pytest.fixture
def sweeping(user, monkeypatch):
    """A sweep with a part for each of its 20 nodes."""
    monkeypatch.setattr(sweep, "_PODS_IN_A_PART", 1)
    snapshot = stored(cluster_objects([f"n{number:02}" for number in range(20)]))
    scenario = services.create_scenario("sweep", snapshot, "", user)
    return services.start_run(scenario, question="sweep", user=user)


def test_a_helper_does_the_parts_that_the_run_has_not_reached(sweeping, monkeypatch):
    alone = asking.answer(sweeping, lambda *_: None)[0]
    Job.objects.exclude(pk=sweeping.job_id).update(state=State.CANCELLED)
    tried, lose, results = [], sweep._lose, []

    def lose_and_let_a_helper_in(sim, autoscalers, params, name, *more):
        tried.append(name)
        if tried == ["n00"]:
            worlds.forget_worlds()  # another worker has a World of its own
            runner.run(Job.objects.get(kind=sharing.JOB).pk)
            results.extend(bool(part.result) for part in Part.objects.order_by("number"))
        return lose(sim, autoscalers, params, name, *more)

    monkeypatch.setattr(sweep, "_lose", lose_and_let_a_helper_in)
    runner.run(sweeping.job_id)
    assert results == [False, *[True] * 19]
    assert tried[:20] == ["n00", *(f"n{number:02}" for number in range(19, 0, -1))]
    assert answer_of(sweeping) == alone
    assert not Part.objects.exists()
    assert not Job.objects.filter(kind=sharing.JOB, state=State.QUEUED).exists()


def test_a_part_that_a_helper_took_and_never_finished_is_done_all_the_same(sweeping):
    Part.objects.create(run=sweeping, number=7, result=b"")
    runner.run(sweeping.job_id)
    assert len(answer_of(sweeping).losses) == 20


def answer_of(run):
    assert Run.objects.get(pk=run.pk).succeeded
    return decode_answer("sweep", zstandard.decompress(Result.objects.get(run=run).data))


@pytest.mark.parametrize("newest", [True, False])
def test_a_large_snapshot_is_loaded_before_anybody_asks_unless_a_newer_one_came(snapshot, monkeypatch, newest):
    monkeypatch.setattr(worlds, "MANY_PODS", -1)
    monkeypatch.setattr("gc.freeze", lambda: None)
    worlds.forget_worlds()
    warming.queue_warming(snapshot)
    job = Job.objects.filter(kind=warming.JOB).get()
    if not newest:
        stored(cluster_objects(["c"]))
    runner.run(job.pk)
    assert Job.objects.get(pk=job.pk).state == State.SUCCEEDED
    assert [digest for digest, *_ in worlds._worlds] == [snapshot.digest] * newest
    assert Job.objects.filter(kind=rosters.DRAW_UP, subject_id=snapshot.pk).exists() == newest
