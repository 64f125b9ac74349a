"""A cluster small enough to work out by hand."""

import pytest

from tests.scenarios.cluster import cluster_objects


@pytest.fixture
def snapshot(db):
    from tests.support.snapshots import stored

    return stored(cluster_objects())


@pytest.fixture
def answered(snapshot, user, run_jobs):
    """Saves a draft, runs it to the end, and returns the run."""
    from planner.scenarios import services
    from planner.scenarios.models import Run

    def answer(draft, on=snapshot, name="test", **options):
        run = services.start_run(services.create_scenario(name, on, draft, user), options=options, user=user)
        run_jobs()
        return Run.objects.get(pk=run.pk)

    return answer
