import pytest

from tests.planning.cluster import cluster_objects


@pytest.fixture
def snapshot(db):
    from tests.support.snapshots import stored

    return stored(cluster_objects())


@pytest.fixture
def submit(snapshot, planner_client):
    """Sends the Plan page's form. A field that is left out has its default, but a checkbox is then unticked."""

    def post(on=snapshot, **fields):
        return planner_client.post(f"/snapshots/{on.pk}/plan/", fields)

    return post


@pytest.fixture
def answered(submit, run_jobs):
    """Sends the form, lets a worker answer, and returns the run."""
    from planner.scenarios.models import Run

    def ask(**fields):
        response = submit(**fields)
        assert response.status_code == 302, [section.errors for section in response.context["page"].sections]
        assert [job.error for job in run_jobs() if job.error] == []
        return Run.objects.first()

    return ask
