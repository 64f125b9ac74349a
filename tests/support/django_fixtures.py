"""Users, signed-in clients and a way to run jobs, all inside the test's own transaction."""

import pytest


@pytest.fixture
def make_user(db):
    from planner.accounts.models import User

    def make(role, username=None):
        return User.objects.get_or_create(username=username or role, defaults={"role": role})[0]

    return make


@pytest.fixture
def user(make_user):
    """The planner that `planner_client` is signed in as."""
    return make_user("planner")


@pytest.fixture
def client_as(make_user):
    from django.test import Client

    def make(role, **options):
        client = Client(**options)
        client.force_login(make_user(role))
        return client

    return make


@pytest.fixture
def api_as(db):
    """A REST client with a real token. A collector's needs `cluster`."""
    from django.core.cache import cache
    from rest_framework.test import APIClient

    from planner.accounts import tokens

    cache.clear()  # the request rate is counted by token id, and ids repeat between tests

    def make(role, cluster=""):
        _, secret = tokens.create(role, role, cluster=cluster)
        return APIClient(headers={"Authorization": f"Bearer {secret}"})

    return make


@pytest.fixture
def viewer_client(client_as):
    return client_as("viewer")


@pytest.fixture
def planner_client(client_as):
    return client_as("planner")


@pytest.fixture
def admin_client(client_as):
    return client_as("admin")


@pytest.fixture
def viewer_api(api_as):
    return api_as("viewer")


@pytest.fixture
def planner_api(api_as):
    return api_as("planner")


@pytest.fixture
def admin_api(api_as):
    return api_as("admin")


@pytest.fixture
def run_jobs(db):
    """Runs every queued job, and those that they queue, as a worker would. Returns the jobs."""
    from planner.jobs import runner
    from planner.jobs.models import Job

    def run():
        jobs = []
        while job := Job.objects.filter(state="queued").order_by("id").first():
            runner.run(job.pk)
            jobs.append(Job.objects.filter(pk=job.pk).first() or job)
        return jobs

    return run
